//! `cargo demo`: a hub and two targets on this machine, with the operator and example Horizons.

mod story;

use anyhow::Result;
use clap::Parser;
use e2e::{
    api::name_of,
    control_plane::ControlPlane,
    operator::{Operator, http_get, spawn_ui},
    pods::Rollouts,
    pool::start_hub,
    text, tools, wait,
};

const NAMESPACE: &str = "openstack";
const NO_PODS: &str = "\
These clusters have no nodes, so no pod runs. The demo reports each Deployment's rollout itself, as
the tests do: an image comes up unless its tag starts with \"bad\". The operator and the API servers
are real, and `cargo demo --pods` runs a real dashboard.";

/// Starts a hub and two targets, runs the operator, and shows a bad change stopping at the canary.
#[derive(Parser)]
#[command(name = "cargo demo", bin_name = "cargo demo")]
struct Args {
    /// Exit at the end, and leave no cluster to explore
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
        None if args.pods => return e2e::node::outside(args.check).await,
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
    let on_hub = &clusters[0].1;
    for (name, plane, ring) in [("edge-a", &a, "canary"), ("edge-b", &b, "main")] {
        let target = plane.admin_kubeconfig();
        let labels = format!("--label env=prod --label ring={ring}");
        let line = format!(
            "cluster join {name} --target-kubeconfig {} {labels}",
            target.display()
        );
        print!("{}", story::command(on_hub, &line));
    }
    let operator = Operator::spawn(
        &hub.admin_kubeconfig(),
        "default",
        &["--enable-webhooks=false".into(), "--leader-elect".into()],
    )
    .ready()
    .await;

    let (_ui, port) = spawn_ui(&hub)?;
    let shows = async |part: &str| {
        wait::that("the page", async || {
            http_get(port, "/").await.1.contains(part)
        })
        .await;
    };
    shows("Horizon fleets").await;
    println!("\nWatch the fleet in a browser: http://127.0.0.1:{port}/");

    println!("\n{NO_PODS}\n");
    let _rollouts = Rollouts::play(clusters.iter().map(|(_, api)| api.clone()).collect());
    story::apply_examples(on_hub).await?;
    for (name, api) in &clusters {
        println!("\nOn {name}, in namespace {NAMESPACE}:");
        for object in api.contents().await {
            println!("  {:<24} {}", text(&object["kind"]), name_of(&object));
        }
    }
    story::show_status(on_hub);
    story::ship_a_bad_change(on_hub).await;
    story::ship_the_fix(on_hub).await;
    shows("AllMembersReady").await;
    if args.once {
        return Ok(());
    }

    println!("\nThe fleet's page is at http://127.0.0.1:{port}/\n\nExplore with:");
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
