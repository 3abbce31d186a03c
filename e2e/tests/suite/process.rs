//! The operator as a process, and the test bed's own promise to leave nothing behind.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use e2e::operator::{cli, http_get};

use crate::prelude::*;

#[tokio::test]
async fn it_serves_health_and_metrics_logs_json_and_stops_cleanly() {
    let world = World::new().await;
    let mut operator = world.operator("").await;
    world
        .a
        .put("Service", "dash", json!({"spec": {"ports": [{"port": 1}]}}))
        .await;
    world.join("a", &world.a, "");
    world.create("dash", "a", json!({})).await;
    world
        .hub
        .reaches("dash", "DeploymentReady", "ObjectNotOwned", "")
        .await;

    assert_eq!(
        http_get(operator.health_port, "/healthz").await,
        (200, "ok".into())
    );
    let page = operator.metrics().await;
    assert_contains(
        &page,
        r#"horizon_operator_reconcile_errors_total{sub_reconciler="Deployment",condition_type="DeploymentReady"}"#,
    );
    for bound in [
        "0.01", "0.05", "0.1", "0.25", "0.5", "1", "2.5", "5", "10", "30",
    ] {
        assert_contains(
            &page,
            &format!(
                r#"horizon_operator_reconcile_duration_seconds_bucket{{sub_reconciler="Config",le="{bound}"}}"#
            ),
        );
    }
    operator
        .metric_reaches("horizon_operator_cluster_up", &["\"a\""], 1.0)
        .await;

    world.hub.delete("Horizon", "dash").await;
    world.hub.wait_until_gone("Horizon", "dash").await;
    world.registry.delete("Secret", "a").await;
    wait::that("the series to vanish", async || {
        !operator.metrics().await.contains("target_cluster=\"a\"")
    })
    .await;
    assert!(!operator.metrics().await.contains("\"dash\""));

    assert_eq!(operator.stop(Signal::TERM).await, Some(0));
    let lines: Vec<Value> = operator
        .process
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .any(|line| line["message"] == "connected" && line["cluster"] == "a")
    );
    assert_eq!(lines.last().unwrap()["message"], "stopped");
}

#[tokio::test]
async fn it_is_not_ready_without_its_crds_and_says_so() {
    let world = World::new().await;
    let flags = ["--enable-webhooks=false".into()];
    let operator =
        e2e::operator::Operator::spawn(&world.b.plane.admin_kubeconfig(), "default", &flags);
    wait::that("the reason", async || {
        http_get(operator.health_port, "/readyz")
            .await
            .1
            .contains("are the CRDs installed?")
    })
    .await;
    assert_eq!(http_get(operator.health_port, "/readyz").await.0, 503);
    assert_contains(
        &world.cli("run --webhook-cert-dir /nowhere").refusal(),
        "--enable-webhooks=false",
    );
    assert_contains(
        &cli("run --kubeconfig /nowhere", "").refusal(),
        "can't read the kubeconfig /nowhere",
    );
}

#[tokio::test]
async fn ctrl_c_ends_the_demo_with_every_process_and_file() {
    let mut demo = Command::new(e2e::tools::build("--example demo").unwrap());
    let mut demo = demo
        .env("HORIZON_OPERATOR", e2e::tools::operator())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let shown: Vec<_> = lines
        .by_ref()
        .take_while(|line| !line.starts_with("Ctrl-C"))
        .collect();
    let page = shown.join("\n");
    assert_contains(&page, "The demo reports each Deployment's rollout itself");
    let (before_the_fix, after) = page.split_once("== The fix").unwrap();
    assert_contains(before_the_fix, "RolledBack");
    assert!(
        !page
            .lines()
            .any(|line| line.contains("edge-b ") && line.contains(":bad"))
    );
    assert_eq!(after.matches("horizon:2026.2").count(), 2);
    let kubeconfigs: Vec<_> = shown
        .iter()
        .flat_map(|line| line.split(' '))
        .filter(|word| word.ends_with("admin.yaml"))
        .collect();
    assert_eq!(kubeconfigs.len(), 3);
    let children = std::fs::read_dir(format!("/proc/{}/task", demo.id()))
        .unwrap()
        .map(|task| e2e::process::read(&task.unwrap().path().join("children")));
    let children = children.collect::<Vec<_>>().join(" ");

    rustix::process::kill_process(rustix::process::Pid::from_child(&demo), Signal::INT).unwrap();
    assert!(demo.wait().unwrap().success());
    let is_gone = |path: &str| !std::path::Path::new(path).exists();
    wait::that("the files to go", async || {
        kubeconfigs.iter().all(|path| is_gone(path))
    })
    .await;
    wait::that("the processes to end", async || {
        children
            .split_whitespace()
            .all(|pid| is_gone(&format!("/proc/{pid}/cwd")))
    })
    .await;
}
