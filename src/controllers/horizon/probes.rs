//! Runs the probes. They run on their own, spread over time and bounded for each cluster, and trigger a
//! Horizon only when a result changes.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::context::Context;
use crate::{
    api::{Finding, Placement, Step, StoredHorizon},
    client::{ClusterClient, in_step, jittered, spawn_until},
    probe::{
        judge,
        proxied::Proxied,
        request::{ProbeError, Route},
        state::{Check, ProbeId, WHILE_HEALTHY},
    },
    render::exposure::{self, KEYSTONE_CHECK_PATH, LOGIN_PATH},
    telemetry::metrics::METRICS,
};

const WHILE_FAILING: Duration = Duration::from_secs(5);

/// Repeats the probe until it is stopped, or started anew.
pub fn start(context: &Arc<Context>, horizon: &StoredHorizon, probe: ProbeId, mut delay: Duration) {
    let (Some(workers), Some(started)) = (
        context.workers.get(&horizon.placement),
        context.probes.started(&probe),
    ) else {
        return;
    };
    let (context, permits) = (context.clone(), workers.probe_permits.clone());
    spawn_until(&workers.stop, async move {
        loop {
            sleep(delay).await;
            let _permit = permits.acquire().await;
            // Boxed, so that a probe that waits holds no room for its request.
            match Box::pin(run(&context, &probe, started)).await {
                Some(next) => delay = next,
                None => return,
            }
        }
    });
}

/// Gives the time until the next run.
async fn run(context: &Context, probe: &ProbeId, started: Instant) -> Option<Duration> {
    let Some(horizon) = context.hub.horizons.get(&probe.horizon) else {
        context.probes.stop_all(&probe.horizon);
        return None;
    };
    context.probes.started(probe).filter(|it| *it == started)?;
    let Ok(session) = context
        .hub
        .session_for(&horizon.placement, &horizon.key.namespace)
    else {
        return Some(jittered(WHILE_FAILING));
    };
    let client = &session.client;

    let asked = Instant::now();
    let finding = ask(context, client, &horizon, probe).await;
    METRICS.observe_step(Step::HEALTH.name, asked.elapsed());
    let Some(finding) = finding.filter(|_| !client.state.closed.is_cancelled()) else {
        return Some(jittered(WHILE_FAILING));
    };

    let period = if finding.holds {
        WHILE_HEALTHY
    } else {
        WHILE_FAILING
    };
    if context.probes.record(probe, started, finding)? {
        context.trigger(&horizon);
    }
    Some(in_step(jittered(period)))
}

/// Runs a Horizon's probes out of turn. Gives whether each has a result.
pub async fn run_all_now(
    context: &Context,
    client: &ClusterClient,
    horizon: &StoredHorizon,
) -> bool {
    for check in Check::ALL {
        let probe = ProbeId {
            horizon: horizon.key.clone(),
            check,
        };
        let Some(started) = context.probes.started(&probe) else {
            continue;
        };
        match ask(context, client, horizon, &probe).await {
            Some(finding) => drop(context.probes.record(&probe, started, finding)),
            None => return false,
        }
    }
    true
}

async fn ask(
    context: &Context,
    client: &ClusterClient,
    horizon: &StoredHorizon,
    probe: &ProbeId,
) -> Option<Finding> {
    let scheme = horizon.spec.as_ref().map_or("http", exposure::pod_scheme);
    let prefix = horizon.path_prefix();
    // A pod's own certificate is for its public name, which only the proxy doesn't mind.
    if horizon.placement == Placement::Hub && scheme == "http" {
        let path = match probe.check {
            Check::LoginPage => LOGIN_PATH,
            Check::Keystone => KEYSTONE_CHECK_PATH,
        };
        match (
            Route::direct(&horizon.key)
                .get(&format!("{prefix}{path}"))
                .await,
            probe.check,
        ) {
            // Outside its cluster, the operator reaches the hub's Services as it does a target's.
            (Err(ProbeError::NoSuchHost), _) if !context.options.in_cluster => {}
            (answer, Check::LoginPage) => return judge::login_page(answer),
            (answer, Check::Keystone) => return judge::keystone(answer),
        }
    }
    let proxied = Proxied {
        client,
        scheme,
        service: &horizon.key,
        prefix,
    };
    proxied
        .probe(probe.check, context.probes.last(probe).as_ref())
        .await
}
