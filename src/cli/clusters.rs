//! `cluster`: its commands, and `list`, `remove` and `access`.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::{
    flags::{self, HubAccess},
    join, output,
};
use crate::{
    api::{self, conditions::READY, reason::Reason, target_cluster::TargetClusterStatus},
    clusters::{
        access,
        registration::{LABEL, Namespaces},
        registry::{self, Registered},
        stored::StoredHorizon,
    },
    controllers::horizon,
    k8s::client::{Connection, Object},
    meta::{Key, Scope, kinds},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    hub: HubAccess,
    /// Where the registration Secrets are, on the hub
    #[arg(long, global = true, default_value = flags::CLUSTERS_NAMESPACE, value_parser = flags::object_name)]
    clusters_namespace: String,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Create least-privilege access on a cluster, prove it, and register it; safe to repeat
    Join(join::Args),
    /// List the registered clusters
    List,
    /// Deregister a cluster that has no Horizon
    Remove {
        #[arg(value_parser = flags::object_name)]
        name: String,
        /// Also revoke the access that `join` made, with this administrator's kubeconfig
        #[arg(long, value_name = "FILE")]
        target_kubeconfig: Option<PathBuf>,
        /// The context to use in it
        #[arg(long, requires = "target_kubeconfig")]
        target_context: Option<String>,
    },
    /// Print the access that `join` creates, as manifests for GitOps
    Access {
        /// Only for these namespaces, separated by commas
        #[arg(long, value_parser = namespaces)]
        namespaces: Option<Namespaces>,
    },
}

pub fn namespaces(list: &str) -> Result<Namespaces, String> {
    Namespaces::parse(list.as_bytes())
}

pub async fn run(
    Args {
        hub,
        clusters_namespace,
        command,
    }: Args,
) -> anyhow::Result<()> {
    match command {
        Command::Join(args) => join::run(&hub.connect().await?, &clusters_namespace, args).await,
        Command::List => {
            list(
                &hub.connect().await?,
                &Scope::namespace(&clusters_namespace),
            )
            .await
        }
        Command::Remove {
            name,
            target_kubeconfig,
            target_context,
        } => {
            let target = match target_kubeconfig {
                Some(path) => Some(join::Target::open(&path, target_context).await?),
                None => None,
            };
            remove(
                &hub.connect().await?,
                &Key::new(&clusters_namespace, &name),
                target,
            )
            .await
        }
        Command::Access { namespaces } => {
            let objects =
                horizon::access().grant("horizon-operator", &namespaces.unwrap_or(Namespaces::All));
            output::print(output::yaml(
                &objects
                    .into_iter()
                    .map(|object| object.manifest)
                    .collect::<Vec<_>>(),
            )?)
        }
    }
}

pub async fn list_horizons(hub: &Connection, scope: &Scope) -> anyhow::Result<Vec<StoredHorizon>> {
    let horizons = hub
        .list(api::HORIZON, scope, "")
        .await
        .context("can't list the hub's Horizons")?;
    Ok(horizons.iter().map(StoredHorizon::of).collect())
}

/// The Secret of this name, if there is one. It must be a registration.
pub async fn find_registration(hub: &Connection, key: &Key) -> anyhow::Result<Option<Object>> {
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
        registry::selector()
    );
    Ok(secret)
}

async fn list(hub: &Connection, scope: &Scope) -> anyhow::Result<()> {
    let secrets = hub
        .list(kinds::SECRET, scope, &registry::selector())
        .await
        .context("can't list the registrations")?;
    let reports = hub
        .list(api::TARGET_CLUSTER, scope, "")
        .await
        .context("can't list the TargetClusters")?;
    let rows = secrets
        .iter()
        .map(Registered::of)
        .map(|Registered { meta, registration }| {
            let report = reports.iter().find(|report| report.meta.name == meta.name);
            let status: TargetClusterStatus = report.and_then(Object::status).unwrap_or_default();
            let (ready, reason) = match (&registration, status.conditions.get(READY)) {
                (Err(_), _) => ("False", Reason::InvalidRegistration.as_str()),
                (Ok(_), Some(ready)) => (ready.status.as_str(), ready.reason.as_str()),
                (Ok(_), None) => ("Unknown", Reason::NotReportedYet.as_str()),
            };
            let namespaces = registration
                .as_ref()
                .map(|registration| registration.namespaces.list().unwrap_or("(all)".into()));
            let expiry = registration
                .as_ref()
                .ok()
                .and_then(|registration| registration.validity);
            let labels = meta
                .labels
                .iter()
                .filter(|(key, _)| *key != LABEL.0)
                .map(|(key, value)| format!("{key}={value}"));
            vec![
                meta.name.clone(),
                ready.into(),
                reason.into(),
                status.kubernetes_version.clone().unwrap_or_default(),
                status.horizons.to_string(),
                namespaces.unwrap_or_default(),
                expiry
                    .map(|validity| validity.until.to_string())
                    .unwrap_or_default(),
                labels.collect::<Vec<_>>().join(","),
            ]
        });
    output::print(output::table(
        &[
            "NAME",
            "READY",
            "REASON",
            "VERSION",
            "HORIZONS",
            "NAMESPACES",
            "EXPIRES",
            "LABELS",
        ],
        rows,
    )?)
}

async fn remove(hub: &Connection, key: &Key, target: Option<join::Target>) -> anyhow::Result<()> {
    let name = &key.name;
    let secret = find_registration(hub, key)
        .await?
        .with_context(|| format!("cluster {name} is not registered in {}", key.namespace))?;
    let horizons = list_horizons(hub, &Scope::Cluster).await?;
    let residents: Vec<_> = horizons
        .iter()
        .filter(|horizon| horizon.placement.target_name() == Some(name))
        .map(|horizon| horizon.key.to_string())
        .collect();
    ensure!(
        residents.is_empty(),
        "cluster {name} still has Horizons; delete them first: {}",
        residents.join(", ")
    );

    let account = join::account_of(&secret);
    if let Some((target, account)) = target.as_ref().zip(account) {
        target.revoke(account, &[]).await?;
    }
    hub.delete(kinds::SECRET, key, &secret.meta.uid)
        .await
        .context("can't delete the registration")?;
    output::print(format!("Removed cluster {name}.\n"))?;
    match account.filter(|_| target.is_none()) {
        Some(account) => output::print(format!(
            "Its token lapses by itself. To revoke the access now, run this on that cluster:\n  kubectl delete \
             serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings -A -l {}={account}\n",
            access::GRANT_LABEL
        )),
        None => Ok(()),
    }
}
