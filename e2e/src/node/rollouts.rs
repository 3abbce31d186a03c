//! What users behind a real proxy meet while their dashboard's pods are replaced.

use std::{path::Path, process::Command, time::Duration};

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::machine::{Machine, python};
use crate::{
    api::{Api, condition, name_of},
    merged,
    process::Process,
    text, tools, wait,
    world::horizon,
};

/// The node has a network of its own, so this port is free.
const PORT: u16 = 8000;
/// Browsers take it for loopback.
const HOSTNAME: &str = "site.localhost";
/// Two pods build their assets, one after the other, beside two busy browsers.
const PATIENCE: Duration = Duration::from_mins(6);

pub async fn are_invisible(machine: &Machine, api: &Api, install: &Path) -> Result<()> {
    let site = json!({"ingress": {"hostname": HOSTNAME}, "deployment": {"replicas": 2}, "loginCheck": null});
    let spec = merged(merged(super::spec(), super::plugins()), site);
    api.apply(&horizon("site", "edge", spec)).await;
    until_replaced(api, &[]).await;

    let sandbox = &machine.plane.sandbox;
    let mut users = Vec::new();
    for name in ["alice", "bob"] {
        let mut browse = python(install);
        browse.args(["browse", &format!("http://{HOSTNAME}:{PORT}"), name]);
        let user = sandbox.spawn(name, browse.arg(sandbox.folder.join("stop")))?;
        printed(&user, "browsing").await;
        users.push(user);
    }

    for change in [json!({"image": {"tag": "2026.2"}}), super::theme()] {
        let before = pod_names(api, "site").await;
        api.edit("site", change).await;
        until_replaced(api, &before).await;
        print_start_times(api, "site", "that builds its assets").await;
    }
    let before = pod_names(api, "site").await;
    for pod in &before {
        evict(api, pod).await;
    }
    until_replaced(api, &before).await;

    sandbox.write("stop", "");
    for user in &users {
        let summary: Value = serde_json::from_str(&printed(user, "{").await)?;
        assert_eq!(summary["faults"], json!([]), "{summary}");
        println!("ok: a user browses through a new image, a new theme and a drain: {summary}");
    }
    api.delete("Horizon", "site").await;
    Ok(())
}

pub fn start_traefik(machine: &Machine) -> Result<Process> {
    let mut traefik = Command::new(tools::pinned("traefik")?);
    traefik
        .env("KUBECONFIG", machine.plane.admin_kubeconfig())
        .arg(format!("--entrypoints.web.address=127.0.0.1:{PORT}"))
        .args([
            "--entrypoints.websecure.address=:443",
            "--entrypoints.websecure.http.tls=true",
            "--providers.kubernetesingress",
            "--global.checknewversion=false",
        ]);
    machine.plane.sandbox.spawn("traefik", &mut traefik)
}

/// Waits for the first line that starts so.
pub async fn printed(process: &Process, start: &str) -> String {
    wait::until(async || {
        let log = process.log();
        let line = log.lines().find(|line| line.starts_with(start));
        line.map(String::from).ok_or_else(|| process.log_tail())
    })
    .await
}

pub async fn pods(api: &Api, horizon: &str) -> Vec<Value> {
    let mut pods = api.list("Pod").await;
    pods.retain(|pod| {
        let labels = &pod["metadata"]["labels"];
        labels["app.kubernetes.io/instance"] == horizon
            && labels["app.kubernetes.io/name"] == "horizon"
    });
    pods
}

async fn pod_names(api: &Api, horizon: &str) -> Vec<String> {
    let pods = pods(api, horizon).await;
    pods.iter().map(|pod| name_of(pod).into()).collect()
}

/// Until two pods are ready, and none of the earlier ones is left.
async fn until_replaced(api: &Api, earlier: &[String]) {
    let is_new_and_ready = |pod: &Value| {
        !earlier.contains(&name_of(pod).into()) && condition(pod, "Ready")["status"] == "True"
    };
    wait::within(PATIENCE, async || {
        let pods = pods(api, "site").await;
        let is_done = pods.len() == 2 && pods.iter().all(is_new_and_ready);
        is_done.then_some(()).ok_or_else(|| {
            json!(pods.iter().map(|pod| &pod["status"]).collect::<Vec<_>>()).to_string()
        })
    })
    .await;
}

/// As `kubectl drain` does, which on the only node would leave the new pods no place.
async fn evict(api: &Api, pod: &str) {
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
    let path = api.path("Pod", pod) + "/eviction";
    wait::within(PATIENCE, async || {
        api.send(http::Method::POST, &path, "json", &eviction)
            .await
            .ok()
    })
    .await;
}

pub async fn print_start_times(api: &Api, horizon: &str, kind_of_pod: &str) {
    let second = |time: &Value| Some(text(time).parse::<Timestamp>().ok()?.as_second());
    for pod in pods(api, horizon).await {
        let ready = condition(&pod, "Ready");
        if pod["metadata"]["deletionTimestamp"].is_null()
            && let Some(from) = second(&pod["metadata"]["creationTimestamp"])
            && let Some(until) = second(&ready["lastTransitionTime"])
        {
            println!("    a pod {kind_of_pod} was ready after {} s", until - from);
        }
    }
}
