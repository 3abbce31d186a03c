//! An object as a server sent it. Only its metadata is decoded at first, so one object that
//! doesn't fit our types never fails a list. It has no `Debug` output: it may be a Secret.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference, Time},
    jiff::Timestamp,
};
use kube::{Resource, core::DynamicResourceScope};
use secrecy::{ExposeSecret, SecretString};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Value, value::RawValue};

use crate::meta::{Data, Key, Kind};

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<Time>,
    pub deletion_timestamp: Option<Time>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerReference>,
}

impl Meta {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    /// Versions of one kind on one server grow with time.
    pub fn version(&self) -> u64 {
        self.resource_version.parse().unwrap_or(0)
    }

    pub fn created_at(&self) -> Option<Timestamp> {
        self.creation_timestamp.as_ref().map(|time| time.0)
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels.get(name).map(String::as_str)
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.get(name).map(String::as_str)
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references
            .iter()
            .find(|owner| owner.controller == Some(true))
    }
}

#[derive(Clone)]
pub struct Object {
    pub meta: Meta,
    /// The top-level fields, apart, so that reading one doesn't scan the others.
    parts: BTreeMap<String, Box<RawValue>>,
}

impl Object {
    pub fn part<'a, T: Deserialize<'a>>(&'a self, name: &'static str) -> serde_json::Result<T> {
        serde_json::from_str(
            self.parts
                .get(name)
                .ok_or_else(|| Error::missing_field(name))?
                .get(),
        )
    }

    /// `None` if there is none, or none of this shape.
    pub fn status<T: DeserializeOwned>(&self) -> Option<T> {
        self.part("status").ok()
    }

    pub fn spec<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        self.part("spec")
    }

    /// Without any part that nests too deeply to decode.
    pub fn json(&self) -> Value {
        let decoded = |part: &RawValue| serde_json::from_str::<Value>(part.get()).ok();
        self.parts
            .iter()
            .filter_map(|(name, part)| Some((name, decoded(part)?)))
            .collect()
    }

    /// The decoded `data` of a Secret.
    pub fn secret_data(&self) -> Data {
        self.base64_entries("data").collect()
    }

    /// The `data` and the decoded `binaryData` of a ConfigMap.
    pub fn config_map_data(&self) -> Data {
        let text: BTreeMap<String, String> = self.part("data").unwrap_or_default();
        let text = text
            .into_iter()
            .map(|(key, value)| (key, value.into_bytes()));
        text.chain(self.base64_entries("binaryData")).collect()
    }

    fn base64_entries(&self, part: &'static str) -> impl Iterator<Item = (String, Vec<u8>)> {
        let entries: BTreeMap<String, SecretString> = self.part(part).unwrap_or_default();
        entries.into_iter().filter_map(|(key, encoded)| {
            Some((key, BASE64_STANDARD.decode(encoded.expose_secret()).ok()?))
        })
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parts = BTreeMap::<String, Box<RawValue>>::deserialize(deserializer)?;
        let metadata = parts
            .get("metadata")
            .map_or("{}", |metadata| metadata.get());
        let meta =
            serde_json::from_str(metadata).map_err(|_| D::Error::custom("malformed metadata"))?;
        Ok(Self { meta, parts })
    }
}

/// An `Object` in the shape that kube's watcher asks for.
#[derive(Clone, Deserialize)]
#[serde(from = "Object")]
pub struct Watched<const METADATA_ONLY: bool> {
    pub object: Object,
    version: ObjectMeta,
}

impl<const METADATA_ONLY: bool> From<Object> for Watched<METADATA_ONLY> {
    fn from(object: Object) -> Self {
        let resource_version = Some(object.meta.resource_version.clone());
        Self {
            object,
            version: ObjectMeta {
                resource_version,
                ..ObjectMeta::default()
            },
        }
    }
}

impl<const METADATA_ONLY: bool> fmt::Debug for Watched<METADATA_ONLY> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.object.meta.key())
    }
}

impl<const METADATA_ONLY: bool> Resource for Watched<METADATA_ONLY> {
    type DynamicType = Kind;
    type Scope = DynamicResourceScope;

    fn kind(kind: &Kind) -> Cow<'_, str> {
        kind.name.into()
    }

    fn group(kind: &Kind) -> Cow<'_, str> {
        kind.group().into()
    }

    fn version(kind: &Kind) -> Cow<'_, str> {
        kind.api_version
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .into()
    }

    fn plural(kind: &Kind) -> Cow<'_, str> {
        kind.plural.into()
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        &self.version
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.version
    }
}
