//! What the reconciles of all fleets share.

use std::sync::Arc;

use dashmap::DashMap;
use tokio::time::Instant;

use super::{profiles::Profiles, workers::Workers};
use crate::{
    api::decision::StoredDecision,
    client::{Cache, Events},
    meta::{Key, Kind, kinds},
    registry::{Hub, shard_leases::ShardLeases},
    rollout::{
        Snapshot, StoredFleet, StoredRevision, clock::Time, members::Readings, memory::Memory,
        targets::Targets,
    },
};

pub struct Context {
    pub hub: Arc<Hub>,
    pub events: Events,
    pub fleets: Arc<Cache<StoredFleet>>,
    pub revisions: Arc<Cache<StoredRevision>>,
    pub decisions: Arc<Cache<StoredDecision>>,
    /// Secrets, and ConfigMaps.
    pub snapshots: [Arc<Cache<Snapshot>>; 2],
    /// `None` if there is no other shard, or none has a Lease.
    pub shards: Option<ShardLeases>,
    pub workers: Workers,
    /// What each fleet's last reconcile read and rendered.
    pub earlier_work: DashMap<Key, (Readings, Targets)>,
    pub profiles: Profiles,
    /// No reconcile of the fleet starts before then.
    pub rests_until: DashMap<Key, Instant>,
    /// When this process last wrote the fleet's status.
    pub reported_at: DashMap<Key, Instant>,
    pub memories: DashMap<Key, Memory>,
    /// When this process began to lead, by the wall clock and by the monotonic one.
    pub leading_since: Time,
    pub started: Instant,
    /// Tells this process from every earlier leader.
    pub leader: Arc<str>,
    pub has_webhook: bool,
}

impl Context {
    pub fn now(&self) -> Time {
        self.leading_since + self.started.elapsed().as_secs().cast_signed()
    }

    pub fn forget(&self, fleet: &Key) {
        self.earlier_work.remove(fleet);
        self.rests_until.remove(fleet);
        self.reported_at.remove(fleet);
        self.memories.remove(fleet);
    }

    pub fn snapshots_of(&self, kind: Kind) -> &Cache<Snapshot> {
        let [secrets, config_maps] = &self.snapshots;
        if kind == kinds::SECRET {
            secrets
        } else {
            config_maps
        }
    }
}
