//! Carries a fleet's plan out: the snapshots first, then the revisions, and then the members.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde_json::{Value, json};

use super::context::Context;
use crate::{
    api::{
        self, MemberMetadata, Reason, Reference, StoredHorizon,
        deletion::FLEET_FINALIZER,
        fleet::{
            member::{self, FLEET},
            pins::{self, PINS},
            second_person::PROTECTED,
            soak::SOAK,
            trial::TRIAL,
        },
    },
    client::{ClusterClient, ListWatch},
    meta::{
        ApiError, Data, ErrorKind, Event, Labels, Object, Result, controller_reference, finalizers,
        kinds, labels,
    },
    rollout::{
        Snapshot, StoredFleet,
        observed::Horizon,
        outcome::{Outcome, Refusal},
        plan::{
            Plan,
            writes::{MemberWrite, RevisionWrite, SnapshotWrite},
        },
        stored::{
            record::{METADATA, Record},
            revision,
        },
    },
};

pub async fn apply(
    context: &Context,
    hub: &ClusterClient,
    fleet: &StoredFleet,
    plan: &Plan<'_>,
) -> Outcome {
    let writer = Writer {
        context,
        hub,
        fleet,
    };
    if let Err(error) = writer.history(plan).await {
        return Outcome {
            needs_retry: error.is_transient(),
            revision_error: Some(error),
            ..Outcome::default()
        };
    }
    write_members(context, hub, fleet, &plan.member_writes).await
}

pub async fn write_members(
    context: &Context,
    hub: &ClusterClient,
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
            Ok(reply) => {
                outcome.events.extend(event(write));
                if let (Some(reply), Some(record)) = (reply, write.record()) {
                    let written = record.written.sealed(&StoredHorizon::of(&reply));
                    outcome.replies.push((write.name().into(), written));
                }
            }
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

pub async fn delete_snapshot(
    context: &Context,
    hub: &ClusterClient,
    snapshot: &Snapshot,
) -> Result<()> {
    hub.delete(snapshot.kind, &snapshot.key, &snapshot.uid)
        .await?;
    context
        .snapshots_of(snapshot.kind)
        .forget(&snapshot.key, |known| known.uid == snapshot.uid);
    Ok(())
}

pub async fn add_finalizer(
    context: &Context,
    hub: &ClusterClient,
    fleet: &StoredFleet,
) -> Result<()> {
    let patch = finalizers::adding(FLEET_FINALIZER, &fleet.finalizers, &fleet.resource_version);
    context
        .fleets
        .keep(hub.merge_patch(api::FLEET, &fleet.key, &patch))
        .await?;
    Ok(())
}

pub async fn remove_finalizer(hub: &ClusterClient, fleet: &StoredFleet) -> Result<()> {
    let patch = finalizers::removing(FLEET_FINALIZER, &fleet.finalizers, &fleet.resource_version);
    match hub.merge_patch(api::FLEET, &fleet.key, &patch).await {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}

fn event(write: &MemberWrite) -> Option<Event> {
    let horizon = || format!("Horizon {}", write.name());
    match write {
        MemberWrite::Create { .. } => Some(Event::normal(Reason::MemberCreated, horizon())),
        MemberWrite::Change { record, .. } if record.undoes_an_edit() => Some(Event::warning(
            Reason::EditedByHand,
            format!(
                "an edit of {} is put back; hold its cluster to keep one",
                horizon()
            ),
        )),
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
    hub: &'a ClusterClient,
    fleet: &'a StoredFleet,
}

impl Writer<'_> {
    async fn history(&self, plan: &Plan<'_>) -> Result<()> {
        // No member depends on the trimming of the history.
        let ignore = |error| tracing::warn!(%error, "can't trim the history");
        for write in &plan.snapshot_writes {
            match write {
                SnapshotWrite::Take {
                    path,
                    digest,
                    holder,
                } => self.snapshot(path, digest, holder).await?,
                SnapshotWrite::Delete(snapshot) => {
                    delete_snapshot(self.context, self.hub, snapshot)
                        .await
                        .unwrap_or_else(ignore);
                }
            }
        }
        for write in &plan.revision_writes {
            match self.revision(write).await {
                Err(error) if matches!(write, RevisionWrite::Delete(_)) => ignore(error),
                written => written?,
            }
        }
        for spent in &plan.spent_decisions {
            let deleted = self.hub.delete(api::DECISION, &spent.key, &spent.uid).await;
            deleted.unwrap_or_else(ignore);
        }
        Ok(())
    }

    async fn snapshot(&self, path: &str, digest: &str, holder: &Data) -> Result<()> {
        let Some((Reference { kind, .. }, key)) = pins::parse_path(path) else {
            return Ok(());
        };
        let value = holder.get(key).unwrap_or_default();
        let manifest = Snapshot::manifest(&self.fleet.key, &self.fleet.uid, kind, digest, value);
        let scope = self.fleet.key.scope();
        match self
            .context
            .snapshots_of(kind)
            .keep(self.hub.create(kind, &scope, &manifest))
            .await
        {
            // The reply to an earlier try was lost.
            Err(error) if error.kind == ErrorKind::Conflict => Ok(()),
            created => created.map(drop),
        }
    }

    async fn revision(&self, write: &RevisionWrite) -> Result<()> {
        let (cache, kind) = (&self.context.revisions, kinds::CONTROLLER_REVISION);
        match write {
            RevisionWrite::Create {
                revision,
                number,
                progress,
            } => {
                self.confirm_that_all_revisions_are_known().await?;
                let annotations = revision::annotations(&revision.pins, progress.as_ref());
                let data = revision::data(revision);
                self.create_revision(&revision.name, 0, *number, annotations, data)
                    .await?;
            }
            RevisionWrite::Update {
                stored,
                number,
                pins,
                progress,
            } => {
                let annotations = revision::annotations(pins, progress.as_ref());
                let metadata = json!({
                    "resourceVersion": stored.resource_version,
                    "annotations": annotations,
                    "ownerReferences": [self.owner()],
                });
                let patch = json!({"metadata": metadata, "revision": number});
                match cache
                    .keep(self.hub.merge_patch(kind, &stored.key, &patch))
                    .await
                {
                    // The revision's data has other bytes than the server would give it, so nobody
                    // can patch it. Only one creation of its copy succeeds, which stands in for the
                    // precondition.
                    Err(error) if error.kind == ErrorKind::Immutable => {
                        let (copy, data) = (stored.copy.saturating_add(1), stored.data.value());
                        self.create_revision(&stored.name, copy, *number, annotations, data)
                            .await?;
                    }
                    patched => drop(patched?),
                }
            }
            RevisionWrite::Delete(stored) => {
                self.hub.delete(kind, &stored.key, &stored.uid).await?;
                cache.forget(&stored.key, |known| known.uid == stored.uid);
            }
        }
        Ok(())
    }

    /// A new revision inherits the progress. After a restore, the cache may have yet to show that.
    async fn confirm_that_all_revisions_are_known(&self) -> Result<()> {
        let revisions = ListWatch::new(kinds::CONTROLLER_REVISION, self.fleet.key.scope());
        let revisions = revisions.labelled(revision::REVISION_LABEL).metadata_only();
        let if_unknown = |Object { meta, .. }| {
            let is_ours = meta.annotation(FLEET) == Some(&*self.fleet.key.name);
            (is_ours && self.context.revisions.get(&meta.key()).is_none()).then_some(())
        };
        let (unknown, _) = self.hub.list_and_watch(&revisions, if_unknown).await?;
        if !unknown.is_empty() {
            let message = "the cache of ControllerRevisions is behind";
            return Err(ApiError::new(ErrorKind::Conflict, message));
        }
        Ok(())
    }

    async fn create_revision(
        &self,
        revision: &str,
        copy: u32,
        number: i64,
        mut annotations: Labels,
        data: Value,
    ) -> Result<()> {
        let mut name = member::name_within(&self.fleet.key.name, revision);
        if copy > 0 {
            name = format!("{name}-{copy}");
            annotations.insert(revision::COPY.into(), copy.to_string());
        }
        let labels = labels::of([(revision::REVISION_LABEL, revision)]);
        let metadata = self.metadata(&name, labels, annotations);
        let manifest = json!({"metadata": metadata, "revision": number, "data": data});
        let scope = self.fleet.key.scope();
        let creation = self
            .hub
            .create(kinds::CONTROLLER_REVISION, &scope, &manifest);
        self.context.revisions.keep(creation).await.map(drop)
    }

    /// Gives the reply to a write of the spec.
    async fn member(&self, write: &MemberWrite<'_>) -> Result<Option<Object>> {
        let (hub, horizons) = (self.hub, &self.context.hub.horizons);
        let key = self.fleet.key.sibling(write.name());
        match write {
            MemberWrite::Create {
                name,
                metadata,
                target,
                record,
                ..
            } => {
                let manifest = self.new_member(name, metadata, &target.spec(), record);
                let scope = key.scope();
                let creation = hub.create(api::HORIZON, &scope, &manifest);
                return horizons.keep(creation).await.map(Some);
            }
            MemberWrite::Change {
                horizon,
                target,
                record,
            } => {
                let mut operations = self.note(horizon, Some(record));
                operations.push(set("/spec", target.spec()));
                let change = hub.json_patch(api::HORIZON, &key, operations);
                return horizons.keep(change).await.map(Some);
            }
            MemberWrite::Note { horizon, record } => {
                let operations = self.note(horizon, record.as_ref());
                horizons
                    .keep(hub.json_patch(api::HORIZON, &key, operations))
                    .await?;
            }
            MemberWrite::Label { horizon, metadata } => {
                let patch = self.labelling(horizon, metadata);
                horizons
                    .keep(hub.merge_patch(api::HORIZON, &key, &patch))
                    .await?;
            }
            MemberWrite::Release(horizon) => {
                let patch = json!({"metadata": {
                    "resourceVersion": horizon.resource_version,
                    "ownerReferences": null,
                    "annotations": {PINS: null, PROTECTED: null, SOAK: null, TRIAL: null},
                }});
                horizons
                    .keep(hub.merge_patch(api::HORIZON, &key, &patch))
                    .await?;
            }
            MemberWrite::Delete(horizon) => {
                hub.delete_unchanged(api::HORIZON, &key, &horizon.resource_version)
                    .await?;
            }
        }
        Ok(None)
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
            let annotation = value.map(|value| (name.into(), value));
            metadata.annotations.extend(annotation);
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
        wanted
            .labels
            .extend(member::fleet_label(&self.fleet.key.name));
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
            operations.push(set(&path, value.as_deref().unwrap_or_default().into()));
            // A removal fails unless the annotation is there.
            if value.is_none() {
                operations.push(json!({"op": "remove", "path": path}));
            }
        }
        operations
    }

    /// Of a new member or revision.
    fn metadata(&self, name: &str, mut labels: Labels, mut annotations: Labels) -> ObjectMeta {
        labels.extend(member::fleet_label(&self.fleet.key.name));
        annotations.insert(FLEET.into(), self.fleet.key.name.to_string());
        ObjectMeta {
            name: Some(name.into()),
            annotations: Some(annotations),
            labels: Some(labels),
            owner_references: Some(vec![self.owner()]),
            ..Default::default()
        }
    }

    fn owner(&self) -> OwnerReference {
        controller_reference(api::FLEET, &self.fleet.key.name, &self.fleet.uid)
    }
}

fn set(path: &str, value: Value) -> Value {
    Value::from_iter([
        ("op", "add".into()),
        ("path", path.into()),
        ("value", value),
    ])
}
