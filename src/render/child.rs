//! One object as it should be.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};

use crate::meta::{Data, Kind};

/// The type has no `Debug` output, as it may be a Secret.
pub struct Child {
    pub kind: Kind,
    pub name: String,
    pub manifest: Value,
    /// Of a copy: the values that its manifest has, as the hub's cache holds them.
    pub values: Option<Data>,
}

/// An object of a kind that `k8s-openapi` has no type for.
#[derive(Serialize)]
pub struct AddOnObject<S> {
    pub metadata: ObjectMeta,
    pub spec: S,
}

impl Child {
    pub(super) fn new(kind: Kind, object: &impl Serialize) -> Self {
        let mut manifest = json!(object);
        manifest["apiVersion"] = kind.api_version.into();
        manifest["kind"] = kind.name.into();
        drop_unset(&mut manifest);
        let name = manifest["metadata"]["name"]
            .as_str()
            .unwrap_or_default()
            .into();
        Self {
            kind,
            name,
            manifest,
            values: None,
        }
    }
}

/// Drops nulls and empty lists, which a server-side apply would take as values to own.
fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_unset(field);
            !field.is_null() && field.as_array().is_none_or(|items| !items.is_empty())
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}

/// For the same reason, an empty map is left out.
pub(super) fn unless_empty<V>(map: BTreeMap<String, V>) -> Option<BTreeMap<String, V>> {
    (!map.is_empty()).then_some(map)
}
