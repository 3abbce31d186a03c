//! Whether the login page answers. The probe runs by itself; a pass only reads its result.

use std::time::Duration;

use super::HEALTH;
use crate::{
    api::conditions::Finding,
    cluster::live::Live,
    reconcile::{pass::Pass, probe},
    render::Dashboard,
};

/// A status waits this long for a first result, which saves it a second write.
const PATIENCE: Duration = Duration::from_secs(1);

pub fn run(pass: &mut Pass<'_>, dashboard: Dashboard<'_>, deployment: Option<&Live>) {
    let (controller, horizon) = (pass.controller, pass.horizon);
    let without_probe = if deployment
        .and_then(Live::rollout)
        .is_none_or(|rollout| rollout.counts.ready_replicas == 0)
    {
        Some(Finding::no("EndpointNotReady", "no pod is ready yet"))
    } else if dashboard.spec.network_policy.is_some() && dashboard.spec.target_cluster().is_some() {
        let message = "judged by the pods' readiness probe of the login page, as the NetworkPolicy keeps the API server's proxy out";
        Some(Finding::yes(probe::HEALTHY, message))
    } else {
        None
    };
    if let Some(finding) = without_probe {
        controller.probes.forget(&horizon.key);
        return pass.set(HEALTH.condition, finding);
    }

    // After a restart a healthy dashboard keeps its condition until its turn, so there is no stampede.
    let known = horizon.status.conditions.get(HEALTH.condition);
    let healthy = known.filter(|known| known.status == "True");
    match (controller.probes.result(controller, horizon, healthy.is_some()), healthy) {
        (Ok(finding), _) => pass.set(HEALTH.condition, finding),
        (Err(_), Some(healthy)) => {
            pass.set(HEALTH.condition, Finding::yes(probe::HEALTHY, &healthy.message))
        }
        (Err(waited), None) if waited < PATIENCE => pass.withhold(PATIENCE - waited),
        (Err(_), None)
            if known.is_some_and(|known| known.observed_generation == Some(horizon.generation)) => {
        }
        (Err(_), None) => pass.set(
            HEALTH.condition,
            Finding::no("EndpointNotReady", "the login page has not answered yet"),
        ),
    }
}
