//! What the passes over all fleets share.

use std::sync::Arc;

use dashmap::DashMap;

use super::{record::Time, revision::StoredRevision, stored::StoredFleet, targets::Targets};
use crate::{
    clusters::hub::Hub,
    k8s::{cache::Cache, events::Events},
    meta::Key,
};

pub struct Context {
    pub hub: Arc<Hub>,
    pub events: Events,
    pub fleets: Arc<Cache<StoredFleet>>,
    pub revisions: Arc<Cache<StoredRevision>>,
    /// What each fleet's last pass rendered.
    pub targets: DashMap<Key, Targets>,
    pub leading_since: Time,
    pub has_webhook: bool,
}
