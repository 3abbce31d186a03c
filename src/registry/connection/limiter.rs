//! Limits how fast sessions with targets are opened.
//!
//! Each is followed by a dozen lists. A fixed rate alone would still be too much for a pod that is
//! short of CPU, and healthy clusters would miss their deadlines. So only so many are opened at once.
//! A cluster counts among those only from its first answer, since a silent one costs no CPU.

use std::time::Duration;

use tokio::{
    sync::{Mutex, Semaphore, SemaphorePermit},
    time::sleep,
};

use crate::client::Pace;

const PER_SECOND: u32 = 50;
const AT_ONCE: usize = 64;
/// Only one cluster waits for the pace at a time.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub struct Limiter {
    /// Held by the one cluster that is next, so that only it queues with those that have answered.
    next: Mutex<()>,
    opening: Semaphore,
    pace: Pace,
}

impl Limiter {
    pub fn new() -> Self {
        Self {
            next: Mutex::new(()),
            opening: Semaphore::new(AT_ONCE),
            pace: Pace::new(PER_SECOND, LONGEST_WAIT),
        }
    }

    /// Waits until a cluster may be sent its first request.
    pub async fn wait(&self) {
        let _next = self.next.lock().await;
        drop(self.permit().await);
        sleep(self.pace.book()).await;
    }

    /// For the rest of the opening. `None` only if the semaphore were closed.
    pub async fn permit(&self) -> Option<SemaphorePermit<'_>> {
        self.opening.acquire().await.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn with_every_permit_taken_the_next_cluster_waits_until_one_is_free() {
        let limiter = Limiter::new();
        let mut permits = join_all((0..AT_ONCE).map(|_| limiter.permit())).await;
        let ten_gaps = Duration::from_secs(10) / PER_SECOND;
        assert!(timeout(ten_gaps, limiter.wait()).await.is_err());
        permits.pop();
        assert!(
            timeout(Duration::from_mins(1), limiter.wait())
                .await
                .is_ok()
        );
    }
}
