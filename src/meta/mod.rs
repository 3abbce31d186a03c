//! Kubernetes' own vocabulary, which both the pure and the I/O modules speak.

pub mod allowance;
pub mod contention;
mod data;
pub mod error;
pub mod event;
pub mod finalizers;
mod key;
pub mod kinds;
pub mod labels;
pub mod limits;
mod mask;
pub mod names;
pub mod object;
mod portable;
mod values;

pub use self::{
    allowance::Charge,
    data::Data,
    error::{ApiError, ErrorKind, Result},
    event::Event,
    key::{Key, Scope},
    kinds::Kind,
    labels::Labels,
    mask::Mask,
    object::{Meta, Object},
    portable::portable,
    values::{bounded, controller_reference, now},
};

pub const FIELD_MANAGER: &str = "horizon-operator";
/// The hash of the manifest that was last applied. It shows when a field must be removed.
pub const APPLIED_HASH: &str = "horizon.c5c3.io/applied-hash";
/// The labels that name a child's Horizon on a target, and the annotation that names its hub.
pub const OWNER_KIND: &str = "openstack.c5c3.io/owner-kind";
pub const OWNER_NAME: &str = "openstack.c5c3.io/owner-name";
pub const OWNER_NAMESPACE: &str = "openstack.c5c3.io/owner-namespace";
pub const HUB_ID: &str = "horizon.c5c3.io/hub-id";
