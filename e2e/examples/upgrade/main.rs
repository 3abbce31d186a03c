//! `just test-upgrade`: an earlier release runs dashboards and rollouts, and this one takes over.

mod fleets;

use std::{collections::BTreeSet, path::Path, process::Command};

use anyhow::Result;
use clap::Parser;
use e2e::{
    api::{Api, name_of},
    chart::{RELEASE, helm_as},
    control_plane::ControlPlane,
    documents,
    every_field::{self, CLUSTER},
    items, operator,
    pods::Rollouts,
    process::{Signal, output_of},
    repository, text, tools,
    world::World,
};
use serde_json::{Value, json};

const NAMESPACE: &str = "openstack";
/// Kubernetes' own types, whose fields are passed on whole.
const OPAQUE: &str = "additionalEgress affinity namespaceSelector podSecurityContext podSelector \
    resources scaleDown scaleUp securityContext strategy tolerations topologySpreadConstraints";

#[derive(Parser)]
struct Args {
    /// The commits of the earlier releases
    #[arg(required = true)]
    from: Vec<String>,
}

#[tokio::main]
async fn main() -> Result<()> {
    for commit in Args::parse().from {
        println!("From {commit}:");
        upgrade_the_chart(&commit).await?;
        upgrade_the_operator(&commit).await?;
    }
    Ok(())
}

async fn upgrade_the_operator(commit: &str) -> Result<()> {
    let earlier = tools::operator_at(commit, false)?;
    let planes = tokio::try_join!(
        ControlPlane::start("hub"),
        ControlPlane::start("a"),
        ControlPlane::start("b")
    )?;
    let mut world = World::named(NAMESPACE, planes.into()).await;
    let earlier_crds = crds_of(&earlier);
    world.hub.install_crds(&earlier_crds).await;
    world.hub.plane.start_controllers("garbagecollector")?;
    every_field::install_kinds(&world).await;

    println!("The earlier release lands Horizons that use every field, and starts seven fleets.");
    world.binary = earlier;
    let mut operator = world.operator("").await;
    world.join(CLUSTER, &world.a, "");
    every_field::land(&world, &json!({})).await;
    let is_version_1 = !json!(earlier_crds).to_string().contains("requireApproval");
    if !is_version_1 {
        every_field::land_those_of_version_2(&world).await;
    }
    assert_every_field_is_used(&world.hub, &earlier_crds[0]).await;
    let rollouts = Rollouts::play(vec![world.b.clone()]);
    let token = fleets::start(&world, &rollouts, is_version_1).await;
    operator.stop(Signal::KILL).await;
    let before = snapshot(&world).await;
    rollouts.take_history();

    println!("This release takes over.");
    world.binary = tools::operator().into();
    world.hub.install_crds(&operator::crds()).await;
    let operator = world.operator("--sync-period=1s").await;
    operator.passes(100).await;
    assert_eq!(
        snapshot(&world).await,
        before,
        "the upgrade has changed a child"
    );
    println!("None of {} children has changed.", before.len());

    fleets::finish(&world, &rollouts, token).await;
    println!("Each rollout has ended as it would have.");
    Ok(())
}

async fn upgrade_the_chart(commit: &str) -> Result<()> {
    for program in ["helm3", "helm"] {
        let plane = ControlPlane::start("hub").await?;
        let earlier = plane.sandbox.folder.join("chart.tgz");
        let mut archive = Command::new("git");
        archive
            .current_dir(repository(""))
            .args(["archive", "--prefix=chart/", "-o"])
            .arg(&earlier);
        output_of(archive.arg(format!("{commit}:helm/horizon-operator")))?;
        let run = |line: &str| helm_as(program, &plane, &format!("{line} -n operator")).ok();
        let deployment = async || plane.api("operator").existing("Deployment", RELEASE).await;

        run(&format!(
            "install {RELEASE} {} --create-namespace --set shards={{east}},networkPolicy.enabled=true",
            earlier.display()
        ));
        let before = deployment().await;
        for flags in ["--reuse-values", "--reset-then-reuse-values"] {
            run(&format!(
                "upgrade {RELEASE} CHART {flags} --set image.tag=next"
            ));
            assert_ne!(deployment().await["spec"], before["spec"]);
            run(&format!("rollback {RELEASE} 1"));
            let after = deployment().await;
            assert_eq!(
                (&after["metadata"]["uid"], &after["spec"]),
                (&before["metadata"]["uid"], &before["spec"])
            );
        }
        println!("{program} has upgraded the chart in place, and rolled it back.");
    }
    Ok(())
}

fn crds_of(binary: &Path) -> Vec<Value> {
    documents(&operator::run(Command::new(binary).arg("crds"), "").ok())
}

async fn assert_every_field_is_used(hub: &Api, crd: &Value) {
    let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let horizons = hub.list("Horizon").await;
    let specs: Vec<_> = horizons.iter().map(|horizon| &horizon["spec"]).collect();
    assert_eq!(unused_fields("spec", schema, &specs), [""; 0]);
}

fn unused_fields(path: &str, schema: &Value, values: &[&Value]) -> Vec<String> {
    if values.iter().all(|value| value.is_null()) {
        return vec![path.into()];
    }
    if schema["type"] == "array" && schema["items"]["properties"].is_object() {
        let entries: Vec<_> = values.iter().flat_map(|value| items(value)).collect();
        return unused_fields(path, &schema["items"], &entries);
    }
    let mut unused = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let values: Vec<_> = values.iter().map(|value| &value[name]).collect();
        let is_opaque = OPAQUE.split(' ').any(|opaque| opaque == name);
        let field = if is_opaque { &Value::Null } else { field };
        unused.extend(unused_fields(&format!("{path}.{name}"), field, &values));
    }
    unused
}

/// Every child's kind, name, UID and version. Any write to a child changes it.
async fn snapshot(world: &World) -> BTreeSet<String> {
    let mut children = every_field::children(&world.hub).await;
    children.extend(every_field::children(&world.a).await);
    children.extend(world.b.contents().await);
    children.retain(|child| !fleets::is_due_to_change(name_of(child)));
    let lines = children.iter().map(|child| {
        let metadata = &child["metadata"];
        let (uid, version) = (text(&metadata["uid"]), text(&metadata["resourceVersion"]));
        format!("{} {} {uid} {version}", child["kind"], name_of(child))
    });
    lines.collect()
}
