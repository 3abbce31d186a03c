//! What any operator needs: a client, caches, watches, queues, a Lease and Events.

pub mod answer;
pub mod cache;
pub mod collection;
pub mod config;
pub mod connection;
pub mod contact;
pub mod encoding;
pub mod error;
pub mod events;
mod lane;
pub mod lease;
pub mod meter;
mod pace;
mod queue;
mod retry;
mod task;
pub mod throttle;
mod tick;
pub mod transport;

pub use self::{
    collection::Collection,
    config::crypto::{crypto_provider, random_hex},
    connection::{ClusterClient, FIELD_MANAGER, Fence},
    error::root_cause,
    lane::Lane,
    meter::Traffic,
    pace::Pace,
    queue::Queue,
    retry::{Retry, jittered},
    task::spawn_until,
    tick::in_step,
};
