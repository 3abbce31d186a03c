//! What the controllers run on: work queues, delays, TLS, and tasks that end with their owner.

mod crypto;
mod pace;
mod queue;
mod retry;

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
