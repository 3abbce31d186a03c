//! The users' Secrets and ConfigMaps that a dashboard needs, and their copies on a target.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Child, Dashboard, files, labels};
use crate::{
    api::horizon::HorizonSpec,
    meta::{
        Data, Kind, kinds,
        names::{sha256_hex, short_hash},
    },
};

const PULL_SECRET_KEY: &str = ".dockerconfigjson";

/// An object in the Horizon's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub kind: Kind,
    pub name: String,
}

impl Reference {
    pub fn new(kind: Kind, name: &str) -> Self {
        Self {
            kind,
            name: name.into(),
        }
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// The keys of one object that a dashboard reads.
pub type Keys = BTreeSet<String>;

/// What the pod template needs to know of the referenced objects. Empty when rendering offline.
#[derive(Default)]
pub struct Inputs {
    pub key_hash: Option<String>,
    /// Of all else that the pods read, if there is anything.
    pub references_hash: Option<String>,
    /// The Secret that holds the keys, under `keyRotation`.
    pub key_ring: Option<String>,
    /// The names of the copies that stand in for objects of the hub.
    pub copies: BTreeMap<Reference, String>,
}

impl Inputs {
    pub fn name_of(&self, kind: Kind, name: &str) -> String {
        self.copies
            .get(&Reference::new(kind, name))
            .map_or(name, String::as_str)
            .into()
    }

    pub fn uses(&self, child: &str) -> bool {
        self.copies
            .values()
            .chain(&self.key_ring)
            .any(|name| name == child)
    }

    /// Takes note of an object's content, so that a change of it rolls the pods.
    pub fn digest(&mut self, spec: &HorizonSpec, reference: &Reference, content: &Data) {
        if *reference == key_reference(spec) {
            self.key_hash = content.get(spec.secret_key_ref.key()).map(sha256_hex);
        }
        for (_, key) in read_by_pods(spec)
            .iter()
            .filter(|(source, _)| source == reference)
        {
            let so_far = self.references_hash.take().unwrap_or_default();
            self.references_hash = Some(sha256_hex(
                [so_far.as_bytes(), content.get(key).unwrap_or_default()].concat(),
            ));
        }
    }
}

pub fn key_reference(spec: &HorizonSpec) -> Reference {
    Reference::new(kinds::SECRET, &spec.secret_key_ref.name)
}

/// All but the key.
fn read_by_pods(spec: &HorizonSpec) -> Vec<(Reference, String)> {
    let entry = |kind, name: &str, key: &str| (Reference::new(kind, name), key.to_owned());
    let variables = spec
        .deployment
        .extra_env
        .iter()
        .filter_map(|variable| variable.value_from.as_ref());
    let settings = spec
        .extra_config_from
        .iter()
        .map(|setting| &setting.secret_key_ref);
    (files::of(spec)
        .into_iter()
        .map(|file| (file.source, file.key)))
    .chain(variables.map(|source| entry(source.kind(), &source.entry.name, &source.entry.key)))
    .chain(settings.map(|source| entry(kinds::SECRET, &source.name, &source.key)))
    .chain(
        spec.image_pull_secrets
            .iter()
            .map(|secret| entry(kinds::SECRET, &secret.name, PULL_SECRET_KEY)),
    )
    .collect()
}

pub fn is_read_by_pods(spec: &HorizonSpec, reference: &Reference) -> bool {
    read_by_pods(spec)
        .iter()
        .any(|(source, _)| source == reference)
}

pub fn needed_by(spec: &HorizonSpec) -> BTreeMap<Reference, Keys> {
    // cert-manager makes its Secret only once the Ingress is there.
    let ingress = spec.ingress.iter().filter(|ingress| {
        !ingress
            .annotations
            .keys()
            .any(|key| key.starts_with("cert-manager.io/"))
    });
    let certificate = ingress.filter_map(|ingress| ingress.tls.as_ref());
    let certificate = certificate.flat_map(|tls| {
        files::TLS_KEYS.map(|key| (Reference::new(kinds::SECRET, &tls.secret_name), key.into()))
    });
    let mut needed = BTreeMap::<_, Keys>::new();
    for (reference, key) in read_by_pods(spec)
        .into_iter()
        .chain(certificate)
        .chain([(key_reference(spec), spec.secret_key_ref.key().into())])
    {
        needed.entry(reference).or_default().insert(key);
    }
    needed
}

pub fn copy_prefix(name: &str) -> String {
    format!("{name}-copy-")
}

pub(super) fn encoded<'a>(entries: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Value {
    entries
        .into_iter()
        .map(|(key, value)| (key, BASE64_STANDARD.encode(value)))
        .collect()
}

impl Dashboard<'_> {
    /// A copy of just `keys`, for this Horizon alone.
    pub fn copy(&self, reference: &Reference, keys: &Keys, content: &Data) -> Child {
        // Other keys get another copy, so that the running pods keep theirs.
        let identity = json!([reference.name, keys]).to_string();
        let name = format!("{}{}", copy_prefix(self.name()), short_hash(identity, 8));
        let entries = keys
            .iter()
            .filter_map(|key| Some((key.as_str(), content.get(key)?)));
        if reference.kind == kinds::CONFIG_MAP {
            // A variable can only be read from `data`, which holds only text.
            let (text, binary): (Vec<_>, Vec<_>) =
                entries.partition(|(_, value)| str::from_utf8(value).is_ok());
            let text: Value = text
                .into_iter()
                .map(|(key, value)| (key, String::from_utf8_lossy(value)))
                .collect();
            let parts = [("data", text), ("binaryData", encoded(binary))]
                .into_iter()
                .filter(|(_, part)| *part != json!({}));
            // This label is what the watch of ConfigMaps selects by.
            let labels = labels::common(self.name())
                .into_iter()
                .chain(crate::meta::labels::of([(labels::CONFIG_BASE, "copy")]));
            return self.child(reference.kind, name, labels.collect(), parts.collect());
        }
        let mut secret = json!({"data": encoded(entries)});
        if keys.contains(PULL_SECRET_KEY) {
            secret["type"] = "kubernetes.io/dockerconfigjson".into();
        } else if files::TLS_KEYS.iter().all(|key| keys.contains(*key)) {
            secret["type"] = "kubernetes.io/tls".into();
        }
        self.child(reference.kind, name, labels::common(self.name()), secret)
    }
}
