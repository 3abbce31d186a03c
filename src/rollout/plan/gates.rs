//! What people decide for a wave, and what keeps its members from starting a change.

use std::collections::BTreeSet;

use super::member::{
    Member,
    moves::{Move, Why},
};
use crate::{
    api::fleet::{
        PendingApproval,
        controls::{self, Verb},
    },
    meta::names::short_hash,
    rollout::{
        clock::Time,
        observed::Observed,
        stored::progress::{Attempt, Decision, Progress},
    },
};

const MOST_DECISIONS: usize = 40;

/// A gate that is closed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gate {
    Approval,
    /// The window opens then, by the wall clock.
    Window {
        opens: Option<Time>,
    },
}

impl Gate {
    pub fn opens(self) -> Option<Time> {
        match self {
            Self::Approval => None,
            Self::Window { opens } => opens,
        }
    }
}

/// Puts the annotations' decisions on record, so that wiping one takes nothing back. Gives the
/// approvals that are still wanted.
pub fn note_decisions(
    observed: &Observed,
    members: &[Member],
    progress: &mut Progress,
) -> Vec<PendingApproval> {
    let (number, attempt) = (progress.last_number, &mut progress.attempt);
    let says = |verb: Verb, wave: &str, token: &str| {
        let value = observed.fleet.annotations.get(&verb.annotation(wave));
        value.is_some_and(|value| value == token)
    };
    forget_taken(members, attempt);

    let mut pending = Vec::new();
    let skip_token = controls::revision_token(number, &observed.revision.name);
    for (index, wave) in observed.spec.rollout.waves.iter().enumerate() {
        let name = &wave.name;
        if says(Verb::Skipped, name, &skip_token)
            && !attempt.finished
            && attempt.skipped_waves.insert(name.clone())
        {
            record(observed, Verb::Skipped, name, attempt);
        }
        if !wave.needs_approval() {
            continue;
        }
        let in_wave = members.iter().filter(|member| member.wave == index);
        let wanted: Vec<_> = in_wave
            .filter_map(change_of)
            .filter(|hash| !is_approved(attempt, name, hash))
            .collect();
        if wanted.is_empty() {
            continue;
        }
        let token = format!("{number}-{}", short_hash(wanted.concat(), 16));
        if says(Verb::Approved, name, &token) {
            attempt
                .approved
                .entry(name.clone())
                .or_default()
                .extend(wanted);
            record(observed, Verb::Approved, name, attempt);
        } else {
            pending.push(PendingApproval {
                wave: name.clone(),
                token,
                members: wanted.len().try_into().unwrap_or(i64::MAX),
            });
        }
    }
    pending
}

/// The hash of the target that the member has yet to take, if that has to pass the gates.
pub fn change_of(member: &Member) -> Option<String> {
    let next = Move::forward(member).filter(|next| next.why == Why::Revision)?;
    let joins_with_it = member.horizon.is_none()
        && member
            .wave_last_good
            .as_ref()
            .is_some_and(|good| good.target.is_same_as(&next.to.target));
    (!joins_with_it).then(|| next.to.target.hash.clone())
}

pub fn is_approved(attempt: &Attempt, wave: &str, target: &str) -> bool {
    attempt
        .approved
        .get(wave)
        .is_some_and(|targets| targets.contains(target))
}

/// So that the approvals of 5,000 members and their failures never need room at once.
fn forget_taken(members: &[Member], attempt: &mut Attempt) {
    if attempt.approved.is_empty() {
        return;
    }
    let records = members.iter().filter_map(|member| member.record.as_ref());
    let taken: BTreeSet<_> = records.map(|record| &record.target.hash).collect();
    attempt.approved.retain(|_, targets| {
        targets.retain(|target| !taken.contains(target));
        !targets.is_empty()
    });
}

pub fn record(observed: &Observed, verb: Verb, wave: &str, attempt: &mut Attempt) {
    let signer = controls::signatures(&observed.fleet.annotations).remove(&verb.annotation(wave));
    let decisions = &mut attempt.details.decisions;
    decisions.push(Decision {
        verb,
        wave: wave.into(),
        by: signer.filter(|_| observed.has_webhook),
        at: observed.wall_clock,
    });
    decisions.drain(..decisions.len().saturating_sub(MOST_DECISIONS));
}

/// Puts on record that a wave whose turn has come may run the revision, or gives the gate that is
/// closed. An absent member opens none.
pub fn open(
    observed: &Observed,
    wave: usize,
    attempt: &mut Attempt,
    pending: &[PendingApproval],
) -> Result<(), Gate> {
    let Some(spec) = observed.spec.rollout.waves.get(wave) else {
        return Ok(());
    };
    if pending.iter().any(|approval| approval.wave == spec.name) {
        return Err(Gate::Approval);
    }
    if attempt.opened_waves.contains(&spec.name) {
        return Ok(());
    }
    let mut decisions = attempt.details.decisions.iter();
    let is_approved = decisions.any(|it| it.verb == Verb::Approved && it.wave == spec.name);
    if spec.needs_approval() && !is_approved {
        return Err(Gate::Approval);
    }
    if let Some(gate) = closed_window(observed, attempt, wave) {
        return Err(gate);
    }
    // A window that opens during a pause is of no use to the wave.
    if spec.window.is_some() && observed.spec.rollout.is_paused() {
        return Err(Gate::Window { opens: None });
    }
    attempt.opened_waves.insert(spec.name.clone());
    Ok(())
}

pub fn closed_window(observed: &Observed, attempt: &Attempt, wave: usize) -> Option<Gate> {
    // A change that comes after the end keeps to the windows again.
    if attempt.ignores_windows && !attempt.finished {
        return None;
    }
    let window = observed.spec.window(wave)?;
    (!window.is_open(observed.wall_clock)).then(|| Gate::Window {
        opens: window.opening_after(observed.wall_clock),
    })
}

/// Takes out the moves that must wait. Gives each wave that has any, with its gate.
pub fn hold_back(
    observed: &Observed,
    attempt: &Attempt,
    moves: &mut Vec<Move>,
) -> Vec<(usize, Gate)> {
    let mut closed = Vec::new();
    for (index, wave) in observed.spec.rollout.waves.iter().enumerate() {
        let mut close = |gate: Gate, waits: &dyn Fn(&Move) -> bool| {
            let before = moves.len();
            moves.retain(|next| {
                !(next.member.wave == index && next.why == Why::Revision && waits(next))
            });
            closed.extend((moves.len() < before).then_some((index, gate)));
        };
        if wave.needs_approval() {
            close(Gate::Approval, &|next| {
                !is_approved(attempt, &wave.name, &next.to.target.hash)
            });
        }
        if let Some(gate) = closed_window(observed, attempt, index) {
            close(gate, &|_| true);
        }
    }
    closed
}
