//! Copies of the hub's Secrets and ConfigMaps, for a dashboard on a target.

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde_json::{Value, json};

use crate::{
    api::{
        Keys, Reference,
        references::{self, OLD_PULL_SECRET_KEY, PULL_SECRET_KEY, TLS_KEYS},
    },
    meta::{Data, kinds, names::short_hash},
    render::{child::Child, dashboard::Dashboard, labels, names},
};

/// A copy of just `keys`, for this Horizon alone.
pub fn render(dashboard: &Dashboard, original: &Reference, keys: &Keys, data: &Data) -> Child {
    let name = name(dashboard.name(), original, keys);
    let mut values = Data::default();
    for key in keys.iter().map(|key| references::stored_key(key, data)) {
        values.share(key, data, key);
    }
    let mut copy = if original.kind == kinds::CONFIG_MAP {
        config_map(dashboard, &name)
    } else {
        secret(dashboard, &name, &values)
    };
    put_values(&mut copy.manifest, &values);
    copy.values = Some(values);
    copy
}

/// Writes the values into a copy's manifest.
pub fn put_values(manifest: &mut Value, values: &Data) {
    let is_secret = manifest["kind"] == kinds::SECRET.name;
    if is_secret {
        manifest["data"] = json!({});
    }
    for (key, bytes) in values.entries() {
        // A variable can only be read from a ConfigMap's `data`, which holds only text.
        let (field, text) = match str::from_utf8(bytes) {
            _ if is_secret => ("data", BASE64_STANDARD.encode(bytes)),
            Ok(text) => ("data", text.into()),
            Err(_) => ("binaryData", BASE64_STANDARD.encode(bytes)),
        };
        manifest[field][key] = text.into();
    }
}

/// Undoes `put_values`.
pub fn take_values(manifest: &mut Value) {
    if let Some(fields) = manifest.as_object_mut() {
        fields.remove("data");
        fields.remove("binaryData");
    }
}

/// Other keys get another copy, so that the running pods keep theirs.
pub fn name(horizon: &str, original: &Reference, keys: &Keys) -> String {
    let identity = json!([original.name, keys]).to_string();
    names::copy_prefix(horizon) + &short_hash(identity, 8)
}

fn config_map(dashboard: &Dashboard, name: &str) -> Child {
    // The watch of ConfigMaps selects by this label.
    let mut labels = labels::common(dashboard.name());
    labels.insert(labels::CONFIG_BASE.into(), "copy".into());
    let copy = ConfigMap {
        metadata: dashboard.metadata_of(name, labels),
        ..Default::default()
    };
    Child::new(kinds::CONFIG_MAP, &copy)
}

fn secret(dashboard: &Dashboard, name: &str, values: &Data) -> Child {
    let type_ = if values.get(PULL_SECRET_KEY).is_some() {
        Some("kubernetes.io/dockerconfigjson".into())
    } else if values.get(OLD_PULL_SECRET_KEY).is_some() {
        Some("kubernetes.io/dockercfg".into())
    } else if TLS_KEYS.iter().all(|key| values.get(key).is_some()) {
        Some("kubernetes.io/tls".into())
    } else {
        None
    };
    let copy = Secret {
        metadata: dashboard.metadata_of(name, labels::common(dashboard.name())),
        type_,
        ..Default::default()
    };
    Child::new(kinds::SECRET, &copy)
}
