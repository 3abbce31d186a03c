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
        Snapshot, StoredFleet, StoredRevision,
        clock::Time,
        focus::{Focus, MemberNames},
        members::Readings,
        memory::Memory,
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
    pub earlier_work: DashMap<Key, EarlierWork>,
    /// A fleet has an entry only if nothing but these members has changed since its last plan.
    pub changed_members: DashMap<Key, MemberNames>,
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

/// What one reconcile of a fleet leaves for the next. Losing it costs only time.
#[derive(Default)]
pub struct EarlierWork {
    pub readings: Readings,
    pub targets: Targets,
    /// With the time at which the next whole plan is due.
    pub focus: Option<(Focus, Instant)>,
}

impl Context {
    pub fn now(&self) -> Time {
        self.leading_since + self.started.elapsed().as_secs().cast_signed()
    }

    pub fn forget(&self, fleet: &Key) {
        self.earlier_work.remove(fleet);
        self.changed_members.remove(fleet);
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
