//! What the manifests of a `diff` ask for.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    api::{
        self,
        controls::RESTARTED_AT,
        field_error::{self, Verdict},
        offline::{self, envelope},
        references::Reference,
    },
    cli::{
        manifests::{self, Manifest},
        output,
    },
    clusters::user_objects::Content,
    controllers::fleet::Contents,
    meta::{Kind, Labels, kinds},
};

/// In one namespace. Of two manifests of one object the later counts, as with kubectl.
#[derive(Default)]
pub struct Wanted {
    /// The Horizons and the fleets, by kind and name.
    pub manifests: BTreeMap<(Kind, String), Value>,
    pub contents: Contents,
}

/// By namespace. With `is_fixed`, a manifest may name no other namespace than `usual`.
pub fn read(
    sources: &[PathBuf],
    usual: &str,
    is_fixed: bool,
) -> anyhow::Result<BTreeMap<String, Wanted>> {
    let mut all = BTreeMap::<_, Wanted>::new();
    for manifest in manifests::read(sources) {
        let mut manifest = manifest?;
        let origin = manifest.to_string();
        let Some(kind) = kind_of(&manifest).with_context(|| origin.clone())? else {
            continue;
        };
        let (key, errors) = envelope::check(&json!({"metadata": manifest.object["metadata"]}));
        ensure!(
            errors.is_empty(),
            "{origin}: {}",
            field_error::summary(&errors)
        );
        let given = manifest.object["metadata"]["namespace"]
            .as_str()
            .filter(|name| !name.is_empty());
        let namespace = given.unwrap_or(usual).to_owned();
        ensure!(
            !is_fixed || namespace == usual,
            "{origin}: its namespace is {namespace}, but -n says {usual}"
        );
        json_patch::merge(
            &mut manifest.object,
            &json!({"metadata": {"namespace": namespace}}),
        );

        let wanted = all.entry(namespace).or_default();
        if [api::HORIZON, api::FLEET].contains(&kind) {
            check(kind, &key.name, &mut manifest).context(origin)?;
            wanted
                .manifests
                .insert((kind, key.name.to_string()), manifest.object);
        } else {
            let content = content(kind, manifest.object).context(origin)?;
            wanted
                .contents
                .insert(Reference::new(kind, &key.name), content);
        }
    }
    ensure!(
        !all.is_empty(),
        "the input holds no Horizon, HorizonFleet, Secret or ConfigMap"
    );
    Ok(all)
}

/// `None` for a kind that makes no difference here.
fn kind_of(manifest: &Manifest) -> anyhow::Result<Option<Kind>> {
    let object = &manifest.object;
    let ours = envelope::kind_of(object).map_err(|error| anyhow!("{error}"))?;
    if ours == Some(api::TARGET_CLUSTER) {
        output::note(format!(
            "{manifest}: note: it is not compared; `horizon-operator cluster label --dry-run` shows what a cluster's labels do"
        ));
        return Ok(None);
    }
    let mut read = [kinds::SECRET, kinds::CONFIG_MAP].into_iter();
    Ok(ours.or_else(|| {
        read.find(|kind| object["kind"] == kind.name && object["apiVersion"] == kind.api_version)
    }))
}

fn check(kind: Kind, name: &str, manifest: &mut Manifest) -> anyhow::Result<()> {
    let (_, errors) = envelope::check(&manifest.object);
    let spec = &mut manifest.object["spec"];
    if spec.is_null() {
        *spec = json!({});
    }
    let verdict = admit(kind, name, spec).after(errors);
    ensure!(
        verdict.errors.is_empty(),
        field_error::summary(&verdict.errors)
    );
    for warning in verdict.warnings {
        output::note(format!("{manifest}: warning: {warning}"));
    }
    Ok(())
}

/// Turns `spec` into what would be stored.
pub fn admit(kind: Kind, name: &str, spec: &mut Value) -> Verdict {
    if kind == api::FLEET {
        offline::fleet::admit(spec, None).verdict
    } else {
        offline::horizon::admit(name, spec).verdict
    }
}

/// No error quotes a value.
fn content(kind: Kind, mut object: Value) -> anyhow::Result<Content> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Values {
        data: Option<Labels>,
        binary_data: Option<Labels>,
        string_data: Option<Labels>,
    }
    let Ok(values) = Values::deserialize(&object) else {
        bail!("one of its values is not text; quote it");
    };
    let (part, encoded) = if kind == kinds::SECRET {
        ("data", values.data)
    } else {
        ("binaryData", values.binary_data)
    };
    for (key, value) in encoded.into_iter().flatten() {
        // An API server allows line breaks in base64.
        let value = value.replace(['\r', '\n'], "");
        ensure!(
            BASE64_STANDARD.decode(&value).is_ok(),
            "the value of {key:?} is not base64"
        );
        object[part][key] = value.into();
    }
    for (key, text) in values.string_data.into_iter().flatten() {
        object["data"][key] = BASE64_STANDARD.encode(text).into();
    }
    Ok(Content::of(
        kind,
        &serde_json::from_str(&object.to_string())?,
    ))
}

/// The object after an apply. That leaves alone what others have added to the metadata, and what
/// `rollout pause` and `rollout restart` have added to the spec.
pub fn applied(kind: Kind, live: Option<Value>, manifest: &Value) -> Value {
    let mut object = live.unwrap_or_else(|| json!({}));
    let (metadata, mut spec) = (&manifest["metadata"], manifest["spec"].clone());
    for field in ["name", "namespace", "labels", "annotations"] {
        if !metadata[field].is_null() {
            json_patch::merge(&mut object, &json!({"metadata": {field: metadata[field]}}));
        }
    }
    let kept: [&[&str]; 2] = [
        &["rollout", "paused"],
        &[
            "template",
            "spec",
            "deployment",
            "podAnnotations",
            RESTARTED_AT,
        ],
    ];
    for path in kept.into_iter().filter(|_| kind == api::FLEET) {
        let at = |spec: &Value| path.iter().fold(spec, |value, name| &value[name]).clone();
        let (was, is) = (at(&object["spec"]), at(&spec));
        if is.is_null() && !was.is_null() {
            let patch = path
                .iter()
                .rev()
                .fold(was, |value, name| json!({*name: value}));
            json_patch::merge(&mut spec, &patch);
        }
    }
    object["spec"] = spec;
    object
}
