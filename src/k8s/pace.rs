//! Turns for writes that can wait, so that they never crowd out those that can't.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const GAP: Duration = Duration::from_millis(500);
/// So many turns come at once, after a quiet spell.
const BURST: u32 = 25;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct Pace {
    booked_until: Mutex<Instant>,
}

impl Pace {
    pub fn new() -> Self {
        Self {
            booked_until: Mutex::new(Instant::now()),
        }
    }

    /// Takes the next turn, and gives the time until it comes.
    pub fn book(&self) -> Duration {
        self.book_at(Instant::now())
    }

    fn book_at(&self, now: Instant) -> Duration {
        let mut booked_until = self.booked_until.lock();
        let ahead = (booked_until.duration_since(now) + GAP).min(GAP * BURST + LONGEST_WAIT);
        *booked_until = now + ahead;
        ahead.saturating_sub(GAP * BURST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_spaced_out_up_to_a_limit_and_then_forgotten() {
        let (pace, now) = (Pace::new(), Instant::now());
        let waits: Vec<_> = (0..10_000).map(|_| pace.book_at(now)).collect();
        assert_eq!(waits[24..27], [Duration::ZERO, GAP, 2 * GAP]);
        assert_eq!(waits.last(), Some(&LONGEST_WAIT));
        assert_eq!(pace.book_at(now + LONGEST_WAIT + GAP), Duration::ZERO);
    }
}
