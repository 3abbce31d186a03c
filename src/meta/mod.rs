//! Kubernetes' own vocabulary, which both the pure and the I/O modules speak.

mod data;
mod key;
pub mod kinds;
pub mod labels;
pub mod names;
mod portable;
mod values;

pub use self::{
    data::Data,
    key::{Key, Scope},
    kinds::Kind,
    labels::Labels,
    portable::portable,
    values::{bounded, controller_reference, now},
};

/// The hash of the manifest that was last applied. It shows when a field must be removed.
pub const APPLIED_HASH: &str = "horizon.c5c3.io/applied-hash";
