//! The hub's record of children that had to be left on a cluster: one ConfigMap for each Horizon.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Hub;
use crate::{
    client::{Cache, ClusterClient},
    meta::{
        Key, Object, Result, kinds,
        names::{is_dns_label, is_subdomain, short_hash},
    },
};

pub const LABEL: &str = "horizon.c5c3.io/left-behind";

#[derive(Deserialize, Serialize)]
pub struct LeftBehind {
    /// The registration's name at the time.
    pub cluster: String,
    /// Stored as empty if it was never known.
    #[serde(rename = "clusterID")]
    cluster_id: String,
    pub namespace: String,
    pub name: String,
    /// Of the ConfigMap.
    #[serde(skip)]
    pub uid: String,
    #[serde(skip)]
    pub created_at: Option<Timestamp>,
}

impl LeftBehind {
    pub fn new(horizon: &Key, cluster: &str, cluster_id: Option<&str>) -> Self {
        let (namespace, name) = (horizon.namespace.to_string(), horizon.name.to_string());
        Self {
            cluster: cluster.into(),
            cluster_id: cluster_id.unwrap_or_default().into(),
            namespace,
            name,
            uid: String::new(),
            created_at: None,
        }
    }

    pub fn cluster_id(&self) -> Option<&str> {
        Some(self.cluster_id.as_str()).filter(|id| !id.is_empty())
    }

    pub fn horizon(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    pub fn watch(hub: &Hub) -> Arc<Cache<Self>> {
        hub.watch_records(LABEL, Self::of)
    }

    fn of(config_map: &Object) -> Option<Self> {
        let record = Self::deserialize(&config_map.json()["data"]).ok()?;
        let is_sound = is_dns_label(&record.namespace) && is_subdomain(&record.name);
        is_sound.then(|| Self {
            uid: config_map.meta.uid.clone(),
            created_at: config_map.meta.created_at(),
            ..record
        })
    }

    pub async fn record(&self, hub: &Hub) -> Result<()> {
        self.record_in(&hub.client()?, &hub.registry.key("")?.namespace)
            .await
    }

    pub async fn record_in(&self, hub: &ClusterClient, clusters_namespace: &str) -> Result<()> {
        let name = format!("left-behind-{}", short_hash(json!(self).to_string(), 16));
        let manifest = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "labels": {LABEL: "true"}},
            "data": self,
        });
        hub.apply(
            kinds::CONFIG_MAP,
            &Key::new(clusters_namespace, &name),
            &manifest,
        )
        .await
        .map(drop)
    }
}
