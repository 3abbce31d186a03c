//! One fleet with a member on each of many distant clusters.

use std::time::{Duration, Instant};

use anyhow::Result;
use e2e::{
    api::{condition, object},
    operator::{Operator, ProcessUsage, cli, http_get, spawn_ui, sum_of},
    process::{Signal, free_port},
    world::horizon,
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    Figures,
    bed::Bed,
    distance::{ONE_WAY, dashboard_on},
    latency::time_until,
    percentile,
    usage::{Usage, metrics_of},
    wide_bed::{NAMESPACE, SOLOS, WideBed, solo},
};

const SETTINGS_BYTES: usize = 16 * 1024;
const PATIENCE: Duration = Duration::from_mins(30);

pub async fn measure(
    bed: Bed,
    members: usize,
    settled: Duration,
    figures: &mut Figures,
) -> Result<()> {
    let wide = WideBed::start(bed, members).await?;
    let mut operator = wide.bed.operator(wide.bed.webhook_port).await;
    create(&wide, &operator, figures).await;
    at_rest(&wide, &operator, settled, figures).await;
    commands(&wide, &operator, figures).await?;
    roll_out(&wide, &operator, figures).await;
    drop_out(&wide, &operator, figures).await?;
    figures.add(
        "memory, the peak of all that, MiB",
        ProcessUsage::of(&operator).peak_mebibytes,
    );
    restart(&wide, &mut operator, figures).await;
    Ok(())
}

/// Gives the seconds that it took.
pub async fn until(what: &str, holds: impl AsyncFn() -> bool) -> f64 {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        sleep(Duration::from_millis(500)).await;
    }
    started.elapsed().as_secs_f64()
}

async fn until_the_fleet(wide: &WideBed, what: &str, holds: impl Fn(&Value) -> bool) -> f64 {
    until(what, async || {
        let fleet = wide.hub.existing("HorizonFleet", "dash").await;
        fleet["status"]["observedGeneration"] == fleet["metadata"]["generation"] && holds(&fleet)
    })
    .await
}

async fn until_all_are_ready(wide: &WideBed) -> f64 {
    until_the_fleet(wide, "every member", |fleet| {
        condition(fleet, "Ready")["status"] == "True"
            && fleet["status"]["readyMembers"] == wide.members
    })
    .await
}

async fn create(wide: &WideBed, operator: &Operator, figures: &mut Figures) {
    let settings = json!({"extraConfig": {"SITE_NOTICE": "x".repeat(SETTINGS_BYTES)}});
    let spec = json!({
        "clusterSelector": {"matchLabels": {"role": "member"}},
        "template": {"spec": horizon("", "", settings)["spec"]},
        "rollout": {"maxUnavailable": "10%"},
    });
    for cluster in (0..SOLOS).map(solo) {
        wide.hub
            .apply(&horizon(&dashboard_on(&cluster), &cluster, json!({})))
            .await;
    }
    wide.hub
        .apply(&object("HorizonFleet", "dash", json!({"spec": spec})))
        .await;
    figures.add("creation: time, s", until_all_are_ready(wide).await);
    figures.add("creation: CPU, s", ProcessUsage::of(operator).cpu_seconds);
    figures.add(
        "creation: memory, MiB",
        ProcessUsage::of(operator).mebibytes,
    );
}

async fn requests_to_targets(operator: &Operator) -> f64 {
    operator
        .metric("horizon_operator_cluster_requests_total", &["edge-"])
        .await
}

async fn at_rest(wide: &WideBed, leader: &Operator, span: Duration, figures: &mut Figures) {
    let standby = wide.bed.operator(free_port()).await;
    until("the standby's connections", async || {
        sleep(Duration::from_secs(5)).await;
        standby
            .metric("horizon_operator_cluster_up", &["edge-"])
            .await
            == wide.members as f64
    })
    .await;
    let replicas = [("leader", leader), ("standby", &standby)];
    let requests_before = [
        requests_to_targets(leader).await,
        requests_to_targets(&standby).await,
    ];
    let cpu_before = replicas.map(|(_, replica)| ProcessUsage::of(replica).cpu_seconds);
    wide.take_tally();
    sleep(span).await;
    let (tally, minutes) = (wide.take_tally(), span.as_secs_f64() / 60.0);
    for (index, (role, replica)) in replicas.into_iter().enumerate() {
        let usage = ProcessUsage::of(replica);
        let cpu = (usage.cpu_seconds - cpu_before[index]) / span.as_secs_f64();
        let requests = requests_to_targets(replica).await - requests_before[index];
        figures.add(&format!("settled {role}: memory, MiB"), usage.mebibytes);
        figures.add(&format!("settled {role}: CPU, % of a core"), cpu * 100.0);
        figures.add(
            &format!("settled {role}: requests a minute to a cluster, mean"),
            requests / minutes / wide.members as f64,
        );
    }
    let most = tally.requests.into_values().max().unwrap_or(0);
    figures.add(
        "settled: requests a minute to a cluster from both, most",
        most as f64 / minutes,
    );
    figures.add("settled: dashboards probed", tally.probed.len() as f64);
}

async fn commands(wide: &WideBed, operator: &Operator, figures: &mut Figures) -> Result<()> {
    let kubeconfig = wide.hub.plane.admin_kubeconfig();
    for command in ["status", "rollout status dash"] {
        let started = Instant::now();
        let page = cli(
            &format!(
                "{command} -n {NAMESPACE} --kubeconfig {}",
                kubeconfig.display()
            ),
            "",
        )
        .ok();
        figures.add(
            &format!("`{command}`: time, s"),
            started.elapsed().as_secs_f64(),
        );
        page.lines()
            .take(10)
            .for_each(|line| eprintln!("    {line}"));
    }
    page(wide, figures).await?;
    let started = Instant::now();
    let request = http::Request::get(wide.hub.path("Horizon", "")).body(Vec::new())?;
    let list = wide.hub.client.request_text(request).await?;
    figures.add("a bare list: time, s", started.elapsed().as_secs_f64());
    figures.add("a bare list: size, MiB", list.len() as f64 / 1_048_576.0);
    let started = Instant::now();
    let page = operator.metrics().await;
    figures.add("/metrics: time, s", started.elapsed().as_secs_f64());
    figures.add("/metrics: size, MiB", page.len() as f64 / 1_048_576.0);
    Ok(())
}

async fn page(wide: &WideBed, figures: &mut Figures) -> Result<()> {
    let (_ui, port) = spawn_ui(&wide.hub.plane)?;
    let first = until("the page", async || http_get(port, "/").await.0 == 200).await;
    figures.add("`ui`: until its first page, s", first);
    let started = Instant::now();
    let (_, page) = http_get(port, "/").await;
    figures.add("`ui`: a page, ms", started.elapsed().as_secs_f64() * 1000.0);
    figures.add("`ui`: a page, KiB", page.len() as f64 / 1024.0);
    Ok(())
}

async fn bytes_written(wide: &WideBed) -> f64 {
    let page = metrics_of(&wide.hub.plane).await;
    sum_of(&page, "apiserver_request_body_size_bytes_sum", &[])
}

async fn roll_out(wide: &WideBed, operator: &Operator, figures: &mut Figures) {
    let (before, bytes_before) = (ProcessUsage::of(operator), bytes_written(wide).await);
    let edit = json!({"spec": {"template": {"spec": {"image": {"tag": "2026.2"}}}}});
    wide.hub.merge("HorizonFleet", "dash", edit).await;
    figures.add("rollout: time, s", until_all_are_ready(wide).await);
    let after = ProcessUsage::of(operator);
    figures.add("rollout: CPU, s", after.cpu_seconds - before.cpu_seconds);
    figures.add(
        "rollout: written to the hub, MiB",
        (bytes_written(wide).await - bytes_before) / 1_048_576.0,
    );
    figures.add("rollout: memory, MiB", after.mebibytes);
}

/// Of edits.
#[derive(Default)]
struct Samples {
    /// From the edit to the Deployment's change.
    round_trips: Vec<f64>,
    /// Until the hub has answered the edit, in which the operator has no part.
    hub_milliseconds: Vec<f64>,
}

/// Edits Horizons until `event` has ended.
async fn edits_during(wide: &WideBed, event: impl Future<Output = ()>) -> Result<Samples> {
    let mut samples = Samples::default();
    let edit_on = async {
        for index in (0..SOLOS).cycle() {
            let (name, replicas) = (dashboard_on(&solo(index)), fastrand::i64(2..1_000_000));
            let spec = json!({"image": {"tag": format!("v{replicas}")}, "deployment": {"replicas": replicas}});
            let edit = async {
                let started = Instant::now();
                wide.hub.edit(&name, spec).await;
                samples
                    .hub_milliseconds
                    .push(started.elapsed().as_secs_f64() * 1000.0);
            };
            let took = time_until(&wide.solo_target, &name, replicas, edit).await?;
            samples
                .round_trips
                .push(took / (2 * ONE_WAY).as_millis() as f64);
        }
        anyhow::Ok(())
    };
    tokio::select! { ended = edit_on => ended?, () = event => {} }
    Ok(samples)
}

async fn drop_out(wide: &WideBed, operator: &Operator, figures: &mut Figures) -> Result<()> {
    let healthy = edits_during(wide, sleep(Duration::from_secs(40))).await?;
    let left = wide.members - wide.members.div_ceil(3);
    let outage = async {
        wide.cut_a_third(true);
        let reported = until_the_fleet(wide, "the outage", |fleet| {
            fleet["status"]["readyMembers"].as_u64() <= Some(left as u64)
        });
        figures.add(
            "a third is silent: until the fleet counts them all, s",
            reported.await,
        );
        wide.cut_a_third(false);
        figures.add(
            "a third returns: until all are Ready, s",
            until_all_are_ready(wide).await,
        );
    };
    let (before, servers_before) = (ProcessUsage::of(operator), Usage::of(&wide.bed).await);
    let disturbed = edits_during(wide, outage).await?;
    let servers = Usage::of(&wide.bed).await - servers_before;
    for (whose, seconds) in [
        (
            "the operator's",
            ProcessUsage::of(operator).cpu_seconds - before.cpu_seconds,
        ),
        ("the hub's", servers.hub_seconds),
        ("the targets'", servers.target_seconds),
    ] {
        figures.add(
            &format!("a third drops out and returns: {whose} CPU, s"),
            seconds,
        );
    }
    for (label, samples) in [
        ("healthy", healthy),
        ("a third drops out and returns", disturbed),
    ] {
        for percent in [50, 95] {
            figures.add(
                &format!("edit, {label}: round trips, p{percent}"),
                percentile(samples.round_trips.clone(), percent),
            );
            figures.add(
                &format!("edit, {label}: the hub's answer, ms, p{percent}"),
                percentile(samples.hub_milliseconds.clone(), percent),
            );
        }
    }
    figures.add(
        "a third returns: memory, MiB",
        ProcessUsage::of(operator).mebibytes,
    );
    Ok(())
}

async fn restart(wide: &WideBed, operator: &mut Operator, figures: &mut Figures) {
    let probed = async || wide.tally.lock().probed.len() == wide.members + SOLOS;
    wide.take_tally();
    until("a round of probes", probed).await;
    operator.stop(Signal::TERM).await;
    let before = Usage::of(&wide.bed).await;
    wide.take_tally();
    operator.respawn();
    figures.add(
        "restart: until each is probed again, s",
        until("the probes", probed).await,
    );
    let opened = wide.take_tally().connections;
    let within_a_second = |(index, first): (usize, &tokio::time::Instant)| {
        opened[index..].partition_point(|later| *later - *first < Duration::from_secs(1))
    };
    let most = opened
        .iter()
        .enumerate()
        .map(within_a_second)
        .max()
        .unwrap_or(0);
    figures.add("restart: connections in a second, most", most as f64);
    figures.add(
        "restart: writes of Horizons and children",
        (Usage::of(&wide.bed).await - before).writes(),
    );
    let to_the_hub = operator.metric(
        "horizon_operator_cluster_requests_total",
        &["(hub)", "write"],
    );
    figures.add("restart: writes to the hub", to_the_hub.await);
    figures.add(
        "restart: peak memory, MiB",
        ProcessUsage::of(operator).peak_mebibytes,
    );
}
