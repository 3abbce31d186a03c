//! When a cluster last answered, and whether it needs close watching.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

/// A cluster is settled this long after it was connected or written to.
const SETTLING: Duration = Duration::from_mins(2);
/// With more, a restart or a rollout would bring hundreds of heartbeats a second.
const MOST_WATCHED_CLOSELY: usize = 100;

/// With more, upkeep is done less often on each, so that all of it together takes no more CPU.
const MOST_AT_FULL_UPKEEP: usize = 1000;

static TARGETS: AtomicUsize = AtomicUsize::new(0);

pub struct Contact {
    is_target: bool,
    answered: Mutex<Instant>,
    disturbed: Mutex<Instant>,
}

impl Contact {
    pub(super) fn new(is_target: bool) -> Self {
        TARGETS.fetch_add(is_target.into(), Ordering::Relaxed);
        Self {
            is_target,
            answered: Mutex::new(Instant::now()),
            disturbed: Mutex::new(Instant::now()),
        }
    }

    pub(super) fn note_an_answer(&self) {
        *self.answered.lock() = Instant::now();
    }

    pub fn note_a_change(&self) {
        *self.disturbed.lock() = Instant::now();
    }

    /// The time since any request succeeded.
    pub fn silence(&self) -> Duration {
        self.answered.lock().elapsed()
    }

    pub fn is_hub(&self) -> bool {
        !self.is_target
    }

    /// The hub always is. A target is while somebody may be waiting for news of it.
    pub fn is_watched_closely(&self) -> bool {
        self.is_hub()
            || self.disturbed.lock().elapsed() < SETTLING
                && TARGETS.load(Ordering::Relaxed) <= MOST_WATCHED_CLOSELY
    }

    /// For work that nobody waits for, such as renewing a watch.
    pub fn upkeep_period(&self, usual: Duration) -> Duration {
        if self.is_hub() {
            return usual;
        }
        stretched(usual, TARGETS.load(Ordering::Relaxed))
    }
}

fn stretched(usual: Duration, targets: usize) -> Duration {
    usual.mul_f64(targets.max(MOST_AT_FULL_UPKEEP) as f64 / MOST_AT_FULL_UPKEEP as f64)
}

impl Drop for Contact {
    fn drop(&mut self) {
        TARGETS.fetch_sub(self.is_target.into(), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn upkeep_is_rarer_only_beyond_a_thousand_targets() {
        for (targets, minutes) in [(0, 8), (1000, 8), (1500, 12), (3500, 28)] {
            let period = stretched(Duration::from_mins(8), targets);
            assert_eq!(period, Duration::from_mins(minutes), "{targets}");
        }
    }
}
