//! A cluster with a real node, in namespaces of its own: `cargo demo --pods`, `just e2e-node` and
//! `just test-release`.
//!
//! The one cluster is the hub, and is joined as a target too.

mod canaries;
mod checks;
mod login;
mod machine;
mod registry;
mod relay;
pub mod release;
mod rollouts;

use std::{
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};

use self::{
    machine::{ADDRESS, Machine},
    relay::relay,
};
use crate::{
    api::{Api, condition},
    chart::{RELEASE, helm},
    merged,
    process::{Sandbox, output_of, read},
    repository, text, tools, wait,
    world::{KEY, horizon},
};

/// As long as the pod's startup probe allows.
const STARTUP_DEADLINE: Duration = Duration::from_mins(5);

/// Only the checks need a second image.
fn releases(check: bool) -> &'static [&'static str] {
    if check {
        &["2026.1", "2026.2"]
    } else {
        &["2026.1"]
    }
}

/// Fetches and builds all that needs the network, and then runs this program again inside.
pub async fn outside(check: bool) -> Result<()> {
    println!(
        "Building the operator's image, and one of a real Horizon (minutes, the first time) ..."
    );
    let (shared, operator) = (Sandbox::new("node")?, tools::operator_in(true)?);
    if check {
        tools::pinned("traefik")?;
    }
    prepare(&shared, releases(check))?;
    output_of(
        Command::new(repository("scripts/image.sh"))
            .arg(shared.folder.join("operator.tar"))
            .arg(env!("CARGO_PKG_VERSION"))
            .arg(&operator),
    )?;

    // Only files cross into the node's network, so a browser's connections do so by a socket.
    let (listener, socket) = (
        TcpListener::bind("127.0.0.1:0").await?,
        shared.folder.join("dashboard.sock"),
    );
    shared.write(
        "url",
        format!("http://localhost:{}/", listener.local_addr()?.port()),
    );
    tokio::spawn(relay(
        async move || listener.accept().await,
        move || UnixStream::connect(socket.clone()),
    ));

    run_inside(&shared, ("HORIZON_OPERATOR", &operator)).await
}

/// Fetches the node's programs, and makes an image of each release of Horizon.
fn prepare(shared: &Sandbox, releases: &[&str]) -> Result<()> {
    for program in ["etcd", "kubelet", "kubectl", "helm"] {
        tools::find(program)?;
    }
    let install = output_of(&mut Command::new(repository("e2e/horizon/setup.sh")))?;
    output_of(
        Command::new(repository("e2e/node/images.sh"))
            .arg(install.trim())
            .args(releases),
    )?;
    shared.write("install", install.trim());
    Ok(())
}

/// Runs this program again in namespaces of its own, with `--inside` and one more variable.
async fn run_inside(shared: &Sandbox, (variable, value): (&str, &Path)) -> Result<()> {
    let mut enter = Command::new(repository("e2e/node/enter.sh"));
    enter
        .arg(std::env::current_exe()?)
        .args(std::env::args().skip(1))
        .arg("--inside")
        .arg(&shared.folder);
    enter
        .env(variable, value)
        .env("TMPDIR", &shared.folder)
        .env("PID_FILE", shared.folder.join("pid"))
        .stdin(Stdio::piped())
        .process_group(0);
    let mut machine = tokio::process::Command::from(enter).spawn()?;
    let _until_dropped = machine.stdin.take();
    ensure!(
        machine.wait().await?.success(),
        "the run on the node has failed, as it says above"
    );
    Ok(())
}

pub async fn inside(shared: &Path, check: bool, once: bool) -> Result<()> {
    let install = PathBuf::from(read(&shared.join("install")));
    println!("Starting Keystone, Memcached and a one-node cluster ...");
    let machine = Machine::start(&install).await?;
    machine::import("horizon-operator", &shared.join("operator.tar"))?;
    for release in releases(check) {
        machine::import("horizon", &install.join(format!("horizon-{release}.tar")))?;
    }
    let (plane, api) = (&machine.plane, machine.plane.api("openstack"));
    let values = "image.repository=bed.test/horizon-operator,image.pullPolicy=Never";
    helm(
        plane,
        &format!("install {RELEASE} CHART -n operator --create-namespace --wait --set {values}"),
    )
    .ok();
    println!("Installed the chart; its two replicas are ready.");

    print!("{}", machine.join("edge", "--label ring=canary"));
    api.merge(
        "Namespace",
        "openstack",
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
    )
    .await;
    api.put_secret("key", "secret-key", KEY).await;
    login::put_credentials(&api, "probe", login::PASSWORD).await;
    let archive = json!({"binaryData": {"theme.tar.gz": BASE64_STANDARD.encode(&machine.theme)}});
    api.put("ConfigMap", "acme-theme", archive).await;
    let dashboard = horizon("dash", "edge", merged(merged(spec(), plugins()), theme()));
    wait::until(async || api.try_apply_as("demo", &dashboard).await.ok()).await;
    comes_up(&machine, &api, &install).await?;

    for line in ["status -A", "describe horizon dash -n openstack"] {
        println!("\n$ horizon-operator {line}\n{}", machine.cli(line).ok());
    }

    let service = format!(
        "{}:8080",
        text(&api.existing("Service", "dash").await["spec"]["clusterIP"])
    );
    if check {
        return checks::run(&machine, &api, &install, &service).await;
    }
    if once {
        return Ok(());
    }
    print_ways_in(&machine, shared)?;
    let socket = UnixListener::bind(shared.join("dashboard.sock"))?;
    Ok(relay(
        async || socket.accept().await,
        || TcpStream::connect(service.clone()),
    )
    .await?)
}

/// The cluster has a network of its own, which a command must enter.
fn print_ways_in(machine: &Machine, shared: &Path) -> Result<()> {
    let enter = format!(
        "nsenter --net=/proc/{}/ns/net",
        read(&shared.join("pid")).trim()
    );
    let kubeconfig = machine.plane.admin_kubeconfig();
    println!(
        "Open {url} and log in as admin, password secret.
Keystone is real. Heat, Octavia, Designate and Manila are stand-ins that list one thing each.

To look around, in another terminal, as root:
  export KUBECONFIG={kubeconfig}
  alias kubectl='{enter} {kubectl}'
  alias horizon-operator='{enter} {operator}'
  horizon-operator logs dash -n openstack
  kubectl -n openstack edit horizon dash      # try another colour, or a plugin that the image lacks
  horizon-operator status -A --watch

Ctrl-C removes everything.",
        url = read(&shared.join("url")),
        kubeconfig = kubeconfig.display(),
        kubectl = tools::find("kubectl")?.display(),
        operator = tools::operator().display(),
    );
    Ok(())
}

/// Fails with what an administrator would read, unless the dashboard comes up and lets a user in.
async fn comes_up(machine: &Machine, api: &Api, install: &Path) -> Result<()> {
    let started = Instant::now();
    loop {
        let horizon = api.existing("Horizon", "dash").await;
        let is_true = |type_| condition(&horizon, type_)["status"] == "True";
        if is_true("Ready") && is_true("LoginWorks") {
            return Ok(());
        }
        let has_crashed = ["PodCrashing", "OutOfMemory", "ImageUnfit"]
            .contains(&text(&horizon["status"]["reason"]));
        if has_crashed || started.elapsed() > STARTUP_DEADLINE {
            break;
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    for line in [
        "describe horizon dash -n openstack",
        "logs dash -n openstack --tail 40",
    ] {
        let outcome = machine.cli(line);
        println!(
            "\n$ horizon-operator {line}\n{}{}",
            outcome.stdout, outcome.stderr
        );
    }
    ensure!(
        !install.starts_with("/tmp"),
        "the dashboard's pod doesn't start: its image has Horizon at {}, which the pod's own /tmp \
         hides. Set XDG_CACHE_HOME to a folder outside /tmp",
        install.display()
    );
    bail!("the dashboard doesn't work; its pod's log is above")
}

fn spec() -> serde_json::Value {
    json!({
        "image": {"repository": "bed.test/horizon", "pullPolicy": "Never"},
        "cache": {"clusterRef": null, "servers": [format!("{ADDRESS}:11211")]},
        "keystoneEndpoint": format!("http://{ADDRESS}:5000/v3"),
        "keystoneCheck": true,
        "loginCheck": {"credentialsSecretRef": {"name": "probe"}, "pages": ["/project/api_access/"]},
        "deployment": {"replicas": 1},
    })
}

fn plugins() -> serde_json::Value {
    json!({
        "plugins": [{"name": "heat"}, {"name": "octavia"}, {"name": "designate"}, {"name": "manila"}],
        // Horizon's own first page needs Nova.
        "horizonConfig": {"user_home": "/project/stacks/"},
    })
}

fn theme() -> serde_json::Value {
    json!({
        "themes": [{"name": "acme", "from": {"name": "acme-theme", "key": "theme.tar.gz"}}],
        "branding": {"theme": "acme", "colors": {"primary": "#d6006e"}},
    })
}
