//! What any operator needs: a client, caches, watches, queues, a Lease and Events.

pub mod cache;
pub mod client;
pub mod contention;
pub mod credential;
mod crypto;
pub mod events;
pub mod kubeconfig;
mod lane;
pub mod lease;
pub mod open_files;
mod pace;
mod queue;
mod retry;
mod task;
mod tick;
pub mod watch;
pub mod watches;

pub use self::{
    crypto::{crypto_provider, random_hex},
    lane::Lane,
    pace::Pace,
    queue::Queue,
    retry::{Retry, jittered},
    task::spawn_until,
    tick::in_step,
};
