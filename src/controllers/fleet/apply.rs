//! Carries a fleet's plan out: the revisions first, and then the members.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde_json::{Value, json};

use super::{
    context::Context,
    observed::Horizon,
    outcome::{Outcome, Refusal},
    plan::{
        Plan,
        writes::{MemberWrite, RevisionWrite},
    },
    progress::Progress,
    record::{METADATA, Record},
    revision,
    stored::{FINALIZER, StoredFleet},
};
use crate::{
    api::{self, controls::CHANGE_CAUSE, fleet::MemberMetadata, member::FLEET, reason::Reason},
    k8s::{
        client::{Connection, ErrorKind, Result},
        events::Event,
    },
    meta::{Labels, controller_reference, kinds, labels, names},
};

pub async fn apply(
    context: &Context,
    hub: &Connection,
    fleet: &StoredFleet,
    plan: &Plan<'_>,
) -> Outcome {
    let writer = Writer {
        context,
        hub,
        fleet,
    };
    for write in &plan.revision_writes {
        match writer.revision(write).await {
            Ok(()) => {}
            // No member depends on the trimming of the history.
            Err(error) if matches!(write, RevisionWrite::Delete(_)) => {
                tracing::warn!(%error, "can't delete an old revision");
            }
            Err(error) => {
                return Outcome {
                    needs_retry: error.is_transient(),
                    revision_error: Some(error),
                    ..Outcome::default()
                };
            }
        }
    }
    write_members(context, hub, fleet, &plan.member_writes).await
}

pub async fn write_members(
    context: &Context,
    hub: &Connection,
    fleet: &StoredFleet,
    writes: &[MemberWrite<'_>],
) -> Outcome {
    let writer = Writer {
        context,
        hub,
        fleet,
    };
    let mut outcome = Outcome::default();
    for write in writes {
        match writer.member(write).await {
            Ok(()) => outcome.events.extend(event(write)),
            // The member has changed since it was read, as its status often does.
            Err(error)
                if error.kind == ErrorKind::Conflict || error.kind == ErrorKind::NotFound =>
            {
                outcome.needs_retry = true;
            }
            Err(error) if error.is_transient() => {
                tracing::warn!(member = write.name(), %error, "can't write a member");
                outcome.needs_retry = true;
                break;
            }
            Err(error) => outcome.refused.push(Refusal {
                member: write.name().into(),
                cluster: write.cluster().into(),
                message: error.message,
            }),
        }
    }
    outcome
}

pub async fn add_finalizer(context: &Context, hub: &Connection, fleet: &StoredFleet) -> Result<()> {
    let mut finalizers = fleet.finalizers.clone();
    finalizers.push(FINALIZER.into());
    let patch = finalizers_patch(fleet, &finalizers);
    context
        .fleets
        .keep(hub.merge(api::FLEET, &fleet.key, &patch))
        .await?;
    Ok(())
}

pub async fn remove_finalizer(hub: &Connection, fleet: &StoredFleet) -> Result<()> {
    let mut others = fleet.finalizers.clone();
    others.retain(|name| name != FINALIZER);
    match hub
        .merge(api::FLEET, &fleet.key, &finalizers_patch(fleet, &others))
        .await
    {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}

fn finalizers_patch(fleet: &StoredFleet, finalizers: &[String]) -> Value {
    json!({"metadata": {"resourceVersion": fleet.resource_version, "finalizers": finalizers}})
}

fn event(write: &MemberWrite) -> Option<Event> {
    let horizon = || format!("Horizon {}", write.name());
    match write {
        MemberWrite::Create { .. } => Some(Event::normal(Reason::MemberCreated, horizon())),
        MemberWrite::Change { .. } => Some(Event::normal(Reason::MemberUpdated, horizon())),
        MemberWrite::Delete(_) => Some(Event::normal(
            Reason::MemberRemoved,
            format!("cluster {} no longer matches", write.cluster()),
        )),
        MemberWrite::Release(_) => Some(Event::normal(
            Reason::MemberReleased,
            format!("{} stays, outside the fleet", horizon()),
        )),
        MemberWrite::Note { .. } | MemberWrite::Label { .. } => None,
    }
}

struct Writer<'a> {
    context: &'a Context,
    hub: &'a Connection,
    fleet: &'a StoredFleet,
}

impl Writer<'_> {
    async fn revision(&self, write: &RevisionWrite) -> Result<()> {
        let (cache, kind) = (&self.context.revisions, kinds::CONTROLLER_REVISION);
        match write {
            RevisionWrite::Create {
                revision,
                number,
                progress,
            } => {
                let name = revision::object_name(&self.fleet.key.name, &revision.name);
                let labels = labels::of([(revision::LABEL, &revision.name)]);
                let metadata =
                    self.metadata(&name, labels, progress_annotations(progress.as_ref()));
                let manifest = json!({"metadata": metadata, "revision": number, "data": revision::data(revision)});
                cache
                    .keep(self.hub.create(kind, &self.fleet.key.scope(), &manifest))
                    .await?;
            }
            RevisionWrite::Update {
                stored,
                number,
                progress,
            } => {
                let metadata = json!({
                    "resourceVersion": stored.resource_version,
                    "annotations": progress_annotations(progress.as_ref()),
                    "ownerReferences": [self.owner()],
                });
                let patch = json!({"metadata": metadata, "revision": number});
                cache
                    .keep(self.hub.merge(kind, &stored.key, &patch))
                    .await?;
            }
            RevisionWrite::Delete(stored) => {
                self.hub.delete(kind, &stored.key, &stored.uid).await?;
                cache.forget(&stored.key, |known| known.uid == stored.uid);
            }
        }
        Ok(())
    }

    async fn member(&self, write: &MemberWrite<'_>) -> Result<()> {
        let horizons = &self.context.hub.horizons;
        let key = self.fleet.key.sibling(write.name());
        let operations = match write {
            MemberWrite::Delete(horizon) => {
                return self
                    .hub
                    .delete_unchanged(api::HORIZON, &key, &horizon.resource_version)
                    .await;
            }
            MemberWrite::Release(horizon) => vec![
                set("/metadata/resourceVersion", json!(horizon.resource_version)),
                set("/metadata/ownerReferences", json!([])),
            ],
            MemberWrite::Create {
                name,
                metadata,
                target,
                record,
                ..
            } => {
                let manifest = self.new_member(name, metadata, &target.spec(), record);
                horizons
                    .keep(self.hub.create(api::HORIZON, &key.scope(), &manifest))
                    .await?;
                return Ok(());
            }
            MemberWrite::Label { horizon, metadata } => {
                let patch = self.labelling(horizon, metadata);
                horizons
                    .keep(self.hub.merge(api::HORIZON, &key, &patch))
                    .await?;
                return Ok(());
            }
            MemberWrite::Change {
                horizon,
                target,
                record,
            } => {
                let mut operations = self.note(horizon, Some(record));
                operations.push(set("/spec", target.spec()));
                operations
            }
            MemberWrite::Note { horizon, record } => self.note(horizon, record.as_ref()),
        };
        horizons
            .keep(self.hub.edit(api::HORIZON, &key, operations))
            .await?;
        Ok(())
    }

    fn new_member(
        &self,
        name: &str,
        given: &MemberMetadata,
        spec: &Value,
        record: &Record,
    ) -> Value {
        let mut metadata = given.clone();
        if *given != MemberMetadata::default() {
            metadata
                .annotations
                .insert(METADATA.into(), json!(given).to_string());
        }
        for (name, value) in record.annotations() {
            metadata.annotations.insert(name.into(), value);
        }
        json!({
            "apiVersion": api::HORIZON.api_version,
            "kind": api::HORIZON.name,
            "metadata": self.metadata(name, metadata.labels, metadata.annotations),
            "spec": spec,
        })
    }

    /// As a merge patch.
    fn labelling(&self, horizon: &Horizon, given: &MemberMetadata) -> Value {
        let earlier = horizon.metadata.clone().unwrap_or_default();
        let mut wanted = given.clone();
        wanted.labels.extend(self.fleet_label());
        wanted
            .annotations
            .insert(METADATA.into(), json!(given).to_string());
        json!({"metadata": {
            "resourceVersion": horizon.resource_version,
            "labels": labels::patch(earlier.labels.keys(), &wanted.labels),
            "annotations": labels::patch(earlier.annotations.keys(), &wanted.annotations),
        }})
    }

    /// As the operations of a JSON patch.
    fn note(&self, horizon: &Horizon, record: Option<&Record>) -> Vec<Value> {
        let mut operations = vec![set(
            "/metadata/resourceVersion",
            json!(horizon.resource_version),
        )];
        if horizon.owner.as_ref() != Some(&self.fleet.uid) {
            operations.push(set("/metadata/ownerReferences", json!([self.owner()])));
        }
        for (name, value) in record.map(Record::annotations).into_iter().flatten() {
            let path = format!("/metadata/annotations/{}", name.replace('/', "~1"));
            operations.push(set(&path, value.into()));
        }
        operations
    }

    /// Of a new member or revision.
    fn metadata(&self, name: &str, mut labels: Labels, mut annotations: Labels) -> ObjectMeta {
        labels.extend(self.fleet_label());
        annotations.insert(FLEET.into(), self.fleet.key.name.to_string());
        ObjectMeta {
            name: Some(name.into()),
            annotations: Some(annotations),
            labels: Some(labels),
            owner_references: Some(vec![self.owner()]),
            ..Default::default()
        }
    }

    /// `None` if the fleet's name doesn't fit a label.
    fn fleet_label(&self) -> Option<(String, String)> {
        let name = &self.fleet.key.name;
        names::label_value_problems(name)
            .is_empty()
            .then(|| (FLEET.into(), name.to_string()))
    }

    fn owner(&self) -> OwnerReference {
        controller_reference(api::FLEET, &self.fleet.key.name, &self.fleet.uid)
    }
}

fn progress_annotations(progress: Option<&Progress>) -> Labels {
    let Some(progress) = progress else {
        return Labels::new();
    };
    let mut annotations = labels::of([(revision::PROGRESS, &json!(progress).to_string())]);
    if let Some(cause) = &progress.attempt.story.cause {
        annotations.insert(CHANGE_CAUSE.into(), cause.clone());
    }
    annotations
}

fn set(path: &str, value: Value) -> Value {
    Value::from_iter([
        ("op", "add".into()),
        ("path", path.into()),
        ("value", value),
    ])
}
