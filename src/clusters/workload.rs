//! What a pass reads of a Deployment and of its ReplicaSets.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::live::StatusCondition;
use crate::{api::references::Reference, k8s::client::Object, meta::kinds, render::labels};

#[derive(Default)]
pub struct Rollout {
    pub has_our_selector: bool,
    /// The Deployment controller has seen the current spec.
    pub observed: bool,
    pub desired: i32,
    pub counts: Counts,
    pub available: bool,
    /// Why the Deployment controller can't go on, such as a quota.
    pub obstacle: Option<String>,
    pub mounts: Vec<Reference>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Counts {
    pub replicas: i32,
    pub updated_replicas: i32,
    pub ready_replicas: i32,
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
        let (spec, status): (Spec, Status) = (
            object.spec().unwrap_or_default(),
            object.status().unwrap_or_default(),
        );
        let find = |type_, value| {
            status
                .conditions
                .iter()
                .find(|condition| condition.is(type_, value))
        };
        let obstacle = find("ReplicaFailure", "True").or(find("Progressing", "False"));
        Self {
            has_our_selector: spec.selector
                == json!({"matchLabels": labels::selector(&object.meta.name)}),
            observed: status.observed_generation >= object.meta.generation,
            desired: spec.replicas,
            counts: status.counts,
            available: find("Available", "True").is_some(),
            obstacle: obstacle
                .map(|condition| format!("{}: {}", condition.reason, condition.message)),
            mounts: mounts(&spec.template["spec"]).into_iter().collect(),
        }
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
    let volumes = each(&pod["volumes"]).flat_map(|volume| {
        [
            (kinds::CONFIG_MAP, &volume["configMap"]["name"]),
            (kinds::SECRET, &volume["secret"]["secretName"]),
        ]
    });
    let variables = each(&pod["containers"]).flat_map(|container| each(&container["env"]));
    let variables = variables
        .map(|variable| &variable["valueFrom"])
        .flat_map(|source| {
            [
                (kinds::CONFIG_MAP, &source["configMapKeyRef"]["name"]),
                (kinds::SECRET, &source["secretKeyRef"]["name"]),
            ]
        });
    let pull_secrets =
        each(&pod["imagePullSecrets"]).map(|secret| (kinds::SECRET, &secret["name"]));
    let named = volumes.chain(variables).chain(pull_secrets);
    named
        .filter_map(|(kind, name)| Some(Reference::new(kind, name.as_str()?)))
        .collect()
}
