//! What a reconcile reads of a Deployment and of its ReplicaSets.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::inherited::{self, Inherited};
use crate::{
    api::Reference,
    meta::{Object, kinds, names::short_hash},
    render::{self, labels},
};

/// The Deployment controller counts its rollouts here.
const REVISION: &str = "deployment.kubernetes.io/revision";

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each fact is independent")]
pub struct Rollout {
    pub has_our_selector: bool,
    /// The Deployment controller has seen the current spec.
    pub observed: bool,
    pub desired: i32,
    pub counts: Counts,
    pub available: bool,
    /// When it last became so, by the cluster's clock.
    pub available_since: Option<Box<str>>,
    /// The Deployment controller has seen this template's rollout through.
    pub has_finished: bool,
    pub image: Option<Box<str>>,
    /// Why the Deployment controller can't go on, such as a quota.
    pub obstacle: Option<String>,
    pub mounts: Vec<Reference>,
    /// Differs for each rollout, even one back to an earlier template.
    pub pods_hash: Box<str>,
    pub template_version: i32,
    /// For which its pods send their report. Those before template version 3 have none.
    pub report_token: Option<Box<str>>,
    /// The pods' annotation. Only version 1 needs it kept.
    pub references_hash_1: Option<Box<str>>,
    pub inherited: Option<Box<Inherited>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Counts {
    pub replicas: i32,
    pub updated_replicas: i32,
    pub ready_replicas: i32,
}

/// A condition in the status of any kind.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StatusCondition {
    #[serde(rename = "type")]
    pub type_: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: Option<i64>,
    pub last_transition_time: Option<Box<str>>,
}

impl StatusCondition {
    pub fn is(&self, type_: &str, status: &str) -> bool {
        self.type_ == type_ && self.status == status
    }

    pub fn explanation(&self) -> String {
        format!("{}: {}", self.reason, self.message)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: i64,
    conditions: Vec<StatusCondition>,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    replicas: i32,
    selector: Value,
    template: Value,
}

impl Rollout {
    pub fn of(object: &Object) -> Self {
        Self::of_deployment(object, false)
    }

    pub fn of_deployment(object: &Object, is_managed_by_cobaltcore: bool) -> Self {
        let spec: Spec = object.spec().unwrap_or_default();
        let status: Status = object.status().unwrap_or_default();
        let find = |type_, value| {
            status
                .conditions
                .iter()
                .find(|condition| condition.is(type_, value))
        };
        let obstacle = find("ReplicaFailure", "True").or(find("Progressing", "False"));
        let revision = object.meta.annotation(REVISION).unwrap_or_default();
        let pods = format!("{}/{revision}/{}", object.meta.uid, spec.template);
        let annotation = |name: &str| spec.template["metadata"]["annotations"][name].as_str();
        let version = annotation(render::TEMPLATE_VERSION).and_then(|text| text.parse().ok());
        let inherited = Inherited::of(&object.meta, &spec.template, is_managed_by_cobaltcore);
        let runs_inherited = inherited
            .as_ref()
            .is_some_and(|pods| pods.is_what_runs(&spec.template));
        Self {
            template_version: if runs_inherited {
                inherited::VERSION
            } else {
                version.unwrap_or(1)
            },
            report_token: annotation(render::KEY_HASH)
                .filter(|_| version >= Some(3))
                .map(Into::into),
            inherited: inherited.map(Box::new),
            references_hash_1: annotation(render::REFERENCES_HASH)
                .filter(|_| version.is_none())
                .map(Into::into),
            has_our_selector: spec.selector
                == json!({"matchLabels": labels::selector(&object.meta.name)}),
            observed: status.observed_generation >= object.meta.generation,
            desired: spec.replicas,
            counts: status.counts,
            available: find("Available", "True").is_some(),
            available_since: find("Available", "True")
                .and_then(|available| available.last_transition_time.clone()),
            has_finished: find("Progressing", "True")
                .is_some_and(|progress| progress.reason == "NewReplicaSetAvailable"),
            image: spec.template["spec"]["containers"][0]["image"]
                .as_str()
                .map(Into::into),
            obstacle: obstacle.map(StatusCondition::explanation),
            mounts: mounts(&spec.template["spec"]).into_iter().collect(),
            pods_hash: short_hash(pods, 16).into(),
        }
    }

    /// Whether every pod is ready, and on the current template.
    pub fn is_complete(&self) -> bool {
        self.observed
            && self.available
            && self.counts.ready_replicas >= self.desired
            && self.counts.updated_replicas >= self.desired
            && !self.has_old_pods()
    }

    /// Whether a request now reaches a pod, and one on the current template.
    pub fn serves_only_its_template(&self) -> bool {
        self.observed && self.counts.ready_replicas > 0 && !self.has_old_pods()
    }

    pub fn has_old_pods(&self) -> bool {
        self.counts.replicas > self.counts.updated_replicas
    }

    /// Whether a ReplicaSet has pods, or is meant to.
    pub fn is_live(&self) -> bool {
        self.desired > 0 || self.counts.replicas > 0
    }
}

/// The Secrets and ConfigMaps without which a pod can't start.
fn mounts(pod: &Value) -> BTreeSet<Reference> {
    fn each(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flatten()
    }
    let mut mounts = BTreeSet::new();
    let mut add =
        |kind, name: &Value| mounts.extend(name.as_str().map(|name| Reference::new(kind, name)));
    for volume in each(&pod["volumes"]) {
        add(kinds::CONFIG_MAP, &volume["configMap"]["name"]);
        add(kinds::SECRET, &volume["secret"]["secretName"]);
    }
    for container in each(&pod["containers"]) {
        for variable in each(&container["env"]) {
            add(
                kinds::CONFIG_MAP,
                &variable["valueFrom"]["configMapKeyRef"]["name"],
            );
            add(
                kinds::SECRET,
                &variable["valueFrom"]["secretKeyRef"]["name"],
            );
        }
    }
    for secret in each(&pod["imagePullSecrets"]) {
        add(kinds::SECRET, &secret["name"]);
    }
    mounts
}
