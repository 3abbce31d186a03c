//! What the reconciles of all registrations share.

use std::sync::{Arc, Weak};

use dashmap::DashMap;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::saved::Saved;
use crate::{
    client::Cache,
    meta::Key,
    registry::{Hub, LeftBehind, Session, registration::access::Access},
};

pub struct Context {
    pub hub: Arc<Hub>,
    pub access: Access,
    /// Lets only a few of these wait among the hub's status writes, so that they hold up no others.
    pub statuses: Semaphore,
    pub left_behind: Arc<Cache<LeftBehind>>,
    pub saved: Arc<Cache<Saved>>,
    /// When each cluster's permissions were last reviewed, or this process first saw it.
    pub reviewed_at: DashMap<Arc<str>, Instant>,
    pub renewed_at: DashMap<Arc<str>, Instant>,
    pub searches: DashMap<Arc<str>, Search>,
}

impl Context {
    pub fn forget(&self, cluster: &str) {
        self.reviewed_at.remove(cluster);
        self.renewed_at.remove(cluster);
        self.searches.remove(cluster);
    }
}

/// When a cluster was last searched for unclaimed dashboards.
pub struct Search {
    pub session: Weak<Session>,
    pub at: Instant,
    /// The session's `signs_of_unclaimed` before the search.
    pub signs: u64,
    /// The dashboards that it passed over, as they were to be deleted.
    pub left_behind: Vec<Key>,
}
