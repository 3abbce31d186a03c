//! The users' Secrets and ConfigMaps that a dashboard needs, and their copies on a target.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::{ExposeSecret, SecretSlice};
use serde_json::{Value, json};

use super::{Child, Dashboard, labels};
use crate::api::{
    horizon::HorizonSpec,
    kinds::{self, Kind},
    names::{sha256_hex, short_hash},
};

/// An object in the Horizon's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub kind: Kind,
    pub name: String,
}

impl Reference {
    pub fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// The keys of one object that a dashboard reads.
pub type Keys = BTreeSet<String>;

/// The values of a Secret or a ConfigMap.
#[derive(Default)]
pub struct Content(pub BTreeMap<String, SecretSlice<u8>>);

impl Content {
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.0.get(key).map(ExposeSecret::expose_secret)
    }
}

/// What the pod template needs to know of the referenced objects. Empty when rendering offline.
#[derive(Default)]
pub struct Inputs {
    pub key_hash: Option<String>,
    /// The names of the copies that stand in for objects of the hub.
    pub copies: BTreeMap<Reference, String>,
}

impl Inputs {
    pub fn name_of(&self, kind: Kind, name: &str) -> String {
        self.copies.get(&Reference::new(kind, name)).map_or(name, String::as_str).into()
    }

    /// Takes note of an object's content, so that a change of it rolls the pods.
    pub fn digest(&mut self, spec: &HorizonSpec, reference: &Reference, content: &Content) {
        if *reference == key_reference(spec) {
            self.key_hash = content.get(spec.secret_key_ref.key()).map(sha256_hex);
        }
    }
}

pub fn key_reference(spec: &HorizonSpec) -> Reference {
    Reference::new(kinds::SECRET, &spec.secret_key_ref.name)
}

pub fn needed_by(spec: &HorizonSpec) -> BTreeMap<Reference, Keys> {
    [(key_reference(spec), [spec.secret_key_ref.key().into()].into())].into()
}

pub fn copy_prefix(name: &str) -> String {
    format!("{name}-copy-")
}

impl Dashboard<'_> {
    /// A copy of just `keys`, for this Horizon alone.
    pub fn copy(&self, reference: &Reference, keys: &Keys, content: &Content) -> Child {
        // Other keys get another copy, so that the running pods keep theirs.
        let identity = json!([reference.name, keys]).to_string();
        let name = format!("{}{}", copy_prefix(self.name()), short_hash(identity, 8));
        let data =
            keys.iter().filter_map(|key| Some((key, BASE64_STANDARD.encode(content.get(key)?))));
        self.child(
            reference.kind,
            name,
            labels::common(self.name()),
            json!({"data": data.collect::<Value>()}),
        )
    }
}
