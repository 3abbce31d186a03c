//! A registration in, a live cluster out. The hub is one more cluster.

pub mod access;
pub mod argo_config;
pub mod cluster;
pub mod credentials;
pub mod hub;
pub mod identity;
pub mod identity_store;
pub mod labelling;
pub mod left_behind;
pub mod namespaces;
pub mod notifier;
pub mod outage;
pub mod plugins;
pub mod policy;
pub mod registered;
pub mod registration;
pub mod registry;
pub mod secret_keys;
pub mod session;
pub mod shard;
pub mod stored;
pub mod succession;
pub mod user_objects;
