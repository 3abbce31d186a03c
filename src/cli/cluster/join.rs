//! `cluster join`. The administrator's own credential never leaves this process.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::Uri;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    registrations,
    target::{Target, TargetAccess, ensure_namespace},
};
use crate::{
    cli::{hub::takeover, output},
    client::{ClusterClient, Validity},
    dashboard::permissions,
    flags::{self, HubAccess},
    meta::{self, Key, Labels, Object, kinds, names::short_hash},
    registry::{
        Namespaces, Policy, Registered,
        registration::{
            self, DRAINING, LABEL, Registration, access,
            secret_keys::{self, CHOSEN_KEY, KUBECONFIG_KEY, NAMESPACES_KEY},
        },
    },
};

/// New RBAC rules take a moment to reach the authorizer.
const PROOF_DEADLINE: Duration = Duration::from_secs(15);
const LEAST_TOKEN_SECONDS: u64 = 600;

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
#[command(group = clap::ArgGroup::new("target").args(["target_kubeconfig", "target_context"]).required(true).multiple(true))]
#[command(
    after_help = "Examples:\n  horizon-operator cluster join edge-1 --target-kubeconfig edge-1.yaml --namespaces openstack --label env=prod\n  horizon-operator cluster join edge-2 --target-context edge-2"
)]
pub struct Args {
    /// The name that Horizons will give in spec.targetClusterRef
    #[arg(value_parser = flags::object_name)]
    name: String,
    /// Grant and allow only these namespaces, separated by commas [default: as registered, else all]
    #[arg(long, value_parser = flags::namespaces)]
    namespaces: Option<Namespaces>,
    /// Grant and allow every namespace, though the cluster was joined with --namespaces
    #[arg(long, conflicts_with = "namespaces")]
    all_namespaces: bool,
    /// A label that fleets can select the cluster by; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = flags::label)]
    labels: Vec<(String, String)>,
    /// How long each token lasts, at least 10m; it is renewed daily, or after a third of that [default: as chosen before, else 720h]
    #[arg(long, value_name = "DURATION", value_parser = token_seconds)]
    token_lifetime: Option<u64>,
    /// The address at which the hub reaches the cluster, as through a tunnel [default: the kubeconfig's]
    #[arg(long, value_name = "URL", value_parser = server)]
    server: Option<Uri>,
    /// Register the cluster though its kubeconfig skips TLS checks, so that anyone on the way can read its token and keys
    #[arg(long)]
    insecure_skip_tls_verify: bool,
    /// Let the name lead to another cluster than before; its dashboards and their keys move there
    #[arg(long)]
    replace: bool,
    /// Take the name though `join` did not register it: overwrite that Secret, or stand beside that inventory
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    target: TargetAccess,
}

fn server(text: &str) -> Result<Uri, &'static str> {
    let url = text
        .parse::<Uri>()
        .ok()
        .filter(|url| matches!(url.scheme_str(), Some("https" | "http")));
    url.ok_or("give a URL such as https://tunnels.example.com:16443")
}

fn token_seconds(text: &str) -> Result<u64, String> {
    let seconds = flags::duration(text)?.as_secs();
    if seconds < LEAST_TOKEN_SECONDS {
        return Err("it must be at least 10m, the least that Kubernetes issues".into());
    }
    Ok(seconds)
}

pub async fn run(
    access: &HubAccess,
    clusters_namespace: &str,
    policy: &Policy,
    args: Args,
) -> anyhow::Result<()> {
    let key = Key::new(clusters_namespace, &args.name);
    let hub = &access.connect().await?;
    let target = args
        .target
        .open(access)?
        .context("give --target-kubeconfig or --target-context")?;
    let own_url: Uri = target.url.parse()?;
    refuse_an_unprotected_way(&args, policy, &target, &own_url)?;
    let existing = registrations::find(hub, &key).await?;
    if !args.force {
        refuse_another_s_name(hub, &key, existing.as_ref()).await?;
    }
    let namespaces = namespaces_to_grant(&args, existing.as_ref())?;
    if let Some(secret) = &existing {
        if !args.replace {
            refuse_another_cluster(hub, secret, &target).await?;
        }
        refuse_to_lock_out(hub, secret, &namespaces).await?;
    }

    let is_in_charge =
        existing.is_none() || takeover::is_in_charge(hub, clusters_namespace).await?;
    let home = ensure_namespace(hub, clusters_namespace, "the hub").await?;
    // Two hubs may join one cluster under one name, and must not share an account.
    let hash = short_hash(format!("{}/{}", home.meta.uid, args.name), 8);
    let account = match existing.as_ref().and_then(registrations::account_of) {
        Some(registered) => Key::new(access::NAMESPACE, registered),
        None => Key::new(access::NAMESPACE, &format!("horizon-operator-{hash}")),
    };
    let grant = target.grant(&account.name, &namespaces).await?;
    let chosen_before = existing
        .as_ref()
        .and_then(|it| access::chosen_token_seconds(&it.meta));
    let seconds = args
        .token_lifetime
        .or(chosen_before)
        .unwrap_or(access::DEFAULT_TOKEN_SECONDS);
    let token = access::request_token(&target.client, &account, seconds)
        .await
        .context("can't get a token")?;
    let (validity, now) = (Validity::of_token(token.expose_secret()), meta::now());
    let lead = validity.and_then(|validity| validity.clock_lead(now));
    for oddity in validity
        .iter()
        .flat_map(|it| oddities(*it, Duration::from_secs(seconds), now))
    {
        output::note(format!("warning: {oddity}"));
    }
    let user = json!({"token": token.expose_secret()});
    let kubeconfig = registration::single_context(&target.address, &user).to_string();
    prove(&kubeconfig, &account, &namespaces)
        .await
        .context("the new access doesn't work, so it is not registered")?;

    let address = address_for_the_hub(&target.address, &own_url, args.server.as_ref());
    let kubeconfig = registration::single_context(&address, &user).to_string();
    let mut secret = registration_secret(&args, &account, &kubeconfig, seconds, lead);
    let list = namespaces.list();
    // In a patch, a null removes the key.
    if list.is_some() || existing.is_some() {
        secret["data"][NAMESPACES_KEY] =
            json!(list.as_ref().map(|list| BASE64_STANDARD.encode(list)));
    }
    if existing.is_some() {
        for outdated in [DRAINING, CHOSEN_KEY, access::CLOCK_LEAD] {
            if secret["metadata"]["annotations"].get(outdated).is_none() {
                secret["metadata"]["annotations"][outdated] = Value::Null;
            }
        }
    }
    let written = match existing {
        Some(_) => hub.merge_patch(kinds::SECRET, &key, &secret).await,
        None => hub.create(kinds::SECRET, &key.scope(), &secret).await,
    };
    written.with_context(|| format!("can't write Secret {key} on the hub"))?;
    // The hub that this one was restored from has the same account, and may need more by now.
    if is_in_charge {
        target.revoke(&account.name, &grant).await?;
    }
    let scope = match list {
        Some(list) => format!("the namespaces {list}"),
        None => "all namespaces".into(),
    };
    output::print(format!(
        "Joined cluster {} for {scope}, as service account {account}.\n",
        args.name
    ))
}

/// The token and the dashboards' keys will travel that way.
fn refuse_an_unprotected_way(
    args: &Args,
    policy: &Policy,
    target: &Target,
    own_url: &Uri,
) -> anyhow::Result<()> {
    for url in args.server.iter().chain([own_url]) {
        policy.check_server(url).map_err(anyhow::Error::msg)?;
    }
    ensure!(
        args.insecure_skip_tls_verify || target.address["insecure-skip-tls-verify"] != true,
        "the target's kubeconfig has insecure-skip-tls-verify, so the operator would send its token and the \
         dashboards' keys to whoever answers at {own_url}. Nothing is changed. Give the kubeconfig the cluster's \
         CA, which its ConfigMap kube-root-ca.crt holds, or pass --insecure-skip-tls-verify"
    );
    Ok(())
}

async fn refuse_another_s_name(
    hub: &ClusterClient,
    key: &Key,
    existing: Option<&Object>,
) -> anyhow::Result<()> {
    if let Some(secret) = existing {
        ensure!(
            Registered::of(secret).is_joined(),
            "Secret {key} was not written by `join`, and other operators may use the credential in it, so nothing is \
             changed. The cluster is registered already: `horizon-operator cluster check {}` tries it. Join under \
             another name, or pass --force to overwrite the Secret",
            key.name
        );
    } else if let Some(origin) = registrations::inventory_of(hub, key).await? {
        bail!(
            "{} gives the name {} already, so nothing is changed. Join under another name, or pass --force to \
             register it beside that source, which keeps the name for as long as it is there",
            origin.describe(),
            key.name
        );
    }
    Ok(())
}

async fn refuse_another_cluster(
    hub: &ClusterClient,
    secret: &Object,
    target: &Target,
) -> anyhow::Result<()> {
    if let Some(id) = registrations::cluster_id(hub, secret).await? {
        ensure!(
            target.is(&id).await?,
            "{} is registered as another cluster than the one at {}, so nothing is changed. Check \
             the target's kubeconfig and context; or pass --replace, which moves every dashboard \
             of that name there, with its keys",
            secret.meta.name,
            target.url
        );
    }
    Ok(())
}

async fn refuse_to_lock_out(
    hub: &ClusterClient,
    secret: &Object,
    wanted: &Namespaces,
) -> anyhow::Result<()> {
    let allowed = Registered::of(secret).namespaces.unwrap_or(Namespaces::All);
    if *wanted == Namespaces::All || *wanted == allowed {
        return Ok(());
    }
    let mut locked_out = registrations::residents(hub, &secret.meta.name).await?;
    locked_out.retain(|horizon| {
        allowed.contains(&horizon.key.namespace) && !wanted.contains(&horizon.key.namespace)
    });
    ensure!(
        locked_out.is_empty(),
        "--namespaces would revoke the access of these Horizons: {}. Add their namespaces to it, \
         or delete them first",
        registrations::names(&locked_out)
    );
    Ok(())
}

/// A repeat must never widen the tenancy boundary by omission.
fn namespaces_to_grant(args: &Args, existing: Option<&Object>) -> anyhow::Result<Namespaces> {
    if let Some(given) = &args.namespaces {
        return Ok(given.clone());
    }
    if !args.all_namespaces
        && let Some(secret) = existing
    {
        return secret_keys::namespaces(&secret.meta, &secret.secret_data())
            .map_err(|problem| anyhow!("Secret {}: {problem}", secret.meta.key()));
    }
    Ok(Namespaces::All)
}

/// The server's certificate names its own address, and not the tunnel's.
fn address_for_the_hub(own: &Value, own_url: &Uri, server: Option<&Uri>) -> Value {
    let mut address = own.clone();
    if let Some(server) = server {
        address["server"] = server.to_string().into();
        address["proxy-url"] = Value::Null;
        if address["tls-server-name"].is_null() {
            address["tls-server-name"] = own_url
                .host()
                .map(|host| host.trim_matches(['[', ']']))
                .into();
        }
    }
    address
}

/// How a token that was issued at `now` differs from what was asked for.
fn oddities(token: Validity, asked: Duration, now: Timestamp) -> Vec<String> {
    let mut oddities = Vec::new();
    let life = token.life();
    if life.unsigned_abs() + Duration::from_secs(1) < asked {
        oddities.push(format!("the cluster caps a token's life at {life:#}, so it must be joined again after it, or the operator, has been away for {:#}", life - access::token_use(token)));
    }
    if let Some(lead) = token.clock_lead(now) {
        let (side, span) = (
            if lead > 0 { "ahead of" } else { "behind" },
            SignedDuration::from_secs(lead.abs()),
        );
        oddities.push(format!("the cluster's clock is {span:#} {side} this machine's; renewals allow for that, but Keystone's tokens and certificates may not"));
    }
    oddities
}

fn registration_secret(
    args: &Args,
    account: &Key,
    kubeconfig: &str,
    token_seconds: u64,
    clock_lead: Option<i64>,
) -> Value {
    let mut labels: Labels = args.labels.iter().cloned().collect();
    labels.insert(LABEL.0.into(), LABEL.1.into());
    let mut annotations = json!({
        access::SERVICE_ACCOUNT: account.to_string(),
        access::TOKEN_SECONDS: token_seconds.to_string(),
    });
    if args.token_lifetime.is_some() {
        annotations[access::TOKEN_SECONDS_CHOSEN] = "true".into();
    }
    if let Some(seconds) = clock_lead {
        annotations[access::CLOCK_LEAD] = seconds.to_string().into();
    }
    json!({
        "metadata": {"name": args.name, "labels": labels, "annotations": annotations},
        "data": {KUBECONFIG_KEY: BASE64_STANDARD.encode(kubeconfig)},
    })
}

/// Uses the new credential as the operator will.
async fn prove(kubeconfig: &str, account: &Key, namespaces: &Namespaces) -> anyhow::Result<()> {
    let registration =
        Registration::of(serde_json::from_str(kubeconfig)?).map_err(anyhow::Error::msg)?;
    let client = ClusterClient::standalone(registration.config)?;
    let deadline = Instant::now() + PROOF_DEADLINE;
    loop {
        let proof = try_access(&client, account, namespaces).await;
        if proof.is_ok() || Instant::now() >= deadline {
            return proof;
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

async fn try_access(
    client: &ClusterClient,
    account: &Key,
    namespaces: &Namespaces,
) -> anyhow::Result<()> {
    let review = permissions::access().review(client, namespaces).await?;
    ensure!(
        review.missing.is_empty(),
        "it lacks {}",
        review.missing.join("; ")
    );
    access::request_token(client, account, LEAST_TOKEN_SECONDS)
        .await
        .context("it can't renew its token")?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capped_life_and_a_clock_that_is_off_are_mentioned() {
        let at = |second| Timestamp::from_second(second).unwrap();
        for (from, until, expected) in [
            (5, 86_405, None),
            (0, 3600, Some("life at 1h, so")),
            (-10_800, 75_600, Some("3h behind")),
            (7200, 93_600, Some("2h ahead of")),
        ] {
            let token = Validity {
                from: at(from),
                until: at(until),
            };
            let said = oddities(token, Duration::from_hours(24), at(0)).concat();
            assert!(
                expected.map_or(said.is_empty(), |part| said.contains(part)),
                "{said}"
            );
        }
    }
}
