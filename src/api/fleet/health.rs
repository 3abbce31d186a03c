//! What a Horizon's status says of its dashboard, to a fleet that must decide whether to go on.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Condition, jiff::Timestamp};

use super::trial::{self, State, Trial};
use crate::api::{
    conditions::{AVAILABLE, Conditions, READY},
    reason::Reason,
};

/// Reasons that tell of the operator's own trouble, and nothing of the dashboard.
const NO_VERDICT: [Reason; 26] = [
    Reason::TargetClusterUnavailable,
    Reason::TargetNamespaceMissing,
    Reason::WaitingForOlderHub,
    Reason::OlderHubRunning,
    Reason::SupersededByNewerHub,
    Reason::OwnedByAnotherHub,
    Reason::ObjectNotOwned,
    Reason::WritersConflict,
    Reason::SecretsError,
    Reason::SecretStoreNotReady,
    Reason::ClusterSecretStoreUnsupported,
    Reason::WaitingForSecretKey,
    Reason::WaitingForReference,
    Reason::ConfigError,
    Reason::DeploymentError,
    Reason::HTTPRouteError,
    Reason::IngressError,
    Reason::HPAError,
    Reason::VPAError,
    Reason::NetworkPolicyError,
    Reason::CapabilityProbeFailed,
    Reason::PodsUnknown,
    Reason::EndpointNotReady,
    Reason::HealthCheckFailed,
    Reason::KeystoneCheckFailed,
    Reason::WaitingForPods,
];

/// What a probe or a check finds when nobody can log in, though the pods are ready. A refused
/// password is not among them: it is the check's own.
const NOBODY_CAN_LOG_IN: [Reason; 8] = [
    Reason::APIUnhealthy,
    Reason::NoLoginForm,
    Reason::KeystoneUnreachable,
    Reason::KeystoneUntrusted,
    Reason::KeystoneFailing,
    Reason::NotKeystone,
    Reason::LoginFailed,
    Reason::SessionNotKept,
];

#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
pub enum Health {
    /// `Ready` at its current generation, with every check that the fleet requires.
    Healthy { since: Timestamp },
    /// Seen to fail one of those.
    Unhealthy {
        cause: Cause,
        /// Its users were seen to have no dashboard.
        is_down: bool,
        /// What fails had worked before the change that it is to prove.
        is_a_loss: bool,
    },
    /// Not seen to be either. That neither proves a change nor excuses one.
    Unknown(Cause),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub reason: String,
    pub message: String,
    /// When it was first seen, if that is on record.
    pub since: Option<Timestamp>,
}

impl Cause {
    fn of(condition: &Condition) -> Self {
        Self {
            reason: condition.reason.clone(),
            message: condition.message.clone(),
            since: Some(condition.last_transition_time.0),
        }
    }
}

fn is_among(condition: &Condition, reasons: &[Reason]) -> bool {
    reasons.iter().any(|it| condition.reason == *it)
}

impl Health {
    /// `checks` are the conditions that are required beside `Ready`. A member on a revision without
    /// such a check has no such condition, and is not held to it.
    pub fn of(conditions: &Conditions, checks: &[impl AsRef<str>], trial: Option<&Trial>) -> Self {
        let checks = || checks.iter().filter_map(|it| conditions.get(it.as_ref()));
        let on_trial = |state| trial?.first(state, conditions);
        let has_no_ready_pod = conditions
            .get(AVAILABLE)
            .is_some_and(|available| available.status == "False");
        if let Some(step) = conditions.first_failing() {
            return Self::of_failing(step, has_no_ready_pod);
        }
        if let Some(lost) = on_trial(State::Fails) {
            let is_required = checks().any(|check| check.type_ == lost.type_);
            return Self::Unhealthy {
                cause: Cause::of(lost),
                is_down: has_no_ready_pod || is_required && is_among(lost, &NOBODY_CAN_LOG_IN),
                is_a_loss: true,
            };
        }
        let is_unmet =
            |check: &&Condition| check.status != "True" && check.reason != Reason::Unchecked;
        if let Some(check) = checks().find(is_unmet).or(on_trial(State::Pending)) {
            return Self::of_failing(check, has_no_ready_pod);
        }
        match conditions.get(READY).filter(|ready| ready.status == "True") {
            Some(ready) => Self::Healthy {
                since: checks()
                    .map(|check| check.last_transition_time.0)
                    .fold(ready.last_transition_time.0, Timestamp::max),
            },
            None => Self::unknown(Reason::NotAllReady, "not every step has run yet"),
        }
    }

    fn of_failing(condition: &Condition, has_no_ready_pod: bool) -> Self {
        let cause = Cause::of(condition);
        if !has_no_ready_pod && (condition.status == "Unknown" || is_among(condition, &NO_VERDICT))
        {
            return Self::Unknown(cause);
        }
        Self::Unhealthy {
            cause,
            is_down: has_no_ready_pod || is_among(condition, &NOBODY_CAN_LOG_IN),
            is_a_loss: false,
        }
    }

    pub fn unknown(reason: Reason, message: impl Into<String>) -> Self {
        Self::Unknown(Cause {
            reason: reason.to_string(),
            message: message.into(),
            since: None,
        })
    }

    pub fn is_healthy(&self) -> bool {
        matches!(self, Self::Healthy { .. })
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }

    /// Whether it is unknown only because a first result is on its way.
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Unknown(cause) if trial::is_pending(&cause.reason))
    }

    pub fn is_down(&self) -> bool {
        matches!(self, Self::Unhealthy { is_down: true, .. })
    }

    pub fn is_a_loss(&self) -> bool {
        matches!(
            self,
            Self::Unhealthy {
                is_a_loss: true,
                ..
            }
        )
    }

    pub fn cause(&self) -> Option<&Cause> {
        match self {
            Self::Healthy { .. } => None,
            Self::Unhealthy { cause, .. } | Self::Unknown(cause) => Some(cause),
        }
    }

    pub fn since(&self) -> Option<Timestamp> {
        match self {
            Self::Healthy { since } => Some(*since),
            Self::Unhealthy { cause, .. } | Self::Unknown(cause) => cause.since,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::api::conditions::LOGIN_WORKS;

    /// From "Type=Status/Reason ...".
    fn conditions(text: &str) -> Conditions {
        let all = text.split_whitespace().map(|entry| {
            let parts: Vec<_> = entry.split(['=', '/']).collect();
            let time = "2026-01-01T00:00:00Z";
            json!({"type": parts[0], "status": parts[1], "reason": parts[2], "message": "", "lastTransitionTime": time})
        });
        serde_json::from_value(all.collect::<Value>()).unwrap()
    }

    #[test]
    fn a_member_on_trial_is_held_to_what_worked_before_and_to_nothing_else() {
        let keystone = |state: &str| format!("KeystoneReachable={state}");
        let endpoint = |state: &str| format!("EndpointReachable={state}");
        let login = |state: &str| format!("LoginWorks={state}");
        let (answers, reached) = ("True/KeystoneAnswers", "True/EndpointAnswers");
        let (no_way, no_class) = (
            "Unknown/NotReachableFromCluster",
            "False/IngressClassMissing",
        );
        for (before, after, expected) in [
            (keystone(answers), keystone(answers), "healthy"),
            (keystone(answers), keystone("False/NotKeystone"), "lost"),
            (
                keystone(answers),
                keystone("Unknown/WaitingForCheck"),
                "unknown",
            ),
            (keystone(answers), keystone("Unknown/Unchecked"), "healthy"),
            (
                keystone(answers),
                keystone("False/KeystoneCheckFailed"),
                "healthy",
            ),
            (
                keystone("False/NotKeystone"),
                keystone("False/NotKeystone"),
                "healthy",
            ),
            (
                keystone("Unknown/Unchecked"),
                keystone("False/NotKeystone"),
                "healthy",
            ),
            (endpoint(reached), endpoint("False/WrongBackend"), "lost"),
            (endpoint(reached), endpoint(no_way), "lost"),
            (endpoint(reached), String::new(), "healthy"),
            (endpoint(no_way), endpoint(no_way), "healthy"),
            (endpoint(no_way), endpoint("False/WrongBackend"), "healthy"),
            (endpoint(no_way), endpoint(no_class), "lost"),
            (endpoint(no_class), endpoint(no_class), "healthy"),
            (String::new(), endpoint(no_class), "healthy"),
            (login("True/LoggedIn"), login("False/PageFailed"), "lost"),
            (
                login("True/LoggedIn"),
                login("Unknown/MissingPermissions"),
                "healthy",
            ),
            (
                login("False/PageFailed"),
                login("Unknown/WaitingForCheck"),
                "healthy",
            ),
            (
                String::new(),
                "TrafficHealthy=False/TooManyErrors".into(),
                "lost",
            ),
            (
                String::new(),
                "TrafficHealthy=Unknown/TooLittleTraffic".into(),
                "healthy",
            ),
        ] {
            let abilities = trial::Abilities::of(&conditions(&before));
            let trial = Trial {
                worked: abilities.before_a_change(&[].into(), false),
                max_error_percent: 10.0,
                min_requests: 20,
            };
            let now = conditions(&format!("Ready=True/AllReady {after}"));
            let found = match Health::of(&now, &[""; 0], Some(&trial)) {
                Health::Healthy { .. } => "healthy",
                Health::Unknown(_) => "unknown",
                lost if lost.is_a_loss() && !lost.is_down() => "lost",
                Health::Unhealthy { .. } => "unhealthy",
            };
            assert_eq!(found, expected, "{before}, then {after}");
        }
    }

    #[test]
    fn only_what_was_seen_is_a_verdict_and_only_users_without_a_dashboard_are_down() {
        for (text, expected) in [
            ("", "unknown"),
            ("Ready=True/AllReady", "healthy"),
            ("Ready=True/AllReady LoginWorks=True/LoggedIn", "healthy"),
            (
                "Ready=True/AllReady KeystoneReachable=False/NotKeystone",
                "healthy",
            ),
            (
                "Ready=True/AllReady LoginWorks=Unknown/WaitingForCheck",
                "unknown",
            ),
            (
                "Ready=True/AllReady LoginWorks=False/CredentialsRefused",
                "unhealthy",
            ),
            (
                "Ready=True/AllReady LoginWorks=False/KeystoneUnreachable",
                "down",
            ),
            (
                "DeploymentReady=False/PodCrashing Available=True/PodsServing",
                "unhealthy",
            ),
            (
                "DeploymentReady=False/PodCrashing Available=False/NoReadyPod",
                "down",
            ),
            ("HorizonAPIReady=False/APIUnhealthy", "down"),
            ("HorizonAPIReady=False/HealthCheckTimeout", "unhealthy"),
            ("HorizonAPIReady=False/HealthCheckFailed", "unknown"),
            (
                "SecretsReady=False/WaitingForSecretKey Available=True/PodsServing",
                "unknown",
            ),
            (
                "SecretsReady=False/WaitingForSecretKey Available=False/NotStartedYet",
                "down",
            ),
            (
                "SecretsReady=False/WaitingForSecretKey LoginWorks=False/LoginFailed",
                "unknown",
            ),
            (
                "SecretsReady=False/SecretsError Available=Unknown/PodsUnknown",
                "unknown",
            ),
            (
                "SecretsReady=False/TargetClusterUnavailable Available=Unknown/NotStartedYet",
                "unknown",
            ),
            (
                "DeploymentReady=Unknown/PodsUnknown Available=Unknown/PodsUnknown",
                "unknown",
            ),
        ] {
            let found = match Health::of(&conditions(text), &[LOGIN_WORKS], None) {
                Health::Healthy { .. } => "healthy",
                Health::Unhealthy { is_down: true, .. } => "down",
                Health::Unhealthy { .. } => "unhealthy",
                Health::Unknown(_) => "unknown",
            };
            assert_eq!(found, expected, "{text}");
        }
    }
}
