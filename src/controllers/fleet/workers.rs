//! A fleet waits for a worker only behind fleets of about its own size, since a reconcile of a large
//! one may send a hundred writes.

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::api::FleetStatus;

/// With more, busy fleets are reconciled more often for fewer changes each, which costs more than it gains.
const WORKERS_FOR_EACH_SIZE: usize = 4;

pub struct Workers {
    /// For fleets of fewer than 10 members, of fewer than 100, and of more.
    by_size: [Semaphore; 3],
}

impl Default for Workers {
    fn default() -> Self {
        let by_size = std::array::from_fn(|_| Semaphore::new(WORKERS_FOR_EACH_SIZE));
        Self { by_size }
    }
}

impl Workers {
    /// The worker is busy for as long as the result is held.
    pub async fn take_one_for(&self, fleet: &FleetStatus) -> Option<SemaphorePermit<'_>> {
        let [small, medium, large] = &self.by_size;
        let workers = match fleet.desired_members {
            Some(..10) => small,
            Some(10..100) | None => medium,
            Some(100..) => large,
        };
        workers.acquire().await.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn large_fleets_hold_up_only_each_other() {
        let workers = Workers::default();
        let take = |members| {
            let status = FleetStatus {
                desired_members: members,
                ..FleetStatus::default()
            };
            workers.take_one_for(&status).now_or_never()
        };
        let _busy = [Some(100); WORKERS_FOR_EACH_SIZE].map(take);
        let gets_one = [Some(0), Some(9), Some(99), None, Some(100), Some(5000)]
            .map(|members| take(members).is_some());
        assert_eq!(gets_one, [true, true, true, true, false, false]);
    }
}
