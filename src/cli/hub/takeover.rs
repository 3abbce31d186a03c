//! `hub takeover`, and the new term that an import begins too.

use anyhow::Context;
use serde_json::json;

use crate::{
    cli::output,
    client::ClusterClient,
    flags,
    meta::{self, Key, Object, kinds},
    registry::{
        HubIdentity,
        hub::succession::{CONFIG_MAP, State},
        identity,
    },
};

#[derive(clap::Args)]
#[command(
    after_help = "This hub's specs then replace those that the dashboards run, so bring them up to date first.\n\nExample:\n  horizon-operator hub takeover --context old-hub"
)]
pub struct Args {
    /// Also take this id, as the condition OwnedByAnotherHub shows it
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: Option<String>,
    #[command(flatten)]
    registry: flags::Registry,
}

pub async fn run(hub: &ClusterClient, args: Args) -> anyhow::Result<()> {
    let key = Key::new(&args.registry.clusters_namespace, CONFIG_MAP);
    let identity = match (read(hub, &key).await?, args.id) {
        (Some(stored), Some(id)) => {
            if stored.id != id {
                output::note(format!(
                    "warning: the dashboards that this hub made as {} are now another hub's",
                    stored.id
                ));
            }
            HubIdentity { id, ..stored }
        }
        (None, Some(id)) => HubIdentity::first(&id, "", ""),
        (stored, None) => stored
            .with_context(|| format!("there is no ConfigMap {key}; give the hub's id with --id"))?,
    };
    begin_term(hub, &key, &identity, State::Active).await?;
    output::print(format!(
        "This is now the newest hub of id {}.\n",
        identity.id
    ))
}

pub async fn read(hub: &ClusterClient, key: &Key) -> anyhow::Result<Option<HubIdentity>> {
    let stored = hub
        .get(kinds::CONFIG_MAP, key)
        .await
        .with_context(|| format!("can't read ConfigMap {key}"))?;
    Ok(stored.as_ref().and_then(identity_in))
}

pub fn identity_in(config_map: &Object) -> Option<HubIdentity> {
    HubIdentity::read(&config_map.part("data").ok()?)
}

/// Whether the dashboards, and so the access to their clusters, are this hub's and no other's.
pub async fn is_in_charge(hub: &ClusterClient, clusters_namespace: &str) -> anyhow::Result<bool> {
    let Some(stored) = read(hub, &Key::new(clusters_namespace, CONFIG_MAP)).await? else {
        return Ok(true);
    };
    // No operator may have seen yet that it has been restored.
    Ok(stored.is_in_charge() && !identity::has_moved(&stored.cluster, &cluster_id(hub).await?))
}

pub async fn cluster_id(hub: &ClusterClient) -> anyhow::Result<String> {
    let cluster = hub
        .get(kinds::NAMESPACE, &Key::cluster_scoped(identity::NAMESPACE))
        .await;
    let cluster = cluster
        .context("can't read the id of the hub's cluster")?
        .context("the hub has no namespace kube-system")?;
    Ok(cluster.meta.uid)
}

/// Stores the identity with a term that is later than any it knows of.
pub async fn begin_term(
    hub: &ClusterClient,
    key: &Key,
    earlier: &HubIdentity,
    state: State,
) -> anyhow::Result<()> {
    let next = earlier.with_new_term(&cluster_id(hub).await?, meta::now());
    let manifest = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": key.name},
        "data": HubIdentity { state, ..next }.data(),
    });
    let written = hub.apply(kinds::CONFIG_MAP, key, &manifest).await;
    written.with_context(|| format!("can't write ConfigMap {key}"))?;
    Ok(())
}
