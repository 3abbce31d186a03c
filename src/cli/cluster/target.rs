//! A target, reached with its administrator's own credential.

use std::path::PathBuf;

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::config::{Cluster, Kubeconfig};
use serde_json::{Value, json};

use crate::{
    cli::output,
    client::ClusterClient,
    dashboard::permissions,
    flags::{self, HubAccess},
    meta::{Key, Object, Scope, kinds},
    registry::{
        Namespaces, identity,
        registration::access::{self, GrantObject},
    },
};

#[derive(clap::Args)]
#[command(next_help_heading = "Reaching the target")]
pub struct TargetAccess {
    /// An administrator's kubeconfig for the target; it is not stored [default: the hub's kubeconfig]
    #[arg(long, value_name = "FILE")]
    target_kubeconfig: Option<PathBuf>,
    /// The context of that kubeconfig that leads to the target [default: its current one]
    #[arg(long, value_name = "CONTEXT")]
    target_context: Option<String>,
}

/// A target, as its administrator reaches it.
pub struct Target {
    pub client: ClusterClient,
    /// A kubeconfig's `cluster`, self-contained.
    pub address: Value,
    pub url: String,
}

impl TargetAccess {
    /// `None` if neither flag is given.
    pub fn open(&self, hub: &HubAccess) -> anyhow::Result<Option<Target>> {
        let kubeconfig = match (&self.target_kubeconfig, &self.target_context) {
            (Some(path), _) => flags::read_kubeconfig(path)?,
            (None, Some(_)) => hub.kubeconfig()?,
            (None, None) => return Ok(None),
        };
        Ok(Some(Target::open(kubeconfig, self.target_context.clone())?))
    }
}

impl Target {
    fn open(kubeconfig: Kubeconfig, context: Option<String>) -> anyhow::Result<Self> {
        let context = context.or(kubeconfig.current_context.clone());
        let mut cluster = cluster_of(&kubeconfig, context.as_deref()).with_context(|| {
            let known: Vec<_> = kubeconfig
                .contexts
                .iter()
                .map(|it| it.name.as_str())
                .collect();
            format!(
                "the target's kubeconfig has no such context; choose one with --target-context: {}",
                known.join(", ")
            )
        })?;
        let config = flags::client_config(kubeconfig, context)
            .context("can't use the target's kubeconfig")?;
        cluster.certificate_authority = None;
        cluster.extensions = None;
        cluster.certificate_authority_data = config.root_cert.as_ref().map(|certificates| {
            let bundle: Vec<_> = certificates
                .iter()
                .map(|der| pem::Pem::new("CERTIFICATE", der.clone()))
                .collect();
            BASE64_STANDARD.encode(pem::encode_many(&bundle))
        });
        Ok(Self {
            url: config.cluster_url.to_string(),
            client: ClusterClient::standalone(config)?,
            address: json!(cluster),
        })
    }

    /// Whether this is the cluster of that id.
    pub async fn is(&self, id: &str) -> anyhow::Result<bool> {
        if !identity::is_unique(id) {
            return Ok(id == identity::from_url(&self.url));
        }
        let key = Key::cluster_scoped(identity::NAMESPACE);
        let namespace = self.client.get(kinds::NAMESPACE, &key).await;
        let namespace =
            namespace.with_context(|| format!("can't read namespace {key} on the target"))?;
        Ok(namespace.is_some_and(|namespace| namespace.meta.uid == id))
    }

    pub async fn grant(
        &self,
        account: &str,
        namespaces: &Namespaces,
    ) -> anyhow::Result<Vec<GrantObject>> {
        if let Namespaces::Only(names) = namespaces {
            for name in names {
                ensure_namespace(&self.client, name, "the target").await?;
            }
        }
        let granted = permissions::access().grant(account, namespaces);
        for GrantObject {
            kind,
            key,
            manifest,
        } in &granted
        {
            let applied = self.client.apply(*kind, key, manifest).await;
            applied.with_context(|| format!("can't apply {kind} {key} on the target"))?;
        }
        Ok(granted)
    }

    /// Deletes what was once granted to `account`, but for `kept`.
    pub async fn revoke(&self, account: &str, kept: &[GrantObject]) -> anyhow::Result<()> {
        let selector = format!("{}={account}", access::GRANT_LABEL);
        for kind in [
            kinds::CLUSTER_ROLE_BINDING,
            kinds::ROLE_BINDING,
            kinds::CLUSTER_ROLE,
            kinds::ROLE,
            kinds::SERVICE_ACCOUNT,
        ] {
            let objects = self
                .client
                .list(kind, &Scope::Cluster, &selector)
                .await
                .with_context(|| format!("can't list the target's {}", kind.plural))?;
            for object in objects {
                let key = object.meta.key();
                if kept.iter().any(|kept| kept.kind == kind && kept.key == key) {
                    continue;
                }
                self.client
                    .delete(kind, &key, &object.meta.uid)
                    .await
                    .with_context(|| format!("can't delete {kind} {key}"))?;
            }
        }
        Ok(())
    }
}

fn cluster_of(kubeconfig: &Kubeconfig, context: Option<&str>) -> Option<Cluster> {
    let mut contexts = kubeconfig.contexts.iter();
    let chosen = contexts.find(|entry| Some(entry.name.as_str()) == context)?;
    let name = &chosen.context.as_ref()?.cluster;
    let entry = kubeconfig
        .clusters
        .iter()
        .find(|entry| entry.name == *name)?;
    entry.cluster.clone()
}

pub async fn ensure_namespace(
    client: &ClusterClient,
    name: &str,
    cluster: &str,
) -> anyhow::Result<Object> {
    let found = client
        .get(kinds::NAMESPACE, &Key::cluster_scoped(name))
        .await;
    if let Some(namespace) =
        found.with_context(|| format!("can't read namespace {name} on {cluster}"))?
    {
        return Ok(namespace);
    }
    output::note(format!("Creating namespace {name} on {cluster}."));
    let created = client
        .create(
            kinds::NAMESPACE,
            &Scope::Cluster,
            &json!({"metadata": {"name": name}}),
        )
        .await;
    created.with_context(|| format!("can't create namespace {name} on {cluster}"))
}
