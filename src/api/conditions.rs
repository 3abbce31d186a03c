//! Status conditions, and their types.

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::Timestamp,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::reason::Reason;
use crate::meta::bounded;

pub const READY: &str = "Ready";
pub const SECRETS_READY: &str = "SecretsReady";
pub const CONFIG_READY: &str = "ConfigReady";
pub const DEPLOYMENT_READY: &str = "DeploymentReady";
pub const ROUTE_READY: &str = "HTTPRouteReady";
pub const API_READY: &str = "HorizonAPIReady";
pub const HPA_READY: &str = "HPAReady";
pub const VPA_READY: &str = "VPAReady";
pub const NETWORK_POLICY_READY: &str = "NetworkPolicyReady";
/// Part of `Ready`, and there only with `spec.ingress`.
pub const INGRESS_READY: &str = "IngressReady";
/// Whether any pod serves. No part of `Ready`, which also asks for the current spec.
pub const AVAILABLE: &str = "Available";
/// Whether another writer wants the children too.
pub const CONTESTED: &str = "Contested";
pub const KEYSTONE_REACHABLE: &str = "KeystoneReachable";
/// There only with an Ingress, a route or a balancer. No part of `Ready`.
pub const ENDPOINT_REACHABLE: &str = "EndpointReachable";
/// There only while a fleet's member proves a change. No part of `Ready`.
pub const TRAFFIC_HEALTHY: &str = "TrafficHealthy";
/// There only with `spec.loginCheck`. No part of `Ready`, as Keystone's faults show in it.
pub const LOGIN_WORKS: &str = "LoginWorks";
/// Only there while a newer pod template waits. It is no part of Ready.
pub const TEMPLATE_CURRENT: &str = "TemplateCurrent";
pub const SUSPENDED: &str = "Suspended";
pub const EXTRA_CONFIG_HEALTHY: &str = "ExtraConfigHealthy";

pub const PROGRESSING: &str = "Progressing";
pub const STALLED: &str = "Stalled";
pub const PERMISSIONS_GRANTED: &str = "PermissionsGranted";
pub const SOURCE_READY: &str = "SourceReady";
pub const CHILDREN_CLAIMED: &str = "ChildrenClaimed";
pub const TOKEN_RENEWING: &str = "TokenRenewing";

/// What `Ready` is made of, in the order of a reconcile.
pub const PARTS_OF_READY: [&str; 8] = [
    SECRETS_READY,
    CONFIG_READY,
    DEPLOYMENT_READY,
    ROUTE_READY,
    API_READY,
    HPA_READY,
    VPA_READY,
    NETWORK_POLICY_READY,
];

/// A part of a reconcile of a Horizon. Each reports in one condition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The step's `sub_reconciler` in the metrics.
    pub name: &'static str,
    pub condition: &'static str,
    /// The condition's reason when a request fails.
    pub error: Reason,
}

impl Step {
    pub const SECRETS: Self = Self::new("Secrets", SECRETS_READY, Reason::SecretsError);
    pub const CONFIG: Self = Self::new("Config", CONFIG_READY, Reason::ConfigError);
    pub const DEPLOYMENT: Self = Self::new("Deployment", DEPLOYMENT_READY, Reason::DeploymentError);
    pub const HEALTH: Self = Self::new("HealthCheck", API_READY, Reason::HealthCheckFailed);
    pub const LOGIN: Self = Self::new("LoginCheck", LOGIN_WORKS, Reason::LoginCheckFailed);

    pub const fn new(name: &'static str, condition: &'static str, error: Reason) -> Self {
        Self {
            name,
            condition,
            error,
        }
    }
}

/// What a step found: a condition without its type and times.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub holds: bool,
    pub reason: Reason,
    pub message: String,
}

impl Finding {
    pub fn yes(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            holds: true,
            reason,
            message: bounded(message.into()),
        }
    }

    pub fn no(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            holds: false,
            reason,
            message: bounded(message.into()),
        }
    }
}

/// What a check found, or why it found nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Known(Finding),
    Unknown(Finding),
}

impl Verdict {
    pub fn unknown(reason: Reason, message: impl Into<String>) -> Self {
        Self::Unknown(Finding::no(reason, message))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
pub struct Conditions(pub Vec<Condition>);

impl Conditions {
    pub fn get(&self, type_: &str) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.type_ == type_)
    }

    pub fn is_true(&self, type_: &str) -> bool {
        self.get(type_)
            .is_some_and(|condition| condition.status == "True")
    }

    /// A Horizon's steps that fail, in the order of a reconcile.
    pub fn failing(&self) -> impl Iterator<Item = &Condition> {
        let parts = PARTS_OF_READY
            .iter()
            .chain(&[INGRESS_READY])
            .filter_map(|type_| self.get(type_));
        parts.filter(|condition| condition.status != "True")
    }

    pub fn first_failing(&self) -> Option<&Condition> {
        self.failing().next()
    }

    /// Whether the last reconcile stopped because of another hub.
    pub fn defers_to_another_hub(&self) -> bool {
        let reasons = [
            Reason::WaitingForOlderHub,
            Reason::OlderHubRunning,
            Reason::SupersededByNewerHub,
        ];
        self.get(SECRETS_READY)
            .is_some_and(|step| reasons.iter().any(|reason| step.reason == *reason))
    }

    pub fn is_cluster_unavailable(&self) -> bool {
        self.get(SECRETS_READY)
            .is_some_and(|step| step.reason == Reason::TargetClusterUnavailable)
    }

    /// Whether the dashboard has served before, and has no ready pod now.
    pub fn is_down(&self) -> bool {
        self.get(AVAILABLE)
            .is_some_and(|available| available.reason == Reason::NoReadyPod)
    }

    pub fn remove(&mut self, type_: &str) {
        self.0.retain(|condition| condition.type_ != type_);
    }

    pub fn set(&mut self, type_: &str, finding: Finding, generation: Option<i64>, now: Timestamp) {
        let status = if finding.holds { "True" } else { "False" };
        self.put(type_, status, finding, generation, now);
    }

    pub fn set_unknown(
        &mut self,
        type_: &str,
        why: Finding,
        generation: Option<i64>,
        now: Timestamp,
    ) {
        self.put(type_, "Unknown", why, generation, now);
    }

    /// The transition time moves only if the status flips.
    fn put(
        &mut self,
        type_: &str,
        status: &str,
        finding: Finding,
        generation: Option<i64>,
        now: Timestamp,
    ) {
        let last_transition_time = match self.get(type_) {
            Some(old) if old.status == status => old.last_transition_time.clone(),
            _ => Time(now),
        };
        let condition = Condition {
            type_: type_.into(),
            status: status.into(),
            reason: finding.reason.to_string(),
            message: finding.message,
            observed_generation: generation,
            last_transition_time,
        };
        match self.0.iter_mut().find(|old| old.type_ == type_) {
            Some(old) => *old = condition,
            None => self.0.push(condition),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transition_time_moves_only_when_the_status_flips() {
        let mut conditions = Conditions::default();
        for (second, finding, moved_at) in [
            (1, Finding::no(Reason::NotAllReady, ""), 1),
            (2, Finding::no(Reason::Suspended, "other"), 1),
            (3, Finding::yes(Reason::AllReady, ""), 3),
        ] {
            conditions.set(
                READY,
                finding,
                Some(second),
                Timestamp::from_second(second).unwrap(),
            );
            assert_eq!(conditions.0[0].last_transition_time.0.as_second(), moved_at);
        }
        assert_eq!(conditions.0.len(), 1);
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let message = Finding::no(Reason::NotAllReady, "é".repeat(2000)).message;
        assert!(message.len() <= 1024 && message.ends_with("é..."));
    }
}
