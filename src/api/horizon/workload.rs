//! The image, the pods and their scaling.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::{
        apps::v1::DeploymentStrategy,
        autoscaling::v2::HPAScalingRules,
        core::v1::{
            Affinity, PodSecurityContext, ResourceRequirements, SecurityContext, Toleration,
            TopologySpreadConstraint,
        },
    },
    apimachinery::pkg::{api::resource::Quantity, util::intstr::IntOrString},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::Variable;
use crate::{
    api::{non_empty, schema::rule},
    meta::names::SUBDOMAIN_PATTERN,
};

pub const DEFAULT_REPLICAS: i32 = 3;
/// The newest version of the pod template. A change that would restart running dashboards needs the
/// next one, and the renderers must go on giving each earlier one byte for byte.
pub const TEMPLATE_VERSION: i32 = 3;
pub const PULL_POLICIES: [&str; 3] = ["Always", "IfNotPresent", "Never"];
pub const UPDATE_MODES: [&str; 5] = ["Off", "Initial", "Recreate", "InPlaceOrRecreate", "Auto"];

pub const TAG_OR_DIGEST: &str = "exactly one of image.tag or image.digest must be set";
pub const VPA_BESIDE_HPA: &str = "spec.deployment.verticalAutoscaling cannot be set while spec.autoscaling scales the same Deployment";
pub const NO_SCALING_TARGET: &str =
    "at least one of targetCPUUtilization or targetMemoryUtilization must be set";
pub const MIN_ABOVE_MAX: &str = "minReplicas must not exceed maxReplicas";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [rule("has(self.tag) != has(self.digest)", TAG_OR_DIGEST)]))]
pub struct Image {
    /// The image's name. A tag or a digest at its end, as kustomize's images write one, replaces the two fields.
    #[schemars(
        length(min = 1),
        pattern(r"^[a-z0-9]+([._:/-][a-z0-9]+)*(:[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127})?(@sha256:[a-f0-9]{64})?$")
    )]
    pub repository: String,
    /// A tag; one that names an OpenStack release must be 2026.1 or later. Excludes digest.
    #[schemars(pattern(r"^[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}$"))]
    pub tag: Option<String>,
    /// A digest. Excludes tag.
    #[schemars(pattern(r"^sha256:[a-f0-9]{64}$"))]
    pub digest: Option<String>,
    /// Default: the operator's --default-image-pull-policy, else IfNotPresent with a digest and Always with a tag.
    #[schemars(extend("enum" = PULL_POLICIES))]
    pub pull_policy: Option<String>,
}

impl Image {
    /// Tools that know only whole references write one into `repository`. It is never stored apart,
    /// so that they see no drift.
    pub fn take_version_from_repository(&mut self) {
        let given = std::mem::take(&mut self.repository);
        let (name, digest) = given.split_once('@').unzip();
        let name = name.unwrap_or(&given);
        // A colon before a slash is a registry's port.
        let (bare, tag) = name
            .rsplit_once(':')
            .filter(|(_, tag)| !tag.contains('/'))
            .unzip();
        self.repository = bare.unwrap_or(name).into();
        if digest.is_some() || tag.is_some() {
            self.digest = digest.map(Into::into);
            self.tag = tag.filter(|_| digest.is_none()).map(Into::into);
        }
    }

    pub fn reference(&self) -> String {
        match non_empty(&self.digest) {
            Some(digest) => format!("{}@{digest}", self.repository),
            None => format!(
                "{}:{}",
                self.repository,
                non_empty(&self.tag).unwrap_or_default()
            ),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [rule(
    "(has(self.preStopSleepSeconds) ? self.preStopSleepSeconds : 5) < (has(self.terminationGracePeriodSeconds) ? self.terminationGracePeriodSeconds : 30)",
    "preStopSleepSeconds must be strictly less than terminationGracePeriodSeconds"
)]))]
pub struct Workload {
    /// The number of pods, which may be 0; with autoscaling, the default lower bound.
    #[schemars(range(min = 0), extend("default" = DEFAULT_REPLICAS))]
    pub replicas: Option<i32>,
    /// Leaves the number of pods to a scaler of yours, such as KEDA; replicas is then only the first. Excludes spec.autoscaling.
    pub external_scaling: Option<bool>,
    /// A ServiceAccount of the cluster that runs the pods. Default: the namespace's.
    #[schemars(length(max = 253), pattern(SUBDOMAIN_PATTERN))]
    pub service_account_name: Option<String>,
    /// The pods' security context. With it, even if it is empty, the operator sets no user, group or fsGroup, as OpenShift demands.
    pub pod_security_context: Option<Box<PodSecurityContext>>,
    /// Fields to set in the container's security context, over the operator's own.
    pub security_context: Option<Box<SecurityContext>>,
    /// The container's resources. Where neither map names it, cpu gets a request of 70m, and memory a request and limit of 720Mi, or what spec.uwsgi needs.
    #[serde(default)]
    pub resources: ResourceRequirements,
    /// How long a pod may take to stop, and so to finish its requests. Default: 30.
    #[schemars(range(min = 10))]
    pub termination_grace_period_seconds: Option<i64>,
    /// How long a stopping pod keeps serving while it leaves the Service. Default: 5.
    #[schemars(range(min = 0))]
    pub pre_stop_sleep_seconds: Option<i64>,
    /// How pods are replaced. Default: RollingUpdate with maxUnavailable 0 and maxSurge 1.
    pub strategy: Option<DeploymentStrategy>,
    /// Default: a best-effort spread over zones and nodes. An empty list turns that off.
    pub topology_spread_constraints: Option<Vec<TopologySpreadConstraint>>,
    /// A PriorityClass of the cluster that runs the pods.
    pub priority_class_name: Option<String>,
    /// A RuntimeClass of the cluster that runs the pods.
    #[schemars(length(max = 253), pattern(SUBDOMAIN_PATTERN))]
    pub runtime_class_name: Option<String>,
    /// Labels that the pods' nodes must have.
    #[serde(default)]
    pub node_selector: BTreeMap<String, String>,
    /// The pods' tolerations.
    #[serde(default)]
    pub tolerations: Vec<Toleration>,
    /// The pods' affinity.
    pub affinity: Option<Box<Affinity>>,
    /// More labels for the pods.
    #[serde(default)]
    pub pod_labels: BTreeMap<String, String>,
    /// More annotations for the pods.
    #[serde(default)]
    pub pod_annotations: BTreeMap<String, String>,
    /// More environment variables.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub extra_env: Vec<Variable>,
    /// The version of the operator's pod template; setting another restarts the pods. Default: the one that runs, and the newest once the pods restart anyway.
    #[schemars(range(min = 1, max = TEMPLATE_VERSION))]
    pub template_version: Option<i32>,
    /// Adds a VerticalPodAutoscaler. Excludes spec.autoscaling.
    pub vertical_autoscaling: Option<VerticalAutoscaling>,
}

impl Workload {
    pub fn replicas(&self) -> i32 {
        self.replicas.unwrap_or(DEFAULT_REPLICAS)
    }

    pub fn is_scaled_externally(&self) -> bool {
        self.external_scaling == Some(true)
    }

    /// Whether a Deployment without pods is meant to be so.
    pub fn may_have_no_pods(&self) -> bool {
        self.replicas() == 0 || self.is_scaled_externally()
    }

    pub fn grace_seconds(&self) -> i64 {
        self.termination_grace_period_seconds.unwrap_or(30)
    }

    pub fn pre_stop_seconds(&self) -> i64 {
        self.pre_stop_sleep_seconds.unwrap_or(5)
    }

    pub fn request(&self, resource: &str) -> Option<&Quantity> {
        self.resources.requests.as_ref()?.get(resource)
    }

    pub fn limit(&self, resource: &str) -> Option<&Quantity> {
        self.resources.limits.as_ref()?.get(resource)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    rule("!has(self.minAllowed) || self.minAllowed.all(k, k in ['cpu','memory'])", "minAllowed may only name cpu and memory"),
    rule("!has(self.maxAllowed) || self.maxAllowed.all(k, k in ['cpu','memory'])", "maxAllowed may only name cpu and memory"),
]))]
pub struct VerticalAutoscaling {
    /// When recommendations are applied.
    #[schemars(extend("enum" = UPDATE_MODES))]
    pub update_mode: String,
    /// The fewest live pods at which one may be evicted.
    #[schemars(range(min = 1))]
    pub min_replicas: Option<i32>,
    /// The lowest cpu and memory requests.
    #[serde(default)]
    #[schemars(extend("maxProperties" = 2))]
    pub min_allowed: BTreeMap<String, Quantity>,
    /// The highest cpu and memory requests.
    #[serde(default)]
    #[schemars(extend("maxProperties" = 2))]
    pub max_allowed: BTreeMap<String, Quantity>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    rule("has(self.targetCPUUtilization) || has(self.targetMemoryUtilization)", NO_SCALING_TARGET),
    rule("!has(self.minReplicas) || self.minReplicas <= self.maxReplicas", MIN_ABOVE_MAX),
]))]
pub struct Autoscaling {
    /// The fewest pods. Default: deployment.replicas.
    #[schemars(range(min = 1))]
    pub min_replicas: Option<i32>,
    /// The most pods.
    #[schemars(range(min = 1))]
    pub max_replicas: i32,
    /// The CPU use to aim for, in percent of the request.
    #[serde(rename = "targetCPUUtilization")]
    #[schemars(range(min = 1))]
    pub target_cpu_utilization: Option<i32>,
    /// The memory use to aim for, in percent of the request.
    #[schemars(range(min = 1))]
    pub target_memory_utilization: Option<i32>,
    /// How fast to scale.
    pub behavior: Option<Box<ScalingBehavior>>,
}

/// One utilization that the autoscaler aims for.
pub struct ScalingTarget {
    pub resource: &'static str,
    pub field: &'static str,
    pub percent: i32,
}

impl Autoscaling {
    pub fn targets(&self) -> impl Iterator<Item = ScalingTarget> {
        [
            ("cpu", "targetCPUUtilization", self.target_cpu_utilization),
            (
                "memory",
                "targetMemoryUtilization",
                self.target_memory_utilization,
            ),
        ]
        .into_iter()
        .filter_map(|(resource, field, percent)| {
            Some(ScalingTarget {
                resource,
                field,
                percent: percent?,
            })
        })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScalingBehavior {
    /// The rules for adding pods.
    pub scale_up: Option<HPAScalingRules>,
    /// The rules for removing pods.
    pub scale_down: Option<HPAScalingRules>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [rule(
    "has(self.minAvailable) != has(self.maxUnavailable)",
    "exactly one of minAvailable or maxUnavailable must be set"
)]))]
pub struct DisruptionBudget {
    /// The pods that a drain must leave: a count or a percentage.
    pub min_available: Option<IntOrString>,
    /// The pods that a drain may take at once: a count or a percentage.
    pub max_unavailable: Option<IntOrString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Uwsgi {
    /// Worker processes in each pod. Default: 2.
    #[schemars(range(min = 1, max = 64))]
    pub processes: Option<i32>,
    /// Threads in each process. Default: 1.
    #[schemars(range(min = 1, max = 64))]
    pub threads: Option<i32>,
    /// How long a request may take, after which its worker is replaced. Default: a request is given up after 300 s in which nothing was sent, or after gateway.timeoutSeconds if that is longer.
    #[schemars(range(min = 1))]
    pub request_timeout_seconds: Option<i32>,
}

impl Uwsgi {
    pub fn processes(self) -> i32 {
        self.processes.unwrap_or(2)
    }

    pub fn threads(self) -> i32 {
        self.threads.unwrap_or(1)
    }
}
