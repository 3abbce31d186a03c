//! What the API servers themselves have counted.

use std::{ops::Sub, sync::Arc};

use e2e::{control_plane::ControlPlane, operator::sum_of, text};

use crate::bed::{Bed, cpu_seconds};

const HORIZONS_AND_CHILDREN: [&str; 6] = [
    "horizons",
    "configmaps",
    "secrets",
    "deployments",
    "services",
    "poddisruptionbudgets",
];
const READS: [&str; 2] = ["GET", "LIST"];
pub const WRITES: [&str; 5] = ["POST", "PUT", "PATCH", "APPLY", "DELETE"];

/// The requests are those for Horizons and children, watches and probes aside.
#[derive(Clone, Copy)]
pub struct Usage {
    pub reads: f64,
    pub status_writes: f64,
    pub other_writes: f64,
    pub hub_seconds: f64,
    pub target_seconds: f64,
}

pub async fn metrics_of(plane: &Arc<ControlPlane>) -> String {
    text(&plane.api("").read("/metrics").await.expect("metrics")).to_owned()
}

impl Usage {
    pub async fn of(bed: &Bed) -> Self {
        let (hub, mut targets) = (metrics_of(&bed.hub.plane).await, String::new());
        for plane in &bed.targets {
            targets += &metrics_of(plane).await;
        }
        let lines = hub.lines().chain(targets.lines());
        let counters: Vec<_> = lines
            .filter(|line| line.starts_with("apiserver_request_total"))
            .collect();
        let counters = counters.join("\n");
        let requests = |verbs: &[&str], subresource: &str| {
            let subresource = format!("subresource=\"{subresource}\"");
            let count = |resource, verb| {
                let labels = [
                    format!(",resource=\"{resource}\""),
                    format!("verb=\"{verb}\""),
                ];
                sum_of(
                    &counters,
                    "apiserver_request_total",
                    &[&labels[0], &labels[1], &subresource],
                )
            };
            let counts = HORIZONS_AND_CHILDREN
                .iter()
                .flat_map(|resource| verbs.iter().map(move |verb| count(resource, verb)));
            counts.sum()
        };
        Self {
            reads: requests(&READS, ""),
            status_writes: requests(&WRITES, "status"),
            other_writes: requests(&WRITES, ""),
            hub_seconds: cpu_seconds(&hub),
            target_seconds: cpu_seconds(&targets),
        }
    }

    pub fn writes(self) -> f64 {
        self.status_writes + self.other_writes
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, before: Self) -> Self {
        Self {
            reads: self.reads - before.reads,
            status_writes: self.status_writes - before.status_writes,
            other_writes: self.other_writes - before.other_writes,
            hub_seconds: self.hub_seconds - before.hub_seconds,
            target_seconds: self.target_seconds - before.target_seconds,
        }
    }
}
