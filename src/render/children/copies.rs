//! Copies of the hub's Secrets and ConfigMaps, for a dashboard on a target.

use std::collections::BTreeMap;

use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Secret},
};
use serde_json::json;

use crate::{
    api::{
        Keys, Reference,
        references::{self, OLD_PULL_SECRET_KEY, PULL_SECRET_KEY, TLS_KEYS},
    },
    meta::{Data, kinds, names::short_hash},
    render::{
        child::{Child, unless_empty},
        dashboard::Dashboard,
        labels, names,
    },
};

/// A copy of just `keys`, for this Horizon alone.
pub fn render(dashboard: &Dashboard, original: &Reference, keys: &Keys, data: &Data) -> Child {
    let name = name(dashboard.name(), original, keys);
    let values = keys
        .iter()
        .map(|key| references::stored_key(key, data))
        .filter_map(|key| Some((key.into(), ByteString(data.get(key)?.into()))))
        .collect();
    if original.kind == kinds::CONFIG_MAP {
        config_map(dashboard, &name, values)
    } else {
        secret(dashboard, &name, values)
    }
}

/// Other keys get another copy, so that the running pods keep theirs.
pub fn name(horizon: &str, original: &Reference, keys: &Keys) -> String {
    let identity = json!([original.name, keys]).to_string();
    names::copy_prefix(horizon) + &short_hash(identity, 8)
}

fn config_map(dashboard: &Dashboard, name: &str, values: BTreeMap<String, ByteString>) -> Child {
    // A variable can only be read from `data`, which holds only text.
    let mut text = BTreeMap::new();
    let mut binary = BTreeMap::new();
    for (key, ByteString(bytes)) in values {
        match String::from_utf8(bytes) {
            Ok(value) => {
                text.insert(key, value);
            }
            Err(not_text) => {
                binary.insert(key, ByteString(not_text.into_bytes()));
            }
        }
    }
    // The watch of ConfigMaps selects by this label.
    let mut labels = labels::common(dashboard.name());
    labels.insert(labels::CONFIG_BASE.into(), "copy".into());
    let copy = ConfigMap {
        metadata: dashboard.metadata_of(name, labels),
        data: unless_empty(text),
        binary_data: unless_empty(binary),
        immutable: None,
    };
    Child::new(kinds::CONFIG_MAP, &copy)
}

fn secret(dashboard: &Dashboard, name: &str, values: BTreeMap<String, ByteString>) -> Child {
    let type_ = if values.contains_key(PULL_SECRET_KEY) {
        Some("kubernetes.io/dockerconfigjson".into())
    } else if values.contains_key(OLD_PULL_SECRET_KEY) {
        Some("kubernetes.io/dockercfg".into())
    } else if TLS_KEYS.iter().all(|key| values.contains_key(*key)) {
        Some("kubernetes.io/tls".into())
    } else {
        None
    };
    let copy = Secret {
        metadata: dashboard.metadata_of(name, labels::common(dashboard.name())),
        type_,
        data: Some(values),
        ..Default::default()
    };
    Child::new(kinds::SECRET, &copy)
}
