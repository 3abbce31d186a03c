//! The one decision of a fleet. Pure: the fleet, its members, its clusters and the time go in, and
//! writes come out.

pub mod attempt;
pub mod budget;
mod decisions;
pub mod gates;
mod history;
pub mod member;
pub mod membership;
pub mod pinning;
mod requests;
mod tolerance;
pub mod waves;
pub mod writes;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use self::{
    decisions::Decisions,
    member::{
        Member,
        looks::{self, Look},
        moves::{Move, Why},
        rollback, trials,
    },
    membership::{
        Membership, protection,
        removal::{self, Removal},
    },
    waves::{CurrentWave, WaveState},
    writes::{BATCH, MemberWrite, RevisionWrite, SnapshotWrite},
};
use super::{
    clock::Time,
    memory::{Memory, Timers, Unstored},
    observed::Observed,
    outcome::Outcome,
    stored::progress::{Intent, Progress},
    targets::Targets,
};
use crate::api::{
    decision::StoredDecision,
    fleet::{PendingApproval, second_person::PendingLift},
};

pub struct Plan<'a> {
    pub snapshot_writes: Vec<SnapshotWrite>,
    pub revision_writes: Vec<RevisionWrite>,
    pub member_writes: Vec<MemberWrite<'a>>,
    /// To be deleted once the revisions are written.
    pub spent_decisions: Vec<Arc<StoredDecision>>,
    /// When time alone may change the plan.
    pub recheck_at: Option<Time>,
    memory: Memory,
    /// The members that may change as soon as the budget allows.
    pub in_line: Vec<Arc<str>>,
    /// The rest is what the status reports.
    pub membership: Membership<'a>,
    pub progress: Progress,
    pub phase: Phase,
    pub removal: Removal<'a>,
    pub pending_approvals: Vec<PendingApproval>,
    pub pending_lift: Option<PendingLift>,
}

impl Plan<'_> {
    pub fn has_timers(&self) -> bool {
        !self.memory.since.is_empty()
    }

    /// For the next reconcile.
    pub fn memory_after(&self, outcome: &Outcome) -> Memory {
        let mut memory = self.memory.clone();
        for (member, written) in outcome.replies.iter().cloned() {
            let clock = None;
            memory.unstored.insert(member, Unstored { written, clock });
        }
        memory
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Rolling(CurrentWave),
    Halted,
    RollingBack,
    RolledBack,
}

pub fn plan<'a>(observed: &'a Observed, targets: &mut Targets) -> Plan<'a> {
    let mut timers = Timers::new(&observed.memory, observed.now);
    let mut progress = attempt::resume(observed);
    let mut membership = membership::of(observed, &progress, targets, &mut timers);
    let mut decisions = Decisions::new(observed);
    let pending_lift =
        protection::enforce(observed, &mut membership, &mut progress, &mut decisions);
    let pending = budget::pending(observed, &progress.intents);
    budget::mark_written(&mut membership.members, &pending);
    for leaving in &mut membership.leaving_in_mid_change {
        trials::seal(observed, leaving);
        trials::keep_time(observed, leaving, None);
    }
    trials::judge(
        observed,
        &mut membership.members,
        &mut progress.attempt,
        &mut timers,
    );
    waves::note_populated(observed, &membership.members, &mut progress);
    let removal = removal::decide(observed, &membership, &mut progress.removals, &mut timers);

    let members = &membership.members;
    requests::note(observed, members, &mut progress);
    let pending_approvals = gates::note_decisions(observed, members, &mut progress, &mut decisions);
    let (phase, mut moves) = if progress.attempt.failure.is_some() {
        after_failure(observed, members, &mut progress, targets)
    } else {
        roll_out(
            observed,
            members,
            &mut progress,
            &pending,
            &pending_approvals,
        )
    };
    put_edits_back(observed, members, &progress, &mut moves, targets);
    let to_look_at = keep_those_that_may_go(observed, &mut moves, &mut timers);
    moves.extend(members.iter().filter_map(joining));
    let in_line = moves.iter().map(|it| it.member.name.clone()).collect();
    let moves = budget::within_budget(observed, moves, &membership, &pending);
    if let Phase::Rolling(CurrentWave {
        state: WaveState::Gated(gate),
        ..
    }) = phase
        && let Some(opens) = gate.opens()
    {
        timers.recheck_by(observed.now + (opens - observed.wall_clock));
    }
    for intent in &pending {
        timers.recheck_by(budget::expiry(observed, intent));
    }
    budget::note_intents(observed, &moves, &mut progress.intents);

    let mut member_writes: Vec<_> = moves
        .into_iter()
        .map(|next| next.write(observed, &progress))
        .collect();
    member_writes.extend(removal.writes(observed));

    let mut revision_writes = history::store(observed, &progress, !member_writes.is_empty());
    let trimming = history::trim(observed, &progress, &mut timers);
    if revision_writes.is_empty() {
        revision_writes = trimming;
    }
    for member in &mut membership.members {
        if let Some(record) = &mut member.record
            && to_look_at.contains(&member.name)
        {
            record.look = Some(looks::request(observed));
        }
    }
    let members = &membership.members;
    let notes = notes(observed, &membership, phase, &member_writes);
    member_writes.extend(notes);
    let labels = labels(observed, members, &member_writes);
    member_writes.extend(labels);

    let is_quiet = revision_writes.is_empty() && member_writes.is_empty() && pending.is_empty();
    let snapshot_writes =
        pinning::snapshots(observed, &progress, &member_writes, is_quiet, &mut timers);

    Plan {
        snapshot_writes,
        revision_writes,
        member_writes,
        spent_decisions: decisions.spent(),
        recheck_at: timers.recheck_at,
        memory: Memory {
            since: timers.since,
            unstored: still_unstored(observed, &membership),
            is_of_a_command: false,
        },
        in_line,
        membership,
        progress,
        phase,
        removal,
        pending_approvals,
        pending_lift,
    }
}

fn still_unstored(observed: &Observed, membership: &Membership) -> HashMap<String, Unstored> {
    let mut all = observed.memory.unstored.clone();
    all.retain(|name, unstored| {
        let horizon = observed.member_named(name);
        horizon.is_some_and(|horizon| unstored.is_needed(&horizon.history))
    });
    let members = membership.members.iter();
    for member in members.chain(&membership.leaving_in_mid_change) {
        if let (Some(record), Some(change)) = (&member.record, member.change())
            && let Some(unstored) = all.get_mut(&*member.name)
            && unstored.written.count == record.written.count
        {
            unstored.clock = Some(change.clock);
        }
    }
    all
}

/// Takes out the moves that must wait, whatever they are for. Gives the members that wait for a
/// look which is yet to be asked for.
fn keep_those_that_may_go(
    observed: &Observed,
    moves: &mut Vec<Move>,
    timers: &mut Timers,
) -> BTreeSet<Arc<str>> {
    let mut to_look_at = BTreeSet::new();
    moves.retain(|next| {
        let member = next.member;
        if observed.spec.rollout.is_paused() || !member.is_reconciled() {
            return false;
        }
        if let Some(until) = next.delayed_until(observed.now) {
            timers.recheck_by(until);
            return false;
        }
        if !member.is_reported_down() || next.to.is_suspended {
            return true;
        }
        if member.look == Look::None {
            to_look_at.insert(member.name.clone());
        }
        member.look == Look::Fresh
    });
    to_look_at
}

fn roll_out<'m, 'a>(
    observed: &Observed,
    members: &'m [Member<'a>],
    progress: &mut Progress,
    pending: &[Intent],
    pending_approvals: &[PendingApproval],
) -> (Phase, Vec<Move<'m, 'a>>) {
    let mut current_wave = waves::advance(observed, members, progress, pending_approvals);
    let due = members.iter().filter(|member| {
        member.is_outdated() && !member.is_settling() && joining(member).is_none()
    });
    let mut moves: Vec<_> = due.filter_map(Move::forward).collect();
    moves.retain(|next| next.member.wave <= current_wave.wave || next.why == Why::Suspension);
    let closed = gates::hold_back(observed, &progress.attempt, &mut moves);
    let is_moving = |member: &Member| {
        member.wave == current_wave.wave
            && member.is_able()
            && member.is_at_target()
            && member.is_on_trial()
    };
    if let Some((_, gate)) = closed.iter().find(|(wave, _)| *wave == current_wave.wave)
        && moves
            .iter()
            .all(|next| next.member.wave != current_wave.wave)
        && !members.iter().any(is_moving)
    {
        current_wave.state = WaveState::Gated(*gate);
    }
    if current_wave.first_goes_alone {
        budget::first_alone(observed, &mut moves, members, pending);
    }
    (Phase::Rolling(current_wave), moves)
}

fn after_failure<'m, 'a>(
    observed: &Observed,
    members: &'m [Member<'a>],
    progress: &mut Progress,
    targets: &mut Targets,
) -> (Phase, Vec<Move<'m, 'a>>) {
    let Some(failure) = progress
        .attempt
        .failure
        .as_ref()
        .filter(|failure| failure.needs_rollback(&observed.spec.rollout))
    else {
        return (Phase::Halted, Vec::new());
    };
    let mut moves = rollback::returns(observed, members, progress, failure, targets);
    // An abort may come before any member has taken the revision.
    let is_spared = failure.aborted && progress.last_good.is_some();
    if moves.is_empty() && !failure.rolled_back && !is_spared {
        return (Phase::Halted, moves);
    }
    moves.retain(|next| next.member.is_within_reach());
    progress.attempt.roll_back();

    let is_under_way = !moves.is_empty()
        || members
            .iter()
            .any(|member| member.uses_budget() && member.is_within_reach());
    (
        if is_under_way {
            Phase::RollingBack
        } else {
            Phase::RolledBack
        },
        moves,
    )
}

/// A member that is given nothing else gets back what was last released to it. One that is left
/// with a failed revision stays as it is, for a person to examine.
fn put_edits_back<'m, 'a>(
    observed: &Observed,
    members: &'m [Member<'a>],
    progress: &Progress,
    moves: &mut Vec<Move<'m, 'a>>,
    targets: &mut Targets,
) {
    let failure = progress.attempt.failure.as_ref();
    let is_rolled_back =
        failure.is_some_and(|it| it.rolled_back && it.needs_rollback(&observed.spec.rollout));
    let moving: BTreeSet<_> = moves.iter().map(|next| next.member.name.clone()).collect();
    for member in members {
        let Some(record) = member.record.as_ref().filter(|_| !member.is_intact()) else {
            continue;
        };
        let has_failed = failure.is_some_and(|it| it.targets.contains(&record.target.hash));
        let is_trying_it = member.is_on(&observed.revision.name) && member.is_unproven();
        let is_suspect = failure.is_some() && !is_rolled_back && is_trying_it;
        let is_examined = member.is_edited() && (has_failed || is_suspect);
        if member.is_within_reach()
            && member.target.is_ok()
            && !is_examined
            && !moving.contains(&member.name)
        {
            moves.extend(rollback::restoration(observed, member, targets));
        }
    }
}

/// A new member gets its wave's last good revision at once, whatever the rollout is doing.
fn joining<'m, 'a>(member: &'m Member<'a>) -> Option<Move<'m, 'a>> {
    let to = member
        .wave_last_good
        .clone()
        .filter(|_| member.horizon.is_none() && !member.is_held)?;
    Some(Move {
        member,
        to,
        why: Why::Joining,
    })
}

/// Stores the records that have changed, and adopts the members of an earlier fleet of this name.
fn notes<'a>(
    observed: &Observed,
    membership: &Membership<'a>,
    phase: Phase,
    writes: &[MemberWrite],
) -> Vec<MemberWrite<'a>> {
    // A leader that lacks a seal repeats the write, which it can do only while the fleet rolls.
    let is_rolling = matches!(phase, Phase::Rolling(_)) && !observed.spec.rollout.is_paused();
    let leaving = membership.leaving_in_mid_change.iter();
    let leaving = leaving.filter(|member| member.horizon.is_some_and(|it| observed.owns(it)));
    let notes = membership
        .members
        .iter()
        .chain(leaving)
        .filter_map(|member| {
            let horizon = member.horizon.filter(|horizon| !horizon.is_deleting)?;
            let is_stored = member.record.as_ref() == horizon.history.record()
                && member
                    .record
                    .as_ref()
                    .is_none_or(|it| it.target.pins == horizon.pins);
            // The member's shard is about to write it, and more to note follows.
            let can_wait =
                !horizon.is_observed && horizon.history.record().is_some() && member.has_shard
                    || is_rolling && member.has_only_begun();
            if (is_stored || can_wait) && observed.owns(horizon)
                || writes.iter().any(|write| write.name() == &*member.name)
            {
                return None;
            }
            Some(MemberWrite::Note {
                horizon,
                record: member.record.clone(),
            })
        });
    notes.take(BATCH).collect()
}

/// Follows the template, and not the Horizon's own labels, so it never fights another writer.
fn labels<'a>(
    observed: &Observed,
    members: &[Member<'a>],
    writes: &[MemberWrite],
) -> Vec<MemberWrite<'a>> {
    if observed.spec.rollout.is_paused() {
        return Vec::new();
    }
    let labels = members.iter().filter_map(|member| {
        let horizon = member.horizon.filter(|horizon| !horizon.is_deleting)?;
        let is_due = member.target.is_ok()
            && !member.is_held
            && horizon.metadata.as_ref() != Some(&member.metadata)
            && writes.iter().all(|write| write.name() != &*member.name);
        is_due.then(|| MemberWrite::Label {
            horizon,
            metadata: member.metadata.clone(),
        })
    });
    labels.take(BATCH).collect()
}
