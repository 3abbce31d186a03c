//! What becomes of dashboards when a Horizon or a fleet is deleted, or a cluster leaves a fleet.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// With the value `true`, the same as `deletionPolicy: Keep`.
pub const KEEP_CHILDREN: &str = "horizon.c5c3.io/keep-children";
/// Keeps a fleet until its members have gone or are released. So a member whose fleet is missing
/// was not meant to be deleted.
pub const FLEET_FINALIZER: &str = "horizon.c5c3.io/members";

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum DeletionPolicy {
    Delete,
    Keep,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum RemovalPolicy {
    #[default]
    Automatic,
    Confirm,
    Keep,
}
