//! What has become of each member's change: a proof, a failure, or neither yet.

use super::{member::Member, tolerance};
use crate::controllers::fleet::{
    observed::Observed,
    progress::{Attempt, Failure},
    record::{Change, ChangeKind, Record, Seal, Target, Time},
};

/// After a restart of the operator or an outage of the cluster, a member's status needs a moment
/// to be true again. No member fails within it.
const GRACE_SECONDS: i64 = 30;

#[derive(Default)]
struct Judgement {
    has_failed: bool,
    /// When time alone may change it.
    timers: Vec<Time>,
}

/// Brings each record and the attempt's failure up to date. Gives the next time at which a soak or
/// a deadline ends.
pub fn judge(observed: &Observed, members: &mut [Member], attempt: &mut Attempt) -> Option<Time> {
    let (mut timers, mut failed) = (Vec::new(), Vec::new());
    for (index, member) in members.iter_mut().enumerate() {
        seal(member);
        let judgement = judge_change(observed, member, attempt);
        timers.extend(judgement.timers);
        failed.extend(judgement.has_failed.then_some(index));
    }
    tolerance::recall(members, attempt);
    for index in failed {
        if !members[index].is_tolerated && !tolerance::tolerate(observed, members, index, attempt) {
            fail(observed, &mut members[index], attempt);
        }
    }
    end_failure_on_proof(observed, members, attempt);
    timers.into_iter().filter(|time| *time > observed.now).min()
}

/// Takes note of the spec as the API server stored it, so that a webhook's change is no drift.
fn seal(member: &mut Member) {
    let Some(horizon) = member
        .horizon
        .filter(|horizon| horizon.is_observed && member.is_intact())
    else {
        return;
    };
    if let Some(Record { written, .. }) = &mut member.record {
        written.generation = horizon.generation;
        written.seal = Some(Seal {
            uid: horizon.uid.clone(),
            spec_hash: horizon.spec_hash.clone(),
        });
    }
}

fn judge_change(observed: &Observed, member: &mut Member, attempt: &Attempt) -> Judgement {
    let (Some(horizon), Some(mut change)) = (member.horizon, member.change()) else {
        return Judgement::default();
    };
    let (now, rollout) = (observed.now, &observed.spec.rollout);
    let can_fail = change.kind == ChangeKind::Trial
        && member.is_on(&observed.revision.name)
        && !member.awaits_its_fix();
    // A new revision or a retry gives a member that stays as it is the whole deadline again.
    let restart = if can_fail { attempt.started } else { Time::MIN };
    if change.clock.running != (member.is_trying() && horizon.is_observed) {
        let since = horizon
            .away_since
            .unwrap_or(now)
            .max(change.clock.since)
            .min(now);
        change.clock = change.clock.switched(since, restart);
    }
    let is_going_back = attempt.is_return && !attempt.finished && member.is_at_target();
    let soak = if is_going_back {
        0
    } else {
        soak_seconds(observed, member)
    };
    let Some(record) = &mut member.record else {
        return Judgement::default();
    };
    record.change = Some(change);
    if !change.clock.running {
        return Judgement::default();
    }

    let soak_start = horizon
        .healthy_since()
        .map(|since| since.max(change.clock.since));
    // Times are whole seconds, so one more makes sure.
    let soak_end = soak_start.map(|start| {
        if soak == 0 {
            now
        } else {
            start.saturating_add(soak + 1)
        }
    });
    if soak_end.is_some_and(|end| end <= now || record.proven) {
        record.proven = true;
        record.change = None;
        record
            .failed
            .take_if(|failed| failed.hash == record.target.hash);
        return Judgement::default();
    }

    let deadline = change.clock.reaches(rollout.deadline_seconds(), restart);
    let fails_after = deadline.max(end_of_grace(observed, change));
    // One that may yet fail keeps its place in the budget until it has.
    member.is_overdue = now > if can_fail { fails_after } else { deadline };
    member.awaited_until = soak_end.or(Some(if can_fail { fails_after } else { deadline }));
    let ends = [deadline, fails_after].map(|time| time.saturating_add(1));
    Judgement {
        // A soak that began in time may end late, but only unbroken.
        has_failed: can_fail
            && now > fails_after
            && soak_start.is_none_or(|start| start > fails_after),
        timers: ends.into_iter().chain(soak_end).collect(),
    }
}

fn end_of_grace(observed: &Observed, change: Change) -> Time {
    let grace = GRACE_SECONDS.min(observed.spec.rollout.deadline_seconds());
    change
        .clock
        .since
        .max(observed.leading_since)
        .saturating_add(grace)
}

/// Moving a member to another wave never shortens the soak that it has begun.
fn soak_seconds(observed: &Observed, member: &Member) -> i64 {
    let rollout = &observed.spec.rollout;
    let first_wave = member
        .record
        .as_ref()
        .and_then(|record| rollout.wave_named(record.wave.as_ref()?));
    rollout
        .soak_seconds(member.wave)
        .max(first_wave.map_or(0, |wave| rollout.soak_seconds(wave)))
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
    if failure.rolled_back && observed.spec.rollout.rolls_back() {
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
