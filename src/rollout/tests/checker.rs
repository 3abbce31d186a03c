//! Holds every write to the rules of `docs/fleets.md`. It uses nothing of `plan`, and reads no
//! status of a member: it keeps its own account of what each was given, and of how it really fared.

mod account;
mod consent;
mod progress;
mod view;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use self::{
    account::Account,
    consent::{Change, Consent},
};
pub use self::{
    account::{Given, Truth},
    view::View,
};
use super::model::{self, Content, Event, LABEL_KEYS, MemberSpec, RINGS};
use crate::{api::FleetStatus, rollout::clock::Time};

pub type Violation = String;

const MINUTE: i64 = 60;
/// The longest that the world's slow caches and lost writes can keep the fleet from storing news.
const REPORT_DELAY: i64 = 20;
/// How long nobody can tell a stopped shard from a quiet one.
const LEASE_LAPSE: i64 = 16;
/// How long a write that has failed may yet show, and so keeps its place in the budget.
const UNSEEN_WRITE: i64 = 120;
/// How long a member counts as down after it was seen to be.
const FRESH_EVIDENCE: i64 = 30;

#[derive(Default)]
pub struct Checker {
    pub now: Time,
    pub consent: Consent,
    /// By the name of the cluster.
    members: BTreeMap<String, Account>,
    /// Those that have gone. What one has proved stays true, and a cache may still show it.
    former_members: BTreeMap<String, Account>,
    revisions: BTreeMap<String, Revision>,
    /// The one that the last reconcile saw, and whether it had finished before it came.
    revision: String,
    has_returned: bool,
    /// The waves that have had a member since the last finished rollout.
    populated: BTreeSet<usize>,
    /// The number of the current revision, if its rollout has finished.
    finished_number: Option<i64>,
    failure: Option<Failure>,
    /// The hash of every target that the operator has ever called failed.
    failed_targets: BTreeSet<String>,
    /// The revisions that a person has aborted, and those that they have freed of the windows.
    aborted: BTreeSet<String>,
    without_windows: BTreeSet<String>,
    /// The operator has a failure on record.
    is_failed: bool,
    /// The highest `maxFailures` that the operator has seen. Lowering it takes nothing back.
    most_failures: usize,
    /// By cluster.
    unmatched_since: BTreeMap<String, Time>,
    /// By cluster and key, while the label is missing.
    labels_lost_at: BTreeMap<(String, String), Time>,
    deletions: Vec<Time>,
    /// When anything but a wait last happened.
    disturbed_at: Time,
    /// Until when the last write that has failed keeps its place in the budget.
    unseen_write_until: Time,
}

struct Revision {
    content: Content,
    /// The waves that were fit to pass at some time.
    passable: BTreeSet<usize>,
    /// The waves whose gates were open at some time.
    allowed: BTreeSet<usize>,
    /// The operator has said so, and that was checked.
    has_finished: bool,
}

struct Failure {
    revision: String,
    retry: Option<String>,
    is_aborted: bool,
    members: Vec<(String, MemberSpec)>,
}

fn require(holds: bool, violation: impl FnOnce() -> Violation) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(violation()) }
}

impl Checker {
    pub fn on_event(&mut self, event: &Event) {
        let lasts = if let Event::Kill(seconds) = event {
            *seconds
        } else {
            0
        };
        self.disturbed_at = self.disturbed_at.max(self.now + lasts);
    }

    /// The shard of these clusters has stopped, and with it the watching of their soaks.
    pub fn on_restart(&mut self, is_affected: impl Fn(&str) -> bool) {
        self.disturbed_at = self.disturbed_at.max(self.now);
        for (cluster, account) in &mut self.members {
            if is_affected(cluster) {
                account.break_soak();
            }
        }
    }

    pub fn on_failed_write(&mut self) {
        self.unseen_write_until = self.unseen_write_until.max(self.now + UNSEEN_WRITE);
    }

    /// A new leader can't tell how old a failed write is, and counts from its own start.
    pub fn on_new_leader(&mut self, start: Time) {
        if self.now <= self.unseen_write_until + REPORT_DELAY {
            self.unseen_write_until = start + UNSEEN_WRITE;
        }
    }

    /// The fleet is a new one, with none of the earlier one's revisions.
    pub fn on_new_history(&mut self) {
        self.populated.clear();
        self.finished_number = None;
        self.failure = None;
        self.deletions.clear();
        for account in self.members.values_mut() {
            for given in account.earlier.iter_mut().chain([&mut account.given]) {
                given.predates_the_history = true;
            }
        }
    }

    /// The cluster has no member any more.
    pub fn forget(&mut self, cluster: &str) {
        self.former_members
            .extend(self.members.remove_entry(cluster));
    }

    /// What a Horizon runs when it is adopted counts as released to it, and as nothing more.
    pub fn on_adoption(&mut self, cluster: &str, spec: MemberSpec) {
        // An adoption takes back nothing that was seen of the very same spec.
        let before = self.members.get(cluster);
        let before = before.or(self.former_members.get(cluster));
        let was_seen_healthy =
            before.is_some_and(|it| it.given.spec == spec && it.given.longest_soak.is_some());
        let given = Given {
            spec,
            revision: String::new(),
            wave: 0,
            has_moved: false,
            is_on_trial: false,
            must_be_excused: false,
            must_keep_serving: false,
            needs_no_soak: false,
            longest_soak: was_seen_healthy.then_some(0),
            tried_for: 0,
            predates_the_history: false,
        };
        let history = self.members.get(cluster).map(|it| it.history);
        let mut account = Account::new(given);
        account.history = history.unwrap_or_default();
        self.members.insert(cluster.into(), account);
    }

    pub fn on_tick(&mut self, cluster: &str, truth: &Truth) {
        if let Some(account) = self.members.get_mut(cluster) {
            let since = account.reported_away_since;
            let is_known_away = since.is_some_and(|at| self.now - at > REPORT_DELAY);
            account.on_tick(truth, self.now, is_known_away);
        }
    }

    pub fn on_skip(&mut self, revision: &str, wave: usize) {
        let revision = self.revisions.get_mut(revision).unwrap();
        revision.passable.insert(wave);
    }

    pub fn on_abort(&mut self, revision: &str) {
        self.aborted.insert(revision.into());
    }

    pub fn on_undo_now(&mut self, revision: &str) {
        self.without_windows.insert(revision.into());
    }

    fn may_change_now(&self, view: &View, wave: usize) -> bool {
        !view.wish().has_window(wave)
            || view.is_window_open
            || self.without_windows.contains(&view.revision)
    }

    pub fn on_pass(&mut self, view: &View) -> Result<(), Violation> {
        self.note_revision(view)?;
        self.note_labels(view);
        self.most_failures = self.most_failures.max(view.wish().max_failures);
        for (cluster, account) in &mut self.members {
            let since = account.reported_away_since.or(Some(self.now));
            account.reported_away_since = since.filter(|_| view.is_reported_away(cluster));
            let wave = view.labels(cluster).map(model::wave_of);
            account.given.has_moved |= wave.is_some_and(|wave| wave != account.given.wave);
            account.given.needs_no_soak |=
                self.has_returned && view.target(cluster).as_ref() == Some(&account.given.spec);
        }
        for wave in 0..RINGS.len() {
            let known = &self.revisions[&view.revision];
            let is_allowed = !known.allowed.contains(&wave) && self.are_gates_open(view, wave);
            let may_pass = !known.passable.contains(&wave) && self.may_pass(view, wave);
            let known = self.revisions.get_mut(&view.revision).unwrap();
            known.allowed.extend(is_allowed.then_some(wave));
            known.passable.extend(may_pass.then_some(wave));
        }

        // Rule 5: only a new revision, a retry, or the failed members' own proofs end a failure.
        let has_proved = |(cluster, spec): &(String, MemberSpec)| {
            let account = self.members.get(cluster);
            account.is_some_and(|it| it.times_given(spec).any(|it| it.longest_soak.is_some()))
        };
        let has_ended = self.failure.as_ref().is_some_and(|failure| {
            failure.revision != view.revision
                || failure.retry.as_ref() != view.annotation("retry")
                || !failure.is_aborted && failure.members.iter().all(has_proved)
        });
        if has_ended {
            self.failure = None;
        }
        Ok(())
    }

    fn note_revision(&mut self, view: &View) -> Result<(), Violation> {
        let content = &view.wish().content;
        if self.revision != view.revision {
            self.revision.clone_from(&view.revision);
            let known = self.revisions.entry(view.revision.clone());
            let known = known.or_insert_with(|| Revision {
                content: content.clone(),
                passable: BTreeSet::new(),
                allowed: BTreeSet::new(),
                has_finished: false,
            });
            self.has_returned = known.has_finished;
        }
        require(self.revisions[&view.revision].content == *content, || {
            "two contents are one revision".into()
        })
    }

    fn note_labels(&mut self, view: &View) {
        let (mut unmatched, mut lost) = (BTreeMap::new(), BTreeMap::new());
        for cluster in &view.clusters {
            let (name, labels) = (&*cluster.name, &cluster.profile.labels);
            if !view.wish().selects(labels) {
                let since = self.unmatched_since.get(name);
                unmatched.insert(name.into(), *since.unwrap_or(&self.now));
            }
            for key in LABEL_KEYS
                .into_iter()
                .filter(|it| !labels.contains_key(*it))
            {
                let label = (name.into(), key.into());
                let since = *self.labels_lost_at.get(&label).unwrap_or(&self.now);
                lost.insert(label, since);
            }
        }
        (self.unmatched_since, self.labels_lost_at) = (unmatched, lost);
    }

    pub fn on_status(&mut self, view: &View, status: &FleetStatus) {
        for pending in &status.pending_approvals {
            let in_wave = view
                .selected()
                .filter(|(_, labels)| RINGS[model::wave_of(labels)] == pending.wave);
            let changes = in_wave.filter_map(|(cluster, labels)| {
                Some(Change {
                    wave: model::wave_of(labels),
                    cluster: cluster.into(),
                    spec: view.wish().content.for_cluster(labels)?,
                })
            });
            self.consent
                .on_request(pending, &view.revision, || changes.collect());
        }
        if status.conditions.is_true("Ready") && *status != view.fleet.stored.status {
            for (cluster, account) in &mut self.members {
                let is_current = view.target(cluster).as_ref() == Some(&account.given.spec);
                account.has_settled |= is_current && !view.is_held(cluster);
            }
        }
    }

    pub fn has_finished(&self) -> bool {
        self.finished_number.is_some()
    }

    pub fn has_tolerated(&self) -> bool {
        self.most_failures > 0
    }

    /// Whether a member runs something that never starts, and should have been blamed for it.
    pub fn has_bad_trial(&self) -> bool {
        self.members.values().any(
            |Account {
                 given, is_edited, ..
             }| {
                given.is_on_trial
                    && !is_edited
                    && given.spec.never_starts()
                    && !given.spec.suspended
            },
        )
    }

    /// The members that still have an edit by hand, with what they were last given, if the hub
    /// has any copy of that.
    pub fn edited(&self, is_stored: impl Fn(&str) -> bool) -> Vec<(&String, &Given)> {
        let all = self.members.iter();
        all.filter(|(_, it)| it.is_edited && !it.given.spec.is_edited)
            .filter(|(_, it)| !it.given.predates_the_history || is_stored(&it.given.revision))
            .map(|(cluster, it)| (cluster, &it.given))
            .collect()
    }
}
