//! What only real pods can show.

use std::{collections::BTreeSet, path::Path, process::Command};

use anyhow::Result;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};

use super::{
    canaries, login,
    machine::{ADDRESS, Machine, python},
    relay::relay,
    rollouts,
};
use crate::{
    api::{Api, condition, name_of},
    chart::RELEASE,
    process::{Process, output_of},
    repository, text, tools, wait,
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
        .arg("/")
        .arg(repository("target/dashboard.png"));
    tokio::spawn(relay(
        async move || listener.accept().await,
        move || TcpStream::connect(service.clone()),
    ));
    tokio::task::spawn_blocking(move || output_of(&mut login)).await??;
    println!("ok: a browser logs in");
    Ok(())
}

fn follow_logs(machine: &Machine) -> Result<Process> {
    let mut logs = Command::new(tools::operator());
    logs.args([
        "logs",
        "dash",
        "-n",
        "openstack",
        "--follow",
        "--tail",
        "1",
        "--kubeconfig",
    ])
    .arg(machine.plane.admin_kubeconfig());
    machine.plane.sandbox.spawn("logs", &mut logs)
}

async fn describes_the_users(machine: &Machine) {
    wait::that("the browser's requests in `describe`", async || {
        let page = machine.cli("describe horizon dash -n openstack").ok();
        page.contains("%) in the last 15 minutes")
    })
    .await;
    println!("ok: describe gives the users' error rate");
}

async fn reads_the_crash(machine: &Machine) {
    for (line, part) in [
        ("logs dash -n openstack --previous", "no_such_app"),
        ("describe horizon dash -n openstack", "Error (22)"),
        ("support-bundle --dashboard-logs -o -", "no_such_app"),
        ("support-bundle -o -", "serving a new webhook certificate"),
    ] {
        wait::that(line, async || machine.cli(line).stdout.contains(part)).await;
    }
    // The crashing pod has no log while it is being restarted.
    wait::until(async || {
        let tails = machine.cli("logs dash -n openstack --tail 2").ok();
        assert!(tails.lines().count() <= 4, "{tails}");
        let pods: BTreeSet<_> = tails
            .lines()
            .filter_map(|line| line.split(' ').next())
            .collect();
        (pods.len() == 2).then_some(()).ok_or(tails.clone())
    })
    .await;
    println!("ok: describe, logs and the support bundle show the crash");
}

pub async fn run(machine: &Machine, api: &Api, install: &Path, service: &str) -> Result<()> {
    api.reaches("dash", "KeystoneReachable", "KeystoneAnswers", "")
        .await;
    log_in(install, service).await?;
    describes_the_users(machine).await;
    let _traefik = rollouts::start_traefik(machine)?;
    canaries::run(machine, api, install).await?;
    rollouts::are_invisible(machine, api, install).await?;
    let plain = horizon("", "edge", super::spec())["spec"].take();
    rolls(api, "dropping the plugins", login::replace_spec(api, plain)).await;
    rollouts::print_start_times(api, "dash", "that uses the image's assets").await;
    let careless = login::Careless::start(api).await;
    login::faults(machine, api).await;
    login::canary(machine, api).await;
    careless.mend(api).await;
    let follower = follow_logs(machine)?;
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

    let newest = serving_pods(api).await.concat();
    wait::that("the new pod's log", async || {
        follower.log().contains(&format!("[{newest}]"))
    })
    .await;
    drop(follower);
    println!("ok: logs --follow goes on with the new pods");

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
            "ImageUnfit",
            json!({"image": {"repository": "bed.test/pause", "tag": "1"}}),
        ),
        ("PluginNotLoaded", json!({"plugins": [{"name": "trove"}]})),
        (
            "ThemeInvalid",
            json!({"themes": [{"name": "acme", "from": {"name": "policy", "key": "identity"}}]}),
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
        login::replace_spec(api, crate::merged(good.clone(), breakage)).await;
        let failed = api.reaches("dash", "DeploymentReady", reason, "").await;
        assert_eq!(serving_pods(api).await, healthy);
        let message = text(&condition(&failed, "DeploymentReady")["message"]);
        println!("ok: the old pod serves on, and the hub says {reason}: {message}");
        if reason == "PodCrashing" {
            reads_the_crash(machine).await;
        }
    }
    let wrong = json!({"deployment": {"resources": null}, "keystoneEndpoint": format!("http://{ADDRESS}:5001/v3")});
    api.edit("dash", wrong).await;
    api.reaches("dash", "KeystoneReachable", "KeystoneUnreachable", "")
        .await;
    println!("ok: a wrong keystoneEndpoint shows in KeystoneReachable");

    let pods = serving_pods(api).await;
    let restart = json!({"metadata": {"annotations": {"example.com/restart": "1"}}});
    let home = machine.plane.api("operator");
    home.merge(
        "Deployment",
        RELEASE,
        json!({"spec": {"template": restart}}),
    )
    .await;
    home.wait_for("Deployment", RELEASE, |operator| {
        let status = &operator["status"];
        status["observedGeneration"] == operator["metadata"]["generation"]
            && status["updatedReplicas"] == status["replicas"]
    })
    .await;
    api.apply(&horizon("local", "", super::spec())).await;
    api.reaches("local", "Ready", "AllReady", "").await;
    assert_eq!(serving_pods(api).await, pods);
    println!(
        "ok: a Horizon on the hub is probed directly, and the operator's restart rolls no dashboard"
    );
    Ok(())
}
