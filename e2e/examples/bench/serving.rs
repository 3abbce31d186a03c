//! Every dashboard Ready and probed: at rest, after a restart, and after every cluster was away.

use std::time::{Duration, Instant};

use e2e::{
    operator::{Operator, ProcessUsage, sum_of},
    pods::Page,
    process::Signal,
};
use serde_json::json;

use crate::{
    Figures,
    bed::{for_each, mebibytes, name},
    convergence::{Run, passes_left},
    usage::Usage,
};

/// Every healthy dashboard is probed once in this time.
const PROBE_PERIOD_SECONDS: usize = 30;
/// Until then the operator watches a cluster that it has written to closely.
const SETTLING: Duration = Duration::from_secs(190);
/// Larger than Horizon's login page.
pub static LOGIN_PAGE: [u8; 16 * 1024] = [b'x'; _];

pub fn login_page() -> Page {
    let page = Page::start();
    *page.body.lock() = str::from_utf8(&LOGIN_PAGE).expect("ASCII");
    page
}

/// Reports each rollout as finished, and puts one web server behind every Service.
pub async fn start(
    Run {
        operator,
        bed,
        count,
        ..
    }: &Run,
) -> Page {
    let page = login_page();
    let mut pods = Vec::new();
    for site in &bed.sites {
        pods.push(site.target.put_pod("page", &page).await);
    }
    for_each(*count, 8, async |index| {
        let (target, name) = (&bed.site(index).target, name(index));
        target
            .put_endpoints(&name, "page", &pods[index % pods.len()])
            .await;
        target.report_rollout(&name, json!({})).await;
    })
    .await;
    until_ready(operator, *count).await;
    page
}

async fn until(operator: &Operator, what: &str, holds: impl Fn(&str) -> bool) {
    let started = Instant::now();
    loop {
        let page = operator.metrics().await;
        assert!(!page.is_empty(), "the operator has ended");
        if holds(&page) {
            return;
        }
        assert!(
            started.elapsed().as_secs() < 1200,
            "gave up waiting for {what}"
        );
        tokio::time::sleep(Duration::from_millis(500).max(started.elapsed() / 20)).await;
    }
}

async fn until_ready(operator: &Operator, count: usize) {
    until(operator, "every status", |page| {
        sum_of(page, "horizon_operator_horizon_ready", &[]) == count as f64
            && passes_left(page) == 0.0
    })
    .await;
}

/// The probes that the dashboards get in each second, until `event` has ended and a period more.
async fn count_probes(
    page: &Page,
    label: &str,
    event: impl Future<Output = ()>,
    figures: &mut Figures,
) {
    let (mut counts, mut seconds) = (Vec::new(), tokio::time::interval(Duration::from_secs(1)));
    page.requests.lock().clear();
    let counting = async {
        loop {
            seconds.tick().await;
            counts.push(std::mem::take(&mut *page.requests.lock()).len());
        }
    };
    let span = async {
        event.await;
        tokio::time::sleep(Duration::from_secs(PROBE_PERIOD_SECONDS as u64)).await;
    };
    tokio::select! { () = span => {}, () = counting => {} }
    let last_period: usize = counts.iter().rev().take(PROBE_PERIOD_SECONDS).sum();
    figures.add(
        &format!("{label}: probes a second, mean"),
        last_period as f64 / PROBE_PERIOD_SECONDS as f64,
    );
    figures.add(
        &format!("{label}: probes a second, most"),
        counts.into_iter().max().unwrap_or(0) as f64,
    );
}

pub async fn at_rest(Run { operator, bed, .. }: &Run, page: &Page, figures: &mut Figures) {
    tokio::time::sleep(SETTLING).await;
    let (before, cpu_before) = (Usage::of(bed).await, ProcessUsage::of(operator).cpu_seconds);
    count_probes(page, "settled", async {}, figures).await;
    let cpu = ProcessUsage::of(operator).cpu_seconds - cpu_before;
    let used = Usage::of(bed).await - before;
    figures.add(
        "settled: CPU, millicores",
        cpu * 1000.0 / PROBE_PERIOD_SECONDS as f64,
    );
    figures.add("settled: writes", used.writes());
    figures.add("settled: reads", used.reads);
    figures.add(
        "settled: descriptors",
        operator.metric("process_open_fds", &[]).await,
    );
    figures.add("memory, settled, MiB", mebibytes(operator).await);
    figures.add(
        "memory, the peak until then, MiB",
        ProcessUsage::of(operator).peak_mebibytes,
    );
}

pub async fn restart(
    Run {
        operator,
        bed,
        count,
        ..
    }: &mut Run,
    page: &Page,
    figures: &mut Figures,
) {
    let before = Usage::of(bed).await;
    operator.stop(Signal::TERM).await;
    let (started, mut seconds) = (Instant::now(), 0.0);
    operator.respawn();
    operator.wait_until_ready().await;
    let checked = async {
        until(operator, "a pass over each", |page| {
            let name = "horizon_operator_reconcile_duration_seconds_count";
            sum_of(page, name, &["\"HTTPRoute\""]) >= *count as f64
        })
        .await;
        seconds = started.elapsed().as_secs_f64();
    };
    count_probes(page, "restart", checked, figures).await;
    let used = Usage::of(bed).await - before;
    figures.add("restart: time to check every Horizon, s", seconds);
    figures.add("restart: writes", used.writes());
    figures.add(
        "restart: reads per cluster",
        used.reads / bed.sites.len() as f64,
    );
    figures.add("memory, after a restart, MiB", mebibytes(operator).await);
}

/// Every target freezes until each Horizon says so, and all thaw at one moment.
pub async fn reconnect(
    Run {
        operator,
        bed,
        count,
        ..
    }: &Run,
    page: &Page,
    figures: &mut Figures,
) {
    let before = Usage::of(bed).await;
    bed.targets
        .iter()
        .for_each(|plane| plane.signal(Signal::STOP));
    until_ready(operator, 0).await;
    bed.targets
        .iter()
        .for_each(|plane| plane.signal(Signal::CONT));
    let (started, mut seconds) = (Instant::now(), 0.0);
    let recovered = async {
        until_ready(operator, *count).await;
        seconds = started.elapsed().as_secs_f64();
    };
    count_probes(page, "reconnection", recovered, figures).await;
    let used = Usage::of(bed).await - before;
    figures.add("reconnection: time until all are Ready, s", seconds);
    figures.add(
        "reconnection: status writes per Horizon",
        used.status_writes / *count as f64,
    );
    figures.add("reconnection: other writes", used.other_writes);
    figures.add(
        "reconnection: reads per cluster",
        used.reads / bed.sites.len() as f64,
    );
    figures.add(
        "memory, after a reconnection, MiB",
        mebibytes(operator).await,
    );
}
