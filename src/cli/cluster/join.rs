//! `cluster join`. The administrator's own credential never leaves this process.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, anyhow, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    registrations,
    target::{Target, ensure_namespace},
};
use crate::{
    cli::{flags, output},
    clusters::{
        access,
        registration::{self, KUBECONFIG_KEY, LABEL, NAMESPACES_KEY, Namespaces, Registration},
    },
    controllers::horizon,
    k8s::client::{Connection, Object},
    meta::{Data, Key, Labels, kinds, names::short_hash},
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
