//! What the pods' report may be taken for. It must be of the current pods, and of a check that began
//! once the current spec had taken effect.

use std::time::Duration;

use super::children;
use crate::{
    api::{
        Finding, HorizonSpec, Reason, StoredHorizon,
        conditions::{API_READY, Conditions, KEYSTONE_REACHABLE, Verdict},
        fleet::trial,
    },
    dashboard::{
        live::{Live, rollout::Rollout},
        observed::Connected,
        outcome::Outcome,
    },
    meta::{kinds, names::short_hash},
    probe::{
        report::{Checks, PodReport},
        state::Received,
    },
};

/// A proxy needs a moment to act on a change, and answers as before until then.
const SETTLING: Duration = Duration::from_secs(5);
/// Pods whose checks give no result within this count as unchecked.
const PATIENCE: Duration = Duration::from_mins(1);
/// Pods check every 30 seconds.
const OLDEST_CHECK: Duration = Duration::from_mins(2);

pub struct Reported<'a> {
    horizon: &'a StoredHorizon,
    spec: &'a HorizonSpec,
    pub rollout: Option<&'a Rollout>,
    pub subject: String,
    received: Option<&'a Received>,
    /// Why the pods don't answer the probe, if they should and don't.
    probe_failure: Option<String>,
}

/// What there is for one condition.
pub enum Heard<'a> {
    Report(Fresh<'a>),
    /// The stored condition is of these pods and this spec, and there is nothing newer.
    NoNews,
    Waiting(Verdict),
    /// With the cause.
    Unchecked(String),
}

impl<'a> Heard<'a> {
    /// `judge` gets the report, if there is one. `None` if the stored condition stands.
    pub fn verdict(self, judge: impl FnOnce(Fresh<'a>) -> Verdict) -> Option<Verdict> {
        match self {
            Self::Report(fresh) => Some(judge(fresh)),
            Self::NoNews => None,
            Self::Waiting(verdict) => Some(verdict),
            Self::Unchecked(why) => Some(Verdict::unknown(Reason::Unchecked, why)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Fresh<'a> {
    pub report: &'a PodReport,
    pub checks: &'a Checks,
    /// For how long the pods and the spec had been the same when it came.
    pub after: Duration,
}

/// A hash of all that the pods' checks depend on.
pub fn subject(horizon: &StoredHorizon, cluster: &Connected, outcome: &Outcome) -> String {
    let latest = |kind| children::latest(kind, cluster, outcome);
    let pods = latest(kinds::DEPLOYMENT).and_then(|it| Some(&it.rollout()?.pods_hash));
    let ways_in = [kinds::SERVICE, kinds::INGRESS, kinds::ROUTE]
        .map(|kind| latest(kind).and_then(|child| child.applied_hash.as_deref()));
    short_hash(format!("{}/{pods:?}/{ways_in:?}", horizon.generation), 16)
}

impl<'a> Reported<'a> {
    /// `conditions` has this reconcile's `HorizonAPIReady`.
    pub fn of(
        horizon: &'a StoredHorizon,
        spec: &'a HorizonSpec,
        cluster: &'a Connected,
        outcome: &'a Outcome,
        conditions: &Conditions,
    ) -> Self {
        let rollout = children::latest(kinds::DEPLOYMENT, cluster, outcome).and_then(Live::rollout);
        let subject = subject(horizon, cluster, outcome);
        let failing = conditions.get(API_READY).filter(|it| it.status != "True");
        Self {
            horizon,
            spec,
            rollout,
            received: cluster
                .received
                .as_ref()
                .filter(|it| *it.subject == subject),
            subject,
            probe_failure: failing.map(|it| it.message.clone()),
        }
    }

    /// A change of the pods' number leaves the Deployment unobserved for a moment. Once pods of this
    /// subject have answered, that can be no new template.
    pub fn has_only_current_pods(&self) -> bool {
        self.rollout.is_some_and(|rollout| {
            let is_only_scaling = self.received.is_some() && rollout.counts.ready_replicas > 0;
            rollout.serves_only_its_template() || is_only_scaling && !rollout.has_old_pods()
        })
    }

    pub fn for_condition(&self, type_: &str) -> Heard<'a> {
        let waiting = |reason, message: &str| Heard::Waiting(Verdict::unknown(reason, message));
        if let Some(rollout) = self.rollout.filter(|it| it.report_token.is_none()) {
            let version = rollout.template_version;
            return Heard::Unchecked(format!("pods of template version {version} can't check it"));
        }
        if !self.has_only_current_pods() {
            return waiting(
                Reason::WaitingForPods,
                "checked once the rollout is complete",
            );
        }
        if let Some(failure) = &self.probe_failure {
            return waiting(
                Reason::EndpointNotReady,
                &format!("the pods can't be asked: {failure}"),
            );
        }

        let is_settled = self
            .horizon
            .status
            .conditions
            .get(type_)
            .is_some_and(|stored| {
                stored.observed_generation == Some(self.horizon.generation)
                    && !trial::is_pending(&stored.reason)
            });
        match self.received.and_then(|it| self.of_answer(it, is_settled)) {
            Some(heard) => heard,
            None if is_settled => Heard::NoNews,
            None => waiting(Reason::WaitingForCheck, "no check has ended yet"),
        }
    }

    /// `None` if a better one should be waited for.
    fn of_answer(&self, received: &'a Received, is_settled: bool) -> Option<Heard<'a>> {
        let Some(report) = &received.report else {
            let why = if self.spec.may_keep_probes_out() {
                "the NetworkPolicy keeps the API server's proxy from asking the pods"
            } else {
                "the pods send no report"
            };
            return Some(Heard::Unchecked(why.into()));
        };
        let after = received.after;
        let is_fresh = is_settled || after >= report.age.saturating_add(SETTLING);
        match &report.checks {
            Some(checks) if is_fresh && report.age < OLDEST_CHECK => Some(Heard::Report(Fresh {
                report,
                checks,
                after,
            })),
            _ if after > PATIENCE && !is_settled || report.age >= OLDEST_CHECK => Some(
                Heard::Unchecked("the pods' checks don't end; see their logs".into()),
            ),
            _ => None,
        }
    }

    /// `None` if the stored condition stands.
    pub fn keystone(&self) -> Option<Verdict> {
        match self.for_condition(KEYSTONE_REACHABLE) {
            Heard::Unchecked(why) if self.spec.checks_keystone() => Some(Verdict::Known(
                Finding::no(Reason::KeystoneCheckFailed, why),
            )),
            heard => heard.verdict(|fresh| Verdict::Known(fresh.checks.keystone.clone())),
        }
    }
}
