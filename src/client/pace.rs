//! Turns for work that can wait, so that it never comes all at once.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// So many turns come at once, after a quiet spell.
const BURST: u32 = 25;

pub struct Pace {
    gap: Duration,
    longest_wait: Duration,
    booked_until: Mutex<Instant>,
}

impl Pace {
    /// Turns that would wait longer than `longest_wait` all come then.
    pub fn new(per_second: u32, longest_wait: Duration) -> Self {
        Self {
            gap: Duration::from_secs(1) / per_second,
            longest_wait,
            booked_until: Mutex::new(Instant::now()),
        }
    }

    /// Takes the next turn, and gives the time until it comes.
    pub fn book(&self) -> Duration {
        self.book_at(Instant::now())
    }

    /// The same, but `None` if all turns within the longest wait are taken.
    pub fn try_book(&self) -> Option<Duration> {
        Some(self.book()).filter(|wait| *wait < self.longest_wait)
    }

    fn book_at(&self, now: Instant) -> Duration {
        let (mut booked_until, burst) = (self.booked_until.lock(), self.gap * BURST);
        let ahead = booked_until.duration_since(now) + self.gap;
        if ahead >= burst + self.longest_wait {
            return self.longest_wait;
        }
        *booked_until = now + ahead;
        ahead.saturating_sub(burst)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_spaced_out_up_to_a_limit_and_then_forgotten() {
        let (gap, longest) = (Duration::from_millis(500), Duration::from_secs(30));
        let (pace, now) = (Pace::new(2, longest), Instant::now());
        let waits: Vec<_> = (0..10_000).map(|_| pace.book_at(now)).collect();
        assert_eq!(waits[24..27], [Duration::ZERO, gap, 2 * gap]);
        assert_eq!(waits.last(), Some(&longest));
        assert!(
            pace.book_at(now + gap) < longest,
            "what came too late has taken no turn"
        );
        assert_eq!(pace.book_at(now + longest + 2 * gap), Duration::ZERO);
    }
}
