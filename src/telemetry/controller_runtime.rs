//! The metrics of Go's controller-runtime that the CobaltCore operator's dashboards and alerts read.

use std::time::Duration;

use prometheus_client::{
    metrics::{counter::Counter, family::Family, histogram::Histogram},
    registry::Registry,
};

/// The same as in controller-runtime, so that a quantile is sound across the swap.
const BUCKETS: [f64; 40] = [
    0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9,
    1.0, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 15.0, 20.0,
    25.0, 30.0, 40.0, 50.0, 60.0,
];

#[derive(Clone, Copy)]
pub enum ReconcileResult {
    Success,
    Error,
    /// The reconcile asked for another reconcile, ahead of the periodic one.
    RequeueAfter,
}

pub struct ReconcileMetrics {
    time: Histogram,
    total: Family<[(&'static str, &'static str); 1], Counter>,
    errors: Counter,
}

impl ReconcileMetrics {
    pub fn new() -> Self {
        let reconciles = Self {
            time: Histogram::new(BUCKETS),
            total: Family::default(),
            errors: Counter::default(),
        };
        // A rate misses the first count of a series that didn't start at zero.
        for result in ["success", "error", "requeue", "requeue_after"] {
            reconciles
                .total
                .get_or_create(&[("result", result)])
                .inc_by(0);
        }
        reconciles
    }

    pub fn register(&self, root: &mut Registry) {
        let theirs = root
            .sub_registry_with_prefix("controller_runtime")
            .sub_registry_with_label(("controller".into(), "horizon".into()));
        theirs.register(
            "reconcile_time_seconds",
            "Time of a reconcile",
            self.time.clone(),
        );
        theirs.register("reconcile", "Reconciles by result", self.total.clone());
        theirs.register("reconcile_errors", "Failed reconciles", self.errors.clone());
    }

    pub fn observe(&self, result: ReconcileResult, took: Duration) {
        let result = match result {
            ReconcileResult::Success => "success",
            ReconcileResult::RequeueAfter => "requeue_after",
            ReconcileResult::Error => {
                self.errors.inc();
                "error"
            }
        };
        self.total.get_or_create(&[("result", result)]).inc();
        self.time.observe(took.as_secs_f64());
    }
}
