//! Lets the children on the hub outlive a Horizon whose policy is to keep them.
//!
//! The garbage collector deletes whatever names the Horizon as its owner. So this comes first in a
//! reconcile, and waits for nothing else: no valid spec, no Secret, and no end of a suspension.

use super::{
    tasks::{Action, ConditionSource, Plan, Purpose, Task},
    teardown,
};
use crate::{
    api::{Placement, Step, StoredHorizon},
    dashboard::{observed::Connected, ownership},
};

/// Gives false if the reconcile ends here, as its other writes would name versions that are gone.
pub fn add(plan: &mut Plan, horizon: &StoredHorizon, cluster: &Connected) -> bool {
    if horizon.placement != Placement::Hub || !ownership::keeps_children(horizon) {
        return true;
    }
    let children = cluster.all_owned();
    let dependents = children.filter(|child| child.live.claim.controller.is_some());
    let actions: Vec<_> = dependents.cloned().map(Action::Release).collect();
    if actions.is_empty() {
        plan.are_children_released = teardown::list_error(cluster).is_none();
        return true;
    }
    plan.push(vec![
        Task::gate(Step::SECRETS, Purpose::Cluster, ConditionSource::NotYet).doing(actions),
    ])
}
