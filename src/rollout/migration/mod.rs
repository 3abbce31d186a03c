//! Reads what format version 1 stored of a fleet, so that its rollout goes on in today's format.

pub mod record;

use k8s_openapi::jiff::Timestamp;

use crate::{
    api::{FailingMember, FleetStatus, Reason, conditions::READY},
    meta::Labels,
};

/// All that version 1 has on a member. The member's first record removes them.
pub const MEMBER_ANNOTATIONS: [&str; 3] = [
    "horizon.c5c3.io/fleet-spec-hash",
    "horizon.c5c3.io/fleet-written-at",
    "horizon.c5c3.io/fleet-written-generation",
];

/// The fleet's last write to a member.
#[derive(Clone, Debug)]
pub struct Version1Write {
    pub hash: String,
    /// In Unix seconds.
    pub at: i64,
    pub generation: i64,
}

impl Version1Write {
    pub fn of(annotations: &Labels) -> Option<Self> {
        let [hash, at, generation] = MEMBER_ANNOTATIONS.map(|name| annotations.get(name));
        Some(Self {
            hash: hash?.clone(),
            at: at
                .and_then(|it| it.parse().ok())
                .map_or(0, Timestamp::as_second),
            generation: generation.and_then(|it| it.parse().ok()).unwrap_or(0),
        })
    }
}

/// Version 1 has no list of its own for them, and puts the failed member first.
pub fn failed_members(status: &FleetStatus) -> &[FailingMember] {
    let ready = status.conditions.get(READY);
    let is_halted = ready.is_some_and(|ready| ready.reason == Reason::ProgressDeadlineExceeded);
    match &status.failed_members[..] {
        [] if is_halted => status.failing_members.get(..1).unwrap_or_default(),
        listed => listed,
    }
}

/// Version 1 has no pins, so a revision has its blueprint's hash for a name, and only the fleet's
/// status holds that. Such a revision keeps its name.
pub fn keeps_its_name(blueprint_hash: &str, reported: Option<&str>, is_stored: bool) -> bool {
    reported == Some(blueprint_hash) && !is_stored
}
