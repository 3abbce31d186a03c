//! Starts a controller for each cluster, and decides what triggers a Horizon's reconcile.

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use kube::runtime::controller::Action;
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{
    context::{Context, Workers},
    garbage_collector, gauges,
    reconcile::{error_policy, reconcile},
    takeover, watches,
};
use crate::{
    api::{Placement, StoredHorizon},
    client::{
        CONCURRENT_STATUS_WRITES, Cache, Controller, Events,
        controller::{Store, store_of},
        spawn_until,
    },
    dashboard::{accounts::Accounts, options::Options},
    probe::state::Probes,
    registry::{Hub, LeftBehind},
};

/// A cluster's watches stop between one and two of these after its last Horizon has gone.
const IDLE_CHECK: Duration = Duration::from_secs(30);
const PROBES_PER_CLUSTER: usize = 8;

pub fn start(
    hub: &Arc<Hub>,
    events: Events,
    left_behind: Arc<Cache<LeftBehind>>,
    options: Options,
    stop: &CancellationToken,
) {
    garbage_collector::start(hub.clone(), left_behind, stop);
    spawn_until(stop, takeover::run(hub.clone(), options.takeover_wait));
    let context = Arc::new(Context {
        hub: hub.clone(),
        events,
        options,
        accounts: Accounts::default().into(),
        probes: Probes::default(),
        outage_statuses: Semaphore::new(CONCURRENT_STATUS_WRITES),
        other_statuses: Semaphore::new(CONCURRENT_STATUS_WRITES),
        status_turns: DashMap::new(),
        memories: DashMap::new(),
        started: Instant::now(),
        workers: DashMap::new(),
    });
    watch_horizons(context.clone(), stop.clone());
    let listener = context.clone();
    hub.notifier
        .subscribe(move |cluster| listener.trigger_all_on(cluster));
    let listener = context.clone();
    hub.user_objects
        .subscribe(move |changed| watches::trigger_those_that_name(&listener, changed));
    // Until the registrations' first list has ended, no Horizon on a target is known to be ours.
    let (listener, registrations) = (context.clone(), hub.registry.entries.clone());
    spawn_until(stop, async move {
        let _ = registrations.listed().await;
        listener.trigger_all_on(&Placement::Hub);
    });
    gauges::publish(&context);
    spawn_until(stop, stop_idle_workers(context));
}

fn watch_horizons(context: Arc<Context>, stop: CancellationToken) {
    let horizons = context.hub.horizons.clone();
    let store = store_of(&horizons);
    horizons.subscribe(move |change| {
        if let Some(old) = &change.old
            && change.new.as_ref().is_none_or(|new| new.uid != old.uid)
        {
            context.suspect_unclaimed(&old.placement);
        }
        match (&change.old, &change.new) {
            (Some(old), Some(new)) if old.uid != new.uid => context.forget(&change.key),
            (Some(old), Some(new)) if !needs_a_reconcile(old, new) => return,
            (_, Some(_)) => {}
            (_, None) => context.forget(&change.key),
        }
        if let Some(horizon) = &change.new {
            let entry = context.workers.entry(horizon.placement.clone());
            entry.or_insert_with(|| start_workers(&context, &store, &horizon.placement, &stop));
            context.trigger(horizon);
        }
    });
}

fn start_workers(
    context: &Arc<Context>,
    store: &Store<StoredHorizon>,
    cluster: &Placement,
    stop: &CancellationToken,
) -> Workers {
    let (cluster, stop) = (cluster.clone(), stop.child_token());
    let if_on_this_cluster = move |horizon: Arc<StoredHorizon>, context| {
        // A requeue may outlive its Horizon, whose name another cluster's has taken.
        let is_here = horizon.placement == cluster;
        async move {
            if is_here {
                reconcile(horizon, context).await
            } else {
                Ok(Action::await_change())
            }
        }
    };
    let workers = context.options.workers_per_cluster;
    Workers {
        controller: Controller::start(
            store.clone(),
            workers,
            if_on_this_cluster,
            error_policy,
            context.clone(),
            &stop,
        ),
        probe_permits: Arc::new(Semaphore::new(PROBES_PER_CLUSTER)),
        stop,
    }
}

/// Our own writes, of the status and the finalizer, need none. A wiped status does, and
/// so does a stored login result, as its Job can now go.
fn needs_a_reconcile(old: &StoredHorizon, new: &StoredHorizon) -> bool {
    old.generation != new.generation
        || old.is_deleting != new.is_deleting
        || old.annotations != new.annotations
        || old.finalizers.len() > new.finalizers.len()
        || old.status.last_login_check != new.status.last_login_check
        || old.status != new.status && new.status.observed_generation < Some(1)
}

async fn stop_idle_workers(context: Arc<Context>) {
    let hub = &context.hub;
    let is_unused = |cluster: &Placement| hub.horizons_on(cluster) == 0;
    let mut idle = Vec::new();
    loop {
        tokio::time::sleep(IDLE_CHECK).await;
        for cluster in &idle {
            // Checked under the map's lock, so a Horizon that arrives now gets new workers.
            let Some((_, workers)) = context
                .workers
                .remove_if(cluster, |cluster, _| is_unused(cluster))
            else {
                continue;
            };
            workers.stop.cancel();
            if let Placement::Target(name) = cluster
                && let Ok(session) = hub.registry.session(name)
            {
                session.watches.stop_all();
            }
        }
        idle = context
            .workers
            .iter()
            .map(|entry| entry.key().clone())
            .filter(is_unused)
            .collect();
    }
}
