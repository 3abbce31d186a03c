//! Time to notice, to recover and to fail over; and the cost of objects that aren't ours.

use std::time::Instant;

use e2e::{api::object, process::Signal, wait};
use serde_json::json;

use crate::{
    Figures,
    bed::{for_each, mebibytes, name},
    convergence::Run,
};

async fn seconds<T>(wait: impl Future<Output = T>) -> f64 {
    let started = Instant::now();
    wait.await;
    started.elapsed().as_secs_f64()
}

pub async fn measure(
    Run {
        operator,
        bed,
        count,
        ..
    }: &mut Run,
    figures: &mut Figures,
) {
    let (site, dashboard) = (bed.site(0), name(0));
    for _ in 0..3 {
        site.target.plane.signal(Signal::STOP);
        let reported = site
            .hub
            .reaches(&dashboard, "SecretsReady", "TargetClusterUnavailable", "");
        figures.add(
            "a silent cluster is reported after, s",
            seconds(reported).await,
        );
        site.target.plane.signal(Signal::CONT);
        figures.add(
            "its Horizon recovers after, s",
            seconds(site.hub.lands(&dashboard)).await,
        );
    }
    for (signal, label) in [(Signal::TERM, "a clean stop"), (Signal::KILL, "a kill")].repeat(3) {
        let standby = bed.operator(0).await;
        operator.stop(signal).await;
        let leads = wait::that("a leader", async || {
            standby.metric("horizon_operator_leader", &[]).await == 1.0
        });
        figures.add(&format!("failover after {label}, s"), seconds(leads).await);
        *operator = standby;
    }

    let checked = async |operator: &e2e::operator::Operator| {
        let passes = async || {
            operator
                .metric(
                    "horizon_operator_reconcile_duration_seconds_count",
                    &["\"HTTPRoute\""],
                )
                .await
        };
        wait::that("a pass over each", async || passes().await >= *count as f64).await;
        mebibytes(operator).await
    };
    let before = checked(operator).await;
    // With kubectl's annotation, a Secret's content is in its metadata as well.
    let filler = "x".repeat(50 * 1024);
    let metadata =
        json!({"annotations": {"kubectl.kubernetes.io/last-applied-configuration": filler}});
    for_each(5000, 4, async |index| {
        let (kind, field) = if index % 2 == 0 {
            ("Secret", "stringData")
        } else {
            ("ConfigMap", "data")
        };
        let unrelated = object(
            kind,
            &format!("unrelated-{index}"),
            json!({"metadata": metadata, field: {"filler": filler}}),
        );
        site.target
            .try_create(&unrelated, "")
            .await
            .ok()
            .expect("an unrelated object");
    })
    .await;
    figures.add(
        "memory added by 5,000 unrelated objects, watched, MiB",
        mebibytes(operator).await - before,
    );
    operator.stop(Signal::TERM).await;
    operator.respawn();
    figures.add(
        "memory added by 5,000 unrelated objects, listed, MiB",
        checked(operator).await - before,
    );
}
