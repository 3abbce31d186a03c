//! A target, reached with its administrator's own credential.

use std::path::Path;

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Config,
    config::{Cluster, KubeConfigOptions, Kubeconfig},
};
use serde_json::{Value, json};

use crate::{
    cli::{flags, output},
    clusters::{
        access::{self, GrantObject},
        registration::Namespaces,
    },
    controllers::horizon,
    k8s::client::{Connection, Object},
    meta::{Key, Scope, kinds},
};

/// A target, as its administrator reaches it.
pub struct Target {
    pub connection: Connection,
    /// A kubeconfig's `cluster`, self-contained.
    pub address: Value,
}

impl Target {
    pub async fn open(path: &Path, context: Option<String>) -> anyhow::Result<Self> {
        let kubeconfig = flags::read_kubeconfig(path)?;
        let context = context.or(kubeconfig.current_context.clone());
        let mut cluster = cluster_of(&kubeconfig, context.as_deref()).with_context(|| {
            format!(
                "{} has no such context; choose one with --target-context",
                path.display()
            )
        })?;

        let options = KubeConfigOptions {
            context,
            ..KubeConfigOptions::default()
        };
        let config = Config::from_custom_kubeconfig(kubeconfig, &options)
            .await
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
            connection: Connection::standalone(config)?,
            address: json!(cluster),
        })
    }

    pub async fn grant(
        &self,
        account: &str,
        namespaces: &Namespaces,
    ) -> anyhow::Result<Vec<GrantObject>> {
        if let Namespaces::Only(names) = namespaces {
            for name in names {
                ensure_namespace(&self.connection, name, "the target").await?;
            }
        }
        let granted = horizon::access().grant(account, namespaces);
        for GrantObject {
            kind,
            key,
            manifest,
        } in &granted
        {
            let applied = self.connection.apply(*kind, key, manifest).await;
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
                .connection
                .list(kind, &Scope::Cluster, &selector)
                .await
                .with_context(|| format!("can't list the target's {}", kind.plural))?;
            for object in objects {
                let key = object.meta.key();
                if kept.iter().any(|kept| kept.kind == kind && kept.key == key) {
                    continue;
                }
                self.connection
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
    connection: &Connection,
    name: &str,
    cluster: &str,
) -> anyhow::Result<Object> {
    let found = connection
        .get(kinds::NAMESPACE, &Key::cluster_scoped(name))
        .await;
    if let Some(namespace) =
        found.with_context(|| format!("can't read namespace {name} on {cluster}"))?
    {
        return Ok(namespace);
    }
    output::note(format!("Creating namespace {name} on {cluster}."));
    let created = connection
        .create(
            kinds::NAMESPACE,
            &Scope::Cluster,
            &json!({"metadata": {"name": name}}),
        )
        .await;
    created.with_context(|| format!("can't create namespace {name} on {cluster}"))
}
