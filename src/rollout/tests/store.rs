//! One kind of object in the simulated API, and the operator's cache of it.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use crate::rollout::clock::Time;

pub struct Store<T> {
    pub truth: BTreeMap<String, Arc<T>>,
    /// How many seconds the watch is behind.
    pub lag: i64,
    version: u64,
    undelivered: VecDeque<Delivery<T>>,
    watched: BTreeMap<String, Arc<T>>,
    /// The replies to the operator's own writes, until the watch has caught up with them.
    replies: BTreeMap<String, (u64, Arc<T>)>,
}

struct Delivery<T> {
    at: Time,
    version: u64,
    name: String,
    object: Option<Arc<T>>,
}

impl<T> Store<T> {
    pub fn new() -> Self {
        Self {
            truth: BTreeMap::new(),
            lag: 0,
            version: 0,
            undelivered: VecDeque::new(),
            watched: BTreeMap::new(),
            replies: BTreeMap::new(),
        }
    }

    /// The version that the next write gives.
    pub fn next_version(&self) -> String {
        (self.version + 1).to_string()
    }

    pub fn set(&mut self, name: &str, object: Option<T>, now: Time) {
        let object = object.map(Arc::new);
        self.version += 1;
        match &object {
            Some(object) => self.truth.insert(name.into(), object.clone()),
            None => self.truth.remove(name),
        };
        self.undelivered.push_back(Delivery {
            at: now,
            version: self.version,
            name: name.into(),
            object,
        });
    }

    /// The operator has had the reply to its write of this object.
    pub fn keep_reply(&mut self, name: &str) {
        if let Some(object) = self.truth.get(name) {
            self.replies
                .insert(name.into(), (self.version, object.clone()));
        }
    }

    /// Gives whether the watch has shown anything.
    pub fn deliver(&mut self, now: Time) -> bool {
        let due = self
            .undelivered
            .iter()
            .take_while(|delivery| delivery.at + self.lag <= now)
            .count();
        for Delivery {
            version,
            name,
            object,
            ..
        } in self.undelivered.drain(..due)
        {
            self.replies.retain(|_, (replied, _)| *replied > version);
            match object {
                Some(object) => self.watched.insert(name, object),
                None => self.watched.remove(&name),
            };
        }
        due > 0
    }

    /// As a standby has it, which has only watched.
    pub fn forget_replies(&mut self) {
        self.replies.clear();
    }

    pub fn list_anew(&mut self) {
        self.undelivered.clear();
        self.replies.clear();
        self.watched = self.truth.clone();
    }

    pub fn is_current(&self) -> bool {
        self.undelivered.is_empty()
    }

    pub fn knows_all(&self) -> bool {
        let is_known = |name| self.watched.contains_key(name) || self.replies.contains_key(name);
        self.truth.keys().all(is_known)
    }

    pub fn names(&self) -> Vec<String> {
        self.truth.keys().cloned().collect()
    }

    pub fn cached(&self) -> Vec<Arc<T>> {
        let mut cached: BTreeMap<_, _> = self.watched.iter().collect();
        cached.extend(
            self.replies
                .iter()
                .map(|(name, (_, object))| (name, object)),
        );
        cached.into_values().cloned().collect()
    }
}
