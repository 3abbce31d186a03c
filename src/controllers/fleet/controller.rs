//! Starts the controller, and decides what triggers a fleet.

use std::sync::Arc;

use dashmap::DashMap;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{
    context::Context,
    metrics,
    profiles::Profiles,
    reconcile::{are_caches_current, error_policy, reconcile},
    workers::Workers,
};
use crate::{
    api::{
        self, Placement, StoredHorizon,
        decision::StoredDecision,
        fleet::{member::FLEET, pins},
    },
    client::{
        Cache, Change, Controller, Events, ListWatch,
        controller::{UNLIMITED, store_of},
        spawn_until,
    },
    meta::{self, Key, kinds},
    registry::{Hub, StoredTarget, shard_leases::ShardLeases},
    rollout::{Snapshot, StoredFleet, StoredRevision, stored::revision},
};

pub fn start(
    hub: Arc<Hub>,
    events: Events,
    shards: Option<ShardLeases>,
    has_webhook: bool,
    stop: &CancellationToken,
) {
    let fleets = Cache::new(|object| Some(StoredFleet::of(object)));
    let revisions = Cache::new(StoredRevision::of);
    hub.cluster
        .follow(&fleets, ListWatch::new(api::FLEET, hub.scope.clone()));
    let source = ListWatch::new(kinds::CONTROLLER_REVISION, hub.scope.clone());
    hub.cluster
        .follow(&revisions, source.labelled(revision::REVISION_LABEL));
    let decisions = Cache::new(StoredDecision::of);
    hub.cluster
        .follow(&decisions, ListWatch::new(api::DECISION, hub.scope.clone()));
    let snapshots = [
        Cache::new(|object| Snapshot::of(kinds::SECRET, object)),
        Cache::new(|object| Snapshot::of(kinds::CONFIG_MAP, object)),
    ];
    for (cache, kind) in snapshots.iter().zip([kinds::SECRET, kinds::CONFIG_MAP]) {
        let source = ListWatch::new(kind, hub.scope.clone()).labelled(pins::SNAPSHOT);
        hub.cluster.follow(cache, source.metadata_only());
    }

    let context = Arc::new(Context {
        profiles: Profiles::follow(&hub),
        hub,
        events,
        fleets,
        revisions,
        decisions,
        snapshots,
        shards,
        workers: Workers::default(),
        earlier_work: DashMap::new(),
        changed_members: DashMap::new(),
        rests_until: DashMap::new(),
        reported_at: DashMap::new(),
        memories: DashMap::new(),
        leading_since: meta::now().as_second(),
        started: Instant::now(),
        leader: format!("{:08x}", fastrand::u32(..)).into(),
        has_webhook,
    });
    metrics::publish(&context);
    spawn_until(stop, run(context, stop.clone()));
}

async fn run(context: Arc<Context>, stop: CancellationToken) {
    // Until these are listed, a missing registration or member means nothing.
    context.hub.registry.entries.synced().await;
    context.hub.horizons.synced().await;
    let _ = are_caches_current(&context).await;
    let store = store_of(&context.fleets);
    let controller = Controller::start(
        store,
        UNLIMITED,
        reconcile,
        error_policy,
        context.clone(),
        &stop,
    );
    let triggers = Triggers {
        context,
        controller,
    };
    trigger_the_fleet_concerned(&triggers);
    trigger_all_fleets(&triggers, &stop);
}

#[derive(Clone)]
struct Triggers {
    context: Arc<Context>,
    controller: Controller,
}

impl Triggers {
    fn whole_plan(&self, fleet: Key) {
        self.context.changed_members.remove(&fleet);
        self.controller.trigger(fleet);
    }

    fn step(&self, fleet: Key, member: &Key) {
        if let Some(mut changed) = self.context.changed_members.get_mut(&fleet) {
            changed.insert(member.name.clone());
        }
        self.controller.trigger(fleet);
    }

    fn on_a_horizon(&self, change: &Change<StoredHorizon>) {
        if let (Some(old), Some(new)) = (&change.old, &change.new)
            && let Some(fleet) = new.annotations.get(FLEET)
            && (&old.uid, old.annotations.get(FLEET)) == (&new.uid, Some(fleet))
        {
            if !is_a_repeated_login(old, new) {
                self.step(change.key.sibling(fleet), &change.key);
            }
            return;
        }
        for fleet in change.sides().filter_map(|it| it.annotations.get(FLEET)) {
            self.whole_plan(change.key.sibling(fleet));
        }
    }
}

fn trigger_the_fleet_concerned(triggers: &Triggers) {
    let context = &triggers.context;
    let trigger = triggers.clone();
    context
        .fleets
        .subscribe(move |change| match (&change.old, &change.new) {
            (Some(old), Some(new)) if !needs_a_reconcile(old, new) => {}
            (_, Some(_)) => trigger.whole_plan(change.key.clone()),
            (_, None) => trigger.context.forget(&change.key),
        });
    // A step reads the revisions too.
    let fleets = triggers.controller.clone();
    context.revisions.subscribe(move |change| {
        for revision in change.sides() {
            fleets.trigger(change.key.sibling(&revision.fleet));
        }
    });
    let trigger = triggers.clone();
    context.decisions.subscribe(move |change| {
        if let Some(decision) = &change.new {
            trigger.whole_plan(change.key.sibling(&decision.spec.fleet));
        }
    });
    let trigger = triggers.clone();
    let horizons = &context.hub.horizons;
    horizons.subscribe(move |change| trigger.on_a_horizon(change));
    let trigger = triggers.clone();
    context.hub.user_objects.subscribe(move |changed| {
        if *changed.cluster == Placement::Hub && !changed.may_be_a_child {
            for (key, _) in trigger.context.fleets.with_prefix(&changed.key.sibling("")) {
                trigger.whole_plan(key);
            }
        }
    });
}

fn trigger_all_fleets(triggers: &Triggers, stop: &CancellationToken) {
    let (context, trigger) = (&triggers.context, triggers.clone());
    let hub = &context.hub;
    let trigger_all = move || {
        for (key, _) in trigger.context.fleets.all() {
            trigger.whole_plan(key);
        }
    };
    if let Some(shards) = context.shards.clone() {
        spawn_until(stop, shards.on_change(trigger_all.clone()));
    }
    hub.horizons.subscribe_to_health(trigger_all.clone());
    hub.registry
        .entries
        .subscribe_to_health(trigger_all.clone());
    hub.targets.subscribe_to_health(trigger_all.clone());
    context.fleets.subscribe_to_health(trigger_all.clone());
    context.revisions.subscribe_to_health(trigger_all.clone());
    let on_registration = trigger_all.clone();
    hub.registry.entries.subscribe(move |_| on_registration());
    hub.targets.subscribe(move |change| {
        if StoredTarget::has_changed(change) {
            trigger_all();
        }
    });
}

/// Every member writes one every few minutes, and it tells the fleet nothing.
fn is_a_repeated_login(old: &StoredHorizon, new: &StoredHorizon) -> bool {
    old.status.last_login_check != new.status.last_login_check
        && old.status.conditions == new.status.conditions
        && old.status.soak == new.status.soak
        && old.status.last_look == new.status.last_look
        && old.generation == new.generation
        && old.is_deleting == new.is_deleting
        && old.annotations == new.annotations
}

/// Our own status write needs none. A wiped status does.
fn needs_a_reconcile(old: &StoredFleet, new: &StoredFleet) -> bool {
    old.uid != new.uid
        || old.generation != new.generation
        || old.annotations != new.annotations
        || old.change_cause != new.change_cause
        || old.finalizers.len() > new.finalizers.len()
        || new.status.conditions.0.is_empty()
}
