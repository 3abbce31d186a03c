//! `cluster join`. The administrator's own credential never leaves this process.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Config,
    config::{Cluster, KubeConfigOptions, Kubeconfig},
};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{flags, output, registrations};
use crate::{
    clusters::{
        access::{self, GrantObject},
        registration::{self, KUBECONFIG_KEY, LABEL, NAMESPACES_KEY, Namespaces, Registration},
    },
    controllers::horizon,
    k8s::client::{Connection, Object},
    meta::{Data, Key, Labels, Scope, kinds, names::short_hash},
};

/// New RBAC rules take a moment to reach the authorizer.
const PROOF_DEADLINE: Duration = Duration::from_secs(15);
const LEAST_TOKEN_SECONDS: u64 = 600;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  horizon-operator cluster join edge-1 --target-kubeconfig edge-1.yaml --namespaces openstack --label env=prod"
)]
pub struct Args {
    /// The name that Horizons will give in spec.targetClusterRef
    #[arg(value_parser = flags::object_name)]
    name: String,
    /// An administrator's kubeconfig for the target; it is not stored
    #[arg(long, value_name = "FILE")]
    target_kubeconfig: PathBuf,
    /// The context to use in it
    #[arg(long, value_name = "CONTEXT")]
    target_context: Option<String>,
    /// Grant and allow only these namespaces, separated by commas [default: as registered, else all]
    #[arg(long, value_parser = flags::namespaces)]
    namespaces: Option<Namespaces>,
    /// Lift an earlier --namespaces
    #[arg(long, conflicts_with = "namespaces")]
    all_namespaces: bool,
    /// A label for the registration; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = flags::label)]
    labels: Vec<(String, String)>,
    /// How long each token lasts, at least 10m; the operator renews it after a third of that
    #[arg(long, default_value = "24h", value_name = "DURATION", value_parser = flags::duration)]
    token_lifetime: Duration,
}

/// A target, as its administrator reaches it.
pub struct Target {
    connection: Connection,
    /// A kubeconfig's `cluster`, self-contained.
    address: Value,
}

pub async fn run(hub: &Connection, clusters_namespace: &str, args: Args) -> anyhow::Result<()> {
    let seconds = args.token_lifetime.as_secs();
    ensure!(
        seconds >= LEAST_TOKEN_SECONDS,
        "--token-lifetime must be at least 10m, the least that Kubernetes issues"
    );
    let key = Key::new(clusters_namespace, &args.name);
    let target = Target::open(&args.target_kubeconfig, args.target_context.clone()).await?;
    let existing = registrations::find(hub, &key).await?;
    let home = ensure_namespace(hub, clusters_namespace, "the hub").await?;
    // Two hubs may join one cluster under one name, and must not share an account.
    let hash = short_hash(format!("{}/{}", home.meta.uid, args.name), 8);
    let account = match existing.as_ref().and_then(registrations::account_of) {
        Some(registered) => Key::new(access::NAMESPACE, registered),
        None => Key::new(access::NAMESPACE, &format!("horizon-operator-{hash}")),
    };
    let namespaces = namespaces_to_grant(&args, existing.as_ref())?;

    let grant = target.grant(&account.name, &namespaces).await?;
    let token = access::request_token(&target.connection, &account, seconds)
        .await
        .context("can't get a token")?;
    let user = json!({"token": token.expose_secret()});
    let kubeconfig = registration::single_context(&target.address, &user).to_string();
    prove(&kubeconfig, &account, &namespaces)
        .await
        .context("the new access doesn't work, so it is not registered")?;

    let mut secret = registration_secret(&args, &account, &kubeconfig);
    let list = namespaces.list();
    // In a patch, a null removes the key.
    if list.is_some() || existing.is_some() {
        secret["data"][NAMESPACES_KEY] =
            json!(list.as_ref().map(|list| BASE64_STANDARD.encode(list)));
    }
    let written = match existing {
        Some(_) => hub.merge(kinds::SECRET, &key, &secret).await,
        None => hub.create(kinds::SECRET, &key.scope(), &secret).await,
    };
    written.with_context(|| format!("can't write Secret {key} on the hub"))?;
    target.revoke(&account.name, &grant).await?;
    let scope = match list {
        Some(list) => format!("the namespaces {list}"),
        None => "all namespaces".into(),
    };
    output::print(format!(
        "Joined cluster {} for {scope}, as service account {account}.\n",
        args.name
    ))
}

/// A repeat must never widen the tenancy boundary by omission.
fn namespaces_to_grant(args: &Args, existing: Option<&Object>) -> anyhow::Result<Namespaces> {
    if let Some(given) = &args.namespaces {
        return Ok(given.clone());
    }
    if !args.all_namespaces
        && let Some(secret) = existing
        && let Some(list) = secret.secret_data().get(NAMESPACES_KEY)
    {
        return Namespaces::parse(list)
            .map_err(|problem| anyhow!("Secret {}: {problem}", secret.meta.key()));
    }
    Ok(Namespaces::All)
}

fn registration_secret(args: &Args, account: &Key, kubeconfig: &str) -> Value {
    let mut labels: Labels = args.labels.iter().cloned().collect();
    labels.insert(LABEL.0.into(), LABEL.1.into());
    let annotations = json!({
        access::SERVICE_ACCOUNT: account.to_string(),
        access::TOKEN_SECONDS: args.token_lifetime.as_secs().to_string(),
    });
    json!({
        "metadata": {"name": args.name, "labels": labels, "annotations": annotations},
        "data": {KUBECONFIG_KEY: BASE64_STANDARD.encode(kubeconfig)},
    })
}

async fn ensure_namespace(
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

/// Uses the new credential as the operator will.
async fn prove(kubeconfig: &str, account: &Key, namespaces: &Namespaces) -> anyhow::Result<()> {
    let registration = Registration::parse(&Data::from_iter([(KUBECONFIG_KEY, kubeconfig)]))
        .map_err(anyhow::Error::msg)?;
    let connection = Connection::standalone(registration.config)?;
    let deadline = Instant::now() + PROOF_DEADLINE;
    loop {
        let proof = try_access(&connection, account, namespaces).await;
        if proof.is_ok() || Instant::now() >= deadline {
            return proof;
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

async fn try_access(
    connection: &Connection,
    account: &Key,
    namespaces: &Namespaces,
) -> anyhow::Result<()> {
    let review = horizon::access().review(connection, namespaces).await?;
    ensure!(
        review.missing.is_empty(),
        "it lacks {}",
        review.missing.join("; ")
    );
    access::request_token(connection, account, LEAST_TOKEN_SECONDS)
        .await
        .context("it can't renew its token")?;
    Ok(())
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

    async fn grant(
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
