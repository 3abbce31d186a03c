//! Keeps the hub's identity in its ConfigMap.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::Mutex;

use super::succession::{CONFIG_MAP, HubIdentity};
use crate::{
    client::{Cache, ClusterClient, random_hex},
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
    /// Every reconcile may find the same thing to write.
    turn: Mutex<()>,
    settling_error: parking_lot::Mutex<Option<ApiError>>,
}

pub(super) struct Stored {
    resource_version: String,
    identity: Option<HubIdentity>,
}

/// The identity that a reconcile acts with.
#[derive(Clone)]
pub struct Current {
    pub identity: HubIdentity,
    /// The identity is stored only with the hub's first child. Until then, a restore can still bring an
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
            settling_error: parking_lot::Mutex::default(),
        }
    }

    /// Brings a stored identity up to date with the cluster that it is on, as after a restore.
    pub(super) async fn settle(&self, hub: &Session, key: &Key) -> Result<()> {
        let result = self
            .update(&hub.client, key, |stored| self.settled(stored, hub))
            .await;
        *self.settling_error.lock() = result.clone().err();
        result
    }

    fn settled(&self, stored: &HubIdentity, hub: &Session) -> HubIdentity {
        stored.settled(&hub.cluster_id, meta::now(), &self.new_salt)
    }

    /// Fails with a conflict until the stored identity has been settled.
    pub(super) async fn current(&self, hub: &Session, key: &Key) -> Result<Current> {
        if !self.cache.is_synced() {
            self.cache.listed().await?;
        }
        let cluster = &hub.cluster_id;
        let stored = self.read(key)?.map(|(_, identity)| identity);
        if stored
            .as_ref()
            .is_some_and(|it| *it != self.settled(it, hub))
        {
            let under_way = || ApiError::new(ErrorKind::Conflict, "the hub's id is being updated");
            return Err(self.settling_error.lock().clone().unwrap_or_else(under_way));
        }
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

    /// Does nothing if none is stored.
    pub(super) async fn update(
        &self,
        hub: &ClusterClient,
        key: &Key,
        change: impl FnOnce(&HubIdentity) -> HubIdentity,
    ) -> Result<()> {
        let _turn = self.turn.lock().await;
        let Some((version, before)) = self.read(key)? else {
            return Ok(());
        };
        let after = change(&before);
        if after != before {
            let patch = json!({"metadata": {"resourceVersion": version}, "data": after.data()});
            self.cache
                .keep(hub.merge_patch(kinds::CONFIG_MAP, key, &patch))
                .await?;
        }
        Ok(())
    }

    /// With the ConfigMap's resourceVersion.
    fn read(&self, key: &Key) -> Result<Option<(String, HubIdentity)>> {
        let Some(stored) = self.cache.get(key) else {
            return Ok(None);
        };
        let lacks_the_id = || {
            ApiError::new(
                ErrorKind::Invalid,
                format!("ConfigMap {key} lacks the key id"),
            )
        };
        let identity = stored.identity.clone().ok_or_else(lacks_the_id)?;
        Ok(Some((stored.resource_version.clone(), identity)))
    }
}
