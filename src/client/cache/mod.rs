//! What a watch has shown of one collection, each object cut down to what we read of it.

pub mod reflector;
pub mod watches;

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::{Mutex, MutexGuard, RwLock};
use tokio::sync::Notify;

use crate::meta::{Charge, Key, Object, Result};

pub struct Cache<T> {
    /// Gives `None` for an object that is of no interest.
    reduce: Reducer<T>,
    state: Mutex<State<T>>,
    /// Of a list that has ended, and of `want`.
    changed: Notify,
    listeners: RwLock<Vec<Listener<T>>>,
    health_listeners: RwLock<Vec<Box<dyn Fn() + Send + Sync>>>,
}

type Reducer<T> = Box<dyn Fn(&Object) -> Option<T> + Send + Sync>;
type Listener<T> = Box<dyn Fn(&Change<T>) + Send + Sync>;
/// Boxed, as a node has room for eleven, and most caches hold one.
type Listing<T> = BTreeMap<Box<Key>, Box<Entry<T>>>;

struct Entry<T> {
    version: u64,
    object: Arc<T>,
    _charge: Option<Arc<Charge>>,
}

struct State<T> {
    objects: Listing<T>,
    /// The newest version that the watch has delivered.
    seen: u64,
    lists: u64,
    /// `None` until the first list has ended.
    health: Option<Result<()>>,
    /// Set once somebody means to add to the collection. Until then an empty one is not watched.
    is_wanted: bool,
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
    pub fn new(reduce: impl Fn(&Object) -> Option<T> + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            reduce: Box::new(reduce),
            state: Mutex::new(State {
                objects: BTreeMap::new(),
                seen: 0,
                lists: 0,
                health: None,
                is_wanted: false,
            }),
            changed: Notify::new(),
            listeners: RwLock::default(),
            health_listeners: RwLock::default(),
        })
    }

    /// One that no watch fills: its owner calls `put` and `report`.
    pub fn derived() -> Arc<Self> {
        Self::new(|_| None)
    }

    pub fn put(&self, key: Key, object: Option<T>) {
        let entry = object.map(|object| Entry {
            version: 0,
            object: Arc::new(object),
            _charge: None,
        });
        self.set(self.state.lock(), key, entry);
    }

    /// Stands for the end of a list.
    pub fn report(&self, health: Result<()>) {
        self.state.lock().lists += u64::from(health.is_ok());
        self.set_health(health);
    }

    /// Keeps the collection watched, even while it is empty.
    pub fn want(&self) {
        self.state.lock().is_wanted = true;
        self.changed.notify_waiters();
    }

    fn is_wanted(&self) -> bool {
        self.state.lock().is_wanted
    }

    async fn wanted(&self) {
        self.wait_for(|state| state.is_wanted.then_some(())).await;
    }

    /// Calls `listener` for what is there now, and then for each change.
    pub fn subscribe(&self, listener: impl Fn(&Change<T>) + Send + Sync + 'static) {
        let mut listeners = self.listeners.write();
        for (key, object) in self.all() {
            listener(&Change {
                key,
                old: None,
                new: Some(object),
                initial: true,
            });
        }
        listeners.push(Box::new(listener));
    }

    /// Calls `listener` whenever the cache's health changes.
    pub fn subscribe_to_health(&self, listener: impl Fn() + Send + Sync + 'static) {
        self.health_listeners.write().push(Box::new(listener));
    }

    /// Whether the cache keeps up with the server, which takes a list and a watch. `None` before the
    /// first list has ended.
    pub fn health(&self) -> Option<Result<()>> {
        self.state.lock().health.clone()
    }

    /// Whether any list has worked. Before that, a miss means "unknown", not "absent".
    pub fn is_synced(&self) -> bool {
        self.state.lock().lists > 0
    }

    /// Waits for the first list to end, well or badly.
    pub async fn listed(&self) -> Result<()> {
        self.wait_for(|state| state.health.clone()).await
    }

    /// Waits for a list that works.
    pub async fn synced(&self) {
        self.wait_for(|state| (state.lists > 0).then_some(())).await;
    }

    /// Ends when a list works that had not ended at the time of this call.
    pub fn next_list(&self) -> impl Future<Output = ()> {
        let before = self.state.lock().lists;
        self.wait_for(move |state| (state.lists > before).then_some(()))
    }

    async fn wait_for<R>(&self, look: impl Fn(&State<T>) -> Option<R>) -> R {
        loop {
            // Made before the look, so that no change falls between the two.
            let changed = self.changed.notified();
            if let Some(found) = look(&self.state.lock()) {
                return found;
            }
            changed.await;
        }
    }

    pub fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.state
            .lock()
            .objects
            .get(key)
            .map(|entry| entry.object.clone())
    }

    pub fn all(&self) -> Vec<(Key, Arc<T>)> {
        self.filter(|_| true)
    }

    /// In the order of their keys.
    pub fn values(&self) -> Vec<Arc<T>> {
        let state = self.state.lock();
        state.objects.values().map(|it| it.object.clone()).collect()
    }

    pub fn filter(&self, keep: impl Fn(&T) -> bool) -> Vec<(Key, Arc<T>)> {
        let state = self.state.lock();
        let kept = state
            .objects
            .iter()
            .filter(|(_, entry)| keep(&entry.object));
        kept.map(|(key, entry)| (Key::clone(key), entry.object.clone()))
            .collect()
    }

    /// The objects of `prefix`'s namespace whose names start with its name, in order.
    pub fn with_prefix(&self, prefix: &Key) -> Vec<(Key, Arc<T>)> {
        let state = self.state.lock();
        let matching = state
            .objects
            .range::<Key, _>(prefix..)
            .take_while(|(key, _)| {
                key.namespace == prefix.namespace && key.name.starts_with(&*prefix.name)
            });
        matching
            .map(|(key, entry)| (Key::clone(key), entry.object.clone()))
            .collect()
    }

    /// Runs a request and keeps its reply until the watch catches up, so that the next reconcile
    /// doesn't repeat a write.
    pub async fn keep(&self, request: impl Future<Output = Result<Object>>) -> Result<Object> {
        let lists_before = self.state.lock().lists;
        let reply = request.await?;
        let state = self.state.lock();
        // Otherwise the watch is already further, perhaps past the object's deletion.
        if state.lists == lists_before && reply.meta.version() > state.seen {
            self.store(state, &reply);
        }
        Ok(reply)
    }

    /// Forgets an object that we have deleted.
    pub fn forget(&self, key: &Key, is_deleted: impl Fn(&T) -> bool) {
        let state = self.state.lock();
        if let Some(entry) = state.objects.get(key)
            && is_deleted(&entry.object)
        {
            self.set(state, key.clone(), None);
        }
    }

    fn on_applied(&self, object: &Object) {
        let mut state = self.state.lock();
        state.seen = state.seen.max(object.meta.version());
        self.store(state, object);
    }

    fn on_deleted(&self, object: &Object) {
        let (key, version) = (object.meta.key(), object.meta.version());
        let mut state = self.state.lock();
        state.seen = state.seen.max(version);
        let was_made_anew = state
            .objects
            .get(&key)
            .is_some_and(|entry| entry.version > version);
        if version == 0 || !was_made_anew {
            self.set(state, key, None);
        }
    }

    fn store(&self, state: MutexGuard<'_, State<T>>, object: &Object) {
        let (key, version) = (object.meta.key(), object.meta.version());
        // Checked before the object is reduced, as each of our writes comes twice: in its reply,
        // and by the watch.
        let is_known = state
            .objects
            .get(&key)
            .is_some_and(|entry| entry.version >= version);
        if version == 0 || !is_known {
            self.set(state, key, self.entry_of(object));
        }
    }

    /// Takes the lock, so that it can release it before the listeners run.
    fn set(&self, mut state: MutexGuard<'_, State<T>>, key: Key, entry: Option<Entry<T>>) {
        let new = entry.as_ref().map(|entry| entry.object.clone());
        let old = match entry {
            Some(entry) => state.objects.insert(key.clone().into(), entry.into()),
            None => state.objects.remove(&key),
        };
        drop(state);
        let old = old.map(|entry| entry.object);
        if old.is_some() || new.is_some() {
            self.notify(&Change {
                key,
                old,
                new,
                initial: false,
            });
        }
    }

    fn entry_of(&self, object: &Object) -> Option<Entry<T>> {
        Some(Entry {
            version: object.meta.version(),
            object: Arc::new((self.reduce)(object)?),
            _charge: object.charge.clone(),
        })
    }

    /// For `replace`. An object that has not changed is not reduced again.
    fn listed_entry(&self, object: &Object) -> Option<(Box<Key>, Box<Entry<T>>)> {
        let (key, version) = (object.meta.key(), object.meta.version());
        let unchanged = match self.state.lock().objects.get(&key) {
            Some(known) if known.version == version => Some(Entry {
                version,
                object: known.object.clone(),
                _charge: object.charge.clone(),
            }),
            _ => None,
        };
        Some((
            key.into(),
            unchanged.or_else(|| self.entry_of(object))?.into(),
        ))
    }

    fn version(&self) -> u64 {
        self.state.lock().seen
    }

    /// For a collection that is turned off: it counts as listed, and stays empty.
    pub fn leave_empty(&self) {
        self.report(Ok(()));
    }

    /// A list says nothing of what vanished meanwhile, so the two sets are compared.
    fn replace(&self, listing: Listing<T>) {
        let mut state = self.state.lock();
        let initial = state.lists == 0;
        let mut before = std::mem::take(&mut state.objects);
        let mut changes = Vec::new();
        for (key, entry) in &listing {
            let old = before.remove(key).map(|old| old.object);
            if old
                .as_ref()
                .is_none_or(|old| !Arc::ptr_eq(old, &entry.object))
            {
                let new = Some(entry.object.clone());
                changes.push(Change {
                    key: Key::clone(key),
                    old,
                    new,
                    initial,
                });
            }
        }
        for (key, vanished) in before {
            changes.push(Change {
                key: *key,
                old: Some(vanished.object),
                new: None,
                initial,
            });
        }
        let versions = listing.values().map(|entry| entry.version);
        state.seen = versions.max().unwrap_or(0);
        state.objects = listing;
        state.lists += 1;
        drop(state);
        for change in &changes {
            self.notify(change);
        }
        self.changed.notify_waiters();
    }

    /// Gives whether the health has changed.
    fn set_health(&self, health: Result<()>) -> bool {
        let has_changed = self.state.lock().health.replace(health.clone()) != Some(health);
        self.changed.notify_waiters();
        if has_changed {
            for listener in self.health_listeners.read_recursive().iter() {
                listener();
            }
        }
        has_changed
    }

    fn notify(&self, change: &Change<T>) {
        for listener in self.listeners.read_recursive().iter() {
            listener(change);
        }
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
        cache.replace(
            objects
                .iter()
                .filter_map(|it| cache.listed_entry(it))
                .collect(),
        );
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
                .push((change.key.name.to_string(), change.new.is_some()));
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
        cache.on_applied(&object("a", 4));
        assert_eq!(cache.get(&key).as_deref(), Some(&5));

        cache.on_deleted(&object("a", 7));
        cache.keep(async { Ok(object("a", 6)) }).await.unwrap();
        assert_eq!(cache.get(&key), None);
    }
}
