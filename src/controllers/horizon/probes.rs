//! Runs the probes. They run on their own, spread over time and bounded for each cluster, and trigger a
//! Horizon only when a result changes.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::context::Context;
use crate::{
    api::{HorizonSpec, Placement, Step, StoredHorizon},
    client::{ClusterClient, in_step, jittered, spawn_until},
    meta,
    probe::{
        judge::{self, Answer},
        proxied::Proxied,
        report::PodReport,
        request::{ProbeError, Route},
        state::{Check, ProbeId, ReportRequest, WHILE_HEALTHY},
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

    let (asked, request) = (Instant::now(), context.probes.request(probe));
    let token = request.as_ref().map(|request| &*request.token);
    let answer = ask(context, client, &horizon, probe, token).await;
    METRICS.observe_step(Step::HEALTH.name, asked.elapsed());
    let Some(answer) = answer.filter(|_| !client.state.closed.is_cancelled()) else {
        return Some(jittered(WHILE_FAILING));
    };

    let period = if answer.finding.holds || is_fenced(&horizon) {
        request
            .as_ref()
            .map_or(WHILE_HEALTHY, |request| request.period)
    } else {
        WHILE_FAILING
    };
    if record(context, &horizon, probe, started, request, answer)? {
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
        // Each try would wait for its timeout, and the condition doesn't rest on it.
        let is_in_vain = check == Check::LoginPage && is_fenced(horizon);
        let Some(started) = context.probes.started(&probe).filter(|_| !is_in_vain) else {
            continue;
        };
        let request = context.probes.request(&probe);
        let token = request.as_ref().map(|request| &*request.token);
        match ask(context, client, horizon, &probe, token).await {
            Some(answer) => drop(record(context, horizon, &probe, started, request, answer)),
            None => return false,
        }
    }
    true
}

/// Asks a pod now, whatever the probes are doing.
pub async fn fetch_report(
    context: &Context,
    client: &ClusterClient,
    horizon: &StoredHorizon,
    token: &str,
) -> Option<PodReport> {
    let probe = ProbeId {
        horizon: horizon.key.clone(),
        check: Check::LoginPage,
    };
    let answer = ask(context, client, horizon, &probe, Some(token)).await?;
    PodReport::parse(&answer.body?, meta::now())
}

/// Gives whether the answer has news, or `None` if the probe has been stopped meanwhile.
fn record(
    context: &Context,
    horizon: &StoredHorizon,
    probe: &ProbeId,
    started: Instant,
    request: Option<ReportRequest>,
    Answer { finding, body }: Answer,
) -> Option<bool> {
    // The finding comes last, since a status that waits for it should have the report too.
    let has_news = request.is_some_and(|request| {
        let report = body
            .as_ref()
            .and_then(|body| PodReport::parse(body, meta::now()));
        (body.is_some() || is_fenced(horizon)) && context.probes.receive(probe, &request, report)
    });
    Some(context.probes.record(probe, started, finding)? || has_news)
}

/// No answer is no fault then, and is not asked for again soon.
fn is_fenced(horizon: &StoredHorizon) -> bool {
    horizon
        .spec
        .as_ref()
        .is_ok_and(HorizonSpec::may_keep_probes_out)
}

async fn ask(
    context: &Context,
    client: &ClusterClient,
    horizon: &StoredHorizon,
    probe: &ProbeId,
    report_token: Option<&str>,
) -> Option<Answer> {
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
                .asking_for_the_report(report_token)
                .get(&format!("{prefix}{path}"))
                .await,
            probe.check,
        ) {
            // Outside its cluster, the operator reaches the hub's Services as it does a target's.
            (Err(ProbeError::NoSuchHost), _) if !context.options.in_cluster => {}
            (answer, Check::LoginPage) => return Answer::of(answer, judge::login_page),
            (answer, Check::Keystone) => return Answer::of(answer, judge::keystone),
        }
    }
    let proxied = Proxied {
        client,
        scheme,
        service: &horizon.key,
        prefix,
        report_token,
    };
    proxied
        .probe(probe.check, context.probes.last(probe).as_ref())
        .await
}
