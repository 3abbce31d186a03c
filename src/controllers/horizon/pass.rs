//! One pass over one Horizon: its frame, and the one place where its status is written.

use std::{sync::Arc, time::Duration};

use serde_json::json;
use tokio::time::Instant;

use super::{
    Controller,
    children::Children,
    failure::Failure,
    plan::{self, ownership::Owner},
    steps::{self, Step},
    teardown,
};
use crate::{
    api::{
        self,
        conditions::{EXTRA_CONFIG_HEALTHY, Finding, READY},
        horizon::HorizonStatus,
        owned_settings,
        reason::Reason,
    },
    clusters::{
        HUB, Session, hub::StoredHorizon, left_behind::LeftBehind, registry::Unavailable, session,
    },
    k8s::{
        Retry,
        client::ApiError,
        events::{Event, Subject},
        jittered,
    },
    meta::Key,
    telemetry::metrics::{METRICS, labels},
};

pub const FINALIZER: &str = "openstack.c5c3.io/remote-children";

const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// Passes that may fail transiently before the status shows it, so that a blip flaps nothing.
const QUIET_FAILURES: u32 = 3;
/// A notice ends this wait; the timer is only a safety net.
const WHILE_PENDING: Duration = Duration::from_secs(10);

pub struct Pass<'a> {
    pub controller: &'a Arc<Controller>,
    pub horizon: &'a StoredHorizon,
    pub status: HorizonStatus,
    /// Recorded once the status is written, so that none repeats.
    pub announcements: Vec<Event>,
    earlier_failures: u32,
    failed: bool,
    /// The findings are incomplete, so no status is written.
    withheld: bool,
    again: Duration,
}

/// Gives the time until the next pass.
pub async fn run(controller: Arc<Controller>, cluster: Arc<str>, key: Key) -> Option<Duration> {
    let horizon = controller
        .hub
        .horizons
        .get(&key)
        .filter(|horizon| horizon.cluster == cluster)?;
    if &*cluster != HUB {
        let _ = controller.hub.registry.secrets.listed().await;
    }
    if !controller.hub.registry.is_ours(&cluster) {
        controller.probes.forget(&key);
        return None;
    }
    let mut pass = Pass {
        controller: &controller,
        horizon: &horizon,
        status: horizon.status.clone(),
        announcements: Vec::new(),
        earlier_failures: controller
            .retries
            .get(&key)
            .map_or(0, |retry| retry.failures),
        failed: false,
        withheld: false,
        again: jittered(controller.options.sync_period),
    };
    match horizon.deleted_at {
        Some(_) => Box::pin(teardown::run(&mut pass)).await,
        None => pass.reconcile().await,
    }
    pass.report().await;

    controller.hub.horizons.get(&key)?;
    if pass.failed {
        let mut retry = controller
            .retries
            .entry(key)
            .or_insert_with(|| Retry::up_to(LONGEST_RETRY));
        return Some(retry.next_delay().min(pass.again));
    }
    controller.retries.remove(&key);
    Some(pass.again)
}

impl<'a> Pass<'a> {
    async fn reconcile(&mut self) {
        let (controller, horizon) = (self.controller, self.horizon);
        horizon
            .spec
            .iter()
            .for_each(|spec| self.note_overrides(owned_settings::overrides(spec)));
        let session = match controller.session_for(&horizon.cluster, &horizon.key) {
            Ok(session) => session,
            Err(Unavailable::Pending) => return self.withhold(WHILE_PENDING),
            Err(Unavailable::Because { message, .. }) => {
                controller.probes.forget(&horizon.key);
                return self.alert(
                    steps::SECRETS.condition,
                    Finding::no(Reason::TargetClusterUnavailable, message),
                );
            }
        };
        let hub = match self.claim(&session).await {
            Ok(hub) => hub,
            Err(failure) => return self.fail(steps::SECRETS, failure),
        };
        let children = Children {
            session: &session,
            owner: Owner {
                key: &horizon.key,
                uid: &horizon.uid,
                hub,
            },
            is_new: horizon.status.observed_generation.is_none() && self.earlier_failures == 0,
            done: Default::default(),
        };
        // Boxed, so that a pass that waits for the hub holds no room for its steps.
        Box::pin(steps::run(self, &children)).await;

        let done = children.done.into_inner();
        if !done.is_empty() {
            controller.events.post(
                self.subject(),
                Event::normal(Reason::ChildrenChanged, done.join(", ")),
            );
        }
        if session.connection.closed.is_cancelled() {
            self.withhold(WHILE_PENDING);
        }
    }

    /// What must be on the hub before any child is on a target. Gives the hub's id for a target.
    async fn claim(&mut self, session: &Session) -> Result<Option<&'a str>, Failure> {
        let (controller, horizon) = (self.controller, self.horizon);
        if &*horizon.cluster == HUB {
            return Ok(None);
        }
        let hub = controller
            .hub
            .id()
            .await
            .map_err(|error| Failure::of_request("read the hub's id", &error))?;
        if !horizon
            .finalizers
            .iter()
            .any(|finalizer| finalizer == FINALIZER)
        {
            let finalizers = horizon
                .finalizers
                .iter()
                .map(String::as_str)
                .chain([FINALIZER]);
            self.set_finalizers(finalizers)
                .await
                .map_err(|error| Failure::of_request("add the finalizer", &error))?;
        }
        self.follow_move(session).await?;
        Ok(Some(hub))
    }

    /// A registration that now leads to another cluster leaves children on the old one.
    pub async fn follow_move(&mut self, session: &Session) -> Result<(), Failure> {
        let (horizon, now) = (self.horizon, &session.cluster_id);
        if let Some(before) = horizon
            .status
            .cluster_id
            .as_ref()
            .filter(|before| session::has_moved(before, now))
        {
            let recorded = LeftBehind::new(&horizon.key, &horizon.cluster, before)
                .record(&self.controller.hub)
                .await;
            recorded.map_err(|error| {
                Failure::of_request("record the children left on the earlier cluster", &error)
            })?;
            let message = format!(
                "registration {} now leads to another cluster ({now}, before {before}), and the dashboard follows it; \
                 its children on the earlier cluster are left behind, and are deleted once that is registered again, under any name",
                horizon.cluster
            );
            self.announcements
                .push(Event::warning(Reason::TargetClusterChanged, message));
            self.status.held_by_target.clear();
        }
        self.status.cluster_id = Some(now.clone());
        Ok(())
    }

    pub async fn set_finalizers(
        &self,
        finalizers: impl Iterator<Item = &str>,
    ) -> Result<(), ApiError> {
        let (hub, horizon) = (&self.controller.hub, self.horizon);
        let finalizers: Vec<_> = finalizers.collect();
        let patch = json!({"metadata": {"resourceVersion": horizon.resource_version, "finalizers": finalizers}});
        hub.horizons
            .keep(hub.connection()?.merge(api::HORIZON, &horizon.key, &patch))
            .await
            .map(drop)
    }

    fn note_overrides(&mut self, finding: Finding) {
        if !finding.holds && self.is_news(EXTRA_CONFIG_HEALTHY, &finding) {
            self.announcements.push(Event::warning(
                Reason::ExtraConfigOwnedKeyOverride,
                &finding.message,
            ));
        }
        self.set(EXTRA_CONFIG_HEALTHY, finding);
    }

    fn is_news(&self, condition: &str, finding: &Finding) -> bool {
        self.horizon
            .status
            .conditions
            .get(condition)
            .is_none_or(|old| old.message != finding.message)
    }

    pub fn subject(&self) -> Subject<'a> {
        Subject {
            kind: api::HORIZON,
            key: &self.horizon.key,
            uid: &self.horizon.uid,
        }
    }

    pub fn set(&mut self, condition: &str, finding: Finding) {
        self.status.conditions.set(
            condition,
            finding,
            Some(self.horizon.generation),
            crate::meta::now(),
        );
    }

    /// Sets a condition that needs an administrator, with an Event when it is new.
    pub fn alert(&mut self, condition: &str, finding: Finding) {
        if self.is_news(condition, &finding) {
            self.controller.events.post(
                self.subject(),
                Event::warning(finding.reason, &finding.message),
            );
        }
        self.set(condition, finding);
    }

    /// Records how a step that began at `started` has ended. Gives whether its condition holds.
    pub fn finish(
        &mut self,
        step: Step,
        started: Instant,
        outcome: Result<Finding, Failure>,
    ) -> bool {
        step.observe(started);
        let holds = outcome.as_ref().is_ok_and(|finding| finding.holds);
        match outcome {
            Ok(finding) => self.set(step.condition, finding),
            Err(failure) => self.fail(step, failure),
        }
        holds
    }

    pub fn fail(&mut self, step: Step, failure: Failure) {
        self.failed = true;
        if failure.transient && self.earlier_failures < QUIET_FAILURES {
            tracing::debug!(horizon = %self.horizon.key, step = step.name, "{}", failure.message);
            self.withheld = true;
            return;
        }
        METRICS
            .step_errors
            .get_or_create(&labels([
                ("sub_reconciler", step.name),
                ("condition_type", step.condition),
            ]))
            .inc();
        self.alert(
            step.condition,
            Finding::no(failure.reason.unwrap_or(step.failure), failure.message),
        );
    }

    pub fn withhold(&mut self, at_most: Duration) {
        self.withheld = true;
        self.again_within(at_most);
    }

    pub fn again_within(&mut self, at_most: Duration) {
        self.again = self.again.min(at_most);
    }

    async fn report(&mut self) {
        let (Controller { hub, events, .. }, horizon) = (&**self.controller, self.horizon);
        plan::status::conclude(&mut self.status, horizon.generation);
        if self.withheld || self.status == horizon.status {
            return;
        }
        let write = async {
            hub.connection()?
                .set_status(api::HORIZON, &horizon.key, &horizon.uid, &self.status)
                .await
        };
        if let Err(error) = hub.horizons.keep(write).await {
            if !error.is_not_found() {
                tracing::warn!(horizon = %horizon.key, %error, "can't write the status");
            }
            self.failed = true;
            return;
        }
        for event in std::mem::take(&mut self.announcements) {
            events.record(self.subject(), event).await;
        }
        if self.status.conditions.is_true(READY) && !horizon.status.conditions.is_true(READY) {
            events.post(
                self.subject(),
                Event::normal(Reason::AllReady, "the dashboard is serving"),
            );
        }
    }
}
