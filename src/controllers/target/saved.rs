//! A copy of the own labels and values of an inventory's TargetCluster, in a ConfigMap beside it.
//!
//! A registration Secret holds such a copy itself, but an inventory is never written to. Without
//! one, a TargetCluster that is deleted, or that the operator makes before a restore can, has none.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    client::Cache,
    meta::{Key, Labels, Object, kinds, names::short_hash},
    registry::{
        Hub,
        registration::labelling::{OWN_COPY, Own},
    },
};

pub struct Saved {
    pub cluster: String,
    /// Of the TargetCluster that it was copied from.
    pub target_uid: String,
    pub own: Own,
    /// Of the ConfigMap.
    pub uid: String,
}

impl Saved {
    pub fn watch(hub: &Hub) -> Arc<Cache<Self>> {
        hub.watch_records(OWN_COPY, Self::of)
    }

    fn of(config_map: &Object) -> Option<Self> {
        let mut data: Labels = config_map.part("data").ok()?;
        Some(Self {
            cluster: data.remove("cluster")?,
            target_uid: data.remove("uid")?,
            own: serde_json::from_str(data.get("own")?).ok()?,
            uid: config_map.meta.uid.clone(),
        })
    }

    pub fn key(target: &Key) -> Key {
        target.sibling(&format!("target-cluster-{}", short_hash(&*target.name, 16)))
    }

    pub fn manifest(target: &Key, target_uid: &str, own: &Own) -> Value {
        json!({
            "apiVersion": kinds::CONFIG_MAP.api_version,
            "kind": kinds::CONFIG_MAP.name,
            "metadata": {"name": Self::key(target).name, "labels": {OWN_COPY: "true"}},
            "data": {"cluster": target.name, "uid": target_uid, "own": json!(own).to_string()},
        })
    }
}
