//! Tasks that end with their owner.

use tokio_util::sync::CancellationToken;

pub fn spawn_until(stop: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
    // Boxed, or the wrapper would hold room for it twice.
    tokio::spawn(stop.clone().run_until_cancelled_owned(Box::pin(task)));
}
