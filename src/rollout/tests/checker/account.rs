//! The checker's account of one member: what it was given, and how it really fared.

use crate::rollout::{
    clock::Time,
    tests::model::{DEADLINE, MemberSpec},
};

/// What is really so of one member in this second.
#[expect(clippy::struct_excessive_bools, reason = "each fact is independent")]
pub struct Truth<'a> {
    /// Whether every pod is ready on this spec.
    pub runs: &'a dyn Fn(&MemberSpec) -> bool,
    /// The same of what its Horizon says, be that an edit by hand.
    pub has_come_up: bool,
    /// Its users can log in.
    pub is_serving: bool,
    pub has_a_ready_pod: bool,
    pub has_shard: bool,
    /// Its shard runs, and its cluster is there and lets the shard read.
    pub is_in_sight: bool,
    /// Its shard is not between two connections.
    pub is_connected: bool,
    pub is_watch_deaf: bool,
    pub is_edited: bool,
    pub is_login_required: bool,
}

/// What the fleet last gave the member.
#[derive(Clone)]
#[expect(clippy::struct_excessive_bools, reason = "each fact is independent")]
pub struct Given {
    pub spec: MemberSpec,
    pub revision: String,
    pub wave: usize,
    /// The member has been in another wave since.
    pub has_moved: bool,
    /// It is untried, and the member may not be excused.
    pub is_on_trial: bool,
    /// The member was plainly down before, through no fault of a revision.
    pub must_be_excused: bool,
    /// Rule 18: its users could plainly log in before.
    pub must_keep_serving: bool,
    /// It has been the target of a revision that had finished before.
    pub needs_no_soak: bool,
    /// The longest that the member has been watched to be healthy on it.
    pub longest_soak: Option<i64>,
    /// The seconds that the member has had it, but for those in which it was known to be away.
    pub tried_for: i64,
    /// A restore has lost the fleet's revisions since the member first had it.
    pub predates_the_history: bool,
}

pub struct Account {
    pub given: Given,
    /// What it was given earlier.
    pub earlier: Vec<Given>,
    /// The keys of its cluster's labels when it was last written.
    pub label_keys: Vec<String>,
    /// Set while a write of the fleet has taken it down, to the seconds of its deadline that are used.
    pub changing_for: Option<i64>,
    /// The fleet has called every member ready since this one was written.
    pub has_settled: bool,
    pub is_edited: bool,
    /// Since when the fleet has been told that its cluster is away.
    pub reported_away_since: Option<Time>,
    pub history: Sightings,
}

#[derive(Clone, Copy, Default)]
pub struct Sightings {
    /// The seconds of the soak that is going on, if one is.
    soak: Option<i64>,
    /// When its shard could last see that its users had no dashboard.
    pub down_at: Option<Time>,
    /// For how long nothing has hidden from its shard that it is down.
    pub plainly_down_for: i64,
    /// The same of its being healthy, with users who can log in.
    pub plainly_serving_for: i64,
    /// For how long it has had no shard.
    pub unattended_for: i64,
}

impl Given {
    pub fn has_proved(&self, soak: i64) -> bool {
        let soak = if self.needs_no_soak { 0 } else { soak };
        self.longest_soak.is_some_and(|longest| longest >= soak)
    }

    pub fn is_overdue(&self) -> bool {
        self.tried_for >= DEADLINE
    }
}

impl Account {
    pub fn new(given: Given) -> Self {
        Self {
            given,
            earlier: Vec::new(),
            label_keys: Vec::new(),
            changing_for: None,
            has_settled: false,
            is_edited: false,
            reported_away_since: None,
            history: Sightings::default(),
        }
    }

    pub fn give(&mut self, given: Given) {
        self.earlier.push(std::mem::replace(&mut self.given, given));
        self.break_soak();
    }

    pub fn break_soak(&mut self) {
        self.history.soak = None;
    }

    /// The latest first.
    pub fn times_given<'a>(&'a self, spec: &'a MemberSpec) -> impl Iterator<Item = &'a Given> {
        let all = [&self.given].into_iter().chain(self.earlier.iter().rev());
        all.filter(move |given| given.spec == *spec)
    }

    /// `is_known_away` stops the deadline.
    pub fn on_tick(&mut self, truth: &Truth, now: Time, is_known_away: bool) {
        self.is_edited = truth.is_edited;
        let needs_a_login = truth.is_login_required || self.given.must_keep_serving;
        let may_log_in = truth.is_serving || !needs_a_login;
        let is_healthy = (truth.runs)(&self.given.spec)
            && truth.is_edited == self.given.spec.is_edited
            && may_log_in;
        if !is_known_away {
            self.given.tried_for += 1;
            self.changing_for = self.changing_for.map(|seconds| seconds + 1);
        }
        self.changing_for
            .take_if(|_| truth.has_come_up && may_log_in);

        let seen = &mut self.history;
        seen.soak = match seen.soak {
            _ if !is_healthy || !truth.is_in_sight => None,
            Some(seconds) => Some(seconds + i64::from(truth.is_connected)),
            None => truth.is_connected.then_some(0),
        };
        self.given.longest_soak = self.given.longest_soak.max(seen.soak);

        let is_visible = truth.is_in_sight && truth.is_connected;
        if is_visible && !truth.is_serving {
            seen.down_at = Some(now);
        }
        let count = |seconds: i64, holds: bool| if holds { seconds + 1 } else { 0 };
        let is_plain = is_visible && !truth.is_watch_deaf;
        let is_down = !truth.has_a_ready_pod && !truth.is_edited;
        seen.plainly_down_for = count(seen.plainly_down_for, is_plain && is_down);
        let is_serving = is_plain && is_healthy && truth.is_serving && !self.given.spec.suspended;
        seen.plainly_serving_for = count(seen.plainly_serving_for, is_serving);
        seen.unattended_for = count(seen.unattended_for, !truth.has_shard);
    }
}
