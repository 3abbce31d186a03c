//! An object as a server sent it. Only its metadata is decoded at first, so one object that
//! doesn't fit our types never fails a list. It has no `Debug` output: it may be a Secret.

use std::{collections::BTreeMap, fmt, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{OwnerReference, Time},
    jiff::Timestamp,
};

use secrecy::{ExposeSecret, SecretString};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error, MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use super::{allowance::Charge, data::Data, key::Key, limits};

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
    /// Whoever keeps a part of the object keeps this too.
    pub charge: Option<Arc<Charge>>,
}

impl Object {
    pub fn raw(&self, name: &str) -> Option<&str> {
        Some(self.parts.get(name)?.get())
    }

    pub fn part<'a, T: Deserialize<'a>>(&'a self, name: &'static str) -> serde_json::Result<T> {
        let json = self.raw(name).ok_or_else(|| Error::missing_field(name))?;
        limits::check_weight(json.as_bytes()).map_err(Error::custom)?;
        serde_json::from_str(json)
    }

    /// `None` if there is none, or none of this shape.
    pub fn status<T: DeserializeOwned>(&self) -> Option<T> {
        self.part("status").ok()
    }

    pub fn spec<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        self.part("spec")
    }

    /// Without any part that nests too deeply to decode. It has no limit, so it is for the hub's
    /// objects.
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
        let parts = deserializer.deserialize_map(FirstParts)?;
        let metadata = parts
            .get("metadata")
            .map_or("{}", |metadata| metadata.get());
        let meta = if limits::check_weight(metadata.as_bytes()).is_ok() {
            serde_json::from_str(metadata)
        } else {
            sheltered(metadata)
        };
        let meta = meta.map_err(|_| D::Error::custom("malformed metadata"))?;
        Ok(Self {
            meta,
            parts,
            charge: None,
        })
    }
}

/// Metadata that is too heavy as a whole, most likely for its `managedFields`. Only a field that is
/// too heavy by itself is left out.
fn sheltered(metadata: &str) -> serde_json::Result<Meta> {
    let mut fields = serde_json::Deserializer::from_str(metadata).deserialize_map(FirstParts)?;
    fields.retain(|_, field| limits::check_weight(field.get().as_bytes()).is_ok());
    serde_json::from_str(&serde_json::to_string(&fields)?)
}

/// The fields of a JSON object, undecoded. No kind has more than a few.
struct FirstParts;

impl<'de> Visitor<'de> for FirstParts {
    type Value = BTreeMap<String, Box<RawValue>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of at most 64 fields")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let mut parts = BTreeMap::new();
        while let Some((name, part)) = fields.next_entry()? {
            parts.insert(name, part);
            if parts.len() > 64 {
                return Err(A::Error::invalid_length(parts.len(), &self));
            }
        }
        Ok(parts)
    }
}
