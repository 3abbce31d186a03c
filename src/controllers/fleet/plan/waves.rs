//! Which waves have passed, and what the first that has not is waiting for.

use super::{gates::Gate, member::Member};
use crate::controllers::fleet::{
    observed::Observed,
    progress::{Attempt, Progress},
    record::ChangeKind,
};

/// How far a rollout has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frontier {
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
enum Verdict {
    Busy(WaveState),
    /// A proof counts once the member's record holds it, which is in the next pass.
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
pub fn advance(observed: &Observed, members: &[Member], progress: &mut Progress) -> Frontier {
    let spec = observed.spec;
    if progress.attempt.finished {
        return after_the_end(observed, members);
    }
    let revision = &observed.revision.name;
    for wave in 0..=spec.last_wave() {
        let name = spec.wave_name(wave);
        if name.is_some_and(|name| has_passed(name, &mut progress.attempt)) {
            continue;
        }
        let was_populated = name.is_some_and(|name| progress.populated_waves.contains(name));
        let later = || members.iter().filter(|member| member.wave > wave);
        let verdict = verdict(members, wave, revision, was_populated);
        let state = match verdict {
            Verdict::Busy(state) => state,
            Verdict::StoringProof if spec.rollout.soak_seconds(wave) > 0 => WaveState::Soaking,
            Verdict::StoringProof => WaveState::Updating,
            Verdict::CannotTry if later().any(Member::is_outdated) => WaveState::Unavailable,
            // Its members take the change late, each on trial.
            Verdict::CannotTry if later().next().is_none() && progress.attempt.has_proof => break,
            Verdict::CannotTry => WaveState::Idle,
            Verdict::Proven | Verdict::NothingToTry => {
                progress.attempt.has_proof |= verdict == Verdict::Proven;
                // A fleet may be applied before its clusters are registered.
                if verdict == Verdict::Proven || later().next().is_some() {
                    progress.attempt.passed_waves.extend(name.map(String::from));
                }
                continue;
            }
        };
        let has_proof =
            progress.attempt.has_proof || members.iter().any(|member| member.has_proved(revision));
        return Frontier {
            wave,
            state,
            first_goes_alone: wave > 0 && !has_proof && progress.attempt.skipped_waves.is_empty(),
        };
    }

    // What no member has ever run is not fit to be given to new members at once.
    let is_known_to_work = |member: &Member| {
        member.is_at_target() && member.record.as_ref().is_some_and(|record| record.proven)
    };
    if progress.attempt.has_proof || members.iter().any(is_known_to_work) {
        progress.attempt.finished = true;
        progress.last_good = Some(revision.clone());
        progress.populated_waves.clear();
        note_populated(observed, members, progress);
    }
    after_the_end(observed, members)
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
fn after_the_end(observed: &Observed, members: &[Member]) -> Frontier {
    let last_wave = observed.spec.last_wave();
    let busy = (0..=last_wave).find_map(|wave| Some((wave, activity(members, wave)?)));
    let (wave, state) = busy.unwrap_or((last_wave, WaveState::Idle));
    Frontier {
        wave,
        state,
        first_goes_alone: false,
    }
}

fn verdict(members: &[Member], wave: usize, revision: &str, was_populated: bool) -> Verdict {
    let in_wave = || members.iter().filter(|member| member.wave == wave);
    if let Some(state) = activity(members, wave) {
        Verdict::Busy(state)
    } else if in_wave().any(Member::has_unsaved_proof) {
        Verdict::StoringProof
    } else if in_wave().any(|member| member.has_proved(revision)) {
        Verdict::Proven
    } else if in_wave().any(has_untried_change) || was_populated && in_wave().next().is_none() {
        Verdict::CannotTry
    } else {
        Verdict::NothingToTry
    }
}

/// Whether a member of the wave has yet to take the change, or to give its proof.
fn activity(members: &[Member], wave: usize) -> Option<WaveState> {
    let mut activity = None;
    for member in members.iter().filter(|member| member.wave == wave) {
        let is_on_trial = member.is_able() && member.is_on_trial();
        // One that was broken beforehand is waited for only while it looks mended.
        let may_prove = is_on_trial || member.is_able() && member.is_changing(ChangeKind::Excused);
        if member.is_outdated() || is_on_trial && !member.is_healthy() {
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
        .fleet_last_good
        .as_ref()
        .is_some_and(|good| good.target.is_same_as(&target.target));
    let is_settled = member.was_given(target) && member.change().is_none();
    !is_as_last_good && !is_settled
}
