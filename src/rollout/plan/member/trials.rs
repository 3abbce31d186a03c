//! What has become of each member's change: a proof, a failure, or neither yet.

use super::{Member, soaks};
use crate::{
    api::{Health, Reason},
    rollout::{
        clock::Setting,
        memory::{Timer, Timers, Unstored},
        observed::{Horizon, Observed},
        plan::tolerance,
        stored::{
            progress::{Attempt, Failure},
            record::{Change, ChangeKind, Record, Target},
        },
    },
};

/// After a restart of the operator or an outage of the cluster, a member's status needs a moment
/// to be true again. No member fails within it.
const GRACE_SECONDS: i64 = 30;
/// A member that is seen for this long without what worked before fails, whatever its deadline.
const LOSS_SECONDS: i64 = 90;
/// An error rate is measured over time already. This only lets a rough start pass.
const ERRORS_SECONDS: i64 = 30;

/// Brings each record and the attempt's failure up to date.
pub fn judge(
    observed: &Observed,
    members: &mut [Member],
    attempt: &mut Attempt,
    timers: &mut Timers,
) {
    let mut failed = Vec::new();
    for (index, member) in members.iter_mut().enumerate() {
        seal(observed, member);
        let can_fail = member.is_changing(ChangeKind::Trial)
            && member.is_on(&observed.revision.name)
            && !member.awaits_its_fix();
        keep_time(observed, member, can_fail.then_some(attempt));
        take_proof(observed, member, attempt);
        let may_be_rolled_back = attempt.failure.is_some() && member.is_being_written;
        if judge_deadline(observed, member, can_fail, timers) && !may_be_rolled_back {
            failed.push(index);
        }
    }
    tolerance::recall(members, attempt);
    for index in failed {
        if !members[index].is_tolerated && !tolerance::tolerate(observed, members, index, attempt) {
            fail(observed, &mut members[index], attempt);
        }
    }
    end_failure_on_proof(observed, members, attempt);
}

/// Takes note of the spec as the API server stored it, so that a webhook's change is no drift.
pub fn seal(observed: &Observed, member: &mut Member) {
    let (Some(horizon), Some(record)) = (member.horizon, &mut member.record) else {
        return;
    };
    let is_unsealed = record.written.seal.is_none();
    let is_of_this_write = |Unstored { written, .. }: &&Unstored| {
        let seal = written.seal.as_ref();
        written.count == record.written.count && seal.is_some_and(|it| it.uid == horizon.uid)
    };
    if is_unsealed
        && let Some(unstored) = observed
            .memory
            .unstored
            .get(&*member.name)
            .filter(is_of_this_write)
    {
        record.written.clone_from(&unstored.written);
        if let (Some(change), Some(clock)) = (&mut record.change, unstored.clock) {
            change.clock = clock;
        }
    }
    let is_presumed_intact = is_unsealed && observed.memory.is_of_a_command;
    // So that the seal still fits after both a restore and a new default in the CRD.
    if (member.is_intact() || is_presumed_intact)
        && let Some(Record { written, .. }) = &mut member.record
    {
        written.generation = horizon.generation;
        written.seal = Some(horizon.seal());
    }
}

/// Sets the clock of the member's change, and notes its health. `attempt` is one that it can fail.
pub fn keep_time(observed: &Observed, member: &mut Member, attempt: Option<&Attempt>) {
    let is_known = member.is_intact() && !member.is_unknown();
    let (is_healthy, setting) = (
        member.is_healthy(),
        Setting {
            now: observed.now,
            leading_since: observed.leading_since,
            should_run: member.is_trying() && member.is_intact() && member.is_reconciled(),
            attempt: attempt.map(|attempt| attempt.started),
            deadline_seconds: observed.spec.rollout.deadline_seconds(),
        },
    );
    let stored = member.horizon.and_then(|it| it.history.record());
    let unsealed = stored.map(|it| &it.written).filter(|it| it.seal.is_none());
    if let Some(change) = member.record.as_mut().and_then(|it| it.change.as_mut()) {
        // Only the leader knows when this clock began to run, which was soon after the write.
        if let Some(written) = unsealed.filter(|_| observed.memory.is_of_a_command) {
            let now = written.at.max(setting.attempt.unwrap_or_default());
            change.clock = change.clock.set(Setting { now, ..setting });
        }
        change.clock = change.clock.set(setting);
        if is_known {
            change.was_healthy = is_healthy;
        }
        member.is_overdue = change.clock.is_overdue;
    }
}

/// A proof is the shard's word that it has watched the whole soak.
fn take_proof(observed: &Observed, member: &mut Member, attempt: &Attempt) {
    let is_target = member.was_given_its_target();
    let is_trying = member.change().is_some_and(|change| change.clock.running);
    let may_prove = is_trying && member.is_healthy();
    let (Some(horizon), Some(record)) = (member.horizon, &mut member.record) else {
        return;
    };
    record.soak = soaks::request(observed, attempt, record, member.wave, is_target);
    let has_soaked = record.soak.as_ref().is_none_or(|request| {
        let watched = horizon.soak.as_ref().and_then(|soak| soak.watched_seconds);
        watched >= Some(request.seconds)
    });
    if may_prove && has_soaked {
        (record.proven, record.change, record.soak) = (true, None, None);
        record
            .failed
            .take_if(|failed| failed.hash == record.target.hash);
        member.is_overdue = false;
    }
    record.trial = soaks::trial(observed, record);
}

/// Gives whether the member has failed.
fn judge_deadline(
    observed: &Observed,
    member: &mut Member,
    can_fail: bool,
    timers: &mut Timers,
) -> bool {
    let seconds = observed.spec.rollout.deadline_seconds();
    // The member's clock stands still, and its repair may be waiting for the budget that it uses.
    if let (Some(horizon), Some(record)) = (member.horizon, &member.record)
        && !member.is_intact()
        && member.uses_budget()
    {
        let timer = Timer::Drifted(horizon.uid.clone(), record.target.hash.clone());
        member.is_overdue = timers.has_lasted(timer, seconds);
    }
    let change = member.change().filter(|change| change.clock.running);
    let (Some(horizon), Some(health), Some(change)) = (member.horizon, member.health, change)
    else {
        return false;
    };
    let mut deadline = change.clock.reaches(seconds);
    timers.recheck_by(deadline.saturating_add(1));
    if can_fail {
        let started = change.clock.since.max(observed.leading_since);
        deadline = deadline.max(started.saturating_add(GRACE_SECONDS.min(seconds)));
    }
    member.awaited_until = if health.is_healthy() {
        end_of_soak(member, horizon)
    } else {
        Some(deadline)
    };
    if !can_fail {
        return false;
    }
    let is_lost = has_lost_its_soak(health, change, horizon, seconds, timers);
    // One that may yet fail keeps its place in the budget until it has.
    member.is_overdue = timers.has_passed(deadline) && is_lost;
    if let Some(record) = member.record.as_ref().filter(|_| health.is_a_loss()) {
        let timer = Timer::Lost(
            horizon.uid.clone(),
            record.written.count,
            change.clock.attempt,
        );
        let has_errors = health
            .cause()
            .is_some_and(|it| it.reason == Reason::TooManyErrors);
        let seconds = if has_errors {
            ERRORS_SECONDS
        } else {
            LOSS_SECONDS
        };
        member.is_overdue |= timers.has_lasted(timer, seconds);
    }
    member.is_overdue
}

/// A soak that began in time may end late. A gap in it starts it over, and is no failure unless it
/// lasts for a whole deadline.
fn has_lost_its_soak(
    health: &Health,
    change: Change,
    horizon: &Horizon,
    deadline_seconds: i64,
    timers: &mut Timers,
) -> bool {
    match health {
        Health::Healthy { .. } => false,
        Health::Unknown(_) if change.was_healthy => {
            timers.has_lasted(Timer::Unknown(horizon.uid.clone()), deadline_seconds)
        }
        Health::Unhealthy { .. } | Health::Unknown(_) => true,
    }
}

fn end_of_soak(member: &Member, horizon: &Horizon) -> Option<i64> {
    let request = member.record.as_ref()?.soak.as_ref()?;
    Some(horizon.soak.as_ref()?.since.0.as_second() + i64::from(request.seconds))
}

fn fail(observed: &Observed, member: &mut Member, attempt: &mut Attempt) {
    let report = member.failure();
    let Some(record) = &mut member.record else {
        return;
    };
    let failure = attempt.failure.get_or_insert_with(|| Failure {
        wave: observed.spec.rollout.wave_name(member.wave).into(),
        ..Failure::default()
    });
    failure.add(&record.target.hash, || report);
    record.failed = Some(Target {
        revision: observed.revision.name.clone(),
        ..record.target.clone()
    });
}

/// Unless it is being rolled back, a failure ends once each failed member has proved the very
/// target that it failed at. Nothing else that happens to the member ends it.
fn end_failure_on_proof(observed: &Observed, members: &[Member], attempt: &mut Attempt) {
    let Some(failure) = &mut attempt.failure else {
        return;
    };
    if failure.aborted || failure.rolled_back && observed.spec.rollout.rolls_back() {
        return;
    }
    let stored = members
        .iter()
        .filter_map(|member| member.horizon?.history.record());
    for record in stored.filter(|record| record.proven) {
        failure.remove(&record.target.hash);
    }
    if failure.targets.is_empty() {
        attempt.failure = None;
    }
}
