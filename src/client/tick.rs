//! One beat for all periodic requests, so that many share one waking of the thread.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

const TICK: Duration = Duration::from_millis(500);

/// Lengthens a wait to the next tick.
pub fn in_step(wait: Duration) -> Duration {
    static FIRST_TICK: LazyLock<Instant> = LazyLock::new(Instant::now);
    wait + until_a_tick(FIRST_TICK.elapsed() + wait)
}

fn until_a_tick(since_the_first: Duration) -> Duration {
    Duration::from_nanos_u128(TICK.as_nanos() - since_the_first.as_nanos() % TICK.as_nanos())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_ends_at_the_next_half_second() {
        for (millis, expected) in [(1, 499), (499, 1), (750, 250), (30_005, 495)] {
            let wait = until_a_tick(Duration::from_millis(millis));
            assert_eq!(wait.as_millis(), expected, "{millis}");
        }
    }
}
