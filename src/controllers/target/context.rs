//! What the passes over all registrations share.

use std::sync::Arc;

use dashmap::DashMap;
use tokio::time::Instant;

use crate::{
    api::target_cluster::TargetClusterStatus,
    clusters::{access::Access, hub::Hub, left_behind::LeftBehind},
    k8s::{
        cache::Cache,
        client::{Meta, Object},
    },
};

pub struct Context {
    pub hub: Arc<Hub>,
    pub access: Access,
    pub targets: Arc<Cache<StoredTarget>>,
    pub left_behind: Arc<Cache<LeftBehind>>,
    /// When each cluster's permissions were last reviewed, or this process first saw it.
    pub reviewed_at: DashMap<Arc<str>, Instant>,
}

/// A TargetCluster as the hub holds it.
pub struct StoredTarget {
    pub meta: Meta,
    pub status: TargetClusterStatus,
}

impl StoredTarget {
    pub fn of(object: &Object) -> Self {
        Self {
            meta: object.meta.clone(),
            status: object.status().unwrap_or_default(),
        }
    }
}
