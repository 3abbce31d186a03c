//! The names of the children that are not simply called like their Horizon.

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
