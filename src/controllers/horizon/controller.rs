//! Starts the controller, and decides what wakes a Horizon.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use dashmap::DashMap;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{
    context::{Context, Queues},
    garbage_collector, gauges, pass, probes, takeover, watches,
};
use crate::{
    api::horizon::{Placement, stored::StoredHorizon},
    client::{
        CONCURRENT_STATUS_WRITES, Queue,
        cache::{Cache, Change},
        events::Events,
        spawn_until,
    },
    dashboard::options::Options,
    probe::state::Probes,
    registry::hub::{Hub, left_behind::LeftBehind},
};

/// A cluster's watches stop between one and two of these after its last Horizon has gone.
const IDLE_CHECK: Duration = Duration::from_secs(30);
const PROBES_PER_CLUSTER: usize = 8;

pub fn start(
    hub: Arc<Hub>,
    events: Events,
    left_behind: Arc<Cache<LeftBehind>>,
    options: Options,
    stop: &CancellationToken,
) {
    let context = Arc::new_cyclic(|this: &Weak<Context>| {
        let (this, stop) = (this.clone(), stop.clone());
        Context {
            hub,
            events,
            options,
            probes: Probes::default(),
            outage_statuses: Semaphore::new(CONCURRENT_STATUS_WRITES),
            other_statuses: Semaphore::new(CONCURRENT_STATUS_WRITES),
            setbacks: DashMap::new(),
            rewrites: DashMap::new(),
            soaks: DashMap::new(),
            started: Instant::now(),
            queues: DashMap::new(),
            open_queues: Box::new(move |placement| open_queues(&this, placement, &stop)),
        }
    });
    let listener = context.clone();
    context
        .hub
        .notifier
        .subscribe(move |cluster| listener.wake_all_on(cluster));
    let listener = context.clone();
    context
        .hub
        .horizons
        .subscribe(move |change| on_change(&listener, change));
    let listener = context.clone();
    context
        .hub
        .user_objects
        .subscribe(move |news| watches::wake_those_that_name(&listener, news));
    garbage_collector::start(context.hub.clone(), left_behind, stop);
    spawn_until(
        stop,
        takeover::run(context.hub.clone(), context.options.takeover_wait),
    );
    gauges::publish(&context);
    spawn_until(stop, close_idle_queues(context));
}

fn open_queues(context: &Weak<Context>, placement: &Placement, stop: &CancellationToken) -> Queues {
    let queues = Queues {
        passes: Queue::new(),
        probes: Queue::new(),
        stop: stop.child_token(),
    };
    // Only the context calls this, so it is still there.
    let Some(context) = context.upgrade() else {
        return queues;
    };
    let workers = context.options.workers_per_cluster;
    let (for_passes, placement) = (context.clone(), placement.clone());
    queues.passes.serve(&queues.stop, workers, move |key| {
        pass::run(for_passes.clone(), placement.clone(), key)
    });
    queues
        .probes
        .serve(&queues.stop, PROBES_PER_CLUSTER, move |probe| {
            probes::run(context.clone(), probe)
        });
    queues
}

fn on_change(context: &Context, change: &Change<StoredHorizon>) {
    match (&change.old, &change.new) {
        (Some(old), Some(new)) if old.uid == new.uid => {
            if needs_a_pass(old, new) {
                context.wake(new);
            }
        }
        (old, new) => {
            if let Some(gone) = old {
                forget(context, gone);
            }
            if let Some(created) = new {
                context.wake(created);
            }
        }
    }
}

/// Our own writes, of the status and the finalizer, need none. A wiped status does, and
/// so does a stored login result, as its Job can now go.
fn needs_a_pass(old: &StoredHorizon, new: &StoredHorizon) -> bool {
    old.generation != new.generation
        || old.is_deleting != new.is_deleting
        || old.annotations != new.annotations
        || old.finalizers.len() > new.finalizers.len()
        || old.status.last_login_check != new.status.last_login_check
        || old.status != new.status && new.status.observed_generation < Some(1)
}

fn forget(context: &Context, horizon: &StoredHorizon) {
    context.setbacks.remove(&horizon.key);
    context.rewrites.remove(&horizon.key);
    context.soaks.remove(&horizon.key);
    context.probes.stop_all(&horizon.key);
    if let Some(queues) = context.queues.get(&horizon.placement) {
        queues.passes.forget(&horizon.key);
    }
}

async fn close_idle_queues(context: Arc<Context>) {
    let hub = &context.hub;
    let is_unused = |cluster: &Placement| hub.horizons_on(cluster) == 0;
    let mut idle = Vec::new();
    loop {
        tokio::time::sleep(IDLE_CHECK).await;
        for cluster in &idle {
            // Checked under the map's lock, so a Horizon that arrives now gets new queues.
            let Some((_, queues)) = context
                .queues
                .remove_if(cluster, |cluster, _| is_unused(cluster))
            else {
                continue;
            };
            queues.stop.cancel();
            if let Placement::Target(name) = cluster
                && let Ok(session) = hub.registry.session(name)
            {
                session.watches.stop_all();
            }
        }
        idle = context
            .queues
            .iter()
            .map(|entry| entry.key().clone())
            .filter(is_unused)
            .collect();
    }
}
