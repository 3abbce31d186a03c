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
pub mod http2;
mod lane;
pub mod lease;
pub mod meter;
pub mod multiplex;
pub mod open_files;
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
    connection::{Connection, FIELD_MANAGER, Fence},
    error::root_cause,
    lane::Lane,
    meter::Traffic,
    pace::Pace,
    queue::Queue,
    retry::{Retry, jittered},
    task::spawn_until,
    tick::in_step,
};
