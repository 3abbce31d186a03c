//! From creation to the last status: by the operator, and by a bare client.

use std::time::{Duration, Instant};

use e2e::{
    api::{condition, object},
    documents, merged,
    operator::{Operator, cli},
    process::Signal,
    text, wait,
    world::horizon,
};
use serde_json::{Value, json};

use crate::{
    Figures,
    bed::{Bed, for_each, mebibytes},
};

const CREATORS: usize = 8;
const CHILDREN: f64 = 5.0;
/// Long enough for a heartbeat of every cluster.
const QUIET_WINDOW: Duration = Duration::from_secs(8);

pub struct Run {
    pub operator: Operator,
    pub bed: Bed,
    pub count: usize,
    pub seconds: f64,
    pub final_status: Value,
}

pub fn name(index: usize) -> String {
    format!("dash-{index}")
}

pub async fn register(bed: &Bed, operator: &Operator) {
    bed.sites.iter().for_each(|site| bed.join(site));
    let is_ready = |report: &&Value| condition(report, "Ready")["status"] == "True";
    wait::that("every cluster", async || {
        bed.hub.list("TargetCluster").await.iter().filter(is_ready).count() == bed.sites.len()
    })
    .await;
    assert_eq!(operator.metric("horizon_operator_cluster_up", &[]).await, bed.sites.len() as f64);
}

pub async fn measure(bed: Bed, count: usize, figures: &mut Figures) -> Run {
    let operator = bed.operator(bed.webhook_port).await;
    figures.add("memory, idle, MiB", mebibytes(&operator).await);
    register(&bed, &operator).await;
    figures.add("memory, with 100 clusters and no Horizon, MiB", mebibytes(&operator).await);
    let on_targets = async |kind| {
        operator.metric("horizon_operator_cluster_requests_total", &["site-", kind]).await
    };
    figures.add("watches on clusters without a Horizon", on_targets("watch").await);

    let cpu = async || operator.metric("process_cpu_seconds_total", &[]).await;
    let (requests, goal, cpu_before) =
        (bed.requests().await, on_targets("write").await + CHILDREN * count as f64, cpu().await);
    let started = Instant::now();
    for_each(count, CREATORS, async |index| {
        let site = bed.site(index);
        site.hub
            .try_create(&horizon(&name(index), &site.name, json!({})), "")
            .await
            .ok()
            .expect("a Horizon");
    })
    .await;
    // Listing or watching would load the hub, so it is asked only once the operator looks done.
    let (seconds, cpu_after, final_status) = loop {
        assert!(started.elapsed().as_secs() < 60 + count as u64, "never converged");
        let left = goal - on_targets("write").await;
        if left <= 0.0 && operator.metric("horizon_operator_cluster_queue_depth", &[]).await == 0.0
        {
            let (seconds, cpu_after, mut horizons) =
                (started.elapsed().as_secs_f64(), cpu().await, bed.hub.list("Horizon").await);
            if horizons.iter().all(|horizon| {
                condition(horizon, "DeploymentReady")["reason"] == "WaitingForDeployment"
            }) {
                break (seconds, cpu_after, horizons[0]["status"].take());
            }
        }
        // Each look costs the operator a scrape, so looks are rare until the end is near.
        tokio::time::sleep(Duration::from_millis(50 + 2 * left as u64)).await;
    };
    let (after, each) = (bed.requests().await, count as f64);
    figures.add("time to converge, s", seconds);
    figures.add("CPU to converge, ms per Horizon", (cpu_after - cpu_before) * 1000.0 / each);
    figures.add(
        "writes per Horizon: children and finalizer",
        (after.other_writes - requests.other_writes) / each - 1.0,
    );
    figures
        .add("writes per Horizon: status", (after.status_writes - requests.status_writes) / each);
    figures.add("memory, converged, MiB", mebibytes(&operator).await);
    figures.add("open descriptors, converged", operator.metric("process_open_fds", &[]).await);
    Run { operator, bed, count, seconds, final_status }
}

pub async fn settled(Run { operator, bed, count, .. }: &mut Run, figures: &mut Figures) {
    let before = bed.requests().await;
    tokio::time::sleep(QUIET_WINDOW).await;
    let quiet = bed.requests().await;
    figures.add("settled: writes", quiet.writes() - before.writes());
    figures.add("settled: reads", quiet.reads - before.reads);

    operator.stop(Signal::TERM).await;
    let started = Instant::now();
    operator.respawn();
    let passes = async || {
        operator
            .metric("horizon_operator_reconcile_duration_seconds_count", &["\"HTTPRoute\""])
            .await
    };
    while passes().await < *count as f64 {
        assert!(started.elapsed().as_secs() < 600, "never caught up");
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    figures.add("restart: time to check every Horizon, s", started.elapsed().as_secs_f64());
    tokio::time::sleep(QUIET_WINDOW).await;
    figures.add("restart: writes", bed.requests().await.writes() - quiet.writes());
    figures.add("restart: memory, MiB", mebibytes(operator).await);
}

/// Finds the best `concurrency` first, if it is not known yet.
pub async fn floor(
    bed: Bed,
    count: usize,
    status: &Value,
    concurrency: &mut Option<usize>,
    figures: &mut Figures,
) -> f64 {
    let template =
        json!(documents(&cli("render -f -", horizon("the-name", "a", json!({})).to_string()).ok()))
            .to_string();
    let copy =
        object("Secret", "the-name-copy", json!({"stringData": {"secret-key": e2e::world::KEY}}));
    let template = format!("[{copy},{}", &template[1..]);
    let timed = async |first: usize, count: usize, at_once: usize| {
        let started = Instant::now();
        for_each(count, at_once, async |index| {
            let (site, name) = (bed.site(index), name(first + index));
            site.hub
                .try_create(&horizon(&name, &site.name, json!({})), "")
                .await
                .ok()
                .expect("a Horizon");
            site.hub
                .merge(
                    "Horizon",
                    &name,
                    json!({"metadata": {"finalizers": ["openstack.c5c3.io/remote-children"]}}),
                )
                .await;
            for child in serde_json::from_str::<Vec<Value>>(&template.replace("the-name", &name))
                .expect("JSON")
            {
                let child = merged(child, json!({"metadata": {"namespace": site.name}}));
                site.target
                    .try_create(&child, "")
                    .await
                    .ok()
                    .unwrap_or_else(|error| panic!("{}: {error}", text(&child["kind"])));
            }
            site.hub.merge("Horizon", &format!("{name}/status"), json!({"status": status})).await;
        })
        .await;
        started.elapsed().as_secs_f64()
    };
    if concurrency.is_none() {
        // The first batch only warms the servers up.
        let mut trials = Vec::new();
        for (trial, at_once) in [16, 2, 4, 8, 16, 64].into_iter().enumerate() {
            trials.push((timed(count + 100 * trial, 100, at_once).await, at_once));
        }
        *concurrency =
            trials[1..].iter().min_by(|left, right| left.0.total_cmp(&right.0)).map(|best| best.1);
    }
    let seconds = timed(0, count, concurrency.unwrap_or(16)).await;
    figures.add("floor, s", seconds);
    figures.add("floor, concurrency", concurrency.unwrap_or(16) as f64);
    seconds
}
