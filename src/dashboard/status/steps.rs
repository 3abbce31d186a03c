//! How each step of a reconcile has ended.

use super::children;
use crate::{
    api::{Finding, Placement, Reason, Step, conditions::CONFIG_READY, deletion::KEEP_CHILDREN},
    dashboard::{
        failure::Failure,
        observed::{ClusterView, Observed},
        outcome::Outcome,
        plan::tasks::{ConditionSource, Plan, Purpose, Task},
    },
};

/// Reconciles that may fail transiently before the status shows it, so that a blip flaps nothing.
const QUIET_FAILURES: u32 = 3;

pub enum Ending {
    Found(Finding),
    /// The step needs an administrator.
    Blocked(Finding),
    Failed(Finding),
    /// Something that the dashboard doesn't depend on is tried again, and the finding stands.
    RetriedAside(Finding),
    /// The step is tried again before any status shows it.
    Retried,
    NotYet,
}

/// One ending for each step that was reached: that of its first task that did not succeed, or else
/// its last finding.
pub fn endings(observed: &Observed, plan: &Plan, outcome: &Outcome) -> Vec<(Step, Ending)> {
    let mut endings: Vec<(Step, Ending)> = Vec::new();
    for (task, result) in plan.tasks().zip(&outcome.results) {
        let earlier = endings.iter_mut().find(|(step, _)| *step == task.step);
        let finding_so_far = match &earlier {
            Some((_, Ending::Found(finding))) => Some(finding),
            Some(_) => continue,
            None => None,
        };
        let ending = match (result, finding_so_far) {
            (Err(failure), Some(finding)) if task.purpose == Purpose::Pruning => {
                pruning_failed(observed, finding, failure)
            }
            (Err(failure), _) => failed(observed, outcome, task, failure),
            (Ok(()), _) => match of_verdict(observed, outcome, task) {
                Some(ending) => ending,
                None => continue,
            },
        };
        match earlier {
            Some((_, so_far)) => *so_far = ending,
            None => endings.push((task.step, ending)),
        }
    }
    endings
}

pub fn has_succeeded(purpose: Purpose, plan: &Plan, outcome: &Outcome) -> bool {
    plan.tasks().zip(&outcome.results).any(|(task, result)| {
        task.purpose == purpose
            && result.is_ok()
            && !matches!(task.verdict, ConditionSource::Failed(_))
    })
}

fn of_verdict(observed: &Observed, outcome: &Outcome, task: &Task) -> Option<Ending> {
    match (&task.verdict, task.purpose, &observed.cluster) {
        (ConditionSource::Found(finding), ..) => Some(Ending::Found(finding.clone())),
        (ConditionSource::Blocked(finding), ..) => Some(Ending::Blocked(finding.clone())),
        (ConditionSource::Failed(failure), ..) => Some(failed(observed, outcome, task, failure)),
        (ConditionSource::NotYet, ..) => Some(Ending::NotYet),
        (ConditionSource::ChildStatus, Purpose::Child(kind), ClusterView::Connected(cluster)) => {
            children::finding(kind, observed.horizon, cluster, outcome).map(Ending::Found)
        }
        (ConditionSource::ChildStatus | ConditionSource::Silent, ..) => None,
    }
}

fn failed(observed: &Observed, outcome: &Outcome, task: &Task, failure: &Failure) -> Ending {
    let Failure {
        reason, message, ..
    } = failure;
    if let Purpose::Teardown { timeout } = task.purpose {
        if failure.is_transient {
            return Ending::Retried;
        }
        let message = format!(
            "deletion waits up to {} s, or ends now with the annotation {KEEP_CHILDREN}=true: {message}",
            timeout.as_secs()
        );
        return Ending::Blocked(Finding::no(
            reason.unwrap_or(Reason::TeardownRefused),
            message,
        ));
    }
    // The next reconcile reads the object that has the name, and can then say whose it is.
    let is_name_taken = failure.is_transient && !outcome.taken_names.is_empty();
    if is_name_taken || is_quiet(observed, failure) {
        tracing::debug!(step = task.step.name, "{}", observed.quote(message));
        return Ending::Retried;
    }

    let placement = &observed.horizon.placement;
    let is_refused_copy = task.purpose == Purpose::References
        && *placement != Placement::Hub
        && !task.actions.is_empty()
        && reason.is_none()
        && !failure.is_transient;
    let message = if is_refused_copy {
        format!(
            "{message}; or create the referenced object on {placement} itself, which needs no copy"
        )
    } else {
        message.clone()
    };
    Ending::Failed(Finding::no(reason.unwrap_or(task.step.error), message))
}

/// The settings are in place, so the condition stays true and the dashboard `Ready`.
fn pruning_failed(observed: &Observed, rendered: &Finding, failure: &Failure) -> Ending {
    let stored = observed.horizon.status.conditions.get(CONFIG_READY);
    let is_reported = stored.is_some_and(|stored| stored.reason == Reason::PruningFailed);
    if is_quiet(observed, failure) && !is_reported {
        return Ending::RetriedAside(rendered.clone());
    }
    let message = format!(
        "{}; old settings or copies stay: {}",
        rendered.message, failure.message
    );
    Ending::Failed(Finding::yes(Reason::PruningFailed, message))
}

fn is_quiet(observed: &Observed, failure: &Failure) -> bool {
    failure.is_transient && observed.earlier.failures < QUIET_FAILURES
}
