//! Starts the controller, and decides what triggers a registration.

use std::{sync::Arc, time::Duration};

use dashmap::{DashMap, DashSet};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{
    context::Context,
    reconcile::{error_policy, reconcile},
    saved::Saved,
};
use crate::{
    client::{
        CONCURRENT_STATUS_WRITES, Cache, Controller, Pace,
        controller::{UNLIMITED, store_of},
        spawn_until,
    },
    meta::Key,
    registry::{Hub, LeftBehind, StoredTarget, registration::access::Access},
};

/// With the pace on top, a burst of Horizons costs few writes of their count.
const COUNT_DELAY: Duration = Duration::from_secs(2);
const COUNTS_PER_SECOND: u32 = 2;
const LONGEST_COUNT_WAIT: Duration = Duration::from_secs(30);

pub fn start(
    hub: Arc<Hub>,
    access: Access,
    left_behind: Arc<Cache<LeftBehind>>,
    stop: &CancellationToken,
) {
    if hub.registry.scope().is_none() {
        return;
    }
    let context = Arc::new(Context {
        saved: Saved::watch(&hub),
        hub,
        access,
        statuses: Semaphore::new(CONCURRENT_STATUS_WRITES),
        left_behind,
        reviewed_at: DashMap::new(),
        renewed_at: DashMap::new(),
        searches: DashMap::new(),
    });

    spawn_until(stop, run(context, stop.clone()));
}

async fn run(context: Arc<Context>, stop: CancellationToken) {
    context.hub.registry.entries.synced().await;
    context.hub.horizons.synced().await;
    let store = store_of(&cluster_names(&context));
    let controller = Controller::start(
        store,
        UNLIMITED,
        reconcile,
        error_policy,
        context.clone(),
        &stop,
    );
    trigger_at_once(&context, &controller);
    trigger_at_a_pace(&context, controller);
}

/// Each name that has a registration, a TargetCluster, or both.
fn cluster_names(context: &Arc<Context>) -> Arc<Cache<Key>> {
    let names = Cache::derived();
    let (updated, listener) = (names.clone(), context.clone());
    let update = move |key: &Key| {
        let hub = &listener.hub;
        let exists = hub.registry.entries.get(key).is_some() || hub.targets.get(key).is_some();
        let name = Key::cluster_scoped(&key.name);
        updated.put(name.clone(), exists.then_some(name));
        if !exists {
            listener.forget(&key.name);
        }
    };
    let on_target = update.clone();
    context
        .hub
        .targets
        .subscribe(move |change| on_target(&change.key));
    context
        .hub
        .registry
        .entries
        .subscribe(move |change| update(&change.key));
    names
}

fn trigger_at_once(context: &Context, controller: &Controller) {
    let controller = controller.clone();
    let trigger = move |name: &str| controller.trigger(Key::cluster_scoped(name));
    let on_cluster = trigger.clone();
    context
        .hub
        .notifier
        .subscribe(move |cluster| cluster.target_name().into_iter().for_each(&on_cluster));
    let on_record = trigger.clone();
    context
        .left_behind
        .subscribe(move |change| change.sides().for_each(|it| on_record(&it.cluster)));
    let on_saved = trigger.clone();
    context
        .saved
        .subscribe(move |change| change.sides().for_each(|it| on_saved(&it.cluster)));
    let on_registration = trigger.clone();
    context
        .hub
        .registry
        .entries
        .subscribe(move |change| on_registration(&change.key.name));
    context.hub.targets.subscribe(move |change| {
        if StoredTarget::has_changed(change) {
            trigger(&change.key.name);
        }
    });
}

fn trigger_at_a_pace(context: &Context, controller: Controller) {
    let pace = Arc::new(Pace::new(COUNTS_PER_SECOND, LONGEST_COUNT_WAIT));
    let scheduled = Arc::new(DashSet::new());
    let schedule = move |name: &str| {
        let key = Key::cluster_scoped(name);
        if scheduled.insert(key.clone()) {
            let (delay, scheduled, controller) = (
                COUNT_DELAY + pace.book(),
                scheduled.clone(),
                controller.clone(),
            );
            tokio::spawn(async move {
                tokio::time::sleep(delay).await;
                scheduled.remove(&key);
                controller.trigger(key);
            });
        }
    };
    let on_target = schedule.clone();
    context
        .hub
        .targets
        .subscribe(move |change| on_target(&change.key.name));
    context.hub.horizons.subscribe(move |change| {
        let is_edit = matches!((&change.old, &change.new), (Some(old), Some(new)) if old.placement == new.placement);
        if !is_edit {
            change.sides().filter_map(|horizon| horizon.placement.target_name()).for_each(&schedule);
        }
    });
}
