//! Starts the controller, and decides what wakes a registration.

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{context::Context, pass, saved::Saved};
use crate::{
    api::horizon::Placement,
    client::{CONCURRENT_STATUS_WRITES, Pace, Queue, cache::Cache},
    registry::{
        hub::{Hub, left_behind::LeftBehind},
        registration::{access::Access, labelling::StoredTarget},
    },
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

    let queue = Queue::new();
    wake_at_once(&context, &queue);
    wake_in_turn(&context, &queue);
    search_where_horizons_vanish(&context);
    queue.serve_each(stop, move |name| pass::run(context.clone(), name));
}

fn wake_at_once(context: &Context, queue: &Arc<Queue<Arc<str>>>) {
    let waker = queue.clone();
    context.hub.notifier.subscribe(move |cluster| {
        if let Placement::Target(name) = cluster {
            waker.wake(name.clone());
        }
    });
    let waker = queue.clone();
    context.left_behind.subscribe(move |change| {
        for record in change.sides() {
            waker.wake(record.cluster.as_str().into());
        }
    });
    let waker = queue.clone();
    context.saved.subscribe(move |change| {
        for saved in change.sides() {
            waker.wake(saved.cluster.as_str().into());
        }
    });
    let waker = queue.clone();
    context.hub.targets.subscribe(move |change| {
        if StoredTarget::has_changed(change) {
            waker.wake(change.key.name.clone());
        }
    });
    for (key, _) in context.hub.registry.entries.all() {
        queue.wake(key.name);
    }
}

fn wake_in_turn(context: &Context, queue: &Arc<Queue<Arc<str>>>) {
    let (queue, pace) = (
        queue.clone(),
        Arc::new(Pace::new(COUNTS_PER_SECOND, LONGEST_COUNT_WAIT)),
    );
    let schedule = move |name: &Arc<str>| queue.schedule(name.clone(), COUNT_DELAY + pace.book());
    let on_target = schedule.clone();
    context
        .hub
        .targets
        .subscribe(move |change| on_target(&change.key.name));
    context.hub.horizons.subscribe(move |change| {
        let is_edit = matches!((&change.old, &change.new), (Some(old), Some(new)) if old.placement == new.placement);
        if is_edit {
            return;
        }
        for horizon in change.sides() {
            if let Placement::Target(name) = &horizon.placement {
                schedule(name);
            }
        }
    });
}

/// As they do when the hub is restored.
fn search_where_horizons_vanish(context: &Arc<Context>) {
    let listener = context.clone();
    context.hub.horizons.subscribe(move |change| {
        if let (Some(gone), None) = (&change.old, &change.new)
            && let Some(name) = gone.placement.target_name()
        {
            listener.searches.remove(name);
        }
    });
}
