//! How many replicas to ask for, and when a Deployment counts as ready.

use super::fields;
use crate::{
    api::horizon::HorizonSpec,
    clusters::{live::Live, workload::Rollout},
};

/// Under an HPA, the live count is applied until the HPA owns the field: left out any earlier, it
/// would fall back to one pod.
pub fn replicas(spec: &HorizonSpec, live: Option<&Live>) -> Option<i32> {
    match live {
        Some(live) if spec.autoscaling.is_some() => live
            .rollout()
            .filter(|_| fields::owns_replicas(live))
            .map(|r| r.desired),
        _ => Some(spec.min_replicas()),
    }
}

pub fn is_complete(rollout: &Rollout) -> bool {
    let counts = rollout.counts;
    rollout.observed
        && rollout.available
        && counts.ready_replicas >= rollout.desired
        && counts.updated_replicas >= rollout.desired
        && counts.updated_replicas >= counts.replicas
}

/// Whether all that a ready Deployment lacks is the pods that an HPA has just asked for.
pub fn is_only_scaling(spec: &HorizonSpec, rollout: &Rollout) -> bool {
    let counts = rollout.counts;
    spec.autoscaling.is_some()
        && counts.updated_replicas >= counts.replicas
        && counts.ready_replicas >= spec.min_replicas().min(rollout.desired).max(1)
}
