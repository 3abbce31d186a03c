//! Asks the API server what applying a manifest would store.

use anyhow::{Context, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    applier::Applier,
    input::{Content, Wanted},
};
use crate::{
    api::{
        self,
        field_error::{self, Verdict},
        last_applied, offline,
    },
    cli::output,
    client::ClusterClient,
    meta::{ApiError, ErrorKind, Key, Kind, Object, names},
};

const MOST_TRIES: usize = 5;

/// An object as the hub has it, and as it would be.
pub struct Subject {
    pub kind: Kind,
    pub live: Option<Object>,
    pub next: Object,
    /// Why `next` may not be what an apply stores.
    pub not_compared: Option<String>,
}

impl Subject {
    pub fn untouched(kind: Kind, live: Object) -> Self {
        Self {
            kind,
            next: live.clone(),
            live: Some(live),
            not_compared: None,
        }
    }
}

pub async fn apply(
    hub: &ClusterClient,
    kind: Kind,
    key: &Key,
    live: Option<Object>,
    wanted: &Wanted,
) -> anyhow::Result<Subject> {
    let manifest = match &wanted.content {
        Content::Manifest(manifest) => manifest,
        Content::Encrypted => return unknown(kind, key, live, "its manifest is encrypted by SOPS"),
        Content::MadeFrom(source, manifest) => {
            return match live {
                Some(live) if is_unchanged(hub, *source, key, manifest).await => {
                    Ok(Subject::untouched(kind, live))
                }
                live => unknown(
                    kind,
                    key,
                    live,
                    &format!("it is made from this input's {source}, which may change"),
                ),
            };
        }
    };
    check(kind, key, manifest, live.as_ref(), &wanted.origin)
        .with_context(|| wanted.origin.clone())?;
    let (live, answer) = send(hub, kind, key, live, manifest).await;
    let error = match answer {
        Ok(next) => {
            return Ok(Subject {
                kind,
                live,
                next,
                not_compared: None,
            });
        }
        Err(error) => error,
    };
    if [
        ErrorKind::Invalid,
        ErrorKind::Immutable,
        ErrorKind::UnknownField,
    ]
    .contains(&error.kind)
    {
        bail!("{}: the hub would refuse it: {error}", wanted.origin);
    }
    // The caller may only read, the webhook is down, or the namespace is yet to be made.
    let next = match &live {
        Some(live) => {
            let mut next = live.json();
            json_patch::merge(&mut next, &Applier::of(live).merge_patch(manifest));
            if let Some(spec) = next.get_mut("spec") {
                last_applied::restore_nulls(spec, &manifest["spec"]);
            }
            next
        }
        None => manifest.clone(),
    };
    let not_compared = live.is_some().then(|| {
        format!("what the hub would make of {kind} {key}, as it refuses a dry run: {error}")
    });
    Ok(Subject {
        kind,
        live,
        next: object(&with_string_data_moved(next))?,
        not_compared,
    })
}

/// Gives the object that the dry run started from, and its result. A controller may have written to
/// `live` since it was read, which is no doing of the apply.
async fn send(
    hub: &ClusterClient,
    kind: Kind,
    key: &Key,
    live: Option<Object>,
    manifest: &Value,
) -> (Option<Object>, Result<Object, ApiError>) {
    let Some(mut live) = live else {
        return (None, hub.dry_run_create(kind, &key.scope(), manifest).await);
    };
    for _ in 0..MOST_TRIES {
        let applier = Applier::of(&live);
        let answer = match &applier.server_side {
            Some(manager) => hub.dry_run_patch(kind, key, manifest, Some(manager)).await,
            None => {
                hub.dry_run_patch(kind, key, &applier.merge_patch(manifest), None)
                    .await
            }
        };
        if !answer
            .as_ref()
            .is_ok_and(|next| next.meta.resource_version != live.meta.resource_version)
        {
            return (Some(live), answer);
        }
        if let Ok(Some(newer)) = hub.get(kind, key).await {
            live = newer;
        }
    }
    (
        Some(live),
        Err(ApiError::new(
            ErrorKind::Conflict,
            "the object keeps changing",
        )),
    )
}

/// Whether applying the source of `secret` is sure to leave that source's spec as it is.
async fn is_unchanged(hub: &ClusterClient, kind: Kind, secret: &Key, manifest: &Value) -> bool {
    let Some(name) = manifest["metadata"]["name"]
        .as_str()
        .filter(|name| names::is_subdomain(name))
    else {
        return false;
    };
    let key = secret.sibling(name);
    let Ok(Some(live)) = hub.get(kind, &key).await else {
        return false;
    };
    let generation = live.meta.generation;
    let (_, next) = send(hub, kind, &key, Some(live), manifest).await;
    next.is_ok_and(|next| next.meta.generation == generation)
}

fn unknown(kind: Kind, key: &Key, live: Option<Object>, why: &str) -> anyhow::Result<Subject> {
    let bare = json!({"metadata": {"name": key.name, "namespace": key.namespace}});
    Ok(Subject {
        kind,
        next: live.clone().map_or_else(|| object(&bare), Ok)?,
        live,
        not_compared: Some(format!("{kind} {key}, as {why}")),
    })
}

fn object(json: &Value) -> serde_json::Result<Object> {
    serde_json::from_str(&json.to_string())
}

fn with_string_data_moved(mut secret: Value) -> Value {
    let texts = secret.get("stringData").and_then(Value::as_object).cloned();
    for (key, text) in texts.into_iter().flatten() {
        if let Some(text) = text.as_str() {
            secret["data"][key] = BASE64_STANDARD.encode(text).into();
        }
    }
    secret
}

/// Also on a hub without the webhooks, where the operator would find the fault only afterwards.
fn check(
    kind: Kind,
    key: &Key,
    manifest: &Value,
    live: Option<&Object>,
    origin: &str,
) -> anyhow::Result<()> {
    let mut spec = manifest
        .get("spec")
        .filter(|it| !it.is_null())
        .cloned()
        .unwrap_or(json!({}));
    let verdict = admit(kind, &key.name, &mut spec, live);
    ensure!(
        verdict.errors.is_empty(),
        field_error::summary(&verdict.errors)
    );
    for warning in verdict.warnings {
        output::note(format!("{origin}: warning: {warning}"));
    }
    Ok(())
}

/// Gives `spec` the defaults that the webhooks would.
pub fn admit(kind: Kind, name: &str, spec: &mut Value, live: Option<&Object>) -> Verdict {
    match kind {
        api::FLEET => {
            offline::fleet::admit(spec, live.and_then(|it| it.spec().ok()).as_ref()).verdict
        }
        api::HORIZON => offline::horizon::admit(name, spec).verdict,
        _ => Verdict::default(),
    }
}
