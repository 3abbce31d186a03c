//! What a watch has shown of one collection, each object cut down to what we read of it.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::client::{ApiError, Object, Result};
use crate::meta::kinds::Key;

pub struct Cache<T> {
    /// Gives `None` for an object that is of no interest.
    reduce: fn(&Object) -> Option<T>,
    state: Mutex<State<T>>,
    /// `None` until the first list has ended.
    health: watch::Sender<Option<Result<()>>>,
    listeners: RwLock<Vec<Listener<T>>>,
    /// Set once somebody means to add to the collection. Until then an empty one is not watched.
    pub(super) wanted: CancellationToken,
}

type Listener<T> = Box<dyn Fn(&Change<T>) + Send + Sync>;
pub type Listing<T> = BTreeMap<Key, (u64, Arc<T>)>;

struct State<T> {
    objects: Listing<T>,
    /// The newest version that the watch has delivered.
    seen: u64,
    lists: u64,
}

pub struct Change<T> {
    pub key: Key,
    pub old: Option<Arc<T>>,
    pub new: Option<Arc<T>>,
    /// The object was there from the start.
    pub initial: bool,
}

impl<T> Change<T> {
    pub fn sides(&self) -> impl Iterator<Item = &Arc<T>> {
        self.old.iter().chain(&self.new)
    }
}

impl<T> Cache<T> {
    pub fn new(reduce: fn(&Object) -> Option<T>) -> Arc<Self> {
        Arc::new(Self {
            reduce,
            state: Mutex::new(State {
                objects: BTreeMap::new(),
                seen: 0,
                lists: 0,
            }),
            health: watch::Sender::new(None),
            listeners: RwLock::default(),
            wanted: CancellationToken::new(),
        })
    }

    /// Keeps the collection watched, even while it is empty.
    pub fn want(&self) {
        self.wanted.cancel();
    }

    /// Calls `listener` for what is there now, and then for each change.
    pub fn subscribe(&self, listener: impl Fn(&Change<T>) + Send + Sync + 'static) {
        let mut listeners = self.listeners.write();
        for (key, object) in self.entries("", "") {
            listener(&Change {
                key,
                old: None,
                new: Some(object),
                initial: true,
            });
        }
        listeners.push(Box::new(listener));
    }

    /// Whether the last list worked; `None` before the first has ended.
    pub fn health(&self) -> Option<Result<()>> {
        self.health.borrow().clone()
    }

    /// Whether any list has worked. Before that, a miss means "unknown", not "absent".
    pub fn is_synced(&self) -> bool {
        self.state.lock().lists > 0
    }

    /// Waits for the first list to end, well or badly.
    pub async fn listed(&self) -> Result<()> {
        let mut health = self.health.subscribe();
        let ended = health
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|ended| ended.clone());
        ended.unwrap_or_else(|| Err(ApiError::no_answer("the watch has ended")))
    }

    /// Waits for a list that works.
    pub async fn synced(&self) {
        let _ = self.health.subscribe().wait_for(|_| self.is_synced()).await;
    }

    pub fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.state
            .lock()
            .objects
            .get(key)
            .map(|(_, object)| object.clone())
    }

    /// The objects of a namespace whose names start with `prefix`; all, if the namespace is empty.
    pub fn entries(&self, namespace: &str, prefix: &str) -> Vec<(Key, Arc<T>)> {
        self.select(namespace, prefix, |_| true)
    }

    pub fn select(
        &self,
        namespace: &str,
        prefix: &str,
        keep: impl Fn(&T) -> bool,
    ) -> Vec<(Key, Arc<T>)> {
        let in_range = |key: &Key| {
            namespace.is_empty() || &*key.namespace == namespace && key.name.starts_with(prefix)
        };
        let state = self.state.lock();
        let range = state
            .objects
            .range(Key::new(namespace, prefix)..)
            .take_while(|(key, _)| in_range(key));
        range
            .filter(|(_, (_, object))| keep(object))
            .map(|(key, (_, object))| (key.clone(), object.clone()))
            .collect()
    }

    /// Runs a request and keeps its reply until the watch catches up, so that the next pass
    /// doesn't repeat a write.
    pub async fn keep(&self, request: impl Future<Output = Result<Object>>) -> Result<Object> {
        let lists = self.state.lock().lists;
        let reply = request.await?;
        // Otherwise the watch is already further, perhaps past the object's deletion.
        let is_news = |state: &State<T>| state.lists == lists && reply.meta.version() > state.seen;
        self.put(&reply, false, |state| is_news(state));
        Ok(reply)
    }

    /// Forgets an object that we have deleted.
    pub fn forget(&self, key: &Key, is_deleted: impl Fn(&T) -> bool) {
        let mut state = self.state.lock();
        if state
            .objects
            .get(key)
            .is_some_and(|(_, object)| is_deleted(object))
        {
            let old = state.objects.remove(key).map(|(_, old)| old);
            drop(state);
            self.notify(&Change {
                key: key.clone(),
                old,
                new: None,
                initial: false,
            });
        }
    }

    pub(super) fn watched(&self, object: &Object, is_deleted: bool) {
        self.put(object, is_deleted, |state| {
            state.seen = state.seen.max(object.meta.version());
            true
        });
    }

    fn put(&self, object: &Object, is_deleted: bool, admit: impl FnOnce(&mut State<T>) -> bool) {
        let (key, version) = (object.meta.key(), object.meta.version());
        let mut state = self.state.lock();
        let is_stale =
            |known: u64| version != 0 && (known > version || known == version && !is_deleted);
        if !admit(&mut state)
            || state
                .objects
                .get(&key)
                .is_some_and(|(known, _)| is_stale(*known))
        {
            return;
        }
        // Only now, as each of our writes comes twice: in its reply, and by the watch.
        let new = if is_deleted {
            None
        } else {
            (self.reduce)(object).map(Arc::new)
        };
        let old = match &new {
            Some(new) => state.objects.insert(key.clone(), (version, new.clone())),
            None => state.objects.remove(&key),
        };
        drop(state);
        if old.is_some() || new.is_some() {
            self.notify(&Change {
                key,
                old: old.map(|(_, old)| old),
                new,
                initial: false,
            });
        }
    }

    pub(super) fn add_to(&self, listing: &mut Listing<T>, object: &Object) {
        let (key, version) = (object.meta.key(), object.meta.version());
        let unchanged = self
            .state
            .lock()
            .objects
            .get(&key)
            .filter(|(known, _)| *known == version)
            .cloned();
        let entry = unchanged.or_else(|| Some((version, Arc::new((self.reduce)(object)?))));
        listing.extend(entry.map(|entry| (key, entry)));
    }

    /// A list says nothing of what vanished meanwhile, so the two sets are compared.
    pub fn replace(&self, listing: Listing<T>) {
        let mut state = self.state.lock();
        let initial = state.lists == 0;
        let mut before = std::mem::take(&mut state.objects);
        let mut changes = Vec::new();
        for (key, (_, new)) in &listing {
            let old = before.remove(key).map(|(_, old)| old);
            if old.as_ref().is_none_or(|old| !Arc::ptr_eq(old, new)) {
                changes.push(Change {
                    key: key.clone(),
                    old,
                    new: Some(new.clone()),
                    initial,
                });
            }
        }
        changes.extend(before.into_iter().map(|(key, (_, old))| Change {
            key,
            old: Some(old),
            new: None,
            initial,
        }));
        let seen = listing
            .values()
            .map(|(version, _)| *version)
            .max()
            .unwrap_or(0);
        *state = State {
            objects: listing,
            seen,
            lists: state.lists + 1,
        };
        drop(state);
        changes.iter().for_each(|change| self.notify(change));
        self.health.send_replace(Some(Ok(())));
    }

    /// Gives whether this is news.
    pub(super) fn fail(&self, error: ApiError) -> bool {
        let failure = Some(Err(error));
        self.health.send_replace(failure.clone()) != failure
    }

    fn notify(&self, change: &Change<T>) {
        self.listeners
            .read_recursive()
            .iter()
            .for_each(|listener| listener(change));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(name: &str, version: u64) -> Object {
        let json = json!({"metadata": {"namespace": "ns", "name": name, "resourceVersion": version.to_string()}});
        serde_json::from_str(&json.to_string()).unwrap()
    }

    fn listed(cache: &Cache<u64>, objects: &[Object]) {
        let mut listing = Listing::new();
        objects
            .iter()
            .for_each(|object| cache.add_to(&mut listing, object));
        cache.replace(listing);
    }

    fn versions() -> Arc<Cache<u64>> {
        Cache::new(|object| Some(object.meta.version()))
    }

    #[test]
    fn a_relist_reports_what_changed_or_vanished_and_nothing_else() {
        let cache = versions();
        listed(
            &cache,
            &[object("changed", 1), object("gone", 2), object("same", 3)],
        );
        let changes = Arc::new(Mutex::new(Vec::new()));
        let log = changes.clone();
        cache.subscribe(move |change| {
            log.lock()
                .push((change.key.name.to_string(), change.new.is_some()))
        });
        changes.lock().clear();
        listed(&cache, &[object("changed", 4), object("same", 3)]);
        assert_eq!(
            *changes.lock(),
            [("changed".into(), true), ("gone".into(), false)]
        );
    }

    #[tokio::test]
    async fn a_reply_outranks_a_late_watch_but_never_revives_the_deleted() {
        let (cache, key) = (versions(), Key::new("ns", "a"));
        cache.keep(async { Ok(object("a", 5)) }).await.unwrap();
        cache.watched(&object("a", 4), false);
        assert_eq!(cache.get(&key).as_deref(), Some(&5));

        cache.watched(&object("a", 7), true);
        cache.keep(async { Ok(object("a", 6)) }).await.unwrap();
        assert_eq!(cache.get(&key), None);
    }
}
