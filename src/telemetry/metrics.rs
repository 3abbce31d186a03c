//! The metrics. Gauges of objects are read at each scrape, so a series vanishes with its object.

use std::{
    fmt::{self, Debug},
    sync::LazyLock,
    time::Duration,
};

use parking_lot::RwLock;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, prometheus_text},
    metrics::{
        MetricType,
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::Histogram,
    },
    registry::Registry,
};

use super::{controller_runtime::ReconcileMetrics, process::Process};

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

pub type Labels = Vec<(&'static str, String)>;
type Histograms = Family<Labels, Histogram, fn() -> Histogram>;

const REQUEST_KINDS: [&str; 4] = ["read", "write", "watch", "probe"];
const OUTCOMES: [&str; 5] = ["ok", "refused", "throttled", "server_error", "no_answer"];

pub struct Metrics {
    registry: RwLock<Registry>,
    step_duration: Histograms,
    pub reconciles: ReconcileMetrics,
    pub step_errors: Family<Labels, Counter>,
    pub admissions: Family<Labels, Counter>,
    pub admission_duration: Histogram,
    pub events_dropped: Counter,
    pub leader: Gauge,
    requests: Family<Labels, Counter>,
    request_duration: Histograms,
}

pub fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs
        .into_iter()
        .map(|(name, value)| (name, value.into()))
        .collect()
}

/// The label that names a cluster. Not `cluster`, which many Prometheus servers set themselves.
pub fn cluster_label(name: &str) -> (&'static str, &str) {
    ("target_cluster", name)
}

impl Metrics {
    fn new() -> Self {
        let seconds = || Histogram::new([0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0]);
        let metrics = Self {
            registry: RwLock::default(),
            step_duration: Family::new_with_constructor(seconds),
            reconciles: ReconcileMetrics::new(),
            step_errors: Family::default(),
            admissions: Family::default(),
            admission_duration: Histogram::new([
                0.00025, 0.0005, 0.001, 0.002, 0.005, 0.025, 0.25, 2.5,
            ]),
            events_dropped: Counter::default(),
            leader: Gauge::default(),
            requests: Family::default(),
            request_duration: Family::new_with_constructor(seconds),
        };
        metrics.register();
        let version = labels([("version", env!("CARGO_PKG_VERSION"))]);
        metrics.gauge(
            "build_info",
            "Always 1, with the operator's version",
            move || vec![(version.clone(), 1.0)],
        );
        metrics
    }

    fn register(&self) {
        let mut root = self.registry.write();
        root.register_collector(Box::new(Process::new()));
        self.reconciles.register(&mut root);
        let ours = root.sub_registry_with_prefix("horizon_operator");
        ours.register(
            "reconcile_duration_seconds",
            "Time spent in each step of a reconcile",
            self.step_duration.clone(),
        );
        ours.register(
            "reconcile_errors",
            "Failed steps, waits aside",
            self.step_errors.clone(),
        );
        ours.register(
            "admission_requests",
            "Admission requests by result",
            self.admissions.clone(),
        );
        ours.register(
            "admission_duration_seconds",
            "Time to answer an admission request",
            self.admission_duration.clone(),
        );
        ours.register(
            "events_dropped",
            "Events that were not recorded",
            self.events_dropped.clone(),
        );
        ours.register(
            "leader",
            "1 on the replica that reconciles",
            self.leader.clone(),
        );
        ours.register(
            "cluster_requests",
            "Requests to each API server",
            self.requests.clone(),
        );
        ours.register(
            "cluster_request_duration_seconds",
            "Time to an API server's answer",
            self.request_duration.clone(),
        );
    }

    pub fn gauge(
        &self,
        name: &str,
        help: &str,
        read: impl Fn() -> Vec<(Labels, f64)> + Send + Sync + 'static,
    ) {
        let gauge = LiveGauge {
            name: format!("horizon_operator_{name}"),
            help: format!("{help}."),
            read,
        };
        self.registry.write().register_collector(Box::new(gauge));
    }

    pub fn observe_step(&self, step: &str, took: Duration) {
        let series = labels([("sub_reconciler", step)]);
        self.step_duration
            .get_or_create(&series)
            .observe(took.as_secs_f64());
    }

    pub fn encode(&self) -> String {
        let mut page = String::new();
        if let Err(error) = prometheus_text::encode(&mut page, &self.registry.read()) {
            tracing::error!(%error, "metrics are incomplete");
        }
        page
    }
}

struct LiveGauge<F> {
    name: String,
    help: String,
    read: F,
}

impl<F> Debug for LiveGauge<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl<F: Fn() -> Vec<(Labels, f64)> + Send + Sync + 'static> Collector for LiveGauge<F> {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut family =
            encoder.encode_descriptor(&self.name, &self.help, None, MetricType::Gauge)?;
        (self.read)().iter().try_for_each(|(labels, value)| {
            ConstGauge::new(*value).encode(family.encode_family(labels)?)
        })
    }
}

/// One cluster's request series, which go when it does.
pub struct RequestSeries {
    pub cluster: String,
}

impl RequestSeries {
    pub fn new(cluster: &str) -> Self {
        Self {
            cluster: cluster.into(),
        }
    }

    /// `kind` is one of `REQUEST_KINDS`; `code` is absent if no answer came.
    pub fn observe(&self, kind: &str, code: Option<u16>, took: Duration) {
        let outcome = match code {
            Some(429) => "throttled",
            Some(500..) => "server_error",
            Some(400..) => "refused",
            Some(_) => "ok",
            None => "no_answer",
        };
        METRICS
            .requests
            .get_or_create(&self.labels(kind, outcome))
            .inc();
        if kind != "probe" {
            METRICS
                .request_duration
                .get_or_create(&labels([cluster_label(&self.cluster)]))
                .observe(took.as_secs_f64());
        }
    }

    fn labels(&self, kind: &str, outcome: &str) -> Labels {
        labels([
            cluster_label(&self.cluster),
            ("kind", kind),
            ("outcome", outcome),
        ])
    }
}

impl Drop for RequestSeries {
    fn drop(&mut self) {
        METRICS
            .request_duration
            .remove(&labels([cluster_label(&self.cluster)]));
        for kind in REQUEST_KINDS {
            for outcome in OUTCOMES {
                METRICS.requests.remove(&self.labels(kind, outcome));
            }
        }
    }
}
