//! Giving one member another spec, and the record that it then has.

use std::{collections::BTreeSet, sync::Arc};

use super::{Member, soaks};
use crate::{
    api::{
        ProfileKeys,
        fleet::{pins, trial::Ability},
    },
    rollout::{
        clock::{Clock, Time},
        observed::Observed,
        plan::writes::MemberWrite,
        stored::{
            progress::Progress,
            record::{Change, ChangeKind, Record, Target, Written},
        },
        targets::Rendered,
    },
};

/// A spec that a member should get, if the budget allows.
pub struct Move<'m, 'a> {
    pub member: &'m Member<'a>,
    pub to: Arc<Rendered>,
    pub why: Why,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Why {
    /// The fleet's revision.
    Revision,
    /// A new member gets its wave's last good revision.
    Joining,
    Rollback,
    /// The member has been edited by hand, or may have been, and gets back what the fleet last wrote.
    Drift,
    /// Only `suspend` is set. That runs nothing new, so it needs no proof.
    Suspension,
}

impl<'m, 'a> Move<'m, 'a> {
    /// To the member's target.
    pub fn forward(member: &'m Member<'a>) -> Option<Self> {
        let to = member.target.as_ref().ok()?.clone();
        let has = member.record.as_ref().map(|record| &record.target);
        let why = if member.was_given(&to) {
            Why::Drift
        } else if has.is_some_and(|has| to.only_suspends(has)) {
            Why::Suspension
        } else {
            Why::Revision
        };
        Some(Self { member, to, why })
    }

    /// Creating a member, or changing one that is down anyway, is free.
    pub fn needs_budget(&self) -> bool {
        self.member.horizon.is_some() && !self.member.is_reported_down() && !self.to.is_suspended
    }

    /// When it may be sent, if it undoes an edit that keeps coming back.
    pub fn delayed_until(&self, now: Time) -> Option<Time> {
        self.member
            .restorations()
            .delayed_until(now)
            .filter(|_| self.why == Why::Drift)
    }

    /// Whether it puts the revision to a test.
    pub fn tries_revision(&self) -> bool {
        self.why == Why::Revision && !self.to.is_suspended
    }

    pub fn write(self, observed: &Observed, progress: &Progress) -> MemberWrite<'a> {
        let mut record = self.record(observed, progress);
        let is_target = self
            .member
            .target
            .as_ref()
            .is_ok_and(|it| it.target.is_same_as(&self.to.target));
        record.look = None;
        record.trial = soaks::trial(observed, &record);
        record.soak = soaks::request(
            observed,
            &progress.attempt,
            &record,
            self.member.wave,
            is_target,
        );
        let Self {
            member, to: target, ..
        } = self;
        match member.horizon {
            Some(horizon) => MemberWrite::Change {
                horizon,
                target,
                record,
            },
            None => MemberWrite::Create {
                name: member.name.clone(),
                cluster: member.cluster.clone(),
                metadata: member.metadata.clone(),
                target,
                record,
            },
        }
    }

    fn record(&self, observed: &Observed, progress: &Progress) -> Record {
        let member = self.member;
        let written = Written {
            count: member
                .record
                .as_ref()
                .map_or(0, |record| record.written.count)
                .saturating_add(1),
            at: observed.now,
            generation: 0,
            seal: None,
        };
        let change = self.change(observed);
        let fresh = Record {
            target: self.to.target.clone(),
            written: written.clone(),
            wave: observed.spec.wave_name(member.wave).map(Into::into),
            proven: false,
            change,
            last_good: None,
            failed: None,
            restorations: None,
            cluster_keys: match &member.record {
                Some(record) => record.cluster_keys.clone(),
                None => member
                    .profile
                    .map(ProfileKeys::of)
                    .unwrap_or_default()
                    .into(),
            },
            worked: self.worked(),
            trial: None,
            soak: None,
            look: None,
            protection: match &member.record {
                Some(record) => record.protection.clone(),
                None => observed.spec.protection(member.wave),
            },
        };
        let Some(old) = member.record.clone() else {
            return fresh;
        };
        match self.why {
            Why::Drift => Record {
                written,
                change,
                restorations: if member.is_edited() {
                    Some(member.restorations().extended(observed.now))
                } else {
                    old.restorations
                },
                ..old
            },
            Why::Rollback => Record {
                proven: old
                    .last_good
                    .as_ref()
                    .is_some_and(|good| good.is_same_as(&fresh.target)),
                last_good: Some(fresh.target.clone()),
                failed: old.failed,
                ..fresh
            },
            Why::Revision | Why::Joining | Why::Suspension => {
                // A proof of the revision on trial is nothing to go back to if that revision fails.
                let is_same_trial =
                    old.target.revision == fresh.target.revision && !progress.attempt.finished;
                let last_good = if old.proven && !is_same_trial
                    || self.replaces_a_working_adoption(&old.target)
                {
                    Some(old.target)
                } else {
                    old.last_good
                };
                Record { last_good, ..fresh }
            }
        }
    }

    fn worked(&self) -> BTreeSet<Ability> {
        let member = self.member;
        let (Some(horizon), Some(record)) = (member.horizon, &member.record) else {
            return BTreeSet::new();
        };
        // An edit by hand must not excuse the revision that replaces it either.
        let is_in_doubt = member.is_unproven() || !horizon.is_observed || !member.is_intact();
        horizon
            .abilities
            .before_a_change(&record.worked, is_in_doubt)
    }

    /// What an adopted Horizon ran is something to go back to, unless the change is no change.
    fn replaces_a_working_adoption(&self, old: &Target) -> bool {
        Rendered::adopted(old).is_some_and(|had| {
            self.member.is_healthy()
                && self.member.is_intact()
                && (had.spec() != self.to.spec() || !pins::agree(&old.pins, &self.to.target.pins))
        })
    }

    fn change(&self, observed: &Observed) -> Option<Change> {
        let member = self.member;
        let under_way = member.change();
        let uses_budget = self.needs_budget() || member.uses_budget();
        let was_excused = member.is_changing(ChangeKind::Excused);
        let kind = match self.why {
            // Nothing new runs, so whatever broke the member is still to blame.
            Why::Suspension => return under_way,
            Why::Drift | Why::Rollback if self.to.is_suspended => return under_way,
            // An edit by hand never wins a trial more time.
            Why::Drift if member.is_changing(ChangeKind::Trial) => {
                return under_way.map(|change| Change {
                    uses_budget,
                    was_healthy: false,
                    ..change
                });
            }
            Why::Revision if member.is_broken_beforehand() => ChangeKind::Excused,
            Why::Revision => ChangeKind::Trial,
            Why::Drift if was_excused => ChangeKind::Excused,
            Why::Rollback if was_excused && member.is_reported_down() => ChangeKind::Excused,
            Why::Rollback | Why::Joining | Why::Drift => ChangeKind::Settling,
        };
        Some(Change {
            kind,
            uses_budget,
            was_healthy: false,
            clock: Clock::stopped(observed.now),
        })
    }
}
