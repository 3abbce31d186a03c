//! `cluster`: its commands, and `list`, `remove` and `access`.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::{
    flags::{self, HubAccess},
    join, output, registrations,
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
        #[arg(long, value_parser = flags::namespaces)]
        namespaces: Option<Namespaces>,
    },
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let home = &args.clusters_namespace;
    match args.command {
        Command::Join(join) => join::run(&args.hub.connect().await?, home, join).await,
        Command::List => list(&args.hub.connect().await?, &Scope::namespace(home)).await,
        Command::Remove {
            name,
            target_kubeconfig,
            target_context,
        } => {
            let target = match target_kubeconfig {
                Some(path) => Some(join::Target::open(&path, target_context).await?),
                None => None,
            };
            remove(&args.hub.connect().await?, &Key::new(home, &name), target).await
        }
        Command::Access { namespaces } => {
            let namespaces = namespaces.unwrap_or(Namespaces::All);
            let objects = horizon::access().grant("horizon-operator", &namespaces);
            let manifests: Vec<_> = objects.into_iter().map(|object| object.manifest).collect();
            output::print(output::yaml(&manifests)?)
        }
    }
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
    let rows = secrets.iter().map(|secret| {
        let report = reports
            .iter()
            .find(|report| report.meta.name == secret.meta.name);
        row(
            &Registered::of(secret),
            &report.and_then(Object::status).unwrap_or_default(),
        )
    });
    let header = [
        "NAME",
        "READY",
        "REASON",
        "VERSION",
        "HORIZONS",
        "NAMESPACES",
        "EXPIRES",
        "LABELS",
    ];
    output::print(output::table(&header, rows)?)
}

fn row(cluster: &Registered, status: &TargetClusterStatus) -> Vec<String> {
    let (ready, reason) = match (&cluster.registration, status.conditions.get(READY)) {
        (Err(_), _) => ("False", Reason::InvalidRegistration.as_str()),
        (Ok(_), Some(ready)) => (ready.status.as_str(), ready.reason.as_str()),
        (Ok(_), None) => ("Unknown", Reason::NotReportedYet.as_str()),
    };
    let (mut namespaces, mut expiry) = (String::new(), String::new());
    if let Ok(registration) = &cluster.registration {
        namespaces = registration.namespaces.list().unwrap_or("(all)".into());
        if let Some(validity) = registration.validity {
            expiry = validity.until.to_string();
        }
    }
    let labels: Vec<_> = cluster
        .meta
        .labels
        .iter()
        .filter(|(key, _)| *key != LABEL.0)
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    vec![
        cluster.meta.name.clone(),
        ready.into(),
        reason.into(),
        status.kubernetes_version.clone().unwrap_or_default(),
        status.horizons.to_string(),
        namespaces,
        expiry,
        labels.join(","),
    ]
}

async fn remove(hub: &Connection, key: &Key, target: Option<join::Target>) -> anyhow::Result<()> {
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
