//! The metrics that are read off the Horizons and the queues at each scrape.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::context::Context;
use crate::{
    api::{
        Reason, StoredHorizon,
        conditions::{CONTESTED, ENDPOINT_REACHABLE, KEYSTONE_REACHABLE, LOGIN_WORKS, READY},
        fleet::trial,
    },
    client::Controller,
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
    publish_check_gauges(context);
    publish_login_gauges(context);
    publish_queue_gauge(
        context,
        "cluster_queue_depth",
        "Horizons that wait for a worker",
        Controller::waiting,
    );
    publish_queue_gauge(
        context,
        "cluster_active_workers",
        "Horizons that a worker is on",
        Controller::running,
    );
}

fn publish_check_gauges(context: &Context) {
    for (name, help, type_) in [
        (
            "horizon_keystone_reachable",
            "1 if KeystoneReachable is True, 0 if it is False; absent otherwise",
            KEYSTONE_REACHABLE,
        ),
        (
            "horizon_endpoint_reachable",
            "1 if EndpointReachable is True, 0 if it is False; absent otherwise",
            ENDPOINT_REACHABLE,
        ),
        (
            "horizon_login_success",
            "1 if LoginWorks is True, 0 if it is False; absent otherwise",
            LOGIN_WORKS,
        ),
    ] {
        publish_horizon_values(context, name, help, move |horizon| {
            let check = condition(horizon, type_)?;
            let is_known = check.status != "Unknown" && !trial::is_pending(&check.reason);
            is_known.then(|| f64::from(check.status == "True"))
        });
    }
    publish_horizon_values(
        context,
        "horizon_certificate_expiry_timestamp_seconds",
        "When the first of the certificates that the dashboard's users get expires",
        |horizon| Some(horizon.status.certificate_expiry.as_ref()?.0.as_second() as f64),
    );
}

fn publish_login_gauges(context: &Context) {
    publish_horizon_values(
        context,
        "horizon_login_unknown",
        "1 while a login check has no result for the current pods and spec",
        |horizon| {
            let login = condition(horizon, LOGIN_WORKS)?;
            Some(f64::from(
                login.status == "Unknown" && login.reason != Reason::Suspended,
            ))
        },
    );
    publish_horizon_values(
        context,
        "horizon_login_duration_seconds",
        "How long the last login check took, from the form to the logout",
        |horizon| {
            let last = horizon.status.last_login_check.as_ref()?;
            Some(f64::from(last.duration_milliseconds?) / 1000.0)
        },
    );
}

fn condition<'a>(horizon: &'a StoredHorizon, type_: &str) -> Option<&'a Condition> {
    horizon
        .status
        .conditions
        .get(type_)
        .filter(|_| !horizon.is_deleting)
}

fn publish_horizon_gauge(
    context: &Context,
    name: &str,
    help: &str,
    holds: fn(&StoredHorizon) -> bool,
) {
    publish_horizon_values(context, name, help, move |horizon| {
        Some(f64::from(holds(horizon)))
    });
}

/// A Horizon without a value has no series.
fn publish_horizon_values(
    context: &Context,
    name: &str,
    help: &str,
    read: impl Fn(&StoredHorizon) -> Option<f64> + Send + Sync + 'static,
) {
    let hub = context.hub.clone();
    METRICS.gauge(name, help, move || {
        let mut series = Vec::new();
        for (key, horizon) in hub.horizons.all() {
            if hub.registry.is_ours(&horizon.placement)
                && let Some(value) = read(&horizon)
            {
                let cluster = cluster_label(horizon.placement.label());
                series.push((
                    labels([("namespace", &key.namespace), ("name", &key.name), cluster]),
                    value,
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
    read: fn(&Controller) -> usize,
) {
    let context = context.clone();
    METRICS.gauge(name, help, move || {
        let ours = context
            .workers
            .iter()
            .filter(|entry| context.hub.registry.is_ours(entry.key()));
        ours.map(|entry| {
            (
                labels([cluster_label(entry.key().label())]),
                read(&entry.controller) as f64,
            )
        })
        .collect()
    });
}
