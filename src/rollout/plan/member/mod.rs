//! One cluster's place in a fleet, and the words that the rules use of it.

pub mod looks;
pub mod moves;
pub mod rollback;
pub mod soaks;
pub mod trials;

use std::sync::Arc;

use self::looks::Look;
use crate::{
    api::{FailingMember, Health, MemberMetadata, Profile, Reason, fleet::health::Cause},
    meta::contention::Streak,
    rollout::{
        clock::Time,
        observed::Horizon,
        stored::record::{Change, ChangeKind, Record},
        targets::{Problem, Rendered},
    },
};

#[expect(clippy::struct_excessive_bools, reason = "each fact is independent")]
pub struct Member<'a> {
    pub name: Arc<str>,
    pub cluster: Arc<str>,
    pub wave: usize,
    /// Of the member's cluster. `None` for one that is left as it is.
    pub profile: Option<&'a Profile>,
    /// `None` until it has been created.
    pub horizon: Option<&'a Horizon>,
    /// `None` until it has been created.
    pub health: Option<&'a Health>,
    /// A shard runs for its cluster, as far as anybody can tell.
    pub has_shard: bool,
    pub look: Look,
    /// The fleet's revision, rendered for this cluster.
    pub target: Result<Arc<Rendered>, Problem>,
    /// The fleet's `template.metadata`, rendered for this cluster.
    pub metadata: MemberMetadata,
    /// The last finished revision that its wave was allowed to run, rendered for this cluster.
    pub wave_last_good: Option<Arc<Rendered>>,
    /// As this reconcile has brought it up to date. The Horizon has the stored one.
    pub record: Option<Record>,
    /// A write of its spec has been sent, and what was observed may be from before it.
    pub is_being_written: bool,
    /// The member has had the whole deadline for its change.
    pub is_overdue: bool,
    /// When its soak ends or, while it is not healthy, its deadline.
    pub awaited_until: Option<Time>,
    /// The member has failed, within `maxFailures`.
    pub is_tolerated: bool,
    /// A person has said that it stays as it is.
    pub is_held: bool,
}

impl Member<'_> {
    /// The member's spec is known to be as the fleet wrote it.
    pub fn is_intact(&self) -> bool {
        let (Some(horizon), Some(record)) = (self.horizon, &self.record) else {
            return false;
        };
        // A restore resets the generation, and a new default in the CRD changes the hash.
        record.written.seal.as_ref().is_some_and(|seal| {
            seal.spec_hash == horizon.spec_hash
                || seal.uid == horizon.uid && record.written.generation == horizon.generation
        })
    }

    pub fn is_edited(&self) -> bool {
        let record = self.record.as_ref();
        record.is_some_and(|record| record.written.seal.is_some()) && !self.is_intact()
    }

    /// Whether the fleet last wrote this to it.
    pub fn was_given(&self, rendered: &Rendered) -> bool {
        self.record
            .as_ref()
            .is_some_and(|record| record.target.is_same_as(&rendered.target))
    }

    pub fn was_given_its_target(&self) -> bool {
        self.target
            .as_ref()
            .is_ok_and(|target| self.was_given(target))
    }

    pub fn is_at_target(&self) -> bool {
        self.was_given_its_target() && self.is_intact()
    }

    /// Whether what the fleet last wrote to it is part of this revision.
    pub fn is_on(&self, revision: &str) -> bool {
        self.record
            .as_ref()
            .is_some_and(|record| record.target.revision == revision)
            || self.was_given_its_target()
    }

    pub fn is_healthy(&self) -> bool {
        self.health.is_some_and(Health::is_healthy)
    }

    pub fn is_unknown(&self) -> bool {
        self.health.is_some_and(Health::is_unknown)
    }

    /// Whether its status says that its users have no dashboard.
    pub fn is_reported_down(&self) -> bool {
        self.health.is_some_and(Health::is_down)
    }

    /// Whether its status is about its current spec, and is being kept up. One that is yet to be
    /// created has nothing to catch up with.
    pub fn is_reconciled(&self) -> bool {
        self.horizon
            .is_none_or(|horizon| horizon.is_observed && self.has_shard)
    }

    /// Whether the fleet can change it, and judge it. One that is yet to be created counts as
    /// reachable, as nothing says otherwise.
    pub fn is_within_reach(&self) -> bool {
        // Without its shard, nobody knows whether its cluster has come back.
        let is_reachable = self
            .horizon
            .is_none_or(|horizon| !(horizon.is_away && self.has_shard || horizon.is_deleting));
        is_reachable && !self.is_held
    }

    /// Whether nobody knows yet which wave it is in, and what it should run.
    pub fn awaits_its_labels(&self) -> bool {
        let reason = self.target.as_ref().err().map(|problem| problem.reason);
        matches!(reason, Some(Reason::LabelsMissing | Reason::LabelsUnknown))
    }

    /// Whether it would lose its protection, and stays as it is until a second person agrees.
    pub fn awaits_a_lift(&self) -> bool {
        let problem = self.target.as_ref().err();
        problem.is_some_and(|problem| problem.reason == Reason::AwaitingLift)
    }

    /// Whether it can try the revision.
    pub fn is_able(&self) -> bool {
        self.is_within_reach()
            && self
                .target
                .as_ref()
                .is_ok_and(|target| !target.is_suspended)
    }

    /// Whether it lacks its target, and could be given it.
    pub fn is_outdated(&self) -> bool {
        self.is_within_reach() && self.target.is_ok() && !self.is_at_target()
    }

    /// Whether it has failed at what it runs, and its target is another by now.
    pub fn awaits_its_fix(&self) -> bool {
        let (Some(record), Ok(target)) = (&self.record, &self.target) else {
            return false;
        };
        let failed = record.failed.as_ref();
        failed.is_some_and(|failed| failed.hash == record.target.hash) && !self.was_given(target)
    }

    pub fn restorations(&self) -> Streak {
        self.record
            .as_ref()
            .and_then(|record| record.restorations)
            .unwrap_or_default()
    }

    /// Whether the fleet is backing off from another writer of its spec.
    pub fn is_contested(&self, now: Time) -> bool {
        let streak = self.restorations();
        streak.delayed_until(now).is_some() || streak.is_backing_off(now) && !self.is_intact()
    }

    pub fn change(&self) -> Option<Change> {
        self.record.as_ref()?.change
    }

    /// Whether a wave waits for the outcome of its trial.
    pub fn is_on_trial(&self) -> bool {
        self.is_changing(ChangeKind::Trial) && !self.is_tolerated
    }

    /// Whether it has taken a change that is not known to be good, and has yet to prove it.
    pub fn is_unproven(&self) -> bool {
        self.is_changing(ChangeKind::Trial) || self.is_changing(ChangeKind::Excused)
    }

    pub fn is_changing(&self, kind: ChangeKind) -> bool {
        self.change().is_some_and(|change| change.kind == kind)
    }

    /// Whether it has a change, and nothing keeps it from trying that.
    pub fn is_trying(&self) -> bool {
        let is_suspended = self.horizon.is_some_and(|horizon| horizon.is_suspended);
        self.change().is_some() && self.is_within_reach() && !is_suspended
    }

    /// Whether it is still coming up on a good spec. Until then, nobody knows if it is broken.
    pub fn is_settling(&self) -> bool {
        self.is_changing(ChangeKind::Settling)
            && self.is_trying()
            && self.is_intact()
            && !self.is_healthy()
            && !self.is_overdue
    }

    /// Whether a change may have taken it down. Losing sight of it frees nothing: only its health,
    /// its deadline or a person does.
    pub fn uses_budget(&self) -> bool {
        let (Some(horizon), Some(change)) = (self.horizon, self.change()) else {
            return false;
        };
        let has_come_up = self.is_healthy() || self.is_unknown() && change.was_healthy;
        let is_set_aside = self.is_held || horizon.is_suspended || horizon.is_deleting;
        change.uses_budget && !has_come_up && !is_set_aside && !self.is_overdue
    }

    /// Whether it is down for another cause than a change on trial or an edit by hand.
    pub fn is_broken_beforehand(&self) -> bool {
        self.is_reported_down() && self.is_intact() && !self.is_changing(ChangeKind::Trial)
    }

    /// Whether the Horizon's own annotations hold a proof of `revision`. That write was conditional
    /// on the status that the proof was drawn from, so a stale cache can't fake one.
    pub fn has_proved(&self, revision: &str) -> bool {
        let stored = self.horizon.and_then(|horizon| horizon.history.record());
        stored.is_some_and(|stored| stored.proven && stored.target.revision == revision)
            && self.is_at_target()
    }

    /// Whether this reconcile has found a proof that is not stored yet.
    pub fn has_unsaved_proof(&self) -> bool {
        let stored = self.horizon.and_then(|horizon| horizon.history.record());
        self.record.as_ref().is_some_and(|record| record.proven)
            && !stored.is_some_and(|stored| stored.proven)
    }

    /// Whether its stored record lacks only the seal of the last write, and the start of the clock.
    pub fn has_only_begun(&self) -> bool {
        let (Some(horizon), Some(record), Some(change)) =
            (self.horizon, &self.record, self.change())
        else {
            return false;
        };
        let Some(stored) = horizon.history.record() else {
            return false;
        };
        let begun = || Record {
            written: record.written.clone(),
            change: stored.change.map(|stored| Change {
                clock: change.clock,
                ..stored
            }),
            ..stored.clone()
        };
        stored.written.seal.is_none()
            && change.clock.running
            && !change.clock.is_overdue
            && record.target.pins == horizon.pins
            && *record == begun()
    }

    /// Why it is not healthy at a valid target.
    pub fn trouble(&self) -> Option<FailingMember> {
        match (&self.target, self.cause()) {
            (Err(problem), _) => Some(self.report(problem.reason.as_str(), &problem.message)),
            (Ok(_), Some(cause)) => Some(self.report(&cause.reason, &cause.message)),
            (Ok(_), None) if self.is_edited() && !self.is_held => Some(self.report(
                Reason::EditedByHand.as_str(),
                "somebody has edited its spec; hold its cluster to keep the edit",
            )),
            (Ok(_), None) => None,
        }
    }

    /// Why it has given no proof in time.
    pub fn failure(&self) -> FailingMember {
        let report = match self.cause() {
            Some(cause) => self.report(&cause.reason, &cause.message),
            None => self.report(
                Reason::Unstable.as_str(),
                "it did not stay Ready for its soak",
            ),
        };
        report.shortened()
    }

    fn cause(&self) -> Option<&Cause> {
        self.health?.cause()
    }

    fn report(&self, reason: &str, message: &str) -> FailingMember {
        FailingMember {
            name: self.name.to_string(),
            cluster: self.cluster.to_string(),
            reason: reason.into(),
            message: message.into(),
        }
    }
}
