//! What people decide for a wave, and what keeps its members from starting a change.

use std::collections::BTreeSet;

use super::{
    decisions::{Decisions, Question},
    member::{
        Member,
        moves::{Move, Why},
    },
};
use crate::{
    api::{
        decision::Action,
        fleet::{
            PendingApproval, Wave,
            controls::{self, Verb},
            pins,
        },
    },
    meta::names::short_hash,
    rollout::{
        clock::Time,
        observed::Observed,
        stored::progress::{Attempt, Progress},
    },
};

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

/// Puts people's decisions on record, so that wiping one takes nothing back. Gives the approvals that
/// are still wanted.
pub fn note_decisions(
    observed: &Observed,
    members: &[Member],
    progress: &mut Progress,
    decisions: &mut Decisions,
) -> Vec<PendingApproval> {
    forget_taken(members, &mut progress.attempt);
    if let Some(whole) = &observed.whole {
        return whole.pending_approvals.clone();
    }
    let mut pending = Vec::new();
    for (index, wave) in observed.spec.rollout.waves.iter().enumerate() {
        let gate = WaveGate {
            observed,
            members,
            index,
            wave,
        };
        gate.note_skip(progress, decisions);
        pending.extend(gate.note_approval(progress, decisions));
    }
    pending
}

struct WaveGate<'a> {
    observed: &'a Observed<'a>,
    members: &'a [Member<'a>],
    index: usize,
    wave: &'a Wave,
}

impl WaveGate<'_> {
    /// The members whose changes wait for this wave's approval, each with its target's hash.
    fn unapproved(&self, attempt: &Attempt) -> Vec<(&Member<'_>, String)> {
        let waits = |member: &&Member| {
            if self.wave.needs_second_person() {
                self.observed.spec.second_person_wave(member.wave) == Some(self.index)
            } else {
                self.wave.needs_approval() && member.wave == self.index
            }
        };
        let changes = self.members.iter().filter(waits);
        changes
            .filter_map(|member| Some((member, change_of(member)?)))
            .filter(|(_, hash)| !is_approved(attempt, self.wave, hash))
            .collect()
    }

    fn note_skip(&self, progress: &mut Progress, decisions: &mut Decisions) {
        let (name, attempt) = (&self.wave.name, &mut progress.attempt);
        if attempt.finished || attempt.skipped_waves.contains(name) {
            return;
        }
        let question = Question {
            action: Action::Skip,
            wave: name,
            token: &controls::revision_token(progress.last_number, &self.observed.revision.name),
        };
        if self.wave.needs_second_person() {
            let unapproved = self.unapproved(attempt);
            let has_no_author = has_part_without_author(&unapproved, attempt);
            if decisions
                .take_signed(&question, has_no_author, attempt)
                .is_err()
            {
                return;
            }
            // A skip is there to let the later waves go on. The wave's own members wait as before.
            let later = unapproved
                .into_iter()
                .filter(|(it, _)| it.wave > self.index);
            attempt
                .approved_by_second_person
                .extend(later.map(|(_, hash)| hash));
        } else if !decisions.take(&question, attempt) {
            return;
        }
        attempt.skipped_waves.insert(name.clone());
    }

    fn note_approval(
        &self,
        progress: &mut Progress,
        decisions: &mut Decisions,
    ) -> Option<PendingApproval> {
        let (name, attempt) = (&self.wave.name, &mut progress.attempt);
        let unapproved = self.unapproved(attempt);
        if unapproved.is_empty() {
            return None;
        }
        let has_no_author = has_part_without_author(&unapproved, attempt);
        let wanted: Vec<_> = unapproved.into_iter().map(|(_, hash)| hash).collect();
        let token = format!(
            "{}-{}",
            progress.last_number,
            short_hash(wanted.concat(), 16)
        );
        let question = Question {
            action: Action::Approve,
            wave: name,
            token: &token,
        };
        let mut signatures = None;
        if self.wave.needs_second_person() {
            signatures = decisions
                .take_signed(&question, has_no_author, attempt)
                .err();
            if signatures.is_none() {
                attempt.approved_by_second_person.extend(wanted);
                return None;
            }
        } else if decisions.take(&question, attempt) {
            attempt
                .approved
                .entry(name.clone())
                .or_default()
                .extend(wanted);
            return None;
        }
        Some(PendingApproval {
            wave: name.clone(),
            token,
            members: wanted.len().try_into().unwrap_or(i64::MAX),
            signatures,
        })
    }
}

/// The hub knows who has edited a fleet, but not who has written a Secret, a ConfigMap or a cluster's
/// labels. A change that comes after the rollout's end is no edit's either.
fn has_part_without_author(changes: &[(&Member, String)], attempt: &Attempt) -> bool {
    changes.iter().any(|(member, _)| {
        let (Some(record), Ok(wanted)) = (&member.record, &member.target) else {
            return false;
        };
        let (had, gets) = (&record.target, &wanted.target);
        let mut values = gets.pins.iter();
        attempt.finished
            || values.any(|(path, digest)| had.pins.get(path) != Some(digest))
            || !pins::agree(&had.labels, &gets.labels)
            || !pins::agree(&had.values, &gets.values)
    })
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

fn is_approved(attempt: &Attempt, wave: &Wave, target: &str) -> bool {
    if wave.needs_second_person() {
        return attempt.approved_by_second_person.contains(target);
    }
    let targets = attempt.approved.get(&wave.name);
    !wave.needs_approval() || targets.is_some_and(|targets| targets.contains(target))
}

/// The wave whose approval a member of `wave` lacks for this target: a second person's first.
pub fn missing_approval<'a>(
    observed: &Observed<'a>,
    attempt: &Attempt,
    wave: usize,
    target: &str,
) -> Option<&'a Wave> {
    let gates = observed
        .spec
        .second_person_wave(wave)
        .into_iter()
        .chain([wave]);
    gates
        .filter_map(|index| observed.spec.rollout.waves.get(index))
        .find(|gate| !is_approved(attempt, gate, target))
}

/// So that the approvals of 5,000 members and their failures never need room at once.
fn forget_taken(members: &[Member], attempt: &mut Attempt) {
    if attempt.approved.is_empty() && attempt.approved_by_second_person.is_empty() {
        return;
    }
    let records = members.iter().filter_map(|member| member.record.as_ref());
    let taken: BTreeSet<_> = records.map(|record| &record.target.hash).collect();
    attempt
        .approved_by_second_person
        .retain(|target| !taken.contains(target));
    attempt.approved.retain(|_, targets| {
        targets.retain(|target| !taken.contains(target));
        !targets.is_empty()
    });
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
    for index in 0..=observed.spec.last_wave() {
        let mut close = |gate: Gate, waits: &dyn Fn(&Move) -> bool| {
            let before = moves.len();
            moves.retain(|next| {
                !(next.member.wave == index && next.why == Why::Revision && waits(next))
            });
            closed.extend((moves.len() < before).then_some((index, gate)));
        };
        close(Gate::Approval, &|next| {
            missing_approval(observed, attempt, index, &next.to.target.hash).is_some()
        });
        if let Some(gate) = closed_window(observed, attempt, index) {
            close(gate, &|_| true);
        }
    }
    closed
}
