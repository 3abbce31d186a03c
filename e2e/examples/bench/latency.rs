//! How long one change takes among many settled Horizons, and how long admission takes.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use e2e::{
    api::Api,
    documents, merged,
    operator::{ProcessUsage, cli},
    process::Signal,
    text,
    world::horizon,
};
use futures::{AsyncBufReadExt, TryStreamExt};
use serde_json::{Value, json};

use crate::{
    Figures,
    bed::{Bed, cpu_seconds, for_each, name},
    convergence::{CREATORS, Run},
    percentile,
    usage::metrics_of,
};

const SAMPLES: usize = 200;

/// Milliseconds from the start of `cause` until a watch shows the Deployment at `replicas`.
pub async fn time_until(
    target: &Api,
    name: &str,
    replicas: i64,
    cause: impl Future,
) -> Result<f64> {
    let path = format!(
        "{}?fieldSelector=metadata.name={name}",
        target.path("Deployment", "")
    );
    // A watch from no version needs a newer etcd, and the object's own version may be too old.
    let list = target.read(&path).await.map_err(anyhow::Error::msg)?;
    let path = format!(
        "{path}&watch=true&resourceVersion={}",
        text(&list["metadata"]["resourceVersion"])
    );
    // A client of its own, so that `cause` finds its connection free.
    let watcher = target.plane.api("").client;
    let mut events = std::pin::pin!(
        watcher
            .request_stream(http::Request::get(path).body(Vec::new())?)
            .await?
            .lines()
    );
    let started = Instant::now();
    let seen = async {
        while serde_json::from_str::<Value>(&events.try_next().await?.context("the watch ended")?)?
            ["object"]["spec"]["replicas"]
            != replicas
        {}
        anyhow::Ok(started.elapsed().as_secs_f64() * 1000.0)
    };
    tokio::time::timeout(Duration::from_mins(2), async {
        tokio::join!(seen, cause).0
    })
    .await?
}

/// Edits, drifts and bare writes by turns, each edit on a Horizon of its own, and none on the
/// first two servers.
async fn sample(
    Run { bed, operator, .. }: &Run,
    replicas: i64,
    label: &str,
    figures: &mut Figures,
) -> Result<()> {
    let bare =
        documents(&cli("render -f -", horizon("bare", "", json!({})).to_string()).ok()).remove(1);
    let is_sampled = |index: &usize| index % bed.targets.len() >= 2;
    for index in (0..bed.targets.len()).filter(is_sampled) {
        bed.site(index).target.within("default").apply(&bare).await;
    }
    let [mut edits, mut edit_requests, mut drifts, mut bare_writes] = [const { Vec::new() }; _];
    let (cpu_before, servers_before) = (
        ProcessUsage::of(operator).cpu_seconds,
        servers_cpu(bed, is_sampled).await,
    );
    for index in (0..).filter(is_sampled).take(SAMPLES) {
        let (site, name) = (bed.site(index), name(index));
        let edit = site
            .hub
            .edit(&name, json!({"deployment": {"replicas": replicas}}));
        let edit = Box::pin(async { edit_requests.push(milliseconds(edit).await) });
        edits.push(time_until(&site.target, &name, replicas, edit).await?);
        site.hub.lands(&name).await;
        let drift = site
            .target
            .merge("Deployment", &name, json!({"spec": {"replicas": 99}}));
        drifts.push(time_until(&site.target, &name, replicas, drift).await?);
        site.hub.lands(&name).await;
        let changed = merged(bare.clone(), json!({"spec": {"replicas": 100 + index}}));
        bare_writes.push(milliseconds(site.target.within("default").apply(&changed)).await);
    }
    for (whose, seconds) in [
        (
            "the operator's",
            ProcessUsage::of(operator).cpu_seconds - cpu_before,
        ),
        (
            "the API servers'",
            servers_cpu(bed, is_sampled).await - servers_before,
        ),
    ] {
        figures.add(
            &format!("{label}: {whose} CPU for one of each, ms"),
            seconds * 1000.0 / SAMPLES as f64,
        );
    }
    for (kind, samples) in [
        ("edit", edits),
        ("the edit's own request", edit_requests),
        ("drift", drifts),
        ("bare write", bare_writes),
    ] {
        figures.add(
            &format!("{label}: {kind}, median, ms"),
            percentile(samples.clone(), 50),
        );
        figures.add(
            &format!("{label}: {kind}, p99, ms"),
            percentile(samples, 99),
        );
    }
    Ok(())
}

/// Of the hub, and of the targets that `is_asked` picks, as a frozen one would not answer.
async fn servers_cpu(bed: &Bed, is_asked: impl Fn(&usize) -> bool) -> f64 {
    let targets = (0..bed.targets.len())
        .filter(is_asked)
        .map(|index| &bed.targets[index]);
    let mut seconds = 0.0;
    for plane in targets.chain([&bed.hub.plane]) {
        seconds += cpu_seconds(&metrics_of(plane).await);
    }
    seconds
}

async fn milliseconds(request: impl Future) -> f64 {
    let started = Instant::now();
    request.await;
    started.elapsed().as_secs_f64() * 1000.0
}

async fn admission(run: &Run, figures: &mut Figures) {
    let plane = &run.bed.hub.plane;
    let webhook = Api::new(
        plane.clone(),
        &plane.kubeconfig(
            &format!("https://127.0.0.1:{}", run.bed.webhook_port),
            json!({}),
        ),
        "",
    );
    let stored = run.bed.site(0).hub.existing("Horizon", &name(0)).await;
    let edited = merged(
        stored.clone(),
        json!({"spec": {"image": {"tag": "2026.2"}}}),
    );
    let kind =
        json!({"group": "horizon.openstack.c5c3.io", "version": "v1alpha1", "kind": "Horizon"});
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "kind": kind, "resource": {"group": kind["group"], "version": kind["version"], "resource": "horizons"}, "operation": "UPDATE", "userInfo": {}, "object": edited, "oldObject": stored}});
    for verb in ["mutate", "validate"].repeat(500) {
        let path = format!("/{verb}-horizon-openstack-c5c3-io-v1alpha1-horizon");
        assert_eq!(
            webhook
                .send(http::Method::POST, &path, "json", &review)
                .await
                .body["response"]["allowed"],
            true
        );
    }
    for (bound, shown) in [("0.0005", "0.5"), ("0.002", "2")] {
        let within = run
            .operator
            .metric(
                "horizon_operator_admission_duration_seconds_bucket",
                &[&format!("\"{bound}\"")],
            )
            .await;
        figures.add(&format!("admission within {shown} ms, %"), within / 10.0);
    }
}

pub async fn measure(run: &Run, figures: &mut Figures) -> Result<()> {
    let bed = &run.bed;
    admission(run, figures).await;
    sample(run, 4, "healthy", figures).await?;

    bed.targets[..2]
        .iter()
        .for_each(|plane| plane.signal(Signal::STOP));
    // The frozen clusters get work too, so that their workers are stuck.
    for index in (0..run.count)
        .filter(|index| index % bed.targets.len() < 2)
        .take(20)
    {
        bed.site(index)
            .hub
            .edit(&name(index), json!({"deployment": {"replicas": 2}}))
            .await;
    }
    sample(run, 5, "20% frozen", figures).await?;
    bed.targets[..2]
        .iter()
        .for_each(|plane| plane.signal(Signal::CONT));
    e2e::wait::that("the thaw", async || {
        run.operator
            .metric("horizon_operator_cluster_up", &[])
            .await
            == bed.sites.len() as f64
    })
    .await;

    let busy = bed.site(0);
    let burst = for_each(1000, CREATORS, async |index| {
        busy.create(&name(run.count + index)).await;
    });
    tokio::join!(burst, sample(run, 6, "beside a burst", figures)).1?;
    let left = run
        .operator
        .metric("horizon_operator_cluster_queue_depth", &[])
        .await;
    figures.add(
        "beside a burst: its Horizons still queued after the last sample",
        left,
    );
    Ok(())
}
