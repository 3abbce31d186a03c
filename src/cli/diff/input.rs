//! What the manifests of a `diff` ask for.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    api::{self, field_error, offline::envelope},
    cli::{manifests, output},
    meta::{Key, Kind, Labels, kinds, limits, portable},
};

/// Kinds from which a controller makes a Secret, and the field that names it if the manifest's own
/// name doesn't.
const SECRET_SOURCES: [(Kind, &str); 2] = [
    (
        Kind::new("bitnami.com/v1alpha1", "SealedSecret", "sealedsecrets"),
        "/spec/template/metadata/name",
    ),
    (
        Kind::new(
            "external-secrets.io/v1",
            "ExternalSecret",
            "externalsecrets",
        ),
        "/spec/target/name",
    ),
];

pub struct Wanted {
    pub origin: String,
    pub content: Content,
}

pub enum Content {
    Manifest(Value),
    Encrypted,
    /// Of a Secret: the manifest of one of `SECRET_SOURCES`.
    MadeFrom(Kind, Value),
}

/// Of two manifests of one object the later counts, as with kubectl.
pub type Input = BTreeMap<(Kind, Key), Wanted>;

/// Where the manifests go that name no namespace.
pub struct Namespaces<'a> {
    pub usual: &'a str,
    /// The namespace was given with -n, so a manifest may name no other.
    pub is_fixed: bool,
    pub clusters: &'a str,
}

pub fn read(sources: &[PathBuf], namespaces: &Namespaces) -> anyhow::Result<Input> {
    let (mut input, mut other_kinds) = (Input::new(), BTreeSet::new());
    let found = manifests::read(sources);
    found.note_passed_over();
    for manifest in found.manifests {
        let manifest = manifest?;
        let (origin, object) = (manifest.to_string(), manifest.object);
        let Some(kind) = kind_of(&object).with_context(|| origin.clone())? else {
            other_kinds.extend(object["kind"].as_str().map(output::one_line));
            continue;
        };
        let key = key_of(kind, &object, namespaces).with_context(|| origin.clone())?;
        let content = content(kind, &key, object).with_context(|| origin.clone())?;
        input.insert((kind, key), Wanted { origin, content });
    }
    ensure!(
        !input.is_empty(),
        "the input holds no Horizon, HorizonFleet, TargetCluster, Secret or ConfigMap"
    );
    if !other_kinds.is_empty() {
        output::note(format!(
            "note: these kinds are not compared: {}",
            Vec::from_iter(other_kinds).join(", ")
        ));
    }
    Ok(input)
}

/// `None` for a kind that makes no difference here.
fn kind_of(object: &Value) -> anyhow::Result<Option<Kind>> {
    let ours = envelope::kind_of(object).map_err(|error| anyhow!("{error}"))?;
    let mut read = [kinds::SECRET, kinds::CONFIG_MAP].into_iter();
    let read =
        read.find(|kind| object["kind"] == kind.name && object["apiVersion"] == kind.api_version);
    Ok(ours
        .or(read)
        .or(secret_source(object).map(|_| kinds::SECRET)))
}

fn secret_source(object: &Value) -> Option<(Kind, &'static str)> {
    SECRET_SOURCES
        .into_iter()
        .find(|(kind, _)| object["kind"] == kind.name)
}

fn key_of(kind: Kind, object: &Value, namespaces: &Namespaces) -> anyhow::Result<Key> {
    let metadata = &object["metadata"];
    let of_its_secret = secret_source(object).and_then(|(_, field)| object.pointer(field));
    let identity = json!({"name": of_its_secret.unwrap_or(&metadata["name"]), "namespace": metadata["namespace"]});
    let (key, errors) = envelope::check(&json!({"metadata": identity}));
    ensure!(errors.is_empty(), field_error::summary(&errors));

    let usual = if kind == api::TARGET_CLUSTER {
        namespaces.clusters
    } else {
        namespaces.usual
    };
    let namespace = metadata["namespace"]
        .as_str()
        .filter(|name| !name.is_empty())
        .unwrap_or(usual);
    ensure!(
        !namespaces.is_fixed || [namespaces.usual, namespaces.clusters].contains(&namespace),
        "its namespace is {namespace}, but -n says {}",
        namespaces.usual
    );
    Ok(Key::new(namespace, &key.name))
}

fn content(kind: Kind, key: &Key, object: Value) -> anyhow::Result<Content> {
    if object.get("sops").is_some() {
        return Ok(Content::Encrypted);
    }
    let source = secret_source(&object);
    limits::check_weight(object.to_string().as_bytes())?;
    let errors = if [kinds::SECRET, kinds::CONFIG_MAP].contains(&kind) {
        check_values(kind, &object)?;
        envelope::check(&json!({"metadata": object["metadata"]})).1
    } else {
        envelope::check(&object).1
    };
    ensure!(errors.is_empty(), field_error::summary(&errors));
    let mut manifest = portable(object);
    manifest["metadata"]["namespace"] = key.namespace.as_ref().into();
    Ok(match source {
        Some((source, _)) => Content::MadeFrom(source, manifest),
        None => Content::Manifest(manifest),
    })
}

/// No error quotes a value.
fn check_values(kind: Kind, object: &Value) -> anyhow::Result<()> {
    let texts = |part| Option::<Labels>::deserialize(&object[part]);
    let (Ok(data), Ok(binary_data), Ok(_)) =
        (texts("data"), texts("binaryData"), texts("stringData"))
    else {
        bail!("one of its values is not text; quote it");
    };
    let encoded = if kind == kinds::SECRET {
        data
    } else {
        binary_data
    };
    for (key, value) in encoded.into_iter().flatten() {
        // An API server allows line breaks in base64.
        let decoded = BASE64_STANDARD.decode(value.replace(['\r', '\n'], ""));
        ensure!(decoded.is_ok(), "the value of {key:?} is not base64");
    }
    Ok(())
}
