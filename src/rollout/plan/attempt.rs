//! Which attempt at which revision this reconcile belongs to, and what is known of it.

use std::sync::Arc;

use crate::{
    api::{
        FailingMember, Reason,
        fleet::{
            LAST_WAVE,
            controls::{self, RETRY},
        },
    },
    rollout::{
        migration,
        observed::{Horizon, Observed},
        stored::{
            progress::{Attempt, Failure, Progress},
            record::WriteHistory,
            revision::StoredRevision,
        },
    },
};

/// Of one revision, beside its latest.
const MOST_ENTRIES: usize = 3;

/// The stored revision that holds the fleet's progress.
pub fn head<'a>(observed: &'a Observed) -> Option<&'a Arc<StoredRevision>> {
    let candidates = observed
        .revisions
        .iter()
        .filter(|stored| stored.progress.is_some());
    candidates.max_by_key(|stored| (stored.number, stored.name == observed.revision.name))
}

pub fn resume(observed: &Observed) -> Progress {
    let head = head(observed);
    let retry = observed.fleet.annotations.get(RETRY);
    let mut progress = head
        .and_then(|head| head.progress.clone())
        .unwrap_or_default();
    let revision = &observed.revision.name;

    if !head.is_some_and(|head| head.name == *revision && head.number == progress.last_number) {
        let numbers = observed.revisions.iter().map(|stored| stored.number);
        progress.last_number = numbers
            .chain(approved_numbers(observed).filter(|_| head.is_none()))
            .fold(progress.last_number, i64::max)
            .saturating_add(1);
        progress.attempt = Attempt {
            started: observed.now,
            ..Attempt::default()
        };
        progress.attempt.details.began = observed.wall_clock;
        progress.earlier.clear();
        if let Some(stored) = observed.stored_revision(revision)
            && let Some(before) = &stored.progress
        {
            progress.attempt.is_return = before.attempt.finished || before.attempt.is_return;
            progress.earlier = before.history_entries(stored.number);
            progress
                .earlier
                .drain(..progress.earlier.len().saturating_sub(MOST_ENTRIES));
        } else {
            recover(observed, &mut progress, head.is_none());
        }
    } else if retry.is_some()
        && retry != progress.retry.as_ref()
        && progress.attempt.failure.is_some()
    {
        progress.attempt.failure = None;
        progress.attempt.tolerated.clear();
        progress.attempt.started = observed.now;
    }
    // One that is older than the failure is used up too. A sync that wipes it changes nothing.
    if retry.is_some() {
        progress.retry = retry.cloned();
    }
    if let Some(cause) = &observed.fleet.change_cause {
        progress.attempt.details.cause = Some(cause.clone());
    }
    progress
}

/// After a restore without the revisions, these must not come again: an old token could then fit
/// another revision.
fn approved_numbers<'a>(observed: &Observed<'a>) -> impl Iterator<Item = i64> + use<'a> {
    let annotations = observed.fleet.annotations.iter();
    annotations
        .filter(|(name, _)| controls::decided_wave(name).is_some())
        .filter_map(|(_, token)| token.split_once('-')?.0.parse::<u32>().ok())
        .map(i64::from)
}

/// The revision has no progress stored: it is new, or its ControllerRevision was lost, or format
/// version 1 has run the fleet. Whatever the status and the members still show is taken over.
fn recover(observed: &Observed, progress: &mut Progress, is_first: bool) {
    let (status, revision) = (&observed.fleet.status, &observed.revision.name);
    let is_reported = status.revision.as_ref() == Some(revision);
    if (is_first || is_reported)
        && let Some(last_good) = &status.last_good
    {
        progress.last_good = Some(last_good.name.clone());
        progress.attempt.finished = is_reported && last_good.name == *revision;
        // The status doesn't say which gates have opened.
        let waves = observed.spec.rollout.waves.iter();
        for wave in waves.filter(|wave| wave.needs_approval() || wave.window.is_some()) {
            progress.withheld.insert(wave.name.clone(), None);
        }
    }
    if is_first {
        let records = observed
            .members
            .iter()
            .filter_map(|member| member.history.record());
        progress.populated_waves = records.filter_map(|record| record.wave.clone()).collect();
    }

    let mut failure = Failure::default();
    if is_reported {
        reported_failure(observed, &mut failure);
    }
    for member in &observed.members {
        marked_failure(member, revision, &mut failure);
    }
    if !failure.targets.is_empty() {
        progress.attempt.failure = Some(failure);
    }
}

fn reported_failure(observed: &Observed, failure: &mut Failure) {
    let status = &observed.fleet.status;
    failure.wave = status.current_wave.clone().unwrap_or_default();
    failure.rolled_back = status.failed_revision == status.revision;
    if failure.rolled_back {
        // No member is at a target of this name, so no proof can end the failure.
        failure.targets.insert(observed.revision.name.clone());
    }
    for report in migration::failed_members(status) {
        let member = observed
            .members
            .iter()
            .find(|member| *member.name == report.name);
        let target = match member.map(|member| &member.history) {
            Some(WriteHistory::Version1(write)) => &write.hash,
            Some(WriteHistory::Recorded(record)) => record
                .failed
                .as_ref()
                .map_or(&report.name, |failed| &failed.hash),
            Some(WriteHistory::None) | None => &report.name,
        };
        failure.add(target, || report.clone());
    }
}

fn marked_failure(member: &Horizon, revision: &str, failure: &mut Failure) {
    let Some(record) = member.history.record() else {
        return;
    };
    let Some(failed) = record
        .failed
        .as_ref()
        .filter(|failed| failed.revision == revision)
    else {
        return;
    };
    if failure.targets.is_empty() {
        failure.wave = record.wave.as_deref().unwrap_or(LAST_WAVE).into();
    }
    failure.rolled_back |= failed.hash != record.target.hash;
    failure.add(&failed.hash, || FailingMember {
        name: member.name.to_string(),
        cluster: member.cluster.to_string(),
        reason: Reason::ProgressDeadlineExceeded.to_string(),
        message: "it failed before the fleet was restored".into(),
    });
}
