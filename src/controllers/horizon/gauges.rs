//! The metrics that are read off the Horizons and the queues at each scrape.

use std::sync::Arc;

use super::context::Context;
use crate::{
    api::conditions::{CONTESTED, READY},
    clusters::stored::StoredHorizon,
    k8s::Queue,
    meta::Key,
    telemetry::metrics::{METRICS, cluster_label, labels},
};

pub fn publish(context: &Arc<Context>) {
    publish_horizon_gauge(
        context,
        "horizon_ready",
        "1 if the Horizon is Ready at its current generation",
        |horizon| horizon.is_observed() && horizon.status.conditions.is_true(READY),
    );
    publish_horizon_gauge(
        context,
        "horizon_down",
        "1 if the dashboard has served before, and has no ready pod now",
        |horizon| horizon.status.conditions.is_down() && !horizon.is_deleting,
    );
    publish_horizon_gauge(
        context,
        "horizon_contested",
        "1 while a newer hub or another writer wants the children too",
        |horizon| horizon.status.conditions.is_true(CONTESTED),
    );
    publish_queue_gauge(
        context,
        "cluster_queue_depth",
        "Horizons that wait for a worker",
        Queue::depth,
    );
    publish_queue_gauge(
        context,
        "cluster_active_workers",
        "Horizons that a worker is on",
        Queue::running,
    );
}

fn publish_horizon_gauge(
    context: &Context,
    name: &str,
    help: &str,
    holds: fn(&StoredHorizon) -> bool,
) {
    let hub = context.hub.clone();
    METRICS.gauge(name, help, move || {
        let mut series = Vec::new();
        for (key, horizon) in hub.horizons.all() {
            if hub.registry.is_ours(&horizon.placement) {
                let cluster = cluster_label(horizon.placement.label());
                series.push((
                    labels([("namespace", &key.namespace), ("name", &key.name), cluster]),
                    f64::from(holds(&horizon)),
                ));
            }
        }
        series
    });
}

fn publish_queue_gauge(
    context: &Arc<Context>,
    name: &str,
    help: &str,
    read: fn(&Queue<Key>) -> usize,
) {
    let context = context.clone();
    METRICS.gauge(name, help, move || {
        let ours = context
            .queues
            .iter()
            .filter(|entry| context.hub.registry.is_ours(entry.key()));
        ours.map(|entry| {
            (
                labels([cluster_label(entry.key().label())]),
                read(&entry.passes) as f64,
            )
        })
        .collect()
    });
}
