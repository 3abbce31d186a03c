//! `rollout hold` and `rollout release`.

use anyhow::Context;
use serde_json::{Value, json};

use super::fleet::Fleet;
use crate::{
    api::{self, StoredHorizon, fleet::controls::HOLD},
    cli::{lookup, output},
    flags,
};

#[derive(clap::Args)]
pub struct Args {
    /// The cluster's name; may be repeated
    #[arg(long = "cluster", required = true, value_name = "CLUSTER", value_parser = flags::object_name)]
    clusters: Vec<String>,
}

pub async fn hold(fleet: &Fleet<'_>, args: &Args) -> anyhow::Result<()> {
    let members = lookup::members(fleet.hub, fleet.key()).await?;
    let chosen: anyhow::Result<Vec<_>> = args
        .clusters
        .iter()
        .map(|cluster| lookup::member_on(&members, cluster))
        .collect();
    for member in chosen? {
        annotate(fleet, member, "true".into()).await?;
        output::print(format!(
            "Holding {}: the fleet leaves Horizon {} as it is.\n",
            member.placement.label(),
            member.key.name
        ))?;
    }
    Ok(())
}

pub async fn release(mut fleet: Fleet<'_>, args: &Args) -> anyhow::Result<()> {
    let members = lookup::members(fleet.hub, fleet.key()).await?;
    let (released, listed): (Vec<_>, Vec<_>) = fleet
        .spec()?
        .rollout
        .held_clusters
        .into_iter()
        .partition(|cluster| args.clusters.contains(cluster));
    for cluster in args.clusters.iter().filter(|it| !released.contains(it)) {
        lookup::member_on(&members, cluster)?;
    }
    if !released.is_empty() {
        fleet.warn_if_synced(&["rollout", "heldClusters"]);
        let listed = (!listed.is_empty()).then_some(listed);
        fleet
            .merge(json!({"spec": {"rollout": {"heldClusters": listed}}}))
            .await?;
    }
    for cluster in &args.clusters {
        let marked = lookup::member_on(&members, cluster)
            .ok()
            .filter(|member| member.annotations.contains_key(HOLD));
        if let Some(member) = marked {
            annotate(&fleet, member, Value::Null).await?;
        }
        output::print(if marked.is_some() || released.contains(cluster) {
            format!("Released {cluster}: it takes any change that it has missed, on trial.\n")
        } else {
            format!("Cluster {cluster} is not held.\n")
        })?;
    }
    Ok(())
}

async fn annotate(fleet: &Fleet<'_>, member: &StoredHorizon, value: Value) -> anyhow::Result<()> {
    let patch = json!({"metadata": {"uid": member.uid, "annotations": {HOLD: value}}});
    let written = fleet
        .hub
        .merge_patch(api::HORIZON, &member.key, &patch)
        .await;
    written.with_context(|| format!("can't change Horizon {}", member.key))?;
    Ok(())
}
