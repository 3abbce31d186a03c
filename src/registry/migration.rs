//! Reads what earlier format versions stored of a cluster and of the hub.

use crate::meta::{Labels, Meta};

/// What versions 1 and 2 stored on a registration where nobody had chosen a token's lifetime.
pub const DEFAULT_TOKEN_SECONDS: u64 = 24 * 3600;

/// Version 1 had a TargetCluster deleted with its registration, and gave it only that one's labels.
/// The operator's first write removes the owner.
pub fn is_owned_by_its_registration(target: &Meta, has_label_sources: bool) -> bool {
    !has_label_sources && !target.owner_references.is_empty()
}

/// Version 1 copied the registration's labels to a TargetCluster without a record of which they are.
/// One that the operator has never written is a user's, and so are its labels.
pub fn is_a_copied_label(key: &str, registered: &Labels, was_written_by_us: bool) -> bool {
    was_written_by_us && registered.contains_key(key)
}

/// Version 1 has only the hub's id, which began as that of its cluster.
pub fn cluster_of_hub(data: &Labels) -> Option<&String> {
    data.get("cluster").or(data.get("id"))
}
