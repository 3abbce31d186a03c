//! The caches of one connection. Each starts when it is first asked for.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{Cache, reflector};
use crate::{
    client::{cluster_client::ClusterClient, list_watch::ListWatch, task::spawn_until},
    meta::{ApiError, Kind, Result, Scope},
};

const LIST_DEADLINE: Duration = Duration::from_mins(1);

pub struct Watches {
    client: ClusterClient,
    running: Mutex<Option<Running>>,
    /// Of a cache that had been listed, and has begun to fail.
    failures: Arc<Notify>,
}

struct Running {
    stop: CancellationToken,
    caches: HashMap<CacheId, Arc<dyn Any + Send + Sync>>,
}

#[derive(PartialEq, Eq, Hash)]
struct CacheId {
    /// One collection may be cached as more than one type.
    item: TypeId,
    kind: Kind,
    scope: Scope,
}

impl CacheId {
    fn of<T: 'static>(kind: Kind, scope: &Scope) -> Self {
        Self {
            item: TypeId::of::<T>(),
            kind,
            scope: scope.clone(),
        }
    }
}

impl Watches {
    pub fn new(client: ClusterClient) -> Self {
        Self {
            client,
            running: Mutex::new(None),
            failures: Arc::default(),
        }
    }

    /// Ends when a cache has stopped keeping up, so that all that rests on it is out of date.
    pub async fn next_failure(&self) {
        self.failures.notified().await;
    }

    /// The cache, if it has been started.
    pub fn get<T: Send + Sync + 'static>(
        &self,
        kind: Kind,
        scope: &Scope,
    ) -> Option<Arc<Cache<T>>> {
        self.running.lock().as_ref()?.get(kind, scope)
    }

    /// Whether a cache has been started that sees the kind's objects in all of `scope`.
    pub fn covers(&self, kind: Kind, scope: &Scope) -> bool {
        let running = self.running.lock();
        let mut started = running.iter().flat_map(|it| it.caches.keys());
        started.any(|id| id.kind == kind && (id.scope == Scope::Cluster || id.scope == *scope))
    }

    /// If the cache has not been started, `prepare` makes it, and may narrow its source.
    pub fn get_or_start<T: Send + Sync + 'static>(
        &self,
        kind: Kind,
        scope: &Scope,
        prepare: impl FnOnce(&mut ListWatch) -> Arc<Cache<T>>,
    ) -> Arc<Cache<T>> {
        let mut running = self.running.lock();
        let running = running.get_or_insert_with(|| Running {
            stop: self.client.state.closed.child_token(),
            caches: HashMap::new(),
        });
        if let Some(cache) = running.get(kind, scope) {
            return cache;
        }

        let mut source = ListWatch::new(kind, scope.clone());
        let cache = prepare(&mut source);
        let (watched, failures) = (Arc::downgrade(&cache), self.failures.clone());
        cache.subscribe_to_health(move || {
            let is_failing = |it: Arc<Cache<T>>| it.is_synced() && it.health() != Some(Ok(()));
            if watched.upgrade().is_some_and(is_failing) {
                failures.notify_one();
            }
        });
        let (followed, client) = (cache.clone(), self.client.clone());
        spawn_until(&running.stop, async move {
            reflector::run(&followed, &client, &source).await;
        });
        running
            .caches
            .insert(CacheId::of::<T>(kind, scope), cache.clone());
        cache
    }

    /// Waits for a cache's first list, unless the connection is closed first.
    pub async fn listed<T>(&self, cache: &Cache<T>) -> Result<()> {
        if let Some(health) = cache.health() {
            return health;
        }
        let listed = tokio::time::timeout(LIST_DEADLINE, cache.listed());
        match Box::pin(self.client.state.closed.run_until_cancelled(listed)).await {
            Some(Ok(health)) => health,
            _ => Err(ApiError::no_answer("the list did not finish")),
        }
    }

    pub fn stop_all(&self) {
        if let Some(running) = self.running.lock().take() {
            running.stop.cancel();
        }
    }
}

impl Running {
    fn get<T: Send + Sync + 'static>(&self, kind: Kind, scope: &Scope) -> Option<Arc<Cache<T>>> {
        let cache = self.caches.get(&CacheId::of::<T>(kind, scope))?;
        cache.clone().downcast().ok()
    }
}
