//! What the passes over all registrations share.

use std::sync::Arc;

use dashmap::DashMap;
use tokio::time::Instant;

use crate::{
    clusters::{access::Access, hub::Hub, left_behind::LeftBehind},
    k8s::cache::Cache,
};

pub struct Context {
    pub hub: Arc<Hub>,
    pub access: Access,

    pub left_behind: Arc<Cache<LeftBehind>>,
    /// When each cluster's permissions were last reviewed, or this process first saw it.
    pub reviewed_at: DashMap<Arc<str>, Instant>,
    pub renewed_at: DashMap<Arc<str>, Instant>,
}
