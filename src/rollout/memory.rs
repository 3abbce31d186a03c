//! What a leader remembers from one reconcile of a fleet to the next. Losing it only makes a wait
//! longer, or repeats a write.

use std::collections::HashMap;

use super::{
    clock::{Clock, Time},
    stored::record::{WriteHistory, Written},
};
use crate::api::ProfileKeys;

#[derive(Clone, Default)]
pub struct Memory {
    /// Since when each of these has been so, in every reconcile.
    pub since: HashMap<Timer, Time>,
    /// By member.
    pub unstored: HashMap<String, Unstored>,
    /// A command has no earlier reconcile to remember. It shows where the waits for labels will end,
    /// and takes the fleet's latest writes for intact.
    pub is_of_a_command: bool,
}

/// What is known of a member's last write, until its record has that. It goes there with the next
/// thing to note, which is mostly the proof. A later leader would start the clock anew in any case.
#[derive(Clone)]
pub struct Unstored {
    /// As the API server answered it.
    pub written: Written,
    pub clock: Option<Clock>,
}

impl Unstored {
    /// Whether it may yet be needed for a member with this history.
    pub fn is_needed(&self, history: &WriteHistory) -> bool {
        history.record().is_none_or(|record| {
            let stored = &record.written;
            (stored.count, stored.seal.is_some()) <= (self.written.count, false)
        })
    }
}

/// Something that has to last before the fleet acts on it. Each names an object by its UID.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Timer {
    /// The member was healthy, and is unknown now.
    Unknown(String),
    /// The member lacks what worked before its write of this number, in the attempt that began then.
    Lost(String, u64, Option<Time>),
    /// The member is in mid-change to the target with this hash, and not known to have that spec.
    Drifted(String, String),
    /// The member's cluster no longer matches.
    Deselected(String),
    /// The member's cluster has lost these.
    KeysLost(String, ProfileKeys),
    /// No member needs the revision or the snapshot.
    Unused(String),
}

/// The timers of one reconcile.
pub struct Timers<'a> {
    earlier: &'a Memory,
    now: Time,
    /// Those that this reconcile has asked about. The others are forgotten.
    pub since: HashMap<Timer, Time>,
    /// When time alone may next change the plan.
    pub recheck_at: Option<Time>,
}

impl<'a> Timers<'a> {
    pub fn new(earlier: &'a Memory, now: Time) -> Self {
        Self {
            earlier,
            now,
            since: HashMap::new(),
            recheck_at: None,
        }
    }

    /// Starts the timer, unless it is running.
    pub fn has_lasted(&mut self, timer: Timer, seconds: i64) -> bool {
        if self.earlier.is_of_a_command {
            return matches!(timer, Timer::Deselected(_) | Timer::KeysLost(..));
        }
        let since = *self.earlier.since.get(&timer).unwrap_or(&self.now);
        self.since.insert(timer, since);
        self.has_passed(since.saturating_add(seconds))
    }

    /// Times are whole seconds, so only a later one makes sure.
    pub fn has_passed(&mut self, time: Time) -> bool {
        self.recheck_by(time.saturating_add(1));
        self.now > time
    }

    pub fn recheck_by(&mut self, time: Time) {
        if time > self.now {
            self.recheck_at = Some(self.recheck_at.map_or(time, |other| other.min(time)));
        }
    }
}
