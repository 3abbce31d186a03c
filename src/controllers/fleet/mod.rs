//! One HorizonFleet: select clusters, plan the rollout, write Horizons.

mod members;
mod pass;
mod planner;
mod report;

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use tokio_util::sync::CancellationToken;

use crate::{
    api::{
        self,
        fleet::{FleetSpec, FleetStatus},
    },
    clusters::hub::Hub,
    k8s::{
        Queue,
        cache::Cache,
        client::{Meta, Object},
        events::Events,
        watch::Source,
    },
    meta::Key,
    telemetry::metrics::{METRICS, labels},
};

/// Members change in bursts; one pass sees them together.
const GATHERING: Duration = Duration::from_millis(100);
const WORKERS: usize = 4;

pub struct StoredFleet {
    pub meta: Meta,
    pub spec: Result<FleetSpec, String>,
    pub status: FleetStatus,
}

impl StoredFleet {
    pub fn of(object: &Object) -> Self {
        let spec = object.spec().map_err(|error| error.to_string());
        let spec =
            spec.and_then(|spec| FleetSpec::from_json(&spec).map_err(|error| error.to_string()));
        Self {
            meta: object.meta.clone(),
            spec,
            status: object.status().unwrap_or_default(),
        }
    }
}

pub struct Controller {
    hub: Arc<Hub>,
    events: Events,
    fleets: Arc<Cache<StoredFleet>>,
    renderers: DashMap<Key, members::Renderer>,
}

impl Controller {
    pub fn start(hub: Arc<Hub>, events: Events, stop: &CancellationToken) {
        let (fleets, queue) = (
            Cache::new(|object| Some(StoredFleet::of(object))),
            Queue::new(),
        );
        hub.cluster
            .follow(&fleets, Source::new(api::FLEET, hub.scope.clone()));
        let waker = queue.clone();
        fleets.subscribe(move |change| {
            let is_own_status = |(old, new): (&Arc<StoredFleet>, &Arc<StoredFleet>)| {
                (&old.meta.uid, old.meta.generation, &old.meta.annotations)
                    == (&new.meta.uid, new.meta.generation, &new.meta.annotations)
            };
            if !change
                .old
                .as_ref()
                .zip(change.new.as_ref())
                .is_some_and(is_own_status)
            {
                waker.wake(change.key.clone());
            }
        });
        let waker = queue.clone();
        hub.horizons.subscribe(move |change| {
            let owners = change
                .sides()
                .filter_map(|horizon| horizon.annotations.get(members::FLEET));
            owners.for_each(|fleet| waker.schedule(change.key.sibling(fleet), GATHERING));
        });
        let (waker, all) = (queue.clone(), fleets.clone());
        hub.registry.secrets.subscribe(move |_| {
            all.all()
                .into_iter()
                .for_each(|(key, _)| waker.schedule(key, GATHERING))
        });

        publish_gauges(&fleets);
        let controller = Arc::new(Self {
            hub,
            events,
            fleets,
            renderers: DashMap::new(),
        });
        queue.serve(stop, WORKERS, move |key| pass::run(controller.clone(), key));
    }
}

fn publish_gauges(fleets: &Arc<Cache<StoredFleet>>) {
    let all = fleets.clone();
    METRICS.gauge(
        "fleet_members",
        "A fleet's desired, updated and ready members",
        move || {
            let series = all.all().into_iter().flat_map(|(key, fleet)| {
                let status = &fleet.status;
                [
                    ("desired", status.desired_members),
                    ("updated", status.updated_members),
                    ("ready", status.ready_members),
                ]
                .map(|(state, count)| {
                    (
                        labels([
                            ("namespace", &key.namespace),
                            ("name", &key.name),
                            ("state", state),
                        ]),
                        count.unwrap_or(0) as f64,
                    )
                })
            });
            series.collect()
        },
    );
    let all = fleets.clone();
    METRICS.gauge(
        "fleet_stalled",
        "1 while a fleet needs an administrator",
        move || {
            let series = all.all().into_iter().map(|(key, fleet)| {
                (
                    labels([("namespace", &key.namespace), ("name", &key.name)]),
                    f64::from(fleet.status.conditions.is_true(report::STALLED)),
                )
            });
            series.collect()
        },
    );
}
