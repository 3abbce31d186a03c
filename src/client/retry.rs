//! Delays between attempts. The only user of the `backoff` crate.

use std::time::Duration;

use backoff::{ExponentialBackoff, ExponentialBackoffBuilder, backoff::Backoff};

pub struct Retry {
    delays: ExponentialBackoff,
    pub failures: u32,
}

impl Retry {
    pub fn up_to(longest: Duration) -> Self {
        let delays = ExponentialBackoffBuilder::new()
            .with_initial_interval(Duration::from_millis(200))
            .with_multiplier(1.7)
            .with_randomization_factor(0.25)
            .with_max_interval(longest)
            // The crate's default gives up after 15 minutes.
            .with_max_elapsed_time(None)
            .build();
        Self {
            delays,
            failures: 0,
        }
    }

    pub fn next_delay(&mut self) -> Duration {
        self.failures = self.failures.saturating_add(1);
        self.delays
            .next_backoff()
            .unwrap_or(self.delays.max_interval)
    }

    pub fn reset(&mut self) {
        self.failures = 0;
        self.delays.reset();
    }
}

/// Within a tenth of `period`, so that what started together drifts apart.
pub fn jittered(period: Duration) -> Duration {
    period.mul_f64(0.9 + 0.2 * fastrand::f64())
}
