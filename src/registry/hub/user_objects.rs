//! The Secrets and ConfigMaps of users. Only their metadata is watched; the content of one is
//! fetched when it is first asked for, once for each version.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use parking_lot::RwLock;
use tokio::sync::OnceCell;

use crate::{
    api::{Content, Placement},
    client::{Cache, Change},
    meta::{APPLIED_HASH, ApiError, ErrorKind, Key, Kind, Object, Result},
    registry::connection::session::Session,
};

/// A change of an object that is in use, or a new object, which somebody may be waiting for.
pub struct ObjectChange<'a> {
    pub cluster: &'a Placement,
    pub kind: Kind,
    pub key: &'a Key,
    /// The object is new, and has the operator's mark.
    pub may_be_a_child: bool,
}

type Subscriber = Box<dyn Fn(&ObjectChange) + Send + Sync>;

#[derive(Clone, Default)]
pub struct UserObjects(Arc<RwLock<Vec<Subscriber>>>);

struct Entry {
    is_marked: bool,
    in_use: AtomicBool,
    content: OnceCell<Content>,
}

impl UserObjects {
    pub fn subscribe(&self, subscriber: impl Fn(&ObjectChange) + Send + Sync + 'static) {
        self.0.write().push(Box::new(subscriber));
    }

    pub async fn read(
        &self,
        cluster: &Placement,
        session: &Session,
        kind: Kind,
        key: &Key,
    ) -> Result<Option<Content>> {
        let scope = session.scope_around(key);
        let cache = session.watches.get_or_start(kind, &scope, |source| {
            source.metadata_only = true;
            source.kept = Some(|Object { meta, .. }| meta.namespace.len() + meta.name.len());
            self.cache(cluster.clone(), kind)
        });
        session.watches.listed(&cache).await?;
        let Some(entry) = cache.get(key) else {
            return Ok(None);
        };
        entry.in_use.store(true, Ordering::SeqCst);
        let fetch = || async {
            let vanished = || {
                ApiError::new(
                    ErrorKind::Conflict,
                    format!("{kind} {key} was just deleted"),
                )
            };
            fetch(session, kind, key).await?.ok_or_else(vanished)
        };
        Ok(Some(entry.content.get_or_try_init(fetch).await?.clone()))
    }

    fn cache(&self, cluster: Placement, kind: Kind) -> Arc<Cache<Entry>> {
        let cache = Cache::new(|Object { meta, .. }| {
            Some(Entry {
                is_marked: meta.annotation(APPLIED_HASH).is_some(),
                in_use: AtomicBool::new(false),
                content: OnceCell::new(),
            })
        });
        let subscribers = self.0.clone();
        cache.subscribe(move |change: &Change<Entry>| {
            let may_be_a_child = match (&change.old, &change.new) {
                (Some(old), _) if old.in_use.load(Ordering::SeqCst) => false,
                (None, Some(new)) if !change.initial => new.is_marked,
                _ => return,
            };
            let changed = ObjectChange {
                cluster: &cluster,
                kind,
                key: &change.key,
                may_be_a_child,
            };
            for subscriber in subscribers.read_recursive().iter() {
                subscriber(&changed);
            }
        });
        cache.want();
        cache
    }
}

/// From the server, past the cache.
pub async fn fetch(session: &Session, kind: Kind, key: &Key) -> Result<Option<Content>> {
    let object = Box::pin(session.client.get(kind, key)).await?;
    Ok(object.map(|object| Content::of(kind, &object)))
}
