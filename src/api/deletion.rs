//! What the deletion of a Horizon or a fleet does to its dashboards.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// With the value `true`, the same as `deletionPolicy: Keep`.
pub const KEEP_CHILDREN: &str = "horizon.c5c3.io/keep-children";

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum DeletionPolicy {
    Delete,
    Keep,
}
