//! From the first creation to the last status.

use std::time::Instant;

use e2e::{
    api::condition,
    operator::{Operator, sum_of},
    wait,
};
use serde_json::Value;

use crate::{
    Figures,
    bed::{Bed, cpu_seconds, for_each, mebibytes, name},
    usage::Usage,
};

pub const CREATORS: usize = 8;
const CHILDREN: f64 = 5.0;

pub struct Run {
    pub operator: Operator,
    pub bed: Bed,
    pub count: usize,
    pub seconds: f64,
    pub final_status: Value,
}

pub async fn register(bed: &Bed, operator: &Operator) {
    bed.sites.iter().for_each(|site| bed.join(site));
    let is_ready = |report: &&Value| condition(report, "Ready")["status"] == "True";
    wait::that("every cluster", async || {
        bed.hub
            .list("TargetCluster")
            .await
            .iter()
            .filter(is_ready)
            .count()
            == bed.sites.len()
    })
    .await;
    assert_eq!(
        operator.metric("horizon_operator_cluster_up", &[]).await,
        bed.sites.len() as f64
    );
}

/// The passes that are due or under way, by a page of the operator's metrics.
pub fn passes_left(page: &str) -> f64 {
    sum_of(page, "horizon_operator_cluster_queue_depth", &[])
        + sum_of(page, "horizon_operator_cluster_active_workers", &[])
}

pub fn target_requests(page: &str, kind: &str) -> f64 {
    sum_of(
        page,
        "horizon_operator_cluster_requests_total",
        &["site-", kind],
    )
}

pub async fn measure(bed: Bed, count: usize, figures: &mut Figures) -> Run {
    let operator = bed.operator(bed.webhook_port).await;
    figures.add("memory, idle, MiB", mebibytes(&operator).await);
    register(&bed, &operator).await;
    figures.add(
        "memory, with the clusters and no Horizon, MiB",
        mebibytes(&operator).await,
    );
    let (before, page, each) = (
        Usage::of(&bed).await,
        operator.metrics().await,
        count as f64,
    );
    figures.add(
        "watches on clusters without a Horizon",
        target_requests(&page, "watch"),
    );

    let (goal, cpu_before) = (
        target_requests(&page, "write") + CHILDREN * each,
        cpu_seconds(&page),
    );
    let started = Instant::now();
    for_each(count, CREATORS, async |index| {
        bed.site(index).create(&name(index)).await;
    })
    .await;
    // Listing or watching would load the hub, so the operator is asked, and the hub confirms it.
    let (seconds, cpu_after) = loop {
        assert!(
            started.elapsed().as_secs() < 60 + count as u64,
            "never converged"
        );
        let page = operator.metrics().await;
        let left = goal - target_requests(&page, "write");
        if left <= 0.0 && passes_left(&page) == 0.0 {
            break (started.elapsed().as_secs_f64(), cpu_seconds(&page));
        }
        // Each look costs the operator a scrape, so looks are rare until the end is near.
        let share_left = left / (CHILDREN * each);
        tokio::time::sleep(started.elapsed().mul_f64((share_left / 2.0).max(0.005))).await;
    };
    figures.add("converge: time, s", seconds);
    figures.add(
        "converge: CPU, ms per Horizon",
        (cpu_after - cpu_before) * 1000.0 / each,
    );
    figures.add("memory, converged, MiB", mebibytes(&operator).await);
    let used = Usage::of(&bed).await - before;
    figures.add("converge: the hub's CPU, s", used.hub_seconds);
    figures.add("converge: the targets' CPU, s", used.target_seconds);
    figures.add(
        "writes per Horizon: children and finalizer",
        used.other_writes / each - 1.0,
    );
    figures.add("writes per Horizon: status", used.status_writes / each);

    let mut horizons = bed.hub.list("Horizon").await;
    let has_landed =
        |horizon| condition(horizon, "DeploymentReady")["reason"] == "WaitingForDeployment";
    assert_eq!(
        horizons
            .iter()
            .filter(|horizon| has_landed(*horizon))
            .count(),
        count
    );
    Run {
        operator,
        bed,
        count,
        seconds,
        final_status: horizons[0]["status"].take(),
    }
}
