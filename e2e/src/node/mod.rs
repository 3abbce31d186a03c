//! A cluster with a real node, in namespaces of its own: `cargo demo --pods` and `just e2e-node`.
//!
//! The one cluster is the hub, and is joined as a target too.

mod checks;
mod machine;
mod relay;

use std::{
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};

use self::{
    machine::{ADDRESS, Machine},
    relay::relay,
};
use crate::{
    chart::{RELEASE, helm},
    operator::cli,
    process::{Sandbox, output_of, read},
    repository, text, tools, wait,
    world::{KEY, horizon},
};

const PROGRAMS: [&str; 6] = ["containerd", "ctr", "runc", "iptables", "ip", "unshare"];

fn check_requirements() -> Result<()> {
    let mut lacking: Vec<_> = PROGRAMS
        .into_iter()
        .filter(|program| tools::on_path(program).is_none())
        .collect();
    lacking.extend(
        (!Path::new(machine::CNI_PLUGINS).join("bridge").exists()).then_some("the CNI plugins"),
    );
    lacking.extend((!rustix::process::geteuid().is_root()).then_some("root"));
    lacking.extend(
        (!Path::new("/sys/fs/cgroup/memory").is_dir()).then_some("a kernel booted with cgroup v1"),
    );
    ensure!(
        lacking.is_empty(),
        "a node needs what this machine lacks: {}.\nOn Debian, as root: apt-get install containerd runc containernetworking-plugins \
         iptables iproute2\n`cargo demo` runs without any of it.",
        lacking.join(", ")
    );
    Ok(())
}

/// Fetches and builds all that needs the network, and then runs this program again inside.
pub async fn outside() -> Result<()> {
    check_requirements()?;
    println!(
        "Building the operator's image, and one of a real Horizon (minutes, the first time) ..."
    );
    let (shared, operator) = (Sandbox::new("node")?, tools::operator_in(true)?);
    for program in ["etcd", "kubelet", "helm"] {
        tools::find(program)?;
    }
    let install = output_of(&mut Command::new(repository("e2e/horizon/setup.sh")))?
        .trim()
        .to_owned();
    output_of(Command::new(repository("e2e/node/images.sh")).arg(&install))?;
    print!(
        "{}",
        output_of(
            Command::new(repository("scripts/image.sh"))
                .arg(&operator)
                .arg(shared.folder.join("operator.tar"))
        )?
    );

    // Only files cross into the node's network, so a browser's connections do so by a socket.
    let (listener, socket) = (
        TcpListener::bind("127.0.0.1:0").await?,
        shared.folder.join("dashboard.sock"),
    );
    shared.write(
        "url",
        format!("http://localhost:{}/", listener.local_addr()?.port()),
    );
    shared.write("install", install);
    tokio::spawn(relay(
        async move || listener.accept().await,
        move || UnixStream::connect(socket.clone()),
    ));

    let mut enter = Command::new(repository("e2e/node/enter.sh"));
    enter
        .arg(std::env::current_exe()?)
        .args(std::env::args().skip(1))
        .arg("--inside")
        .arg(&shared.folder);
    enter
        .env("HORIZON_OPERATOR", operator)
        .env("TMPDIR", &shared.folder)
        .stdin(Stdio::piped())
        .process_group(0);
    let mut machine = tokio::process::Command::from(enter).spawn()?;
    let _until_dropped = machine.stdin.take();
    ensure!(machine.wait().await?.success(), "the node's bed failed");
    Ok(())
}

pub async fn inside(shared: &Path, check: bool, once: bool) -> Result<()> {
    let install = PathBuf::from(read(&shared.join("install")));
    println!("Starting Keystone, Memcached and a one-node cluster ...");
    let machine = Machine::start(shared, &install).await?;
    let (plane, api) = (&machine.plane, machine.plane.api("openstack"));
    let values = "image.repository=bed.test/horizon-operator,image.pullPolicy=Never";
    helm(
        plane,
        &format!("install {RELEASE} CHART -n operator --create-namespace --wait --set {values}"),
    )
    .ok();
    println!("Installed the chart; its two replicas are ready.");

    let target = plane.sandbox.write(
        "target.yaml",
        plane
            .admin_kubeconfig_at(&format!("https://{ADDRESS}:{}", plane.port))
            .to_string(),
    );
    let on_hub = |line: &str| {
        cli(
            &format!("{line} --kubeconfig {}", plane.admin_kubeconfig().display()),
            "",
        )
        .ok()
    };
    print!(
        "{}",
        on_hub(&format!(
            "cluster join edge --namespaces openstack --target-kubeconfig {}",
            target.display()
        ))
    );
    api.merge(
        "Namespace",
        "openstack",
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
    )
    .await;
    api.put_secret("key", "secret-key", KEY).await;
    let dashboard = horizon("dash", "edge", spec());
    wait::until(async || api.try_apply_as("demo", &dashboard).await.ok()).await;
    api.reaches("dash", "Ready", "AllReady", "").await;
    println!("\n$ horizon-operator status -A\n{}", on_hub("status -A"));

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
    println!(
        "Open {} and log in as admin, password secret. Ctrl-C removes everything.",
        read(&shared.join("url"))
    );
    let socket = UnixListener::bind(shared.join("dashboard.sock"))?;
    Ok(relay(
        async || socket.accept().await,
        || TcpStream::connect(service.clone()),
    )
    .await?)
}

fn spec() -> serde_json::Value {
    json!({
        "image": {"repository": "bed.test/horizon", "pullPolicy": "Never"},
        "cache": {"clusterRef": null, "servers": [format!("{ADDRESS}:11211")]},
        "keystoneEndpoint": format!("http://{ADDRESS}:5000/v3"),
        "keystoneCheck": true,
        "deployment": {"replicas": 1},
    })
}
