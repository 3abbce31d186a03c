//! The children that had to be written again though the spec had not changed.

use std::collections::BTreeMap;

use crate::{
    api::{Finding, Reason, Reference},
    meta::contention::Streak,
};

/// Of one Horizon. Each child has the hash of the manifest that we keep applying.
#[derive(Clone, Default)]
pub struct Rewrites(BTreeMap<Reference, (String, Streak)>);

impl Rewrites {
    pub fn note(&mut self, child: Reference, hash: String, now: i64) {
        let streak = self.streak(&child, &hash).extended(now);
        self.0.insert(child, (hash, streak));
    }

    pub fn forget_old(&mut self, now: i64) {
        self.0.retain(|_, (_, streak)| !streak.is_over(now));
    }

    /// Another manifest is a real change, and has no streak.
    pub fn streak(&self, child: &Reference, hash: &str) -> Streak {
        match self.0.get(child) {
            Some((known, streak)) if known == hash => *streak,
            _ => Streak::default(),
        }
    }

    pub fn conflict(&self, now: i64) -> Option<Finding> {
        let mut children = self.0.iter();
        let (child, _) = children.find(|(_, (_, streak))| streak.is_conflict(now))?;
        Some(conflict_over(child))
    }

    /// When a delay or a conflict next ends.
    pub fn next_change(&self, now: i64) -> Option<i64> {
        let streaks = self.0.values().map(|(_, streak)| streak);
        let conflicts = streaks.filter(|streak| streak.is_conflict(now));
        conflicts
            .map(|streak| streak.delayed_until(now).unwrap_or(streak.ends_at()))
            .min()
    }
}

pub fn conflict_over(Reference { kind, name }: &Reference) -> Finding {
    let message = format!(
        "something keeps undoing our writes to {kind} {name}, so they are repeated ever more \
         rarely; its managedFields name the writer. If that is horizon-operator too, another hub \
         has this one's id: run `horizon-operator hub takeover` on the one that should win"
    );
    Finding::no(Reason::WritersConflict, message)
}
