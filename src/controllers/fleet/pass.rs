//! One pass over one fleet.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};

use super::{
    Controller, StoredFleet,
    members::{self, Slot, Survey, Surveyor, Wanted},
    planner::{Phase, Rules},
    report::{self, Findings, State},
};
use crate::{
    api::{
        self, API_VERSION,
        conditions::READY,
        field_error,
        fleet::{FailingMember, FleetSpec, FleetStatus, Revision},
        reason::Reason,
        validate,
    },
    k8s::{
        client::{Connection, Result},
        events::{Event, Subject},
        jittered,
    },
    meta::{Key, names, now},
};

const RETRY: Duration = Duration::from_secs(2);
/// For what no watch announces, such as a name that has come free.
const RECHECK: Duration = Duration::from_secs(15);

struct Pass<'a> {
    controller: &'a Controller,
    hub: Connection,
    key: &'a Key,
    fleet: &'a StoredFleet,
    status: FleetStatus,
    refused: Vec<FailingMember>,
}

pub async fn run(controller: Arc<Controller>, key: Key) -> Option<Duration> {
    // Until both are listed, a missing registration or member means nothing.
    controller.hub.registry.secrets.synced().await;
    controller.hub.horizons.synced().await;
    let Some(fleet) = controller
        .fleets
        .get(&key)
        .filter(|fleet| fleet.meta.deletion_timestamp.is_none())
    else {
        controller.renderers.remove(&key);
        return None;
    };
    let pass = async {
        let (hub, status) = (controller.hub.connection()?, fleet.status.clone());
        let mut pass = Pass {
            controller: &controller,
            hub,
            key: &key,
            fleet: &fleet,
            status,
            refused: Vec::new(),
        };
        let again = pass.reconcile().await?;
        pass.report().await.map(|()| again)
    };
    Some(pass.await.unwrap_or_else(|error| {
        tracing::warn!(fleet = %key, %error, "trying again");
        jittered(RETRY)
    }))
}

impl Pass<'_> {
    async fn reconcile(&mut self) -> Result<Duration> {
        let fleet = self.fleet;
        let checked = fleet.spec.as_ref().map_err(Clone::clone).and_then(|spec| {
            match validate::fleet::plannable(spec) {
                errors if errors.is_empty() => Ok(spec),
                errors => Err(field_error::summary(&errors)),
            }
        });
        match checked {
            Ok(spec) => self.roll(spec).await,
            Err(problem) => {
                State::Stalled(Reason::InvalidSpec, problem)
                    .write_to(&mut self.status, fleet.meta.generation);
                Ok(RECHECK)
            }
        }
    }

    async fn roll(&mut self, spec: &FleetSpec) -> Result<Duration> {
        let (revision, rollout) = (spec.revision(), &spec.rollout);
        self.status
            .failed_revision
            .take_if(|failed| *failed != revision.name || !rollout.rolls_back());
        self.status.revision = Some(revision.name.clone());
        let rolling_back = self.status.failed_revision.is_some();

        let survey = self.survey(spec, &revision);
        let max_unavailable = |members| rollout.max_unavailable(members).unwrap_or(1);
        let awaits_confirmation = self
            .remove(
                &survey,
                max_unavailable(survey.slots.len() + survey.leavers.len()),
            )
            .await?;
        // The plan must count new members, so it waits for the pass that they cause.
        if self.enlist(&survey).await? {
            self.status = self.fleet.status.clone();
            return Ok(Duration::ZERO);
        }

        let soak_seconds = rollout
            .waves
            .iter()
            .map(|wave| wave.soak_seconds.unwrap_or(0).into())
            .collect();
        let rules = Rules {
            soak_seconds,
            max_unavailable: max_unavailable(survey.slots.len()),
            deadline_seconds: rollout.deadline_seconds(),
        };
        let members: Vec<_> = survey
            .slots
            .iter()
            .map(|slot| slot.for_planner(rolling_back, now()))
            .collect();
        let plan = rules.plan(&members);
        for slot in plan
            .update
            .iter()
            .map(|index| &survey.slots[*index])
            .filter(|_| rollout.paused != Some(true))
        {
            if let Some(wanted) = slot.target(rolling_back) {
                self.write(slot, wanted).await?;
            }
        }

        let mut again = plan.recheck.map_or(RECHECK, |seconds| {
            Duration::from_secs(seconds.unsigned_abs()).min(RECHECK)
        });
        let is_proven = members.iter().any(|member| member.current && member.ready);
        match plan.phase {
            Phase::Complete if !rolling_back && is_proven => self.status.last_good = Some(revision),
            // Stored before it is acted on, so that a kill can't forget a rollback half done.
            Phase::Failed(_)
                if rollout.rolls_back()
                    && self
                        .status
                        .last_good
                        .as_ref()
                        .is_some_and(|good| good.name != revision.name) =>
            {
                self.status.failed_revision = Some(revision.name);
                again = Duration::ZERO;
            }
            _ => {}
        }
        let (phase, refused) = (plan.phase, std::mem::take(&mut self.refused));
        let findings = Findings {
            spec,
            survey: &survey,
            members: &members,
            rules: &rules,
            phase,
            rolling_back,
            awaits_confirmation,
            refused,
        };
        findings.write_to(&mut self.status, self.fleet.meta.generation);
        Ok(again)
    }

    fn survey(&self, spec: &FleetSpec, revision: &Revision) -> Survey {
        let Controller { hub, renderers, .. } = self.controller;
        let surveyor = Surveyor {
            fleet: self.key,
            spec,
            revision,
            last_good: self.status.last_good.as_ref(),
            horizons: &hub.horizons.with_prefix(&self.key.sibling("")),
            now: now(),
        };
        let mut renderer = renderers
            .remove(self.key)
            .map(|(_, last)| last.next_pass())
            .unwrap_or_default();
        let survey = surveyor.survey(&hub.registry.secrets.all(), &mut renderer);
        renderers.insert(self.key.clone(), renderer);
        survey
    }

    /// Gives whether the removal waits for a confirmation.
    async fn remove(&mut self, survey: &Survey, max_unavailable: usize) -> Result<bool> {
        self.status.pending_removal =
            report::pending_removal(survey, max_unavailable, self.status.pending_removal.take());
        let confirmation = self.fleet.meta.annotation(report::CONFIRM_REMOVAL);
        let is_unconfirmed = self
            .status
            .pending_removal
            .as_ref()
            .is_some_and(|removal| confirmation != Some(&removal.token));
        if is_unconfirmed && survey.leavers.len() > max_unavailable {
            return Ok(true);
        }
        for member in survey.leavers.iter().filter(|member| !member.is_deleting) {
            self.hub
                .delete(api::HORIZON, &member.key, &member.uid)
                .await?;
            self.announce(
                Reason::MemberRemoved,
                format!("cluster {} no longer matches", member.placement.label()),
            );
        }
        Ok(false)
    }

    /// Creates the missing members, and adopts those of an earlier fleet of this name, as after a
    /// restore. Gives whether any was created.
    async fn enlist(&mut self, survey: &Survey) -> Result<bool> {
        let mut created = false;
        for slot in &survey.slots {
            match (&slot.member, slot.good.as_ref().or(slot.target(false))) {
                (None, Some(wanted)) => created |= self.write(slot, wanted).await?,
                (Some(member), _) if member.controller.as_ref() != Some(&self.fleet.meta.uid) => {
                    let patch = json!({"metadata": {"resourceVersion": member.resource_version, "ownerReferences": self.owner()}});
                    self.controller
                        .hub
                        .horizons
                        .keep(self.hub.merge(api::HORIZON, &member.key, &patch))
                        .await?;
                }
                _ => {}
            }
        }
        Ok(created)
    }

    /// Gives whether the API server took it.
    async fn write(&mut self, slot: &Slot, wanted: &Wanted) -> Result<bool> {
        let generation = slot.member.as_ref().map_or(1, |member| {
            member.generation + i64::from(member.spec.as_ref() != Ok(&wanted.spec))
        });
        let annotations = [
            (members::FLEET, self.key.name.to_string()),
            (members::SPEC_HASH, wanted.hash.clone()),
            (members::WRITTEN_AT, now().to_string()),
            (members::WRITTEN_GENERATION, generation.to_string()),
        ];
        let request = async {
            let Some(member) = &slot.member else {
                let label = names::label_value_problems(&self.key.name)
                    .is_empty()
                    .then_some((members::FLEET, &*self.key.name));
                let (annotations, labels) =
                    (Value::from_iter(annotations), Value::from_iter(label));
                let metadata = json!({"name": slot.name, "annotations": annotations, "labels": labels, "ownerReferences": self.owner()});
                let manifest = json!({"apiVersion": API_VERSION, "kind": api::HORIZON.name, "metadata": metadata, "spec": wanted.json});
                return self
                    .hub
                    .create(api::HORIZON, &self.key.scope(), &manifest)
                    .await;
            };
            // The whole spec is replaced, so that an edit by hand leaves nothing behind.
            let annotations = annotations.map(|(name, value)| {
                (
                    format!("/metadata/annotations/{}", name.replace('/', "~1")),
                    json!(value),
                )
            });
            let fields = [
                (
                    "/metadata/resourceVersion".into(),
                    json!(member.resource_version),
                ),
                ("/spec".into(), wanted.json.clone()),
            ];
            let operations = fields
                .into_iter()
                .chain(annotations)
                .map(|(path, value)| json!({"op": "add", "path": path, "value": value}));
            self.hub
                .edit(api::HORIZON, &member.key, "", operations.collect())
                .await
        };
        match self.controller.hub.horizons.keep(request).await {
            Ok(_) => {
                self.announce(
                    if slot.member.is_some() {
                        Reason::MemberUpdated
                    } else {
                        Reason::MemberCreated
                    },
                    format!("Horizon {}", slot.name),
                );
                Ok(true)
            }
            Err(error) if error.is_transient() => Err(error),
            Err(error) => {
                self.refused
                    .push(slot.failing(Reason::Refused.as_str(), &error.message));
                Ok(false)
            }
        }
    }

    fn owner(&self) -> Value {
        let (name, uid) = (&self.key.name, &self.fleet.meta.uid);
        json!([{"apiVersion": API_VERSION, "kind": api::FLEET.name, "name": name, "uid": uid, "controller": true, "blockOwnerDeletion": true}])
    }

    fn subject(&self) -> Subject<'_> {
        Subject {
            kind: api::FLEET,
            key: self.key,
            uid: &self.fleet.meta.uid,
        }
    }

    fn announce(&self, reason: Reason, message: String) {
        self.controller
            .events
            .post(self.subject(), Event::normal(reason, message));
    }

    async fn report(&self) -> Result<()> {
        let (old, new) = (&self.fleet.status, &self.status);
        if old == new {
            return Ok(());
        }
        self.controller
            .fleets
            .keep(
                self.hub
                    .set_status(api::FLEET, self.key, &self.fleet.meta.uid, new),
            )
            .await?;
        let stage = |status: &FleetStatus| {
            (
                status
                    .conditions
                    .get(READY)
                    .map(|ready| ready.reason.clone()),
                status.current_wave.clone(),
            )
        };
        if let Some(ready) = new
            .conditions
            .get(READY)
            .filter(|_| stage(old) != stage(new))
        {
            let event = if new.conditions.is_true(report::STALLED) {
                Event::warning
            } else {
                Event::normal
            };
            self.controller
                .events
                .record(self.subject(), event(&ready.reason, &ready.message))
                .await;
        }
        Ok(())
    }
}
