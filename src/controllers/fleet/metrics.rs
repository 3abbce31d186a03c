//! The gauges that fleets' statuses give.

use std::sync::Arc;

use crate::{
    api::conditions::{READY, STALLED},
    client::Cache,
    meta::Key,
    rollout::StoredFleet,
    telemetry::metrics::{METRICS, labels},
};

pub fn publish(fleets: &Arc<Cache<StoredFleet>>) {
    let cache = fleets.clone();
    METRICS.gauge(
        "fleet_members",
        "A fleet's desired, updated and ready members",
        move || {
            let mut series = Vec::new();
            for (Key { namespace, name }, fleet) in cache.all() {
                let status = &fleet.status;
                for (state, count) in [
                    ("desired", status.desired_members),
                    ("updated", status.updated_members),
                    ("ready", status.ready_members),
                ] {
                    let names =
                        labels([("namespace", &namespace), ("name", &name), ("state", state)]);
                    series.push((names, count.unwrap_or(0) as f64));
                }
            }
            series
        },
    );
    let cache = fleets.clone();
    METRICS.gauge(
        "fleet_stalled",
        "1 while a fleet needs an administrator",
        move || {
            let series = cache
                .all()
                .into_iter()
                .map(|(Key { namespace, name }, fleet)| {
                    let is_stalled = fleet.status.conditions.is_true(STALLED);
                    (
                        labels([("namespace", &namespace), ("name", &name)]),
                        f64::from(is_stalled),
                    )
                });
            series.collect()
        },
    );

    let cache = fleets.clone();
    METRICS.gauge(
        "fleet_waiting_since_timestamp_seconds",
        "Since when a fleet's rollout has waited for an approval or a window",
        move || {
            let mut series = Vec::new();
            for (Key { namespace, name }, fleet) in cache.all() {
                let status = &fleet.status;
                if let (Some(waiting), Some(wave), Some(ready)) = (
                    &status.waiting,
                    &status.current_wave,
                    status.conditions.get(READY),
                ) {
                    let names = labels([
                        ("namespace", &namespace),
                        ("name", &name),
                        ("wave", wave),
                        ("reason", &ready.reason),
                    ]);
                    series.push((names, waiting.since.0.as_second() as f64));
                }
            }
            series
        },
    );
}
