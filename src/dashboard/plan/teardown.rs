//! Deleting a Horizon's children from its target, and giving up on that in bounded time.

use std::time::Duration;

use super::{
    claim::Move,
    handover,
    tasks::{Action, ConditionSource, Plan, Purpose, Task},
};
use crate::{
    api::{Reason, Step, StoredHorizon, Validated, conditions::DEPLOYMENT_READY},
    dashboard::{
        failure::Failure,
        observed::{ClusterView, Connected, Existing, FleetState, Listing, Observed},
        options::Options,
        ownership,
    },
    meta::{ApiError, Event, kinds},
    registry::LeftBehind,
    render::{
        Dashboard, names,
        table::{self, CHILD_KINDS},
    },
};

/// The garbage collector's finalizer, during `--cascade=foreground`.
const FOREGROUND: &str = "foregroundDeletion";
const WHILE_STUCK: Duration = Duration::from_secs(5);

pub fn plan(observed: &Observed, options: &Options) -> Plan {
    let horizon = observed.horizon;
    let mut plan = Plan::default();
    let finishing = Task::gate(Step::SECRETS, Purpose::Cluster, ConditionSource::NotYet);
    if !ownership::has_finalizer(horizon) {
        plan.push(vec![finishing]);
        return plan;
    }

    let timeout = options.teardown_timeout;
    if let Some(task) = rescue(observed, timeout) {
        plan.push(vec![task]);
        return plan;
    }

    let mut last_actions = Vec::new();
    let clearing = clear(observed, timeout);
    let is_clear =
        clearing.actions.is_empty() && matches!(clearing.verdict, ConditionSource::Silent);
    if ownership::keeps_children(horizon) {
        let message = format!(
            "the children stay on {}, as the deletion policy asks",
            horizon.placement
        );
        last_actions.push(Action::Announce(Event::normal(
            Reason::RemoteChildrenKept,
            message,
        )));
    } else if observed.earlier.deleting_for < timeout || is_clear {
        plan.recheck = Some(WHILE_STUCK.min(timeout.saturating_sub(observed.earlier.deleting_for)));
        if !plan.push(vec![clearing]) {
            return plan;
        }
    } else if may_have_children(observed) {
        last_actions.push(abandon(horizon, options));
    }
    last_actions.push(Action::RemoveFinalizer);
    plan.push(vec![finishing.doing(last_actions)]);
    plan
}

/// The garbage collector deletes a member whose fleet is missing or going, though nobody has asked
/// for its dashboard to go. Its record holds its proof and its last good spec, so it is kept too.
fn rescue(observed: &Observed, timeout: Duration) -> Option<Task> {
    let task = |verdict| Task::gate(Step::SECRETS, Purpose::Teardown { timeout }, verdict);
    let horizon = observed.horizon;
    match observed.fleet.as_ref()? {
        Ok(FleetState::Present) => None,
        Err(_) if ownership::keeps_children(horizon) => None,
        Err(error) => Some(task(ConditionSource::Failed(Failure::of_request(
            "read its fleet",
            error,
        )))),
        // The other finalizer goes in a moment, and only then does ours free the name.
        Ok(_) if horizon.finalizers.iter().any(|name| name == FOREGROUND) => {
            Some(task(ConditionSource::NotYet))
        }
        Ok(_) => Some(task(ConditionSource::NotYet).doing(vec![Action::Rescue])),
    }
}

fn clear(observed: &Observed, timeout: Duration) -> Task {
    let task = |verdict| Task::gate(Step::SECRETS, Purpose::Teardown { timeout }, verdict);
    let cluster = match &observed.cluster {
        ClusterView::Connected(cluster) => cluster,
        ClusterView::Pending => return task(ConditionSource::NotYet),
        ClusterView::Unavailable(why) => {
            return task(ConditionSource::Failed(Failure::lasting(
                Reason::TargetClusterUnavailable,
                why,
            )));
        }
        ClusterView::NoHubId(error) => {
            return task(ConditionSource::Failed(Failure::of_request(
                "read the hub's id",
                error,
            )));
        }
    };
    if let Some(obstacle) = handover::not_in_charge(cluster) {
        if obstacle.finding.reason == Reason::WaitingForOlderHub {
            return task(ConditionSource::Blocked(obstacle.finding))
                .doing(Vec::from_iter(obstacle.action));
        }
        let event = Event::normal(
            Reason::RemoteChildrenKept,
            "the children stay, as another hub runs them",
        );
        return task(ConditionSource::Silent).doing(vec![Action::Announce(event)]);
    }
    let mut actions = Vec::new();
    if let Some(moved) = Move::of(observed.horizon, cluster) {
        actions.extend([
            Action::RecordLeftBehind(moved.record),
            Action::Announce(moved.event),
        ]);
    }
    let children = children(cluster);
    if !children.is_empty() {
        actions.push(Action::Delete(children));
    }
    let verdict = match list_error(cluster) {
        Some(error) => ConditionSource::Failed(Failure::of_request("list the children", error)),
        None => ConditionSource::Silent,
    };
    task(verdict).doing(actions)
}

/// In the order of their deletion: traffic first, mounts last.
pub fn children(cluster: &Connected) -> Vec<Existing> {
    // Only the Service may show that a newer hub runs them.
    if matches!(cluster.listing(kinds::SERVICE), Listing::Failed(error) if error.is_transient()) {
        return Vec::new();
    }
    let rows = CHILD_KINDS.iter().rev();
    rows.flat_map(|row| cluster.owned(row.kind))
        .cloned()
        .collect()
}

/// An error that may hide a child. Of a kind that is not required, we have made none if we may
/// not list it.
pub fn list_error<'a>(cluster: &'a Connected) -> Option<&'a ApiError> {
    CHILD_KINDS
        .iter()
        .find_map(|row| match cluster.listing(row.kind) {
            Listing::Failed(error) if error.is_not_found() => None,
            Listing::Failed(error) if error.is_forbidden() && !row.is_required() => None,
            Listing::Failed(error) => Some(error),
            Listing::NotServed | Listing::Listed(_) => None,
        })
}

/// Anybody can give a Horizon our finalizer, but only an operator writes its status. That comes
/// after the children, so it may be missing.
fn may_have_children(observed: &Observed) -> bool {
    let horizon = observed.horizon;
    observed.is_namespace_allowed
        || horizon.status.cluster_id.is_some()
        || horizon.status.conditions.get(DEPLOYMENT_READY).is_some()
}

fn abandon(horizon: &StoredHorizon, options: &Options) -> Action {
    let key = &horizon.key;
    let mut left = Vec::new();
    if let Ok(spec) = &horizon.spec
        && let Ok(spec) = Validated::new(&key.name, spec)
    {
        for child in table::children(&Dashboard::new(key, spec, &options.render)) {
            left.push(format!("{} {}", child.kind, child.name));
        }
    }
    left.push(format!(
        "any older settings and copies ({}*)",
        names::copy_prefix(&key.name)
    ));
    Action::Abandon {
        record: LeftBehind::new(
            key,
            horizon.placement.label(),
            horizon.status.cluster_id.as_deref(),
        ),
        summary: format!(
            "gave up on {}; left in its namespace {}: {}",
            horizon.placement,
            key.namespace,
            left.join(", ")
        ),
    }
}
