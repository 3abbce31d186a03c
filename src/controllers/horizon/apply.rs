//! Carries a plan out. Where a write depends on an answer, the plan has said how.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::context::Context;
use crate::{
    api::{self, Reason, Reference, Step, StoredHorizon},
    client::{Cache, events::Subject},
    dashboard::{
        failure::Failure,
        live::{
            HUB_OBJECTION, HUB_SUCCESSOR, HUB_TERM, Live,
            fields::{self, TakeOver},
        },
        observed::{Applied, Existing},
        outcome::Outcome,
        ownership::FINALIZER,
        plan::tasks::{Action, Apply, Change, Plan, Remedy, Task},
    },
    meta::{self, APPLIED_HASH, ApiError, ErrorKind, Event, Kind, Object, finalizers, kinds},
    registry::{LeftBehind, Mark, Session},
    telemetry::metrics::METRICS,
};

/// `started` is when the reconcile began, so that the first step's time includes the reading.
pub async fn apply(
    context: &Context,
    horizon: &StoredHorizon,
    session: Option<Arc<Session>>,
    plan: &Plan,
    mut started: Instant,
) -> Outcome {
    let writer = Writer {
        context,
        horizon,
        session,
        outcome: Mutex::default(),
    };
    let mut results = Vec::new();
    let mut durations = StepDurations::default();
    for stage in &plan.stages {
        let mut runs = Vec::new();
        for task in stage {
            let writer = &writer;
            runs.push(async move { (writer.run(task).await, started.elapsed()) });
        }
        let mut is_stopped = false;
        for (task, (result, took)) in stage.iter().zip(join_all(runs).await) {
            durations.add(task.step, took);
            is_stopped |= task.is_gate && result.is_err();
            results.push(result);
        }
        if is_stopped {
            break;
        }
        started = Instant::now();
    }
    durations.publish();
    let session_ended = writer
        .session
        .is_some_and(|session| session.client.state.closed.is_cancelled());
    Outcome {
        results,
        session_ended,
        ..writer.outcome.into_inner()
    }
}

/// A step may have several tasks, and is measured once for each reconcile.
#[derive(Default)]
struct StepDurations(Vec<(Step, Duration)>);

impl StepDurations {
    fn add(&mut self, step: Step, took: Duration) {
        match self.0.iter_mut().find(|(known, _)| *known == step) {
            Some((_, total)) => *total += took,
            None => self.0.push((step, took)),
        }
    }

    fn publish(self) {
        for (step, total) in self.0 {
            METRICS.observe_step(step.name, total);
        }
    }
}

struct Writer<'a> {
    context: &'a Context,
    horizon: &'a StoredHorizon,
    /// `None` if the cluster is away, in which case the plan writes only to the hub.
    session: Option<Arc<Session>>,
    outcome: Mutex<Outcome>,
}

impl Writer<'_> {
    async fn run(&self, task: &Task) -> Result<(), Failure> {
        for action in &task.actions {
            // Boxed, as most tasks have no action and should take no room for one.
            Box::pin(self.perform(action)).await?;
        }
        Ok(())
    }

    async fn perform(&self, action: &Action) -> Result<(), Failure> {
        match action {
            Action::AddFinalizer => self.add_finalizer().await,
            Action::RemoveFinalizer => self.remove_finalizer().await,
            Action::StoreIdentity(first) => {
                let stored = self.context.hub.store_identity(first).await;
                stored.map_err(failed_to("store the hub's id"))
            }
            Action::Yield(term) => {
                tracing::warn!(term, "a newer hub has taken over; no target is written to");
                let yielded = self.context.hub.yield_to(*term).await;
                yielded.map_err(failed_to("note the newer hub"))
            }
            Action::Mark(child, mark) => {
                self.mark(child, HUB_TERM, mark).await?;
                self.note(format!(
                    "took {} {} over from an older hub",
                    child.kind, child.key.name
                ));
                Ok(())
            }
            Action::Object(child, mark) => {
                self.mark(child, HUB_OBJECTION, mark).await?;
                self.note("told a restored hub that this one still runs".into());
                Ok(())
            }
            Action::Rescue => self.rescue().await,
            Action::RecordLeftBehind(record) => {
                let recorded = record.record(&self.context.hub).await;
                recorded.map_err(failed_to("record the children left on the earlier cluster"))
            }
            Action::Abandon { record, summary } => self.abandon(record, summary).await,
            Action::Announce(event) => {
                self.announce(event.clone()).await;
                Ok(())
            }
            Action::TakeOver(child, what) => self.take_over(child, *what).await,
            Action::Release(child) => self.release(child).await,
            Action::Apply(apply) => self.apply(apply).await,
            Action::Delete(children) => self.delete(children).await,
        }
    }

    async fn add_finalizer(&self) -> Result<(), Failure> {
        self.patch_finalizers(finalizers::adding)
            .await
            .map_err(failed_to("add the finalizer"))
    }

    async fn remove_finalizer(&self) -> Result<(), Failure> {
        match self.patch_finalizers(finalizers::removing).await {
            Err(error) if !error.is_not_found() => {
                return Err(Failure::of_request("remove the finalizer", &error));
            }
            _ => {}
        }
        // The reply to the last finalizer's removal doesn't show it.
        if self.horizon.finalizers.iter().all(|name| name == FINALIZER) {
            let horizons = &self.context.hub.horizons;
            horizons.forget(&self.horizon.key, |known| known.uid == self.horizon.uid);
        }
        Ok(())
    }

    /// If this is cut off halfway, the children still stay, and the fleet makes the member anew.
    async fn rescue(&self) -> Result<(), Failure> {
        let key = &self.horizon.key;
        let hub = self
            .context
            .hub
            .client()
            .map_err(failed_to("reach the hub"))?;
        let stored = hub
            .get(api::HORIZON, key)
            .await
            .map_err(failed_to("read the Horizon"))?;
        let Some(stored) = stored.filter(|stored| stored.meta.uid == self.horizon.uid) else {
            return Ok(());
        };
        let mut copy = meta::portable(stored.json());
        copy["metadata"]["finalizers"] = json!([FINALIZER]);
        self.remove_finalizer().await?;

        let horizons = &self.context.hub.horizons;
        let consequence = match horizons
            .keep(hub.create(api::HORIZON, &key.scope(), &copy))
            .await
        {
            Ok(_) => "the Horizon is created again without an owner".into(),
            Err(error) => format!("the Horizon can't be created again ({error})"),
        };
        let message = format!(
            "the garbage collector deleted this member, as its fleet is missing or going; the \
             dashboard keeps running, and {consequence}"
        );
        self.announce(Event::warning(Reason::MemberRescued, message))
            .await;
        Ok(())
    }

    async fn patch_finalizers(
        &self,
        patch: fn(&str, &[String], &str) -> Value,
    ) -> Result<(), ApiError> {
        let (hub, horizon) = (&self.context.hub, self.horizon);
        let patch = patch(FINALIZER, &horizon.finalizers, &horizon.resource_version);
        let client = hub.client()?;
        hub.horizons
            .keep(client.merge_patch(api::HORIZON, &self.horizon.key, &patch))
            .await?;
        Ok(())
    }

    async fn abandon(&self, record: &LeftBehind, summary: &str) -> Result<(), Failure> {
        let consequence = match record.record(&self.context.hub).await {
            Ok(()) => "they are deleted when that cluster returns".into(),
            Err(error) if error.is_transient() => {
                return Err(Failure::of_request(
                    "record the children left behind",
                    &error,
                ));
            }
            Err(error) => format!("delete them by hand, as the hub can't record them ({error})"),
        };
        self.announce(Event::warning(
            Reason::RemoteChildrenAbandoned,
            format!("{summary}; {consequence}"),
        ))
        .await;
        Ok(())
    }

    async fn announce(&self, event: Event) {
        let subject = Subject {
            kind: api::HORIZON,
            key: &self.horizon.key,
            uid: &self.horizon.uid,
        };
        self.context.events.record(subject, event).await;
    }

    async fn apply(&self, apply: &Apply) -> Result<(), Failure> {
        let Apply { kind, key, .. } = apply;
        let error = match self.send(apply).await? {
            Ok(live) => {
                let verb = match apply.change {
                    Change::Create => "created",
                    Change::Update => "updated",
                    Change::Repair => "repaired",
                };
                self.note_change(verb, *kind, &key.name);
                let mut outcome = self.outcome.lock();
                outcome.versions.push(Applied {
                    hash: apply.hash.as_str().into(),
                    resource_version: live.resource_version.clone(),
                });
                outcome.written.insert(*kind, live);
                outcome
                    .applied
                    .push((Reference::new(*kind, &key.name), apply.hash.clone()));
                return Ok(());
            }
            Err(error) => error,
        };

        let mut failure = Failure::of_request(format!("apply {kind} {key}"), &error);
        match (error.kind, &apply.if_invalid) {
            (ErrorKind::Conflict, _) if apply.change == Change::Create => {
                self.outcome
                    .lock()
                    .taken_names
                    .push(Reference::new(*kind, &key.name));
            }
            (ErrorKind::Immutable, Some(Remedy::Recreate(child))) => {
                self.delete(std::slice::from_ref(child)).await?;
                failure.is_transient = true;
            }
            (ErrorKind::Invalid, Some(Remedy::TakeOverSpec(child)))
                if self.is_valid_alone(apply).await? =>
            {
                self.take_over(child, TakeOver::WholeSpec).await?;
                failure.is_transient = true;
            }
            _ => {}
        }
        Err(failure)
    }

    async fn send(&self, apply: &Apply) -> Result<Result<Arc<Live>, ApiError>, Failure> {
        let (client, kind, key) = (&self.session()?.client, apply.kind, &apply.key);
        let request = async |manifest| {
            if Live::reads_status(kind) {
                client.apply(kind, key, manifest).await
            } else {
                client.apply_for_metadata(kind, key, manifest).await
            }
        };
        let answer = self.write(kind, request(apply.manifest())).await;
        let (Err(error), Some(older)) = (&answer, &apply.if_unknown_field) else {
            return Ok(answer);
        };
        if error.kind != ErrorKind::UnknownField {
            return Ok(answer);
        }
        let message = format!(
            "{kind} {key} has no timeout, as the cluster's Gateway API is older than 1.2; set one on the gateway itself"
        );
        self.announce(Event::warning(Reason::RouteTimeoutDropped, message))
            .await;
        Ok(self.write(kind, request(older.clone())).await)
    }

    /// A server validates a creation before it finds that the name is taken.
    async fn is_valid_alone(&self, apply: &Apply) -> Result<bool, Failure> {
        let (Apply { kind, key, .. }, mut manifest) = (apply, apply.manifest());
        manifest["metadata"]["uid"].take();
        manifest["metadata"]["resourceVersion"].take();
        match self
            .session()?
            .client
            .dry_run_create(*kind, &key.scope(), &manifest)
            .await
        {
            Err(error) if error.kind == ErrorKind::Invalid => Ok(false),
            Err(error) if error.is_transient() && error.kind != ErrorKind::Conflict => {
                Err(Failure::of_request(format!("check {kind} {key}"), &error))
            }
            _ => Ok(true),
        }
    }

    /// Sets this annotation, in place of any question or answer that the child had.
    async fn mark(
        &self,
        Existing { kind, key, live }: &Existing,
        annotation: &str,
        mark: &Mark,
    ) -> Result<(), Failure> {
        let mut annotations = json!({HUB_SUCCESSOR: null, HUB_OBJECTION: null});
        annotations[annotation] = mark.to_string().into();
        let patch = json!({"metadata": {"resourceVersion": live.resource_version, "annotations": annotations}});
        let request = self.session()?.client.merge_patch(*kind, key, &patch);
        self.write(*kind, request)
            .await
            .map_err(failed_to(format!("mark {kind} {key}")))?;
        let written = (Reference::new(*kind, &key.name), mark.to_string());
        self.outcome.lock().applied.push(written);
        Ok(())
    }

    async fn take_over(
        &self,
        Existing { kind, key, live }: &Existing,
        what: TakeOver,
    ) -> Result<(), Failure> {
        let client = &self.session()?.client;
        let request = async {
            let object = client
                .get(*kind, key)
                .await?
                .map(|object| json!({"apiVersion": kind.api_version, "metadata": object.part::<Value>("metadata").unwrap_or_default()}));
            let managed_fields = fields::take_over(&object.unwrap_or_default(), what);
            let metadata =
                json!({"resourceVersion": live.resource_version, "managedFields": managed_fields});
            client
                .merge_patch(*kind, key, &json!({"metadata": metadata}))
                .await
        };
        self.write(*kind, request)
            .await
            .map_err(failed_to(format!("take over {kind} {key}")))?;
        self.note(format!("took over {kind} {}", key.name));
        // No watch shows a child that lacks our labels.
        self.context.trigger(self.horizon);
        Ok(())
    }

    async fn release(&self, Existing { kind, key, live }: &Existing) -> Result<(), Failure> {
        let client = &self.session()?.client;
        let request = async {
            let child = client.get(*kind, key).await?;
            let mut owners = child.map(|it| it.meta.owner_references).unwrap_or_default();
            owners.retain(|owner| owner.controller != Some(true));
            // Without an owner, this annotation shows that a child is ours. CobaltCore's have none.
            let annotations = json!({APPLIED_HASH: live.applied_hash.as_deref().unwrap_or("none")});
            let metadata = json!({"resourceVersion": live.resource_version, "ownerReferences": owners, "annotations": annotations});
            client
                .merge_patch(*kind, key, &json!({"metadata": metadata}))
                .await
        };
        self.write(*kind, request)
            .await
            .map_err(failed_to(format!("release {kind} {key}")))?;
        self.note_change("released", *kind, &key.name);
        self.context.trigger(self.horizon);
        Ok(())
    }

    async fn delete(&self, children: &[Existing]) -> Result<(), Failure> {
        let client = &self.session()?.client;
        let mut first_failure = None;
        for Existing { kind, key, live } in children {
            if let Err(error) = client.delete(*kind, key, &live.uid).await {
                first_failure
                    .get_or_insert(Failure::of_request(format!("delete {kind} {key}"), &error));
                continue;
            }
            if let Some(cache) = self.cache(*kind) {
                cache.forget(key, |known| known.uid == live.uid);
            }
            self.note_change("deleted", *kind, &key.name);
        }
        first_failure.map_or(Ok(()), Err)
    }

    fn note_change(&self, verb: &str, kind: Kind, name: &str) {
        // The login check's Job comes and goes all day, which is not worth an Event.
        if kind != kinds::JOB {
            self.note(format!("{verb} {kind} {name}"));
        }
    }

    fn note(&self, change: String) {
        self.outcome.lock().changes.push(change);
    }

    /// Sends a write, and gives the child as the server stored it.
    async fn write(
        &self,
        kind: Kind,
        request: impl Future<Output = Result<Object, ApiError>>,
    ) -> Result<Arc<Live>, ApiError> {
        let Some(cache) = self.cache(kind) else {
            return Ok(Arc::new(Live::of(kind, &request.await?)));
        };
        cache.want();
        let reply = cache.keep(request).await?;
        let cached = cache.get(&reply.meta.key());
        let same_version =
            cached.filter(|live| *live.resource_version == reply.meta.resource_version);
        Ok(same_version.unwrap_or_else(|| Arc::new(Live::of(kind, &reply))))
    }

    fn cache(&self, kind: Kind) -> Option<Arc<Cache<Live>>> {
        let session = self.session.as_ref()?;
        session
            .watches
            .get(kind, &session.scope_around(&self.horizon.key))
    }

    fn session(&self) -> Result<&Session, Failure> {
        let away = || Failure::transient("the cluster is not connected".into());
        self.session.as_deref().ok_or_else(away)
    }
}

fn failed_to(action: impl std::fmt::Display) -> impl FnOnce(ApiError) -> Failure {
    move |error| Failure::of_request(action, &error)
}
