//! Whether the login page answers, and whether pods that send no report reach Keystone. The probes
//! run by themselves; a reconcile only reads their results, and says which should run.

use std::time::Duration;

use super::availability;
use crate::{
    api::{Finding, HorizonSpec, Reason, StoredHorizon},
    dashboard::live::{Live, rollout::Rollout},
    probe::state::{Check, ProbeState, Probing},
};

/// A status waits this long for a first result, which saves it a second write.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Health {
    pub probing: Probing,
    pub condition: Condition,
}

/// What becomes of a check's condition.
pub enum Condition {
    Set(Finding),
    Remove,
    Keep,
    /// No status is written until the probe has answered, or this long has passed.
    Await(Duration),
}

pub fn judge(
    check: Check,
    horizon: &StoredHorizon,
    spec: &HorizonSpec,
    deployment: Option<&Live>,
    probe: Option<&ProbeState>,
) -> Health {
    let rollout = deployment.and_then(Live::rollout);
    if let Some(condition) = without_probing(check, spec, rollout) {
        // The NetworkPolicy may let the probe through all the same, and with it the report.
        let wants_the_report = check == Check::LoginPage
            && rollout.is_some_and(|it| it.report_token.is_some() && it.counts.ready_replicas > 0);
        return Health {
            probing: if wants_the_report {
                Probing::InTurn
            } else {
                Probing::Off
            },
            condition,
        };
    }
    let stored = horizon.status.conditions.get(check.condition());
    let stored = stored.filter(|stored| stored.observed_generation == Some(horizon.generation));
    // After a restart a true condition stands until its turn comes, so there is no stampede.
    let is_healthy = stored.is_some_and(|stored| stored.status == "True");
    let probing = if is_healthy {
        Probing::InTurn
    } else {
        Probing::AtOnce
    };

    let awaited = match probe {
        Some(ProbeState::Answered(finding)) => {
            return Health {
                probing,
                condition: Condition::Set(finding.clone()),
            };
        }
        Some(ProbeState::Asked(since)) => *since,
        Some(ProbeState::WaitingForTurn) | None => Duration::ZERO,
    };
    let condition = if !is_healthy && awaited < PATIENCE {
        Condition::Await(PATIENCE.saturating_sub(awaited))
    } else if stored.is_some() {
        Condition::Keep
    } else {
        Condition::Set(Finding::no(
            Reason::EndpointNotReady,
            "the pods have not answered yet",
        ))
    };
    Health { probing, condition }
}

fn without_probing(
    check: Check,
    spec: &HorizonSpec,
    rollout: Option<&Rollout>,
) -> Option<Condition> {
    let has_ready_pod = rollout.is_some_and(|rollout| rollout.counts.ready_replicas > 0);
    let finding = match check {
        Check::LoginPage if !has_ready_pod => availability::scaled_to_zero(spec, rollout)
            .unwrap_or_else(|| Finding::no(Reason::EndpointNotReady, "no pod is ready yet")),
        Check::LoginPage if spec.may_keep_probes_out() => Finding::yes(
            Reason::APIHealthy,
            "judged by the pods' readiness probe of the login page, as the NetworkPolicy keeps \
             the API server's proxy out",
        ),
        Check::Keystone if rollout.is_some_and(|it| it.report_token.is_some()) => {
            return Some(Condition::Keep);
        }
        Check::Keystone if !spec.checks_keystone() => return Some(Condition::Remove),
        // An old pod's answer would say nothing of the new spec.
        Check::Keystone if !rollout.is_some_and(Rollout::is_complete) => Finding::no(
            Reason::WaitingForPods,
            "checked once the rollout is complete",
        ),
        Check::LoginPage | Check::Keystone => return None,
    };
    Some(Condition::Set(finding))
}
