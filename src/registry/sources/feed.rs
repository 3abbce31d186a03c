//! Reads an inventory from the hub: all of it by a watch, or one cluster for a command.

use std::sync::Arc;

use super::inventory::{self, Inventory, Kubeconfig};
use crate::{
    client::{Cache, ClusterClient, ListWatch},
    meta::{ApiError, Key, Result, Scope, kinds},
    registry::{
        connection::cluster::ClusterConnection,
        registration::{policy::Policy, registered::Registered},
    },
};

pub struct Feed {
    pub inventory: Inventory,
    objects: Arc<Cache<Registered>>,
    /// Empty, unless the inventory keeps them beside its objects.
    kubeconfigs: Arc<Cache<Kubeconfig>>,
}

impl Feed {
    pub fn new(inventory: Inventory, policy: Arc<Policy>) -> Self {
        let (reader, suffix) = (inventory.clone(), inventory.kind.secret_suffix);
        Self {
            inventory,
            objects: Cache::new(move |object| Some(reader.register(object, &policy.plugins))),
            kubeconfigs: Cache::new(move |secret| {
                secret
                    .meta
                    .name
                    .ends_with(suffix?)
                    .then(|| inventory::kubeconfig_in(secret))
            }),
        }
    }

    /// `on_change` gets a cluster's name, and `on_health` is called when a list ends otherwise.
    pub fn follow(
        &self,
        hub: &ClusterConnection,
        on_change: impl Fn(&str) + Clone + Send + Sync + 'static,
        on_health: impl Fn() + Clone + Send + Sync + 'static,
    ) {
        self.objects.subscribe_to_health(on_health.clone());
        let on_object = on_change.clone();
        self.objects.subscribe(move |change| {
            for registered in change.sides().filter(|_| !change.initial) {
                on_object(&registered.meta.name);
            }
        });
        if let Some(suffix) = self.inventory.kind.secret_suffix {
            self.kubeconfigs.subscribe_to_health(on_health);
            self.kubeconfigs.subscribe(move |change| {
                if let Some(name) = change
                    .key
                    .name
                    .strip_suffix(suffix)
                    .filter(|_| !change.initial)
                {
                    on_change(name);
                }
            });
            hub.follow(
                &self.kubeconfigs,
                ListWatch::new(kinds::SECRET, Scope::namespace(&self.inventory.namespace)),
            );
        } else {
            self.kubeconfigs.leave_empty();
        }
        hub.follow(&self.objects, self.inventory.source());
    }

    /// Whether each list has ended once, well or badly.
    pub fn has_been_tried(&self) -> bool {
        self.objects.health().is_some() && self.kubeconfigs.health().is_some()
    }

    /// Until then, a cluster that it lacks may still be in the inventory.
    pub fn is_synced(&self) -> bool {
        self.objects.is_synced() && self.kubeconfigs.is_synced()
    }

    pub fn failure(&self) -> Option<ApiError> {
        let health = [self.objects.health(), self.kubeconfigs.health()];
        health.into_iter().flatten().find_map(Result::err)
    }

    /// The clusters that `is_wanted` picks, as they were last listed.
    pub fn clusters(&self, is_wanted: impl Fn(&Registered) -> bool) -> Vec<Registered> {
        let wanted = self.objects.filter(is_wanted);
        let complete = |(key, registered): (Key, Arc<Registered>)| {
            let registered = Arc::unwrap_or_clone(registered);
            match self
                .inventory
                .secret_of(&key)
                .and_then(|secret| self.kubeconfigs.get(&secret))
            {
                Some(kubeconfig) => inventory::with_kubeconfig(registered, &kubeconfig),
                None => registered,
            }
        };
        wanted.into_iter().map(complete).collect()
    }
}

pub async fn fetch(
    hub: &ClusterClient,
    inventory: &Inventory,
    object: &Key,
    policy: &Policy,
) -> Result<Option<Registered>> {
    let kind = inventory.source().as_served_by(hub).await.kind;
    let Some(found) = hub.get(kind, object).await? else {
        return Ok(None);
    };
    let mut registered = inventory.register(&found, &policy.plugins);
    if let Some(key) = inventory.secret_of(object)
        && let Some(secret) = hub.get(kinds::SECRET, &key).await?
    {
        registered = inventory::with_kubeconfig(registered, &inventory::kubeconfig_in(&secret));
    }
    Ok(Some(registered))
}
