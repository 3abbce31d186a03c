//! Whether the login page answers, and whether the pods reach Keystone. The probes run by
//! themselves; a pass only reads their results.

use std::time::Duration;

use crate::{
    api::{
        conditions::{API_READY, Finding, KEYSTONE_REACHABLE},
        reason::Reason,
    },
    clusters::live::Live,
    controllers::horizon::{pass::Pass, plan::rollout, probe::Check},
    render::Dashboard,
};

/// A status waits this long for a first result, which saves it a second write.
const PATIENCE: Duration = Duration::from_secs(1);

pub fn run(pass: &mut Pass<'_>, dashboard: &Dashboard<'_>, deployment: Option<&Live>) {
    let (spec, state) = (&dashboard.spec, deployment.and_then(Live::rollout));
    let unprobed = if state.is_none_or(|state| state.counts.ready_replicas == 0) {
        Some(Finding::no(Reason::EndpointNotReady, "no pod is ready yet"))
    } else if spec.network_policy.is_some()
        && (spec.target_cluster().is_some() || spec.tls.is_some())
    {
        let message = "judged by the pods' readiness probe of the login page, as the NetworkPolicy keeps the API server's proxy out";
        Some(Finding::yes(Reason::APIHealthy, message))
    } else {
        None
    };
    report(pass, Check::LoginPage, API_READY, unprobed);

    if !spec.checks_keystone() {
        pass.controller
            .probes
            .stop(&pass.horizon.key, Check::Keystone);
        return pass.status.conditions.remove(KEYSTONE_REACHABLE);
    }
    // An old pod's answer would say nothing of the new spec.
    let is_rolling = !state.is_some_and(rollout::is_complete);
    report(
        pass,
        Check::Keystone,
        KEYSTONE_REACHABLE,
        is_rolling.then(|| {
            Finding::no(
                Reason::WaitingForPods,
                "checked once the rollout is complete",
            )
        }),
    );
}

fn report(pass: &mut Pass<'_>, check: Check, condition: &str, unprobed: Option<Finding>) {
    let (controller, horizon) = (pass.controller, pass.horizon);
    if let Some(finding) = unprobed {
        controller.probes.stop(&horizon.key, check);
        return pass.set(condition, finding);
    }
    // After a restart a condition stands until its turn comes, so there is no stampede.
    let known = horizon
        .status
        .conditions
        .get(condition)
        .filter(|known| known.observed_generation == Some(horizon.generation));
    let is_healthy = known.is_some_and(|known| known.status == "True");
    match controller
        .probes
        .result(controller, horizon, check, is_healthy)
    {
        Ok(finding) => pass.set(condition, finding),
        Err(waited) if waited < PATIENCE && !is_healthy => pass.withhold(PATIENCE - waited),
        Err(_) if known.is_some() => {}
        Err(_) => pass.set(
            condition,
            Finding::no(Reason::EndpointNotReady, "the pods have not answered yet"),
        ),
    }
}
