//! `cluster remove`.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use serde_json::json;
use tokio::time::Instant;

use super::{registrations, target::TargetAccess};
use crate::{
    api::{self, DeletionPolicy, StoredHorizon},
    cli::{hub::takeover, output},
    client::ClusterClient,
    flags::{self, HubAccess},
    meta::{Key, kinds},
    registry::{
        Registered,
        registration::{DRAINING, access},
    },
};

const POLL_PERIOD: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(
    after_help = "With --target-kubeconfig or --target-context, the access that `join` made is revoked too.\n\nExample:\n  horizon-operator cluster remove edge-1 --drain --target-context edge-1"
)]
pub struct Args {
    /// The cluster's name on the hub
    #[arg(value_parser = flags::object_name)]
    name: String,
    /// Delete every Horizon on the cluster first, members of fleets too, and wait for that
    #[arg(long)]
    drain: bool,
    /// How long --drain waits; a repeat carries on
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = flags::duration)]
    timeout: Duration,
    /// Only list what would be deleted
    #[arg(long)]
    dry_run: bool,
    /// Delete the registration though `join` did not write it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    target: TargetAccess,
}

pub async fn run(access: &HubAccess, clusters_namespace: &str, args: Args) -> anyhow::Result<()> {
    let (name, key) = (&args.name, Key::new(clusters_namespace, &args.name));
    let hub = &access.connect().await?;
    let Some(secret) = registrations::find(hub, &key).await? else {
        match registrations::inventory_of(hub, &key).await? {
            Some(origin) => bail!(
                "cluster {name} comes from {}, which is never written to. Take it out of your fleets with `horizon-operator cluster label`, and then out of that inventory",
                origin.describe()
            ),
            None => bail!("cluster {name} is not registered in {}", key.namespace),
        }
    };
    ensure!(
        args.force || Registered::of(&secret).is_joined(),
        "Secret {key} was not written by `join`, and other operators may use it, so nothing is removed. Take the \
     cluster out of your fleets with `horizon-operator cluster label`, or pass --force to delete the Secret"
    );
    let target = args.target.open(access)?;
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
        args.drain || residents.is_empty(),
        "cluster {name} still has Horizons: {}. To delete them and their dashboards, run \
         `horizon-operator cluster remove {name} --drain`",
        registrations::names(&residents)
    );
    if args.dry_run {
        for horizon in &residents {
            output::print(format!("Would delete {}.\n", describe(horizon)))?;
        }
        return output::print(format!("Would remove cluster {name}.\n"));
    }
    // A restored hub has the very service account of the hub that it was restored from.
    let is_shared = !takeover::is_in_charge(hub, clusters_namespace).await?;
    if args.drain {
        drain(hub, &key, args.timeout).await?;
    }

    let account = registrations::account_of(&secret);
    if let (Some(target), Some(account)) = (&target, account)
        && !is_shared
    {
        target.revoke(account, &[]).await?;
    }
    hub.delete(kinds::SECRET, &key, &secret.meta.uid)
        .await
        .context("can't delete the registration")?;
    output::print(format!("Removed cluster {name}.\n"))?;
    match (target, account) {
        _ if is_shared => output::print(
            "Its access stays, as this hub is not the one in charge, and another may use it.\n",
        ),
        (Some(_), Some(_)) => output::print("Its access is revoked.\n"),
        (None, Some(account)) => output::print(format!(
            "Its token lapses by itself, by default within 30 days. To revoke the access now, run this on that cluster:\n  kubectl delete \
             serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings -A -l {}={account}\n",
            access::GRANT_LABEL
        )),
        (_, None) => {
            output::print("Its credential was not made by `join`, so it is yours to revoke.\n")
        }
    }
}

async fn drain(hub: &ClusterClient, registration: &Key, timeout: Duration) -> anyhow::Result<()> {
    let mark = json!({"metadata": {"annotations": {DRAINING: "true"}}});
    let marked = hub.merge_patch(kinds::SECRET, registration, &mark).await;
    marked.context("can't mark the registration as draining")?;

    let deadline = Instant::now() + timeout;
    loop {
        let left = registrations::residents(hub, &registration.name).await?;
        if left.is_empty() {
            return Ok(());
        }
        ensure!(
            Instant::now() < deadline,
            "these Horizons have not gone yet: {}. `horizon-operator status -A --cluster {}` says \
             why. Repeat this command to carry on, or run `cluster join` to call the removal off",
            registrations::names(&left),
            registration.name
        );
        for horizon in left.iter().filter(|horizon| !horizon.is_deleting) {
            let deleted = hub.delete(api::HORIZON, &horizon.key, &horizon.uid).await;
            deleted.with_context(|| format!("can't delete Horizon {}", horizon.key))?;
            output::print(format!("Deleting {}.\n", describe(horizon)))?;
        }
        tokio::time::sleep(POLL_PERIOD).await;
    }
}

fn describe(horizon: &StoredHorizon) -> String {
    match horizon.deletion_policy {
        DeletionPolicy::Delete => format!("Horizon {} and its dashboard", horizon.key),
        DeletionPolicy::Keep => {
            format!("Horizon {}, whose policy keeps the dashboard", horizon.key)
        }
    }
}
