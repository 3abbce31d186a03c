//! A cluster's id, which tells it from any other under whatever name or address it is registered.
//!
//! It is the UID of `kube-system` or, for a credential that can't read that, a hash of the URL.

use crate::meta::names::short_hash;

pub const NAMESPACE: &str = "kube-system";
const FROM_URL: &str = "url-";

pub fn from_url(url: &str) -> String {
    format!("{FROM_URL}{}", short_hash(url.trim_end_matches('/'), 16))
}

/// Two clusters may share a URL, and one cluster may have two.
pub fn is_unique(id: &str) -> bool {
    !id.starts_with(FROM_URL)
}

/// Whether two ids are sure to be two clusters, and not two addresses of one.
pub fn are_distinct(left: &str, right: &str) -> bool {
    left != right && is_unique(left) && is_unique(right)
}

/// Whether a registration's id changed for another reason than a change of its permissions.
pub fn has_moved(before: &str, now: &str) -> bool {
    before != now && is_unique(before) == is_unique(now)
}
