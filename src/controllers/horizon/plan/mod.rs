//! The decisions of a pass. Pure: what is wanted and what was seen go in, no request is made.

pub mod fields;
pub mod ownership;
pub mod pruning;
pub mod rollout;
pub mod status;

use serde_json::Value;

use crate::{clusters::live::Live, meta::names::short_hash};

pub fn hash(manifest: &Value) -> String {
    short_hash(manifest.to_string(), 16)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Write {
    Create,
    /// What we want has changed.
    Update,
    /// Somebody changed a field of ours.
    Repair,
}

/// The write that makes `live` into `manifest`, if it takes one.
pub fn write(manifest: &Value, hash: &str, live: Option<&Live>) -> Option<Write> {
    let Some(live) = live else {
        return Some(Write::Create);
    };
    if live.result_of.get().is_some_and(|applied| applied == hash) {
        None
    } else if live.applied_hash.as_deref() != Some(hash) {
        Some(Write::Update)
    } else {
        (!fields::owns_all(live, manifest)).then_some(Write::Repair)
    }
}

#[cfg(test)]
mod tests;
