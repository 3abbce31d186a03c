//! What a fleet keeps of its rollout, in an annotation of its newest ControllerRevision.
//!
//! It is stored before any member is changed on the strength of it, with the version that was read
//! as a precondition. So neither a kill nor a stale cache releases anything. The fleet's status only
//! reports it. At 5,000 members it still fits an annotation, as sets of members hold short hashes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    api::{
        FailingMember,
        fleet::{Rollout, controls::Verb},
    },
    rollout::clock::Time,
};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    /// The highest number that any revision has been given. A revision with a lower one is over.
    pub last_number: i64,
    /// The name of the last revision whose rollout finished.
    pub last_good: Option<String>,
    /// The waves whose gates never opened for that revision, each with the last one that they did
    /// open for, if any.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub withheld: BTreeMap<String, Option<String>>,
    /// The waves that have had a member since the last finished rollout.
    pub populated_waves: BTreeSet<String>,
    /// The last value of the retry annotation that was acted on.
    pub retry: Option<String>,
    /// The same of the annotations for an abort and for ignoring the windows, by their names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub requests: BTreeMap<String, String>,
    pub attempt: Attempt,
    pub intents: Vec<Intent>,
    pub removals: Removals,
    /// The short ids of the members that may lose their protection, until they have.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub lifted: BTreeSet<String>,
    /// The last few times that this revision was the fleet's before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<HistoryEntry>,
}

/// One line of a fleet's history.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct HistoryEntry {
    pub number: i64,
    pub ending: Ending,
    #[serde(flatten)]
    pub details: HistoryDetails,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, strum::Display)]
pub enum Ending {
    Finished,
    Failed,
    RolledBack,
    Unfinished,
}

/// What is kept for the history alone.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct HistoryDetails {
    pub began: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The latest ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Decision {
    pub verb: Verb,
    /// Empty for a decision on the whole revision.
    pub wave: String,
    /// As the API server authenticated them. Without the webhook, nobody knows.
    pub by: Option<String>,
    pub at: Time,
}

impl HistoryDetails {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Progress {
    /// The revision has finished, and no late change has failed since.
    pub fn is_over(&self) -> bool {
        self.attempt.finished && self.attempt.failure.is_none()
    }

    /// The name of the last finished revision that the wave was allowed to run.
    pub fn last_good_of(&self, wave: Option<&str>) -> Option<&String> {
        let withheld = wave.and_then(|wave| self.withheld.get(wave));
        withheld.unwrap_or(&self.last_good).as_ref()
    }

    /// Oldest first. `number` is the revision's.
    pub fn history_entries(&self, number: i64) -> Vec<HistoryEntry> {
        let attempt = &self.attempt;
        let ending = match &attempt.failure {
            _ if attempt.finished => Ending::Finished,
            Some(failure) if failure.rolled_back => Ending::RolledBack,
            Some(_) => Ending::Failed,
            None => Ending::Unfinished,
        };
        let mut history_entries = self.earlier.clone();
        history_entries.push(HistoryEntry {
            number,
            ending,
            details: attempt.details.clone(),
        });
        history_entries
    }
}

/// One try at rolling one revision out.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "each fact is independent")]
pub struct Attempt {
    /// No deadline counts from before it.
    pub started: Time,
    pub passed_waves: Vec<String>,
    /// One of them passed on proof, and not because it had nothing to try.
    pub has_proof: bool,
    pub finished: bool,
    pub failure: Option<Failure>,
    /// By wave: the hashes of the targets that members failed at, within `maxFailures`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tolerated: BTreeMap<String, BTreeSet<String>>,
    /// By wave: the hashes of the targets that are approved, until their members have taken them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub approved: BTreeMap<String, BTreeSet<String>>,
    /// The same of those that a second person has approved. No wave's name is part of it, since an
    /// editor can give that name to another wave.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub approved_by_second_person: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub skipped_waves: BTreeSet<String>,
    /// The waves that have had their approval and their window, or need none, when their turn came.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub opened_waves: BTreeSet<String>,
    /// The revision has finished once before, so it needs no soak.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_return: bool,
    /// A person has said that it waits for no window.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignores_windows: bool,
    #[serde(rename = "story", skip_serializing_if = "HistoryDetails::is_empty")]
    pub details: HistoryDetails,
}

impl Attempt {
    /// The members give their proofs up, so after a retry each wave must pass again.
    pub fn roll_back(&mut self) {
        if let Some(failure) = &mut self.failure {
            failure.rolled_back = true;
        }
        if !self.finished {
            self.passed_waves.clear();
            self.has_proof = false;
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Failure {
    /// The hashes of the targets that members failed at.
    pub targets: BTreeSet<String>,
    /// The first few of those members.
    pub members: Vec<FailedMember>,
    pub wave: String,
    pub rolled_back: bool,
    /// A person has ended the rollout.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub aborted: bool,
}

impl Failure {
    const MOST_LISTED: usize = 10;

    pub fn needs_rollback(&self, rollout: &Rollout) -> bool {
        self.aborted || rollout.rolls_back()
    }

    pub fn add(&mut self, target: &str, report: impl FnOnce() -> FailingMember) {
        if self.targets.insert(target.into()) && self.members.len() < Self::MOST_LISTED {
            self.members.push(FailedMember {
                target: target.into(),
                report: report(),
            });
        }
    }

    pub fn remove(&mut self, target: &str) {
        self.targets.remove(target);
        self.members.retain(|member| member.target != target);
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct FailedMember {
    pub target: String,
    #[serde(flatten)]
    pub report: FailingMember,
}

/// A write that is about to be sent. Until a cache shows its result, the member counts as changing.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Intent {
    pub member: String,
    /// `None` for a creation.
    pub uid: Option<String>,
    /// How often the fleet had written the member's spec before.
    pub after_writes: u64,
    /// The member's generation then. An adoption starts the count of writes over, and not this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after_generation: Option<i64>,
    pub uses_budget: bool,
    pub tries_revision: bool,
    pub at: Time,
}

/// Members are named by a short hash of their UID.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Removals {
    /// Those that were removed in quick succession, and when the last was.
    pub recent: BTreeSet<String>,
    pub last_at: Time,
    pub pending: Option<Pending>,
}

/// A removal that needs a confirmation.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Pending {
    pub token: String,
    pub members: BTreeSet<String>,
}
