//! `just test-release`: an administrator with only a release's files, kubectl and Helm follows the README.

mod publishing;
mod shell;

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use self::shell::Shell;
use super::{
    machine::{ADDRESS, Machine, python},
    prepare,
    registry::{self, NAME as REGISTRY},
    run_inside,
};
use crate::{
    api::{Api, name_of},
    process::{Sandbox, output_of, read},
    repository, text, tools, wait,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const HORIZON_RELEASES: [&str; 2] = ["2026.1", "2026.2"];

/// Fetches all that needs the network, and then runs this program again inside.
pub async fn outside() -> Result<()> {
    let shared = Sandbox::new("release")?;
    prepare(&shared, &HORIZON_RELEASES)?;
    registry::prepare(&shared)?;
    for program in ["cosign", "oras", "kubectl", "helm"] {
        tools::pinned(program)?;
    }
    run_inside(
        &shared,
        ("SSL_CERT_FILE", &shared.folder.join(registry::CA_FILE)),
    )
    .await
}

pub async fn inside(shared: &Path) -> Result<()> {
    let install = PathBuf::from(read(&shared.join("install")));
    let maintainer = Shell::with(&["cosign", "oras"])?;
    let _registry = registry::start(shared, &maintainer.home).await?;
    publishing::publish(&maintainer, &install)?;
    publishing::verify(&maintainer)?;

    let machine = Machine::start(&install).await?;
    let (admin, api) = (
        Shell::with(&["kubectl", "helm"])?,
        machine.plane.api("openstack"),
    );
    publishing::download(&maintainer, &admin.home.folder);
    // By name, so that the static binary has to look it up: in /etc/hosts here, and by DNS in its pod.
    let url = format!("https://api.localhost:{}", machine.plane.port);
    let kubeconfig = machine.plane.admin_kubeconfig_at(&url).to_string();
    admin.home.write(".kube/config", &kubeconfig);
    admin.home.write("edge-1.yaml", &kubeconfig);

    let started = Instant::now();
    let first = readme_block("Run a dashboard")?;
    let (set_up, forward) = first.rsplit_once('\n').context("a port-forward")?;
    admin.show(set_up);
    log_in(&admin, &install, forward).await?;
    println!(
        "ok: the README leads to a login, in {} s",
        started.elapsed().as_secs()
    );

    admin.show(&readme_block("Run it on more clusters")?);
    the_binary_needs_no_library(&admin);
    the_plugin_follows_a_change(&admin, &api).await;
    log_in(
        &admin,
        &install,
        "kubectl -n openstack port-forward service/sites-edge-1 8080",
    )
    .await?;
    each_way_to_install_takes_over(&admin, &api).await;
    Ok(())
}

/// The commands under a heading, with what a reader has to fill in.
fn readme_block(heading: &str) -> Result<String> {
    let readme = read(&repository("README.md"));
    let (_, section) = readme
        .split_once(&format!("## {heading}\n"))
        .context(heading.to_owned())?;
    let (_, block) = section.split_once("```sh\n").context("a block")?;
    let (block, _) = block.split_once("\n```").context("the block's end")?;
    Ok(block
        .replace("ghcr.io/c5c3", REGISTRY)
        .replace(
            "https://keystone.example.com",
            &format!("http://{ADDRESS}:5000"),
        )
        .replace("memcached.example.com", ADDRESS)
        .replace("sudo ", "")
        .replace("/usr/local/bin", "~/bin"))
}

async fn log_in(admin: &Shell, install: &Path, port_forward: &str) -> Result<()> {
    let _forward = admin.spawn(&format!("exec {port_forward}"))?;
    wait::that("the port-forward", async || {
        tokio::net::TcpStream::connect("127.0.0.1:8080")
            .await
            .is_ok()
    })
    .await;
    let mut browser = python(install);
    // The home page needs Nova, which the bed lacks.
    browser.args(["login", "http://localhost:8080", "/project/api_access/"]);
    output_of(browser.arg(repository("target/dashboard.png"))).map(drop)
}

/// Its root has none, and an nsswitch.conf that names only a module which would have to be loaded.
fn the_binary_needs_no_library(admin: &Shell) {
    admin
        .home
        .write("root/etc/nsswitch.conf", "hosts: resolve\n");
    admin
        .run(
            "cp bin/horizon-operator edge-1.yaml root; cp /etc/hosts root/etc
              mkdir root/dev; cp --archive /dev/random /dev/urandom root/dev",
        )
        .ok();
    let status =
        admin.show("timeout 60 chroot root /horizon-operator status -A --kubeconfig /edge-1.yaml");
    assert!(status.contains("sites-edge-1"));
}

async fn the_plugin_follows_a_change(admin: &Shell, api: &Api) {
    admin.show("ln -s horizon-operator ~/bin/kubectl-horizon");
    let ship = |tag: &str, deadline: u32| {
        let spec = json!({"template": {"spec": {"image": {"tag": tag}}}, "rollout": {"progressDeadlineSeconds": deadline}});
        let patch = json!({"spec": spec});
        admin.show(&format!(
            "kubectl -n openstack patch horizonfleet sites --type=merge -p '{patch}'"
        ));
        let outcome = admin.run("kubectl horizon rollout status sites -n openstack --timeout 10m");
        print!("{}", outcome.stdout);
        outcome
    };
    let image = async || {
        let deployment = api.existing("Deployment", "sites-edge-1").await;
        deployment["spec"]["template"]["spec"]["containers"][0]["image"].clone()
    };
    ship("2026.2", 600).ok();
    assert_eq!(image().await, format!("{REGISTRY}/horizon:2026.2"));

    assert_eq!(ship("2026.3", 30).code, 1, "the registry has no such tag");
    admin.show("kubectl horizon rollout undo sites -n openstack");
    admin.show("kubectl horizon rollout status sites -n openstack --timeout 10m");
    assert_eq!(image().await, format!("{REGISTRY}/horizon:2026.2"));
    println!("ok: a sound change rolls out, and a bad one is taken back");
}

/// Each is removed as the manual says, and no dashboard notices.
async fn each_way_to_install_takes_over(admin: &Shell, api: &Api) {
    let pods = async || -> Vec<Value> {
        let all = api.list("Pod").await.into_iter();
        let staying = all.filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        staying
            .map(|pod| json!([name_of(&pod), pod["metadata"]["uid"]]))
            .collect()
    };
    let before = pods().await;
    let helm_uninstall = "helm uninstall horizon-operator -n horizon-system --wait";
    admin.show(helm_uninstall);
    let from_the_registry = format!(
        "helm install horizon-operator oci://{REGISTRY}/charts/horizon-operator --version {VERSION} -n horizon-system --wait"
    );
    let plain = "kubectl apply --server-side -f install.yaml
kubectl -n horizon-system rollout status deployment/horizon-operator --timeout=5m
kubectl apply --server-side -f install.yaml > /dev/null    # as an upgrade does
kubectl -n openstack scale horizon dashboard --replicas=3 --dry-run=server";
    let plain_uninstall =
        "kubectl delete -f install.yaml -l app.kubernetes.io/name=horizon-operator";
    for (install, uninstall) in [
        (&*from_the_registry, helm_uninstall),
        (plain, plain_uninstall),
    ] {
        admin.show(install);
        let operator = api
            .within("horizon-system")
            .existing("Deployment", "horizon-operator")
            .await;
        let image = text(&operator["spec"]["template"]["spec"]["containers"][0]["image"]);
        assert!(
            image.starts_with(&format!("{REGISTRY}/horizon-operator:{VERSION}")),
            "{image}"
        );
        api.delete("PodDisruptionBudget", "sites-edge-1").await;
        api.existing("PodDisruptionBudget", "sites-edge-1").await;
        admin.show("horizon-operator status -A --exit-code");
        admin.show(uninstall);
    }
    assert_eq!(api.names("Horizon").await, ["dashboard", "sites-edge-1"]);
    assert_eq!(
        api.within("c5c3-clusters").names("TargetCluster").await,
        ["edge-1"]
    );
    assert_eq!(pods().await, before);
    println!(
        "ok: the chart from the registry and install.yaml take over, and restart no dashboard"
    );
}
