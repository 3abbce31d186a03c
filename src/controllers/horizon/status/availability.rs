//! Whether the dashboard serves at all, whatever spec its pods run.

use crate::{
    api::{
        conditions::{AVAILABLE, Finding, READY},
        horizon::HorizonStatus,
        reason::Reason,
    },
    controllers::horizon::rollout::Rollout,
    k8s::events::Event,
};

/// `deployment` is `None` if the cluster has none of ours.
pub fn finding(before: &HorizonStatus, deployment: Option<&Rollout>) -> Finding {
    if deployment.is_some_and(|rollout| rollout.counts.ready_replicas > 0) {
        Finding::yes(Reason::PodsServing, "at least one pod is ready")
    } else if has_served(before) || deployment.is_some_and(|rollout| rollout.has_finished) {
        let message = "the dashboard is down: none of its pods is ready; look at the pods and \
            their nodes";
        Finding::no(Reason::NoReadyPod, message)
    } else {
        Finding::no(Reason::NotStartedYet, "no pod has been ready yet")
    }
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
