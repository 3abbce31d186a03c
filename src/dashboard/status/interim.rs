//! A fleet's member goes through several statuses on its way to a new spec, and each write costs the
//! hub as much as the change itself. So one that has no news waits a moment for the next.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use crate::api::{
    HorizonStatus, Reason, StoredHorizon,
    conditions::{Conditions, READY},
    fleet::trial,
};

pub const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// Whether `status` says only that a member is still on its way.
pub fn can_wait(horizon: &StoredHorizon, status: &HorizonStatus) -> bool {
    let stored = &horizon.status;
    // A fleet could draw a proof from a stored status that says that all is well.
    let proves_nothing = !horizon.is_observed()
        || !stored.conditions.is_true(READY) && stored.conditions.0.iter().any(is_under_way);
    let is_news = |condition: &Condition| {
        let earlier = stored.conditions.get(&condition.type_);
        condition.status != "True"
            && condition.type_ != READY
            && !is_under_way(condition)
            && earlier.is_none_or(|earlier| earlier.reason != condition.reason)
    };
    horizon.owning_fleet.is_some()
        && proves_nothing
        && status.conditions.0.iter().any(is_under_way)
        && !status.conditions.0.iter().any(is_news)
        && without_progress(status) == without_progress(stored)
}

fn is_under_way(condition: &Condition) -> bool {
    trial::is_pending(&condition.reason) || condition.reason == Reason::WaitingForDeployment
}

/// What is left can't be worked out again, or is awaited by the fleet.
fn without_progress(status: &HorizonStatus) -> HorizonStatus {
    HorizonStatus {
        conditions: Conditions::default(),
        observed_generation: None,
        observed_pins: None,
        reason: None,
        ready_pods: None,
        desired_pods: None,
        pods: None,
        image: None,
        ..status.clone()
    }
}
