//! What any operator needs: a client, caches, watches, queues, a Lease and Events.

pub mod cache;
pub mod client;
pub mod credential;
mod crypto;
pub mod events;
pub mod lease;
mod pace;
mod queue;
mod retry;
pub mod watch;

use tokio_util::sync::CancellationToken;

pub use self::{
    crypto::crypto_provider,
    pace::Pace,
    queue::Queue,
    retry::{Retry, jittered},
};

pub fn spawn_until(stop: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
    // Boxed, or the wrapper would hold room for it twice.
    tokio::spawn(stop.clone().run_until_cancelled_owned(Box::pin(task)));
}
