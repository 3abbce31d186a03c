//! `cargo demo`: a hub and two targets on this machine, with the operator and example Horizons.

use anyhow::Result;
use clap::Parser;
use e2e::{
    api::{Api, name_of},
    control_plane::ControlPlane,
    documents,
    operator::{Operator, cli},
    pool::start_hub,
    repository, text, tools,
};

const NAMESPACE: &str = "openstack";
const EXAMPLES: [&str; 3] = ["on-the-hub.yaml", "on-targets.yaml", "fleet.yaml"];

/// Starts a hub and two targets, runs the operator, and shows what lands where.
#[derive(Parser)]
#[command(name = "cargo demo", bin_name = "cargo demo")]
struct Args {
    /// Exit when everything has landed
    #[arg(long)]
    once: bool,
    /// Run real pods, with a real Horizon and Keystone, on a one-node cluster; needs root
    #[arg(long)]
    pods: bool,
    /// With --pods: also check a browser's login, rollouts and failures, and then exit
    #[arg(long, requires = "pods")]
    check: bool,
    /// This process is in the node's namespaces, and this is the folder that it shares
    #[arg(long, hide = true)]
    inside: Option<std::path::PathBuf>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    tokio::select! {
        ended = demo(&args) => ended,
        interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
    }
}

async fn demo(args: &Args) -> Result<()> {
    match &args.inside {
        Some(shared) => return e2e::node::inside(shared, args.check, args.once).await,
        None if args.pods => return e2e::node::outside().await,
        None => {}
    }
    println!(
        "Building the operator, and starting a hub and two targets (etcd and kube-apiserver) ..."
    );
    tools::operator();
    let (hub, a, b) = tokio::try_join!(
        start_hub(Some("garbagecollector")),
        ControlPlane::start("edge-a"),
        ControlPlane::start("edge-b")
    )?;
    let clusters = [("hub", &hub), ("edge-a", &a), ("edge-b", &b)]
        .map(|(name, plane)| (name, plane.api(NAMESPACE)));
    for (_, api) in &clusters {
        api.create_namespace().await;
    }
    let on_hub = |line: &str| {
        cli(
            &format!("{line} --kubeconfig {}", hub.admin_kubeconfig().display()),
            "",
        )
        .ok()
    };
    for (name, plane, ring) in [("edge-a", &a, "canary"), ("edge-b", &b, "main")] {
        let target = plane.admin_kubeconfig();
        print!(
            "{}",
            on_hub(&format!(
                "cluster join {name} --target-kubeconfig {} --label env=prod --label ring={ring}",
                target.display()
            ))
        );
    }
    let operator = Operator::spawn(
        &hub.admin_kubeconfig(),
        "default",
        &["--enable-webhooks=false".into()],
    )
    .ready()
    .await;

    apply_examples(&clusters[0].1).await?;
    for (name, api) in &clusters {
        println!("\nOn {name}, in namespace {NAMESPACE}:");
        api.contents()
            .await
            .iter()
            .for_each(|object| println!("  {:<24} {}", text(&object["kind"]), name_of(object)));
    }
    println!("\n$ horizon-operator status -A\n{}", on_hub("status -A"));
    println!(
        "These clusters have no nodes, so no pod runs yet, and each Horizon waits for its Deployment."
    );
    println!("`cargo demo --pods` runs a real dashboard.");
    if args.once {
        return Ok(());
    }

    println!("\nExplore with:");
    let kubectl = tools::find("kubectl")?;
    for (name, api) in &clusters {
        let kinds = if *name == "hub" {
            "horizons,horizonfleets,targetclusters"
        } else {
            "deployments,services,configmaps"
        };
        println!(
            "  {} --kubeconfig {} get {kinds} -A",
            kubectl.display(),
            api.plane.admin_kubeconfig().display()
        );
    }
    println!(
        "  curl http://127.0.0.1:{}/metrics\n\nCtrl-C stops everything and removes its files.",
        operator.metrics_port
    );
    std::future::pending().await
}

async fn apply_examples(hub: &Api) -> Result<()> {
    hub.put_secret(
        "horizon-secret-key",
        "secret-key",
        &format!("demo-{:032x}", fastrand::u128(..)),
    )
    .await;
    for file in EXAMPLES {
        println!("Applying examples/{file}");
        for manifest in documents(&std::fs::read_to_string(repository("examples").join(file))?) {
            hub.apply(&manifest).await;
        }
    }
    hub.wait_for("HorizonFleet", "dashboard", |fleet| {
        fleet["status"]["updatedMembers"] == 2
    })
    .await;
    for name in hub.names("Horizon").await {
        hub.lands(&name).await;
    }
    Ok(())
}
