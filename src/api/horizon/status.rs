use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::login_check::LoginResult;
use crate::api::{
    conditions::Conditions,
    fleet::{soak::SoakStatus, trial::TrafficStatus},
};

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HorizonStatus {
    /// One condition for each step, Ready and Available.
    #[serde(default)]
    pub conditions: Conditions,
    /// The generation that the last reconcile saw, whether or not it succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Of a fleet's member: a hash of the pinned Secret and ConfigMap values that the last reconcile saw.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_pins: Option<String>,
    /// Why it is not Ready: the reason of the first step that fails, or NoReadyPod if it is down for no known cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The pods that are ready, on any template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_pods: Option<i32>,
    /// The pods that the Deployment should have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desired_pods: Option<i32>,
    /// Those two as ready/desired, for tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pods: Option<String>,
    /// The image that runs. It changes once no pod of an earlier template is left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The version of the operator's pod template that the Deployment has; 0 is the CobaltCore operator's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_version: Option<i32>,
    /// The earlier pod template that is kept, or that a rollback returns to until the newest has been Ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_template: Option<Box<EarlierTemplate>>,
    /// The dashboard's URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// When the first of the certificates that users get expires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificate_expiry: Option<Time>,
    /// The identity of the target cluster that holds the children.
    #[serde(rename = "clusterID", skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
    /// The referenced objects, as Kind/name, that the target holds itself. The hub's never stand in for these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_by_target: Vec<String>,
    /// With deletionPolicy Keep on the hub: the generation at which no child named the Horizon as its owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub released_generation: Option<i64>,
    /// The last login check that ended, whatever pods it ran against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_login_check: Option<Box<LoginResult>>,
    /// Of a fleet's member that has a change to prove: its soak, while it is healthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak: Option<SoakStatus>,
    /// Of a fleet's member that has a change to prove: its users' requests and errors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Box<TrafficStatus>>,
    /// Of a fleet's member: the value of the annotation horizon.c5c3.io/fleet-look, once the operator has looked at the dashboard for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_look: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct EarlierTemplate {
    /// The template's version.
    pub version: i32,
    /// The template is kept for as long as the spec gives this hash at that version.
    pub hash: String,
}

impl HorizonStatus {
    pub fn has_login_result_of(&self, job_uid: &str) -> bool {
        self.last_login_check
            .as_ref()
            .is_some_and(|last| last.job_uid == job_uid)
    }
}
