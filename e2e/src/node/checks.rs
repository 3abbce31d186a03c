//! What only real pods can show.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};

use super::{
    machine::{ADDRESS, Machine, ctr, python},
    relay::relay,
};
use crate::{
    api::{Api, condition, name_of},
    chart::RELEASE,
    process::output_of,
    repository, text, wait,
    world::horizon,
};

async fn serving_pods(api: &Api) -> Vec<String> {
    let serves = |pod: &&Value| {
        name_of(pod).starts_with("dash-")
            && pod["metadata"]["deletionTimestamp"].is_null()
            && condition(pod, "Ready")["status"] == "True"
    };
    api.list("Pod")
        .await
        .iter()
        .filter(serves)
        .map(|pod| name_of(pod).into())
        .collect()
}

async fn rolls(api: &Api, what: &str, change: impl Future) {
    let before = serving_pods(api).await;
    change.await;
    wait::that(
        "new pods",
        async || matches!(&serving_pods(api).await[..], [only] if !before.contains(only)),
    )
    .await;
    api.reaches("dash", "Ready", "AllReady", "").await;
    println!("ok: {what} rolls the pods");
}

async fn log_in(install: &Path, service: &str) -> Result<()> {
    // The Host must be one that the dashboard allows, and a Service's address is not.
    let (listener, service) = (TcpListener::bind("127.0.0.1:0").await?, service.to_owned());
    let mut login = python(install);
    login
        .arg("login")
        .arg(format!(
            "http://localhost:{}",
            listener.local_addr()?.port()
        ))
        .arg(repository("target/dashboard.png"));
    tokio::spawn(relay(
        async move || listener.accept().await,
        move || TcpStream::connect(service.clone()),
    ));
    tokio::task::spawn_blocking(move || output_of(&mut login)).await??;
    println!("ok: a browser logs in");
    Ok(())
}

pub async fn run(machine: &Machine, api: &Api, install: &Path, service: &str) -> Result<()> {
    api.reaches("dash", "KeystoneReachable", "KeystoneAnswers", "")
        .await;
    log_in(install, service).await?;
    ctr("images tag bed.test/horizon:2026.1 bed.test/horizon:2026.2")?;
    rolls(
        api,
        "an image change",
        api.edit("dash", json!({"image": {"tag": "2026.2"}})),
    )
    .await;
    rolls(
        api,
        "a key change",
        api.put_secret("key", "secret-key", "another key"),
    )
    .await;

    let (healthy, good) = (
        serving_pods(api).await,
        api.existing("Horizon", "dash").await["spec"].take(),
    );
    for (reason, breakage) in [
        ("ImagePullFailed", json!({"image": {"tag": "missing"}})),
        (
            "PodUnschedulable",
            json!({"deployment": {"nodeSelector": {"no": "node"}}}),
        ),
        (
            "PodCrashing",
            json!({"extraConfig": {"INSTALLED_APPS": ["no_such_app"]}}),
        ),
        (
            "OutOfMemory",
            json!({"deployment": {"resources": {"limits": {"memory": "24Mi"}}}}),
        ),
    ] {
        let patch = json!([{"op": "replace", "path": "/spec", "value": crate::merged(good.clone(), breakage)}]);
        api.send(
            http::Method::PATCH,
            &api.path("Horizon", "dash"),
            "json-patch+json",
            &patch,
        )
        .await
        .ok()
        .map_err(anyhow::Error::msg)?;
        api.reaches("dash", "DeploymentReady", reason, "").await;
        assert_eq!(serving_pods(api).await, healthy);
        println!("ok: the hub says {reason}, and the old pod serves on");
    }
    let wrong = json!({"deployment": {"resources": null}, "keystoneEndpoint": format!("http://{ADDRESS}:5001/v3")});
    api.edit("dash", wrong).await;
    api.reaches("dash", "KeystoneReachable", "KeystoneUnreachable", "")
        .await;
    println!("ok: a wrong keystoneEndpoint shows in KeystoneReachable");

    // The bed has no cluster DNS, so the operator's pods get the name by an alias. That restarts them.
    api.apply(&horizon("local", "", super::spec())).await;
    let (pods, address) = (
        serving_pods(api).await,
        api.existing("Service", "local").await["spec"]["clusterIP"].take(),
    );
    let aliases =
        json!([{"ip": text(&address), "hostnames": ["local.openstack.svc.cluster.local"]}]);
    machine
        .plane
        .api("operator")
        .merge(
            "Deployment",
            RELEASE,
            json!({"spec": {"template": {"spec": {"hostAliases": aliases}}}}),
        )
        .await;
    api.reaches("local", "Ready", "AllReady", "").await;
    assert_eq!(serving_pods(api).await, pods);
    println!(
        "ok: a Horizon on the hub is probed directly, and the operator's restart rolls no dashboard"
    );
    Ok(())
}
