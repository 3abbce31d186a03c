//! Many fleets over many near, busy clusters, whose Deployments roll out at once.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use e2e::{
    api::{Api, condition, object},
    world::{KEY, REGISTRATION_LABEL, horizon},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{
    bed::{Bed, for_each},
    distance::{Gateway, Probes, Tally},
    wide_bed::{finish_rollouts, raise_open_files},
};

/// The fleet that rolls out beside the others.
pub const SMALL: &str = "small";
const SMALL_MEMBERS: usize = 5;

#[derive(Clone, Copy)]
pub struct Shape {
    pub registrations: usize,
    pub fleets: usize,
    pub members: usize,
    /// The delay on the way to a cluster.
    pub one_way: Duration,
}

/// Each fleet is named `dash`, and has a namespace to itself.
pub struct Fleet {
    pub namespace: String,
    pub clusters: std::ops::Range<usize>,
}

pub struct ManyBed {
    pub bed: Bed,
    /// Without the small one.
    pub fleets: Vec<Fleet>,
    pub small: Fleet,
    pub tally: Arc<Mutex<Tally>>,
    /// One for each server.
    targets: Vec<Api>,
    /// The tasks end with the bed.
    background: JoinSet<()>,
}

pub fn cluster(index: usize) -> String {
    format!("edge-{index}")
}

impl ManyBed {
    pub async fn start(bed: Bed, shape: Shape) -> Result<Self> {
        raise_open_files()?;
        let groups = shape.registrations / shape.members;
        let fleets = (0..shape.fleets).map(|index| {
            let first = index % groups * shape.members;
            Fleet {
                namespace: format!("fleet-{index}"),
                clusters: first..first + shape.members,
            }
        });
        let mut many = Self {
            fleets: fleets.collect(),
            small: Fleet {
                namespace: SMALL.into(),
                clusters: 0..SMALL_MEMBERS,
            },
            tally: Arc::default(),
            targets: bed.targets.iter().map(|plane| plane.api("")).collect(),
            background: JoinSet::new(),
            bed,
        };
        many.register(shape).await?;
        many.prepare_namespaces().await;
        for target in &many.targets {
            many.background.spawn(finish_rollouts(target.clone()));
            many.background.spawn(keep_busy(target.within("default")));
        }
        Ok(many)
    }

    /// Without the small fleet's.
    pub fn members(&self) -> usize {
        self.fleets.iter().map(|it| it.clusters.len()).sum()
    }

    /// The server of a cluster, in a fleet's namespace.
    pub fn target(&self, fleet: &Fleet, cluster: usize) -> Api {
        self.targets[cluster % self.targets.len()].within(&fleet.namespace)
    }

    async fn register(&self, shape: Shape) -> Result<()> {
        let mut ways_in = Vec::new();
        for target in &self.targets {
            let token = target.within("default").admin_account("operator").await;
            let gateway =
                Gateway::start(&target.plane, &self.tally, shape.one_way, Probes::Gateway)?;
            ways_in.push((&target.plane, gateway, token));
        }
        let registry = self.bed.hub.within("c5c3-clusters");
        for_each(shape.registrations, 8, async |index| {
            let ((plane, gateway, token), name) = (&ways_in[index % ways_in.len()], cluster(index));
            let url = format!("{}/{name}", gateway.url);
            let ring = match index % shape.members * 100 / shape.members {
                0..5 => "canary",
                5..30 => "early",
                _ => "main",
            };
            let labels = json!({
                REGISTRATION_LABEL: "true",
                "first": (index - index % shape.members).to_string(),
                "ring": ring,
                SMALL: self.small.clusters.contains(&index).to_string(),
            });
            let kubeconfig = plane.kubeconfig(&url, json!({"token": token})).to_string();
            let secret =
                json!({"metadata": {"labels": labels}, "stringData": {"kubeconfig": kubeconfig}});
            registry.put("Secret", &name, secret).await;
        })
        .await;
        Ok(())
    }

    async fn prepare_namespaces(&self) {
        for fleet in self.fleets.iter().chain([&self.small]) {
            let hub = self.bed.hub.within(&fleet.namespace);
            hub.create_namespace().await;
            hub.put_secret("key", "secret-key", KEY).await;
            for_each(self.targets.len(), 4, async |server| {
                self.target(fleet, server).create_namespace().await;
            })
            .await;
        }
    }

    /// `template` is merged into a plain Horizon's spec.
    pub async fn create(&self, fleet: &Fleet, template: Value) {
        let selected = if fleet.namespace == SMALL {
            json!({SMALL: "true"})
        } else {
            json!({"first": fleet.clusters.start.to_string()})
        };
        let waves = ["canary", "early", "main"]
            .map(|ring| json!({"name": ring, "clusterSelector": {"matchLabels": {"ring": ring}}}));
        let spec = json!({
            "clusterSelector": {"matchLabels": selected},
            "template": {"spec": horizon("", "", template)["spec"]},
            "rollout": {"waves": waves, "maxUnavailable": "25%", "progressDeadlineSeconds": 3600},
        });
        let hub = self.bed.hub.within(&fleet.namespace);
        hub.apply(&object("HorizonFleet", "dash", json!({"spec": spec})))
            .await;
    }

    pub async fn edit(&self, fleet: &Fleet, spec: Value) {
        let hub = self.bed.hub.within(&fleet.namespace);
        hub.merge("HorizonFleet", "dash", json!({"spec": spec}))
            .await;
    }

    /// The fleet's status, once that is about its spec.
    pub async fn status(&self, fleet: &Fleet) -> Option<Value> {
        let hub = self.bed.hub.within(&fleet.namespace);
        let mut stored = hub.existing("HorizonFleet", "dash").await;
        let is_current = stored["status"]["observedGeneration"] == stored["metadata"]["generation"];
        is_current.then(|| stored["status"].take())
    }

    pub async fn is_ready(&self, fleet: &Fleet) -> bool {
        self.status(fleet).await.is_some_and(|status| {
            status["readyMembers"] == fleet.clusters.len()
                && condition(&json!({"status": status}), "Ready")["status"] == "True"
        })
    }
}

/// A write a second that concerns no dashboard, as on any real cluster.
async fn keep_busy(target: Api) {
    for count in 0_u64.. {
        let data = json!({"data": {"count": count.to_string()}});
        target.put("ConfigMap", "unrelated", data).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
