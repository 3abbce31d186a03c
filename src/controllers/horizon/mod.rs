//! One Horizon: observe, plan, apply, report; and its teardown.
//!
//! Each cluster has a lane of its own, with its own queue and workers, so it fails alone.

mod children;
mod failure;
mod janitor;
mod pass;
mod plan;
mod probe;
mod steps;
mod teardown;

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{
    api::{conditions::READY, reason::Reason, references},
    clusters::{
        HUB, Notice, Session,
        hub::{Hub, StoredHorizon},
        left_behind::LeftBehind,
        registry::Unavailable,
    },
    k8s::{
        Queue, Retry,
        cache::{Cache, Change},
        events::Events,
        spawn_until,
    },
    meta::Key,
    render,
    telemetry::metrics::{METRICS, cluster_label, labels},
};

/// A cluster's watches stop between one and two of these after its last Horizon has gone.
const IDLE_CHECK: Duration = Duration::from_secs(30);
const PROBES_PER_CLUSTER: usize = 8;

pub struct Options {
    pub render: render::Options,
    /// Empty for none.
    pub default_secret_store: String,
    pub workers_per_cluster: usize,
    pub sync_period: Duration,
    pub teardown_timeout: Duration,
    /// Whether the hub's Service names resolve.
    pub in_cluster: bool,
}

pub struct Controller {
    hub: Arc<Hub>,
    events: Events,
    options: Options,
    lanes: DashMap<Arc<str>, Arc<Lane>>,
    retries: DashMap<Key, Retry>,
    probes: probe::Probes,
    /// When this process first failed to tear a Horizon down.
    stuck_since: DashMap<Key, Instant>,
    stop: CancellationToken,
}

struct Lane {
    passes: Arc<Queue<Key>>,
    probes: Arc<Queue<(Key, probe::Check)>>,
    stop: CancellationToken,
}

impl Controller {
    pub fn start(
        hub: Arc<Hub>,
        events: Events,
        left: Arc<Cache<LeftBehind>>,
        options: Options,
        stop: &CancellationToken,
    ) {
        let controller = Arc::new(Self {
            hub,
            events,
            options,
            lanes: DashMap::new(),
            retries: DashMap::new(),
            probes: probe::Probes::new(),
            stuck_since: DashMap::new(),
            stop: stop.clone(),
        });
        let this = controller.clone();
        controller
            .hub
            .notifier
            .subscribe(move |cluster, notice| this.on_notice(cluster, notice));
        let this = controller.clone();
        controller
            .hub
            .horizons
            .subscribe(move |change| this.on_horizon(change));
        janitor::start(controller.clone(), left);
        controller.clone().publish_gauges();
        spawn_until(stop, controller.close_idle_lanes());
    }

    fn on_horizon(self: &Arc<Self>, change: &Change<StoredHorizon>) {
        if let Some(old) = change
            .old
            .as_ref()
            .filter(|old| change.new.as_ref().is_none_or(|new| new.uid != old.uid))
        {
            self.retries.remove(&old.key);
            self.stuck_since.remove(&old.key);
            self.probes.forget(&old.key);
            self.lanes
                .get(&old.cluster)
                .inspect(|lane| lane.passes.forget(&old.key));
        }
        let Some(new) = &change.new else { return };
        // Our own status write is no reason for another pass; a wiped status is.
        let is_same = |old: &Arc<StoredHorizon>| {
            (&old.uid, old.generation, old.deleted_at, &old.annotations)
                == (&new.uid, new.generation, new.deleted_at, &new.annotations)
                && old.finalizers.len() <= new.finalizers.len()
                && (old.status == new.status || new.status.observed_generation.is_some())
        };
        if !change.old.as_ref().is_some_and(is_same) {
            self.wake(new);
        }
    }

    fn on_notice(self: &Arc<Self>, cluster: &str, notice: &Notice) {
        let horizons = &self.hub.horizons;
        // A Horizon on any cluster depends on the hub, for its status and its copies.
        let depends = |horizon: &StoredHorizon| cluster == HUB || &*horizon.cluster == cluster;
        let woken = match notice {
            Notice::Child(owner) => {
                return horizons
                    .get(owner)
                    .filter(|horizon| &*horizon.cluster == cluster)
                    .iter()
                    .for_each(|h| self.wake(h));
            }
            Notice::Cluster => horizons.filter(depends),
            Notice::Referenced(kind, key) => {
                let reference = references::Reference::new(*kind, &key.name);
                let names_it = |spec| references::needed_by(spec).contains_key(&reference);
                let candidates = horizons.with_prefix(&key.sibling(""));
                return candidates
                    .iter()
                    .filter(|(_, h)| depends(h) && h.spec.as_ref().is_ok_and(names_it))
                    .for_each(|(_, h)| self.wake(h));
            }
        };
        woken.iter().for_each(|(_, horizon)| self.wake(horizon));
    }

    fn wake(self: &Arc<Self>, horizon: &StoredHorizon) {
        self.lane(&horizon.cluster).passes.wake(horizon.key.clone());
    }

    fn lane(self: &Arc<Self>, cluster: &Arc<str>) -> Arc<Lane> {
        let lane = self.lanes.entry(cluster.clone()).or_insert_with(|| {
            let lane = Lane {
                passes: Queue::new(),
                probes: Queue::new(),
                stop: self.stop.child_token(),
            };
            let (this, name) = (self.clone(), cluster.clone());
            lane.passes
                .serve(&lane.stop, self.options.workers_per_cluster, move |key| {
                    pass::run(this.clone(), name.clone(), key)
                });
            let this = self.clone();
            lane.probes
                .serve(&lane.stop, PROBES_PER_CLUSTER, move |(key, check)| {
                    probe::run(this.clone(), key, check)
                });
            Arc::new(lane)
        });
        lane.clone()
    }

    fn session(&self, cluster: &str) -> Result<Arc<Session>, Unavailable> {
        match cluster {
            HUB => self.hub.cluster.session().map_err(|_| Unavailable::Pending),
            target => self.hub.registry.session(target),
        }
    }

    /// The session, if the Horizon's namespace may use it.
    fn session_for(&self, cluster: &str, horizon: &Key) -> Result<Arc<Session>, Unavailable> {
        match self
            .hub
            .registry
            .tenancy_problem(cluster, &horizon.namespace)
        {
            Some(message) => Err(Unavailable::Because {
                reason: Reason::NamespaceNotAllowed,
                message,
            }),
            None => self.session(cluster),
        }
    }

    async fn close_idle_lanes(self: Arc<Self>) {
        let mut idle = Vec::<Arc<str>>::new();
        loop {
            tokio::time::sleep(IDLE_CHECK).await;
            let is_unused = |cluster: &Arc<str>| self.hub.horizons_on(cluster) == 0;
            for cluster in idle {
                // Checked under the map's lock, so a Horizon that arrives now gets a new lane.
                if let Some((_, lane)) = self
                    .lanes
                    .remove_if(&cluster, |cluster, _| is_unused(cluster))
                {
                    lane.stop.cancel();
                    self.hub
                        .registry
                        .session(&cluster)
                        .iter()
                        .for_each(|session| session.release_caches());
                }
            }
            idle = self
                .lanes
                .iter()
                .map(|lane| lane.key().clone())
                .filter(is_unused)
                .collect();
        }
    }

    fn publish_gauges(self: Arc<Self>) {
        let hub = self.hub.clone();
        METRICS.gauge(
            "horizon_ready",
            "1 if the Horizon is Ready at its current generation",
            move || {
                let ours = hub
                    .horizons
                    .all()
                    .into_iter()
                    .filter(|(_, h)| hub.registry.is_ours(&h.cluster));
                let series = ours.map(|(key, horizon)| {
                    let names = labels([
                        ("namespace", &key.namespace),
                        ("name", &key.name),
                        cluster_label(&horizon.cluster),
                    ]);
                    let status = &horizon.status;
                    (
                        names,
                        f64::from(
                            status.conditions.is_true(READY)
                                && status.observed_generation == Some(horizon.generation),
                        ),
                    )
                });
                series.collect()
            },
        );
        let gauge = |name, help, read: fn(&Queue<Key>) -> usize| {
            let this = self.clone();
            METRICS.gauge(name, help, move || {
                let ours = this
                    .lanes
                    .iter()
                    .filter(|lane| this.hub.registry.is_ours(lane.key()));
                ours.map(|lane| {
                    (
                        labels([cluster_label(lane.key())]),
                        read(&lane.passes) as f64,
                    )
                })
                .collect()
            });
        };
        gauge(
            "cluster_queue_depth",
            "Horizons that wait for a worker",
            Queue::depth,
        );
        gauge(
            "cluster_active_workers",
            "Horizons that a worker is on",
            Queue::running,
        );
    }
}
