//! `cluster remove`.

use anyhow::{Context, ensure};

use super::{registrations, target::TargetAccess};
use crate::{
    cli::{
        flags::{self, HubAccess},
        output,
    },
    clusters::access,
    meta::{Key, kinds},
};

#[derive(clap::Args)]
#[command(
    after_help = "With --target-kubeconfig or --target-context, the access that `join` made is revoked too.\n\nExample:\n  horizon-operator cluster remove edge-1 --target-context edge-1"
)]
pub struct Args {
    /// The cluster's name on the hub
    #[arg(value_parser = flags::object_name)]
    name: String,
    #[command(flatten)]
    target: TargetAccess,
}

pub async fn run(access: &HubAccess, clusters_namespace: &str, args: Args) -> anyhow::Result<()> {
    let (name, key) = (&args.name, Key::new(clusters_namespace, &args.name));
    let hub = &access.connect().await?;
    let secret = registrations::find(hub, &key)
        .await?
        .with_context(|| format!("cluster {name} is not registered in {}", key.namespace))?;
    let target = args.target.open(access).await?;
    if let Some(target) = &target
        && let Some(id) = registrations::cluster_id(hub, &secret).await?
    {
        ensure!(
            target.is(&id).await?,
            "{name} is registered as another cluster than the one at {}, so nothing is removed. \
             Check the target's kubeconfig and context",
            target.url
        );
    }
    let residents = registrations::residents(hub, name).await?;
    ensure!(
        residents.is_empty(),
        "cluster {name} still has Horizons; delete them first: {}",
        registrations::names(&residents)
    );

    let account = registrations::account_of(&secret);
    if let (Some(target), Some(account)) = (&target, account) {
        target.revoke(account, &[]).await?;
    }
    hub.delete(kinds::SECRET, &key, &secret.meta.uid)
        .await
        .context("can't delete the registration")?;
    output::print(format!("Removed cluster {name}.\n"))?;
    match (target, account) {
        (Some(_), Some(_)) => output::print("Its access is revoked.\n"),
        (None, Some(account)) => output::print(format!(
            "Its token lapses by itself. To revoke the access now, run this on that cluster:\n  kubectl delete \
             serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings -A -l {}={account}\n",
            access::GRANT_LABEL
        )),
        (_, None) => {
            output::print("Its credential was not made by `join`, so it is yours to revoke.\n")
        }
    }
}
