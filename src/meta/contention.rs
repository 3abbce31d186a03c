//! Backing off from a writer who keeps undoing ours. Times are in Unix seconds. Pure.

use serde::{Deserialize, Serialize};

/// A person who edits by hand stays below these.
const REPORTED_FROM: u32 = 5;
const DELAYED_FROM: u32 = 10;
const FIRST_DELAY: i64 = 5;
const LONGEST_DELAY: i64 = 300;
/// Longer than any delay, so that backing off doesn't end a streak.
const FORGOTTEN_AFTER: i64 = 600;

/// How often in a row we have had to write the same thing to one object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Streak {
    count: u32,
    pub last_at: i64,
}

impl Streak {
    /// With one more write.
    pub fn extended(self, now: i64) -> Self {
        let before = if self.is_over(now) { 0 } else { self.count };
        Self {
            count: before.saturating_add(1),
            last_at: now,
        }
    }

    pub fn ends_at(self) -> i64 {
        self.last_at.saturating_add(FORGOTTEN_AFTER)
    }

    pub fn is_over(self, now: i64) -> bool {
        now >= self.ends_at()
    }

    /// The conflict comes before any delay, so that the side which is ahead reports it too.
    pub fn is_conflict(self, now: i64) -> bool {
        self.count >= REPORTED_FROM && !self.is_over(now)
    }

    pub fn is_backing_off(self, now: i64) -> bool {
        self.count >= DELAYED_FROM && !self.is_over(now)
    }

    /// When the next write may be sent, unless that is now.
    pub fn delayed_until(self, now: i64) -> Option<i64> {
        let doublings = self.count.checked_sub(DELAYED_FROM)?;
        let delay = FIRST_DELAY.saturating_mul(2_i64.saturating_pow(doublings));
        Some(self.last_at.saturating_add(delay.min(LONGEST_DELAY))).filter(|until| *until > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_streak_is_reported_then_delayed_and_at_last_forgotten() {
        for (writes, is_conflict, delay) in [
            (4, false, None),
            (9, true, None),
            (10, true, Some(5)),
            (12, true, Some(20)),
            (100, true, Some(300)),
        ] {
            let streak = (0..writes).fold(Streak::default(), |streak, _| streak.extended(0));
            assert_eq!(
                (streak.is_conflict(0), streak.delayed_until(0)),
                (is_conflict, delay)
            );
            assert_eq!(streak.delayed_until(300), None);
            assert_eq!(streak.extended(600).count, 1);
        }
    }
}
