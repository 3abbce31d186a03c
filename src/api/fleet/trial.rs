//! What worked before a change must work after it: what a fleet holds a member to, with no option set.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::{
        conditions::{
            Conditions, ENDPOINT_REACHABLE, KEYSTONE_REACHABLE, LOGIN_WORKS, TRAFFIC_HEALTHY,
        },
        reason::Reason,
    },
    meta::Labels,
};

/// On a member that has a change to prove: a `Trial`, as JSON.
pub const TRIAL: &str = "horizon.c5c3.io/fleet-trial";

/// A first result for the current pods and spec is on its way.
const PENDING: [Reason; 5] = [
    Reason::NotObservedYet,
    Reason::EndpointNotReady,
    Reason::WaitingForPods,
    Reason::WaitingForCheck,
    Reason::WaitingForTraffic,
];

const FAULTS_OF_THE_SETUP: [Reason; 3] = [
    Reason::IngressClassMissing,
    Reason::CertificateExpired,
    Reason::CertificateInvalid,
];

pub fn is_pending(reason: &str) -> bool {
    PENDING.iter().any(|it| it.as_str() == reason)
}

/// Something that a dashboard can lose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Ability {
    Keystone,
    /// Its class and its certificate, which are known even where its address can't be reached.
    EndpointSetup,
    Endpoint,
    Login,
    Traffic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Works,
    Fails,
    Pending,
    Unchecked,
    /// The dashboard has no such condition.
    Absent,
}

impl Ability {
    const ALL: [Self; 5] = [
        Self::Keystone,
        Self::EndpointSetup,
        Self::Endpoint,
        Self::Login,
        Self::Traffic,
    ];

    pub fn condition(self) -> &'static str {
        match self {
            Self::Keystone => KEYSTONE_REACHABLE,
            Self::EndpointSetup | Self::Endpoint => ENDPOINT_REACHABLE,
            Self::Login => LOGIN_WORKS,
            Self::Traffic => TRAFFIC_HEALTHY,
        }
    }

    fn state(self, condition: &Condition) -> State {
        let reason = &condition.reason;
        if is_pending(reason) {
            return State::Pending;
        }
        if self == Self::EndpointSetup {
            let is_faulty = FAULTS_OF_THE_SETUP.iter().any(|it| reason == it);
            return if is_faulty {
                State::Fails
            } else {
                State::Works
            };
        }
        match condition.status.as_str() {
            "True" => State::Works,
            "False" if *reason != Reason::KeystoneCheckFailed => State::Fails,
            // That is no fault, unless the address was reached before.
            _ if *reason == Reason::NotReachableFromCluster => State::Fails,
            _ => State::Unchecked,
        }
    }
}

/// The state of each ability of one dashboard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Abilities([(Ability, State); Ability::ALL.len()]);

impl Abilities {
    pub fn of(conditions: &Conditions) -> Self {
        Self(Ability::ALL.map(|ability| {
            let condition = conditions.get(ability.condition());
            (
                ability,
                condition.map_or(State::Absent, |it| ability.state(it)),
            )
        }))
    }

    /// What counts as having worked before a change. `may_be_the_fleet_s_fault` if the status may
    /// show an earlier change that was not proved, whose losses the new one must make good.
    pub fn before_a_change(
        self,
        earlier: &BTreeSet<Ability>,
        may_be_the_fleet_s_fault: bool,
    ) -> BTreeSet<Ability> {
        let has_worked = |(ability, state): &(Ability, State)| match state {
            State::Works => true,
            State::Fails | State::Absent if !may_be_the_fleet_s_fault => false,
            _ => earlier.contains(ability),
        };
        let worked = self.0.into_iter().filter(has_worked);
        worked.map(|(ability, _)| ability).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    /// What the member is held to, beside its users' errors.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub worked: BTreeSet<Ability>,
    pub max_error_percent: f64,
    pub min_requests: u32,
}

impl Trial {
    pub fn of(annotations: &Labels) -> Option<Self> {
        serde_json::from_str(annotations.get(TRIAL)?).ok()
    }

    /// The first condition of this state among those that the member is held to.
    pub fn first<'a>(&self, state: State, conditions: &'a Conditions) -> Option<&'a Condition> {
        let mut held_to = self.worked.iter().chain([&Ability::Traffic]);
        held_to.find_map(|ability| {
            let condition = conditions.get(ability.condition())?;
            (ability.state(condition) == state).then_some(condition)
        })
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrafficLimits {
    /// A member fails if more than this share of its logged-in users' requests end in an error, and more than twice the share before the change. Default: 10%.
    #[schemars(pattern(r"^(100|[0-9]{1,2}(\.[0-9]{1,2})?)%$"))]
    pub max_error_rate: Option<String>,
    /// Fewer requests than this give no verdict. Default: 20.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub min_requests: Option<u32>,
}

impl TrafficLimits {
    pub fn max_error_percent(&self) -> f64 {
        let given = self.max_error_rate.as_deref();
        given
            .and_then(|rate| rate.strip_suffix('%')?.parse().ok())
            .unwrap_or(10.0)
    }

    pub fn min_requests(&self) -> u32 {
        self.min_requests.unwrap_or(20)
    }
}

/// A condition that a fleet can be told to ignore.
#[derive(
    Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema, strum::IntoStaticStr,
)]
pub enum IgnoredCheck {
    KeystoneReachable,
    EndpointReachable,
    LoginWorks,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct TrafficStatus {
    /// When the member took the change.
    pub since: Time,
    /// In the worst span of up to 15 minutes that ends then.
    pub before: Counts,
    /// Since then, in the last 15 minutes at most.
    pub after: Counts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Counts {
    /// The requests of logged-in users, but for assets.
    pub requests: u32,
    /// Those that ended in a 5xx, or in a red message about an API.
    pub errors: u32,
}

impl Counts {
    pub fn error_percent(self) -> f64 {
        f64::from(self.errors) * 100.0 / f64::from(self.requests.max(1))
    }
}

impl std::ops::Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            requests: self.requests.saturating_add(other.requests),
            errors: self.errors.saturating_add(other.errors),
        }
    }
}

impl std::fmt::Display for TrafficStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { before, after, .. } = self;
        write!(
            f,
            "{} of {} requests failed ({:.0}%), and {} of {} before the change ({:.0}%)",
            after.errors,
            after.requests,
            after.error_percent(),
            before.errors,
            before.requests,
            before.error_percent()
        )
    }
}
