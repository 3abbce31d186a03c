//! What the hub knows of one cluster, for the commands that change its registration.

use anyhow::{Context, ensure};

use crate::{
    api::{self, StoredHorizon},
    client::ClusterClient,
    meta::{ApiError, Key, Object, Scope, kinds, names::is_dns_label},
    registry::{
        Namespaces, Policy, Registered, StoredTarget, identity,
        registration::{self, LABEL, access, origin::Origin},
        sources::{self, feed, inventory::Inventory},
    },
};

/// The Secret of this name, if there is one. It must be a registration.
pub async fn find(hub: &ClusterClient, key: &Key) -> anyhow::Result<Option<Object>> {
    let secret = hub
        .get(kinds::SECRET, key)
        .await
        .with_context(|| format!("can't read Secret {key} on the hub"))?;
    let is_registration = secret
        .as_ref()
        .is_none_or(|secret| secret.meta.label(LABEL.0) == Some(LABEL.1));
    ensure!(
        is_registration,
        "Secret {key} is not a registration (it lacks the label {}), so it is left alone",
        registration::selector()
    );
    Ok(secret)
}

/// The inventory's object that holds this name, if one does.
pub async fn inventory_of(hub: &ClusterClient, key: &Key) -> anyhow::Result<Option<Origin>> {
    let target = target_cluster(hub, key).await?;
    Ok(target
        .and_then(|target| Origin::parse(&target.status.source?))
        .filter(Origin::is_inventory))
}

/// What the operator uses for this name, read from where it is.
pub async fn read(hub: &ClusterClient, key: &Key, policy: &Policy) -> anyhow::Result<Registered> {
    let (name, target) = (&key.name, report_if_readable(hub, key).await?);
    let origin = target
        .as_ref()
        .and_then(|target| Origin::parse(target.status.source.as_ref()?));
    let (Some(target), Some(origin)) = (target, origin.filter(Origin::is_inventory)) else {
        let secret = hub.get(kinds::SECRET, key).await;
        let secret = secret.with_context(|| {
            format!("reaching cluster {name} takes the right to read Secret {key} on the hub")
        })?;
        let secret = secret.filter(|secret| secret.meta.label(LABEL.0) == Some(LABEL.1));
        return Ok(Registered::of(&secret.with_context(|| {
            format!(
                "no Secret {key} registers cluster {name}, and no inventory has given it a \
                 TargetCluster"
            )
        })?));
    };
    let inventory = Inventory {
        kind: sources::kind(&origin.kind).map_err(anyhow::Error::msg)?,
        namespace: origin.object.namespace.to_string(),
        // Only the operator knows the source's default.
        default_namespaces: target.status.namespaces.map_or(Namespaces::All, |names| {
            Namespaces::Only(names.into_iter().collect())
        }),
    };
    let found = feed::fetch(hub, &inventory, &origin.object, policy).await;
    let found = found.with_context(|| {
        format!(
            "reaching cluster {name} takes the right to read {} on the hub",
            origin.describe()
        )
    })?;
    found.with_context(|| format!("{} is gone", origin.describe()))
}

/// The service account that `join` made for a registration.
pub fn account_of(secret: &Object) -> Option<&str> {
    let (namespace, name) = secret
        .meta
        .annotation(access::SERVICE_ACCOUNT)?
        .split_once('/')?;
    (namespace == access::NAMESPACE && is_dns_label(name)).then_some(name)
}

/// The id of the cluster that a registration leads to, unless it has never led anywhere.
pub async fn cluster_id(hub: &ClusterClient, secret: &Object) -> anyhow::Result<Option<String>> {
    let reported = target_cluster(hub, &secret.meta.key()).await?;
    if let Some(id) = reported.and_then(|target| target.status.cluster_id) {
        return Ok(Some(id));
    }
    // The operator has yet to reach the cluster.
    let Ok(registration) = Registered::of(secret).registration else {
        return Ok(None);
    };
    Ok(Some(identity::from_url(
        &registration.config.cluster_url.to_string(),
    )))
}

pub async fn target_cluster(
    hub: &ClusterClient,
    key: &Key,
) -> anyhow::Result<Option<StoredTarget>> {
    let found = hub.get(api::TARGET_CLUSTER, key).await;
    let found = found.with_context(|| format!("can't read TargetCluster {key}"))?;
    Ok(found.as_ref().map(StoredTarget::of))
}

/// A registration Secret is of use without its TargetCluster.
pub async fn report_if_readable(
    hub: &ClusterClient,
    key: &Key,
) -> anyhow::Result<Option<StoredTarget>> {
    match target_cluster(hub, key).await {
        Err(error) if error.downcast_ref().is_some_and(ApiError::is_forbidden) => Ok(None),
        found => found,
    }
}

/// The Horizons that run on a cluster.
pub async fn residents(hub: &ClusterClient, cluster: &str) -> anyhow::Result<Vec<StoredHorizon>> {
    let horizons = hub.list(api::HORIZON, &Scope::Cluster, "").await;
    let horizons = horizons.context("can't list the hub's Horizons")?;
    let all = horizons.iter().map(StoredHorizon::of);
    Ok(all
        .filter(|horizon| horizon.placement.target_name() == Some(cluster))
        .collect())
}

pub fn names(horizons: &[StoredHorizon]) -> String {
    let names: Vec<_> = horizons
        .iter()
        .map(|horizon| horizon.key.to_string())
        .collect();
    names.join(", ")
}
