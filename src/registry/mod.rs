//! A registration in, a live cluster out. The hub is one more cluster.

pub mod clusters;
pub mod connection;
pub mod hub;
pub mod identity;
pub mod migration;
pub mod plugins;
pub mod registration;
pub mod shard;
pub mod shard_leases;
pub mod sources;

pub use self::{
    clusters::Unavailable,
    connection::session::Session,
    hub::{
        Hub,
        left_behind::LeftBehind,
        succession::{HubIdentity, Mark},
    },
    registration::{
        labelling::StoredTarget,
        namespaces::Namespaces,
        policy::Policy,
        registered::{NameClaim, Registered},
    },
};
