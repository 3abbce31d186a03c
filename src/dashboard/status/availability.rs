//! Whether the dashboard serves at all, whatever spec its pods run.

use crate::{
    api::{
        Finding, HorizonSpec, HorizonStatus, Reason,
        conditions::{AVAILABLE, READY},
    },
    dashboard::live::rollout::Rollout,
    meta::Event,
};

/// `deployment` is `None` if the cluster has none of ours.
pub fn finding(
    spec: &HorizonSpec,
    before: &HorizonStatus,
    deployment: Option<&Rollout>,
) -> Finding {
    let was_scaled_to_zero = before
        .conditions
        .get(AVAILABLE)
        .is_some_and(|available| available.reason == Reason::ScaledToZero);
    if deployment.is_some_and(|rollout| rollout.counts.ready_replicas > 0) {
        Finding::yes(Reason::PodsServing, "at least one pod is ready")
    } else if let Some(finding) = scaled_to_zero(spec, deployment) {
        finding
    } else if was_scaled_to_zero {
        Finding::no(
            Reason::ScaledToZero,
            "no pod has been ready since the dashboard was scaled to zero",
        )
    } else if has_served(before) || deployment.is_some_and(|rollout| rollout.has_finished) {
        let message = "the dashboard is down: none of its pods is ready; look at the pods and \
            their nodes";
        Finding::no(Reason::NoReadyPod, message)
    } else {
        Finding::no(Reason::NotStartedYet, "no pod has been ready yet")
    }
}

/// Why nobody knows. A status that was lost in a restore says nothing of the pods either.
pub fn unseen(before: &HorizonStatus) -> Finding {
    if has_served(before) {
        let message = "the Deployment can't be read, and its pods may well be serving";
        Finding::no(Reason::PodsUnknown, message)
    } else {
        let message = "the Deployment can't be read, and no pod has been seen ready yet";
        Finding::no(Reason::NotStartedYet, message)
    }
}

pub fn scaled_to_zero(spec: &HorizonSpec, deployment: Option<&Rollout>) -> Option<Finding> {
    let message =
        "the dashboard is scaled to zero; raise spec.deployment.replicas, or wait for your scaler";
    (spec.deployment.may_have_no_pods() && deployment?.desired == 0)
        .then(|| Finding::no(Reason::ScaledToZero, message))
}

pub fn has_served(status: &HorizonStatus) -> bool {
    match status.conditions.get(AVAILABLE) {
        Some(available) => available.reason != Reason::NotStartedYet,
        // Format version 1 has no such condition.
        None => status.conditions.is_true(READY),
    }
}

/// For the start and the end of an outage.
pub fn event(before: &HorizonStatus, finding: &Finding) -> Option<Event> {
    match (before.conditions.is_down(), finding.reason) {
        (false, Reason::NoReadyPod) => Some(Event::warning(finding.reason, &finding.message)),
        (true, Reason::PodsServing) => Some(Event::normal(finding.reason, &finding.message)),
        _ => None,
    }
}

pub fn note_pods(status: &mut HorizonStatus, deployment: Option<&Rollout>) {
    status.ready_pods = deployment.map(|rollout| rollout.counts.ready_replicas);
    status.desired_pods = deployment.map(|rollout| rollout.desired);
    status.pods =
        deployment.map(|rollout| format!("{}/{}", rollout.counts.ready_replicas, rollout.desired));
    if let Some(rollout) = deployment
        && rollout.observed
        && rollout.counts.ready_replicas > 0
        && !rollout.has_old_pods()
    {
        status.image = rollout.image.as_deref().map(Into::into);
    }
}
