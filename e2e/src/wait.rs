//! Waiting for conditions.

use std::time::{Duration, Instant};

/// Generous, since API servers may be starting on the same two cores.
const PATIENCE: Duration = Duration::from_secs(100);

/// Polls until `check` gives a value. Its last error is shown if it never does.
pub async fn until<T>(check: impl AsyncFnMut() -> Result<T, String>) -> T {
    within(PATIENCE, check).await
}

pub async fn within<T>(patience: Duration, mut check: impl AsyncFnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match check().await {
            Ok(value) => return value,
            Err(last) => assert!(started.elapsed() < patience, "gave up waiting: {last}"),
        }
        tokio::time::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(250)),
        )
        .await;
    }
}

pub async fn that(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    until(async || {
        if holds().await {
            Ok(())
        } else {
            Err(what.into())
        }
    })
    .await;
}
