//! What the reconciles and the probes of all Horizons share.

use std::sync::{Arc, Weak, atomic::Ordering};

use dashmap::DashMap;
use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    api::{Placement, StoredHorizon},
    client::{CONCURRENT_STATUS_WRITES, Controller, Events, Retry},
    dashboard::{accounts::Accounts, observed::Earlier, options::Options},
    meta::{self, Key},
    probe::state::Probes,
    registry::Hub,
};

pub struct Context {
    pub hub: Arc<Hub>,
    pub events: Events,
    pub options: Options,
    pub probes: Probes,
    pub accounts: Mutex<Accounts>,
    /// The statuses that say that a cluster has gone, or is back, may all change at once. They
    /// wait apart from the others, and so hold none of those up.
    pub outage_statuses: Semaphore,
    pub other_statuses: Semaphore,
    /// By the UID of a fleet, while any of its members has a status to write.
    pub status_turns: DashMap<String, Weak<Semaphore>>,
    pub memories: DashMap<Key, Memory>,
    pub started: Instant,
    /// Of each cluster that has a Horizon.
    pub workers: DashMap<Placement, Workers>,
}

/// Each cluster has a controller of its own, so it fails alone.
pub struct Workers {
    pub controller: Controller,
    pub probe_permits: Arc<Semaphore>,
    pub stop: CancellationToken,
}

/// What one reconcile of a Horizon leaves for the next. Losing it costs only time.
#[derive(Default)]
pub struct Memory {
    pub earlier: Earlier,
    /// While reconciles fail.
    pub retry: Option<Box<Retry>>,
    /// When this process first tried to tear the Horizon down.
    pub deleting_since: Option<Instant>,
}

impl Context {
    /// What a member waits for before its status joins the queue.
    pub fn status_turns_of(&self, horizon: &StoredHorizon) -> Option<Arc<Semaphore>> {
        let fleet = horizon.controller.as_ref()?;
        if let Some(turns) = self.status_turns.get(fleet).and_then(|it| it.upgrade()) {
            return Some(turns);
        }
        self.status_turns
            .retain(|_, turns| turns.strong_count() > 0);
        let turns = Arc::new(Semaphore::new(CONCURRENT_STATUS_WRITES));
        self.status_turns
            .insert(fleet.clone(), Arc::downgrade(&turns));
        Some(turns)
    }

    pub fn trigger(&self, horizon: &StoredHorizon) {
        if let Some(workers) = self.workers.get(&horizon.placement) {
            workers.controller.trigger(horizon.key.clone());
        }
    }

    /// Triggers the Horizons that depend on a cluster.
    pub fn trigger_all_on(&self, cluster: &Placement) {
        for (_, horizon) in self
            .hub
            .horizons
            .filter(|horizon| depends_on(horizon, cluster))
        {
            self.trigger(&horizon);
        }
    }

    /// Has the cluster searched for dashboards that no Horizon claims.
    pub fn suspect_unclaimed(&self, cluster: &Placement) {
        if let Placement::Target(name) = cluster
            && let Ok(session) = self.hub.registry.session(name)
        {
            session.signs_of_unclaimed.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub fn forget(&self, horizon: &Key) {
        self.memories.remove(horizon);
        self.probes.stop_all(horizon);
        self.accounts
            .lock()
            .forget(horizon, meta::now().as_second());
    }
}

/// A Horizon on any cluster depends on the hub too, for its status and its copies.
pub fn depends_on(horizon: &StoredHorizon, cluster: &Placement) -> bool {
    *cluster == Placement::Hub || horizon.placement == *cluster
}
