//! Keeps the hub's identity in its ConfigMap.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::Mutex;

use super::succession::{CONFIG_MAP, HubIdentity};
use crate::{
    client::{ClusterClient, cache::Cache, random_hex},
    meta::{self, ApiError, ErrorKind, Key, Object, Result, kinds},
    registry::{connection::session::Session, identity},
};

pub struct IdentityStore {
    pub(super) cache: Arc<Cache<Stored>>,
    /// From `--hub-id`.
    fixed_id: Option<String>,
    /// For an identity that has none yet.
    new_salt: String,
    spare_id: String,
    /// Every pass may find the same thing to write.
    turn: Mutex<()>,
}

pub(super) struct Stored {
    resource_version: String,
    identity: Option<HubIdentity>,
}

/// The identity that a pass acts with.
#[derive(Clone)]
pub struct Current {
    pub identity: HubIdentity,
    /// It is stored only with the hub's first child. Until then, a restore can still bring an
    /// earlier hub's, whatever its order.
    pub is_stored: bool,
}

impl IdentityStore {
    pub(super) fn new(fixed_id: Option<String>) -> Self {
        let reduce = |object: &Object| {
            (object.meta.name == CONFIG_MAP).then(|| Stored {
                resource_version: object.meta.resource_version.clone(),
                identity: HubIdentity::read(&object.part("data").unwrap_or_default()),
            })
        };
        Self {
            cache: Cache::new(reduce),
            fixed_id,
            new_salt: random_hex(),
            spare_id: random_hex(),
            turn: Mutex::new(()),
        }
    }

    pub(super) async fn current(&self, hub: &Session, key: &Key) -> Result<Current> {
        if !self.cache.is_synced() {
            self.cache.listed().await?;
        }
        let cluster = &hub.cluster_id;
        let stored = self
            .update(&hub.client, key, |stored| {
                stored.settled(cluster, meta::now(), &self.new_salt)
            })
            .await?;
        let is_stored = stored.is_some();
        // Hubs that can't read their cluster's id may share an in-cluster URL.
        let first_id = if identity::is_unique(cluster) {
            cluster
        } else {
            &self.spare_id
        };
        let mut identity =
            stored.unwrap_or_else(|| HubIdentity::first(first_id, cluster, &self.new_salt));
        if let Some(id) = &self.fixed_id {
            identity.id.clone_from(id);
        }
        Ok(Current {
            identity,
            is_stored,
        })
    }

    /// As last seen, without a request.
    pub(super) fn stored(&self, key: &Key) -> Option<HubIdentity> {
        self.cache.get(key)?.identity.clone()
    }

    /// Fails if another identity has arrived meanwhile.
    pub(super) async fn store_first(
        &self,
        hub: &ClusterClient,
        key: &Key,
        first: &HubIdentity,
    ) -> Result<()> {
        let _turn = self.turn.lock().await;
        if self
            .cache
            .get(key)
            .is_some_and(|stored| stored.identity.as_ref() == Some(first))
        {
            return Ok(());
        }
        let manifest = json!({"metadata": {"name": key.name}, "data": first.data()});
        self.cache
            .keep(hub.create(kinds::CONFIG_MAP, &key.scope(), &manifest))
            .await?;
        Ok(())
    }

    /// Gives the identity as it is stored afterwards, if there is one.
    pub(super) async fn update(
        &self,
        hub: &ClusterClient,
        key: &Key,
        change: impl FnOnce(&HubIdentity) -> HubIdentity,
    ) -> Result<Option<HubIdentity>> {
        let _turn = self.turn.lock().await;
        let Some(stored) = self.cache.get(key) else {
            return Ok(None);
        };
        let Some(before) = &stored.identity else {
            return Err(ApiError::new(
                ErrorKind::Invalid,
                format!("ConfigMap {key} lacks the key id"),
            ));
        };
        let after = change(before);
        if after != *before {
            let patch = json!({"metadata": {"resourceVersion": stored.resource_version}, "data": after.data()});
            Box::pin(
                self.cache
                    .keep(hub.merge_patch(kinds::CONFIG_MAP, key, &patch)),
            )
            .await?;
        }
        Ok(Some(after))
    }
}
