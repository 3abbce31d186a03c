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
}

impl Drop for Contact {
    fn drop(&mut self) {
        TARGETS.fetch_sub(self.is_target.into(), Ordering::Relaxed);
    }
}
