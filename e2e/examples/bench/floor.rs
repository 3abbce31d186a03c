//! The floor: a bare client that makes the operator's writes, and does nothing else.

use std::{
    fmt::{self, Display},
    ops::Range,
    time::Instant,
};

use e2e::{
    api::{Api, name_of, object, secret_value},
    documents,
    operator::cli,
    text,
    world::{KEY, horizon},
};
use serde_json::{Value, json};

use crate::{
    Figures,
    bed::{Bed, for_each, name},
    usage::Usage,
};

const TRIAL_SIZE: usize = 200;
/// As the operator asks.
const UNVALIDATED: &str = "fieldValidation=Ignore";

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// The cheapest way: plain creates, as an administrator. This is the floor.
    Creates,
    /// The operator's way: server-side applies, with each registration's credential.
    Applies,
}

impl Manner {
    async fn create(self, target: &Api, child: &Value) -> Result<Value, String> {
        if self == Self::Creates {
            return target.try_create(child, UNVALIDATED).await.ok();
        }
        let path = target.path(text(&child["kind"]), name_of(child));
        let path = format!("{path}?fieldManager=floor&force=true&{UNVALIDATED}");
        target
            .send(http::Method::PATCH, &path, "apply-patch+yaml", child)
            .await
            .ok()
    }
}

impl Display for Manner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Creates {
            "floor"
        } else {
            "bare applies"
        })
    }
}

pub struct Floor {
    /// The children as JSON, for a Horizon named "the-name" in the namespace "the-site".
    children: String,
    status: Value,
}

impl Floor {
    pub fn new(status: Value) -> Self {
        let mut sample = horizon("the-name", "the-site", json!({}));
        sample["metadata"]["namespace"] = "the-site".into();
        let mut children = documents(&cli("render -f -", sample.to_string()).ok());
        let copy = json!({"stringData": {"secret-key": KEY}});
        children.insert(0, object("Secret", "the-name-copy", copy));
        Self {
            children: json!(children).to_string(),
            status,
        }
    }

    pub async fn best_concurrency(&self, bed: Bed) -> usize {
        // The first batch only warms the servers up.
        let mut trials = Vec::new();
        for (trial, at_once) in [16, 2, 4, 8, 16, 64].into_iter().enumerate() {
            let batch = TRIAL_SIZE * trial..TRIAL_SIZE * (trial + 1);
            trials.push((
                self.write(&bed, Manner::Creates, batch, at_once).await,
                at_once,
            ));
        }
        eprintln!(
            "  the floor's trials, as seconds and concurrency: {:.1?}",
            &trials[1..]
        );
        trials[1..]
            .iter()
            .min_by(|left, right| left.0.total_cmp(&right.0))
            .expect("a trial")
            .1
    }

    pub async fn measure(
        &self,
        mut bed: Bed,
        manner: Manner,
        count: usize,
        at_once: usize,
        figures: &mut Figures,
    ) -> f64 {
        if manner == Manner::Applies {
            use_registrations(&mut bed).await;
        }
        let before = Usage::of(&bed).await;
        let seconds = self.write(&bed, manner, 0..count, at_once).await;
        let used = Usage::of(&bed).await - before;
        figures.add(&format!("{manner}: time, s"), seconds);
        figures.add(&format!("{manner}: concurrency"), at_once as f64);
        figures.add(&format!("{manner}: the hub's CPU, s"), used.hub_seconds);
        figures.add(
            &format!("{manner}: the targets' CPU, s"),
            used.target_seconds,
        );
        seconds
    }

    async fn write(&self, bed: &Bed, manner: Manner, indices: Range<usize>, at_once: usize) -> f64 {
        let started = Instant::now();
        for_each(indices.len(), at_once, async |index| {
            let (site, name) = (bed.site(index), name(indices.start + index));
            site.create(&name).await;
            let finalizers = json!({"finalizers": ["openstack.c5c3.io/remote-children"]});
            site.hub
                .merge("Horizon", &name, json!({"metadata": finalizers}))
                .await;
            let children = self
                .children
                .replace("the-name", &name)
                .replace("the-site", &site.name);
            for child in serde_json::from_str::<Vec<Value>>(&children).expect("JSON") {
                manner.create(&site.target, &child).await.expect("a child");
            }
            let status = json!({"status": self.status});
            site.hub
                .merge("Horizon", &format!("{name}/status"), status)
                .await;
        })
        .await;
        started.elapsed().as_secs_f64()
    }
}

async fn use_registrations(bed: &mut Bed) {
    bed.sites.iter().for_each(|site| bed.join(site));
    let registry = bed.hub.within("c5c3-clusters");
    for site in &mut bed.sites {
        let kubeconfig = secret_value(&registry.existing("Secret", &site.name).await, "kubeconfig");
        site.target = Api::new(
            site.target.plane.clone(),
            &documents(&kubeconfig)[0],
            &site.name,
        );
        // Connected beforehand, as the operator is.
        site.target
            .read("/version")
            .await
            .expect("a working credential");
    }
}
