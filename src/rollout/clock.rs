//! The time that a member has had for a change.

use serde::{Deserialize, Serialize};

/// In Unix seconds, on the leader's steady clock: the wall clock as it was when this process began
/// to lead, and a monotonic one from there. So setting the wall clock ends no deadline or wait.
pub type Time = i64;

/// The clock stands still while the member can't try its change.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Clock {
    pub running: bool,
    /// When it was last started or stopped.
    pub since: Time,
    /// The seconds that it had run until then.
    pub used: i64,
    /// The start of the attempt that it counts for. Another attempt gets the whole deadline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Time>,
    /// The clock has run for the whole deadline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_overdue: bool,
}

/// What a reconcile sets a clock by.
#[derive(Clone, Copy)]
pub struct Setting {
    pub now: Time,
    pub leading_since: Time,
    pub should_run: bool,
    /// The start of the attempt, if the member can fail it.
    pub attempt: Option<Time>,
    pub deadline_seconds: i64,
}

impl Clock {
    pub fn stopped(now: Time) -> Self {
        Self {
            running: false,
            since: now,
            used: 0,
            attempt: None,
            is_overdue: false,
        }
    }

    pub fn set(mut self, to: Setting) -> Self {
        if to.attempt.is_some() && self.attempt != to.attempt {
            self = Self {
                attempt: to.attempt,
                ..Self::stopped(to.now)
            };
        }
        // No two leaders' clocks are compared, so what an earlier one did not store is not counted.
        if self.running
            && (self.since > to.now || self.since < to.leading_since && !self.is_overdue)
        {
            self.since = to.leading_since;
        }
        if self.running != to.should_run {
            self.used = self.seconds_at(to.now);
            (self.running, self.since) = (to.should_run, to.now);
        }
        self.is_overdue = self.seconds_at(to.now) > to.deadline_seconds;
        self
    }

    fn seconds_at(self, now: Time) -> i64 {
        let since_the_start = now.saturating_sub(self.since) * i64::from(self.running);
        self.used.saturating_add(since_the_start)
    }

    /// When it will have run for `seconds`, if it runs on.
    pub fn reaches(self, seconds: i64) -> Time {
        self.since.saturating_add(seconds).saturating_sub(self.used)
    }
}
