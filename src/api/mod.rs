//! The custom resources, their defaults and their rules. No I/O.

pub mod conditions;
pub mod content;
pub mod crds;
pub mod decision;
pub mod defaults;
pub mod deletion;
#[cfg(test)]
mod docs;
pub mod field_error;
pub mod fleet;
pub mod horizon;
pub mod json_schema;
pub mod last_applied;
pub mod offline;
pub mod packed;
pub mod quantity;
pub mod reason;
pub mod references;
mod schema;
pub mod target_cluster;
pub mod validate;

pub use self::{
    conditions::{Finding, Step},
    content::{Content, Contents},
    deletion::{DeletionPolicy, RemovalPolicy},
    field_error::FieldError,
    fleet::{
        Blueprint, FailingMember, FleetSpec, FleetStatus, MemberMetadata,
        health::Health,
        pins::Pins,
        profile::{Profile, ProfileKeys},
    },
    horizon::{HorizonSpec, HorizonStatus, Placement, stored::StoredHorizon},
    reason::Reason,
    references::{Keys, Reference},
    target_cluster::TargetClusterStatus,
    validate::Validated,
};

use crate::meta::Kind;

pub const GROUP: &str = "horizon.openstack.c5c3.io";
pub const API_VERSION: &str = "horizon.openstack.c5c3.io/v1alpha1";

pub const HORIZON: Kind = Kind::new(API_VERSION, "Horizon", "horizons");
pub const FLEET: Kind = Kind::new(API_VERSION, "HorizonFleet", "horizonfleets");
pub const DECISION: Kind = Kind::new(API_VERSION, "RolloutDecision", "rolloutdecisions");
pub const TARGET_CLUSTER: Kind = Kind::new(API_VERSION, "TargetCluster", "targetclusters");

/// The API treats an empty string as unset.
#[expect(clippy::ref_option, reason = "every caller has a field of this type")]
pub fn non_empty(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}
