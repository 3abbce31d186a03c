//! The names of the children that are not simply called like their Horizon.

use crate::meta::names::{MAX_LABEL_BYTES, short_hash};

pub const SETTINGS_INFIX: &str = "-config-";
pub const COPY_INFIX: &str = "-copy-";

pub fn settings_prefix(horizon: &str) -> String {
    format!("{horizon}{SETTINGS_INFIX}")
}

/// Key rings start with it too.
pub fn copy_prefix(horizon: &str) -> String {
    format!("{horizon}{COPY_INFIX}")
}

pub fn key_ring_prefix(horizon: &str) -> String {
    format!("{horizon}{COPY_INFIX}keys-")
}

/// A Job's name goes into a label, so a long one is cut, and told from others by a hash.
pub fn login_check(horizon: &str) -> String {
    let whole = format!("{horizon}-login-check");
    if whole.len() <= MAX_LABEL_BYTES {
        return whole;
    }
    let start: String = horizon.chars().take(42).collect();
    format!("{start}-{}-login-check", short_hash(horizon, 8))
}
