//! Which waves have passed, and what the first that has not is waiting for.

use super::{
    gates::{self, Gate},
    member::Member,
};
use crate::{
    api::fleet::PendingApproval,
    rollout::{
        observed::Observed,
        stored::{
            progress::{Attempt, Progress},
            record::ChangeKind,
        },
    },
};

/// How far a rollout has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurrentWave {
    /// The members of this wave, and of those before it, may take the revision.
    pub wave: usize,
    pub state: WaveState,
    /// No member has proved the revision, though waves have passed.
    pub first_goes_alone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WaveState {
    Updating,
    Soaking,
    /// All that is left to do in the wave waits for an approval or a window.
    Gated(Gate),
    /// No member of the wave can try the change, and a later wave waits for that.
    Unavailable,
    /// No member that could take the change is waiting for it.
    Idle,
}

#[derive(Clone, Copy, PartialEq)]
enum WaveOutcome {
    Busy(WaveState),
    /// A proof counts once the member's record holds it, which is in the next reconcile.
    StoringProof,
    Proven,
    NothingToTry,
    CannotTry,
}

pub fn note_populated(observed: &Observed, members: &[Member], progress: &mut Progress) {
    let rollout = &observed.spec.rollout;
    progress
        .populated_waves
        .retain(|name| rollout.wave_named(name).is_some());
    for (index, wave) in rollout.waves.iter().enumerate() {
        if members.iter().any(|member| member.wave == index) {
            progress.populated_waves.insert(wave.name.clone());
        }
    }
}

/// Records the waves that pass, and the rollout's end.
pub fn advance(
    observed: &Observed,
    members: &[Member],
    progress: &mut Progress,
    pending: &[PendingApproval],
) -> CurrentWave {
    if !progress.attempt.finished {
        if let Some((wave, state)) = first_to_wait_for(observed, members, progress, pending) {
            let attempt = &progress.attempt;
            let revision = &observed.revision.name;
            let has_proof = attempt.has_proof || members.iter().any(|it| it.has_proved(revision));
            return CurrentWave {
                wave,
                state,
                first_goes_alone: wave > 0 && !has_proof && attempt.skipped_waves.is_empty(),
            };
        }
        finish(observed, members, progress);
    }
    if progress.attempt.finished {
        let Progress {
            withheld, attempt, ..
        } = progress;
        withheld.retain(|name, _| {
            let wave = observed.spec.rollout.wave_named(name);
            wave.is_some_and(|wave| gates::open(observed, wave, attempt, pending).is_err())
        });
    }
    after_the_end(observed, members)
}

/// Passes the waves before it. `None` if the rollout has nothing left to wait for.
fn first_to_wait_for(
    observed: &Observed,
    members: &[Member],
    progress: &mut Progress,
    pending: &[PendingApproval],
) -> Option<(usize, WaveState)> {
    let (spec, attempt) = (observed.spec, &mut progress.attempt);
    let are_labels_awaited =
        members.iter().any(Member::awaits_its_labels) || observed.unknown_membership().is_some();
    let mut first_passed_over = None;
    for wave in 0..=spec.last_wave() {
        let name = spec.wave_name(wave);
        let closed = gates::open(observed, wave, attempt, pending).err();
        let mut in_wave = members.iter().filter(|member| member.wave == wave);
        // A second person's approval may be wanted for the later waves alone.
        let has_changes = in_wave.any(|member| gates::change_of(member).is_some())
            || pending.iter().any(|it| Some(it.wave.as_str()) == name);
        let gated = closed.filter(|_| has_changes);
        if name.is_some_and(|name| has_passed(name, attempt)) {
            first_passed_over = first_passed_over.or(gated.map(|gate| (wave, gate)));
            continue;
        }
        let was_populated = name.is_some_and(|name| progress.populated_waves.contains(name));
        let later = || members.iter().filter(|member| member.wave > wave);
        let verdict = verdict(
            members,
            wave,
            &observed.revision.name,
            was_populated,
            closed.is_some(),
        );
        let state = match verdict {
            WaveOutcome::Busy(state) => state,
            WaveOutcome::StoringProof if spec.rollout.soak_seconds(wave) > 0 => WaveState::Soaking,
            WaveOutcome::StoringProof => WaveState::Updating,
            // Such a cluster may be of this wave.
            _ if are_labels_awaited => WaveState::Updating,
            _ if let Some(gate) = gated => WaveState::Gated(gate),
            WaveOutcome::CannotTry if later().any(Member::is_outdated) => WaveState::Unavailable,
            WaveOutcome::CannotTry if later().next().is_some() || !attempt.has_proof => {
                WaveState::Idle
            }
            WaveOutcome::CannotTry if closed.is_some() => WaveState::Unavailable,
            // The wave's members take the change late, each on trial.
            WaveOutcome::CannotTry => break,
            WaveOutcome::Proven | WaveOutcome::NothingToTry => {
                attempt.has_proof |= verdict == WaveOutcome::Proven;
                // A fleet may be applied before its clusters are registered.
                if verdict == WaveOutcome::Proven || later().any(|it| it.target.is_ok()) {
                    attempt.passed_waves.extend(name.map(String::from));
                }
                continue;
            }
        };
        return Some((wave, state));
    }
    // A skip lets the later waves go on, and the rollout still ends only behind every gate.
    first_passed_over.map(|(wave, gate)| {
        let state = activity(members, wave).unwrap_or(WaveState::Gated(gate));
        (wave, state)
    })
}

fn finish(observed: &Observed, members: &[Member], progress: &mut Progress) {
    // What no member has ever run is not fit to be given to new members at once.
    let is_known_to_work = |member: &Member| {
        member.is_at_target() && member.record.as_ref().is_some_and(|record| record.proven)
    };
    if !progress.attempt.has_proof && !members.iter().any(is_known_to_work) {
        return;
    }
    // `advance` takes out those whose gates are open.
    for wave in &observed.spec.rollout.waves {
        let earlier = progress.last_good_of(Some(&wave.name)).cloned();
        progress.withheld.insert(wave.name.clone(), earlier);
    }
    progress.attempt.finished = true;
    progress.attempt.details.finished = Some(observed.wall_clock);
    progress.last_good = Some(observed.revision.name.clone());
    progress.populated_waves.clear();
    note_populated(observed, members, progress);
}

/// A wave that a person has skipped passes here.
fn has_passed(wave: &str, attempt: &mut Attempt) -> bool {
    if attempt.passed_waves.iter().any(|passed| passed == wave) {
        return true;
    }
    let is_skipped = attempt.skipped_waves.contains(wave);
    attempt.passed_waves.extend(is_skipped.then(|| wave.into()));
    is_skipped
}

/// Late changes still go in the order of the waves, but no wave that can't try them holds another.
fn after_the_end(observed: &Observed, members: &[Member]) -> CurrentWave {
    let last_wave = observed.spec.last_wave();
    let busy = (0..=last_wave).find_map(|wave| Some((wave, activity(members, wave)?)));
    let (wave, state) = busy.unwrap_or((last_wave, WaveState::Idle));
    CurrentWave {
        wave,
        state,
        first_goes_alone: false,
    }
}

fn verdict(
    members: &[Member],
    wave: usize,
    revision: &str,
    was_populated: bool,
    is_closed: bool,
) -> WaveOutcome {
    let in_wave = || members.iter().filter(|member| member.wave == wave);
    let is_untried = in_wave().any(has_untried_change);
    if let Some(state) = activity(members, wave) {
        WaveOutcome::Busy(state)
    } else if in_wave().any(Member::has_unsaved_proof) {
        WaveOutcome::StoringProof
    } else if is_closed && is_untried {
        // A member that has brought its proof from another wave opens no gate for the others.
        WaveOutcome::CannotTry
    } else if in_wave().any(|member| member.has_proved(revision)) {
        WaveOutcome::Proven
    } else if is_untried || was_populated && in_wave().next().is_none() {
        WaveOutcome::CannotTry
    } else {
        WaveOutcome::NothingToTry
    }
}

/// Whether a member of the wave has yet to take the change, or to give its proof.
fn activity(members: &[Member], wave: usize) -> Option<WaveState> {
    let mut activity = None;
    for member in members.iter().filter(|member| member.wave == wave) {
        let is_on_trial = member.is_able() && member.is_on_trial();
        // One that was broken beforehand is waited for only while it looks mended.
        let may_prove = is_on_trial || member.is_able() && member.is_changing(ChangeKind::Excused);
        if member.is_outdated() || member.is_being_written || is_on_trial && !member.is_healthy() {
            return Some(WaveState::Updating);
        }
        if may_prove && member.is_healthy() {
            activity = Some(WaveState::Soaking);
        }
    }
    activity
}

/// Whether the revision changes the member, and the member has not shown that it works.
pub fn has_untried_change(member: &Member) -> bool {
    let Ok(target) = &member.target else {
        return true;
    };
    let is_as_last_good = member
        .wave_last_good
        .as_ref()
        .is_some_and(|good| good.target.is_same_as(&target.target));
    let is_settled = member.was_given(target) && member.change().is_none();
    !is_as_last_good && !is_settled
}
