//! The `RolloutDecision` resource, by which a person decides on a rollout without editing its fleet.

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{API_VERSION, DECISION, fleet::controls::Verb};
use crate::meta::{Key, Object};

/// What is decided. It can't be changed.
#[derive(CustomResource, Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[kube(
    group = "horizon.openstack.c5c3.io",
    version = "v1alpha1",
    kind = "RolloutDecision",
    namespaced,
    doc = "One person's decision on a fleet's rollout. The operator copies it into the history, and then deletes it.",
    printcolumn = r#"{"name":"Fleet","type":"string","jsonPath":".spec.fleet"}"#,
    printcolumn = r#"{"name":"Action","type":"string","jsonPath":".spec.action"}"#,
    printcolumn = r#"{"name":"Wave","type":"string","jsonPath":".spec.wave"}"#,
    printcolumn = r#"{"name":"By","type":"string","jsonPath":".spec.by"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new("self == oldSelf").message("a decision can't be changed"))]
pub struct DecisionSpec {
    /// The fleet's name, in this namespace.
    #[schemars(length(min = 1, max = 253))]
    pub fleet: String,
    /// Approve or skip a wave, or lift the protection of members.
    pub action: Action,
    /// The wave's name. A lift has none.
    #[serde(default)]
    #[schemars(length(max = 63))]
    pub wave: String,
    /// From status.pendingApprovals or status.pendingLift; for a skip, <status.revisionNumber>-<status.revision>.
    #[schemars(length(max = 128))]
    pub token: String,
    /// The user whom the API server authenticated. The webhook sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Action {
    Approve,
    Skip,
    Lift,
}

impl Action {
    pub fn verb(self) -> Verb {
        match self {
            Self::Approve => Verb::Approved,
            Self::Skip => Verb::Skipped,
            Self::Lift => Verb::Lifted,
        }
    }
}

impl DecisionSpec {
    pub fn new(fleet: &str, action: Action, wave: &str, token: &str) -> Self {
        Self {
            fleet: fleet.into(),
            action,
            wave: wave.into(),
            token: token.into(),
            by: None,
        }
    }

    pub fn manifest(&self) -> Value {
        json!({
            "apiVersion": API_VERSION,
            "kind": DECISION.name,
            "metadata": {"generateName": "decision-"},
            "spec": self,
        })
    }
}

/// A RolloutDecision as the hub holds it.
#[derive(Clone)]
pub struct StoredDecision {
    pub key: Key,
    pub uid: String,
    pub spec: DecisionSpec,
}

impl StoredDecision {
    pub fn of(object: &Object) -> Option<Self> {
        Some(Self {
            key: object.meta.key(),
            uid: object.meta.uid.clone(),
            spec: object.spec().ok()?,
        })
    }
}
