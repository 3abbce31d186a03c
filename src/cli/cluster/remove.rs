//! `cluster remove`.

use anyhow::{Context, ensure};

use super::{registrations, target::Target};
use crate::{
    api,
    cli::output,
    clusters::{access, stored::StoredHorizon},
    k8s::client::Connection,
    meta::{Key, Scope, kinds},
};

pub async fn run(hub: &Connection, key: &Key, target: Option<Target>) -> anyhow::Result<()> {
    let name = &key.name;
    let secret = registrations::find(hub, key)
        .await?
        .with_context(|| format!("cluster {name} is not registered in {}", key.namespace))?;
    let horizons = hub
        .list(api::HORIZON, &Scope::Cluster, "")
        .await
        .context("can't list the hub's Horizons")?;
    let residents: Vec<_> = horizons
        .iter()
        .map(StoredHorizon::of)
        .filter(|horizon| horizon.placement.target_name() == Some(name))
        .map(|horizon| horizon.key.to_string())
        .collect();
    ensure!(
        residents.is_empty(),
        "cluster {name} still has Horizons; delete them first: {}",
        residents.join(", ")
    );

    let account = registrations::account_of(&secret);
    if let (Some(target), Some(account)) = (&target, account) {
        target.revoke(account, &[]).await?;
    }
    hub.delete(kinds::SECRET, key, &secret.meta.uid)
        .await
        .context("can't delete the registration")?;
    output::print(format!("Removed cluster {name}.\n"))?;
    if let (None, Some(account)) = (&target, account) {
        output::print(format!(
            "Its token lapses by itself. To revoke the access now, run this on that cluster:\n  kubectl delete \
             serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings -A -l {}={account}\n",
            access::GRANT_LABEL
        ))?;
    }
    Ok(())
}
