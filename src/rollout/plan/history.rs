//! The writes that keep a fleet's ControllerRevisions.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{attempt, writes::RevisionWrite};
use crate::rollout::{
    memory::{Timer, Timers},
    observed::Observed,
    stored::{progress::Progress, revision::StoredRevision},
};

/// A restore, or a cache, may bring a member later than the revision or the snapshot that it needs.
pub const UNUSED_SECONDS: i64 = 60;

/// With `must_confirm`, the progress is written even if it is unchanged: that fails if the reconcile
/// has planned from a stale one.
pub fn store(observed: &Observed, progress: &Progress, must_confirm: bool) -> Vec<RevisionWrite> {
    let revision = &observed.revision;
    let current = observed.stored_revision(&revision.name);
    let head = attempt::head(observed);
    let mut writes = Vec::new();

    // The last good revision may be only in the status, as after a restore or in format version 1.
    if let Some(name) = &progress.last_good
        && *name != revision.name
        && observed.stored_revision(name).is_none()
        && let Some(revision) = observed.find_revision(name)
    {
        writes.push(RevisionWrite::Create {
            revision,
            number: 0,
            progress: None,
        });
    }
    for stored in observed
        .revisions
        .iter()
        .filter(|stored| stored.name != revision.name)
    {
        let mut its_progress = stored.progress.clone();
        // The new revision inherits from it, so it is closed first, which confirms what was read.
        if let Some(closed) = its_progress
            .as_mut()
            .filter(|_| head.is_some_and(|head| head.name == stored.name))
        {
            closed.last_number = progress.last_number;
        }
        if its_progress != stored.progress || is_unowned(observed, stored) {
            writes.push(RevisionWrite::Update {
                stored: stored.clone(),
                number: stored.number,
                pins: stored.pins.clone(),
                progress: its_progress,
            });
        }
    }

    let (number, progress) = (progress.last_number, Some(progress.clone()));
    match current {
        None => writes.push(RevisionWrite::Create {
            revision: revision.clone(),
            number,
            progress,
        }),
        Some(stored)
            if must_confirm
                || stored.progress != progress
                || stored.number != number
                || stored.pins != revision.pins
                || is_unowned(observed, stored) =>
        {
            writes.push(RevisionWrite::Update {
                stored: stored.clone(),
                number,
                pins: revision.pins.clone(),
                progress,
            });
        }
        Some(_) => {}
    }
    writes
}

fn is_unowned(observed: &Observed, stored: &StoredRevision) -> bool {
    stored.owner.as_ref() != Some(&observed.fleet.uid)
}

/// Deletes those that were replaced, or else the oldest of those that nothing refers to.
pub fn trim(observed: &Observed, progress: &Progress, timers: &mut Timers) -> Vec<RevisionWrite> {
    if !observed.replaced_revisions.is_empty() {
        let replaced = observed.replaced_revisions.iter().cloned();
        return replaced.map(RevisionWrite::Delete).collect();
    }
    let limit = observed.spec.rollout.history_limit();
    // A member that a step leaves out may need any revision.
    if observed.revisions.len() <= limit + 1 || observed.whole.is_some() {
        return Vec::new();
    }
    let mut needed = BTreeSet::from([&observed.revision.name]);
    needed.extend(&progress.last_good);
    needed.extend(progress.withheld.values().flatten());
    for record in observed
        .members
        .iter()
        .filter_map(|member| member.history.record())
    {
        let targets = record.targets_in_use(progress.is_over());
        needed.extend(targets.map(|target| &target.revision));
    }
    let mut unused: Vec<_> = observed
        .revisions
        .iter()
        .filter(|stored| !needed.contains(&stored.name))
        .collect();
    unused.sort_by_key(|stored| Reverse(stored.number));
    unused
        .into_iter()
        .skip(limit)
        .filter(|stored| timers.has_lasted(Timer::Unused(stored.uid.clone()), UNUSED_SECONDS))
        .cloned()
        .map(RevisionWrite::Delete)
        .collect()
}
