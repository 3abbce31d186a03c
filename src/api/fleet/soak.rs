//! What a fleet asks the Horizon controller to see of a member, and what it answers.
//!
//! The member's own shard measures the soak. If it stops, or loses sight of the cluster, no answer
//! comes, so time that nobody has watched proves nothing.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::Labels;

/// On a member: a `SoakRequest`, as JSON.
pub const SOAK: &str = "horizon.c5c3.io/fleet-soak";
/// On a member: any new value has the operator look at the dashboard afresh, and then repeat the
/// value in `status.lastLook`.
pub const LOOK: &str = "horizon.c5c3.io/fleet-look";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct SoakRequest {
    pub seconds: u32,
    /// The conditions that must hold beside `Ready`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
}

impl SoakRequest {
    pub fn of(annotations: &Labels) -> Option<Self> {
        serde_json::from_str(annotations.get(SOAK)?).ok()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SoakStatus {
    /// When the soak began, or last started over.
    pub since: Time,
    /// How long the dashboard was watched to be healthy. Set once the soak has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watched_seconds: Option<u32>,
}
