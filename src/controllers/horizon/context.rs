//! What the passes and the probes of all Horizons share.

use std::sync::Arc;

use dashmap::DashMap;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{
    api::{
        horizon::{Placement, stored::StoredHorizon},
        references::Reference,
    },
    client::{Queue, Retry, events::Events},
    dashboard::{options::Options, rewrites::Rewrites, soak::Soak},
    meta::Key,
    probe::state::{ProbeId, Probes},
    registry::hub::Hub,
};

pub struct Context {
    pub hub: Arc<Hub>,
    pub events: Events,
    pub options: Options,
    pub probes: Probes,
    /// The statuses that say that a cluster has gone, or is back, may all change at once. They
    /// wait apart from the others, and so hold none of those up.
    pub outage_statuses: Semaphore,
    pub other_statuses: Semaphore,
    /// Only of Horizons whose last pass did not finish.
    pub setbacks: DashMap<Key, Setback>,
    /// Only of Horizons that have had any of late.
    pub rewrites: DashMap<Key, Rewrites>,
    /// Only of fleets' members that are in one.
    pub soaks: DashMap<Key, Soak>,
    pub started: Instant,
    pub queues: DashMap<Placement, Arc<Queues>>,
    /// Starts a cluster's queues and their workers.
    pub open_queues: Box<dyn Fn(&Placement) -> Queues + Send + Sync>,
}

/// Each cluster has queues and workers of its own, so it fails alone.
pub struct Queues {
    pub passes: Arc<Queue<Key>>,
    pub probes: Arc<Queue<ProbeId>>,
    pub stop: CancellationToken,
}

/// What a pass that did not finish leaves for the next. Losing it costs only time.
pub struct Setback {
    pub retry: Retry,
    /// When this process first tried to tear the Horizon down.
    pub deleting_since: Option<Instant>,
    /// Children that could not be created, because something that the caches don't show has their
    /// name. The next pass reads those objects from the server.
    pub taken_names: Vec<Reference>,
}

impl Context {
    pub fn queues(&self, placement: &Placement) -> Arc<Queues> {
        let entry = self.queues.entry(placement.clone());
        entry
            .or_insert_with(|| Arc::new((self.open_queues)(placement)))
            .clone()
    }

    pub fn wake(&self, horizon: &StoredHorizon) {
        self.queues(&horizon.placement)
            .passes
            .wake(horizon.key.clone());
    }

    /// Wakes the Horizons that depend on a cluster.
    pub fn wake_all_on(&self, cluster: &Placement) {
        for (_, horizon) in self
            .hub
            .horizons
            .filter(|horizon| depends_on(horizon, cluster))
        {
            self.wake(&horizon);
        }
    }
}

/// A Horizon on any cluster depends on the hub too, for its status and its copies.
pub fn depends_on(horizon: &StoredHorizon, cluster: &Placement) -> bool {
    *cluster == Placement::Hub || horizon.placement == *cluster
}
