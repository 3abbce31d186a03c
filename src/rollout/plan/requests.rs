//! What a person asks for a whole revision: `rollout abort`, and `rollout undo --now`.

use super::{decisions, member::Member};
use crate::{
    api::fleet::controls::{self, Verb},
    rollout::{
        observed::Observed,
        stored::progress::{Attempt, Failure, Progress},
    },
};

pub fn note(observed: &Observed, members: &[Member], progress: &mut Progress) {
    let revision = &observed.revision.name;
    if take(observed, Verb::IgnoredWindows, revision, progress) && !progress.attempt.finished {
        progress.attempt.ignores_windows = true;
        decisions::record_annotation(observed, Verb::IgnoredWindows, "", &mut progress.attempt);
    }
    let token = controls::revision_token(progress.last_number, revision);
    if take(observed, Verb::Aborted, &token, progress) {
        abort(observed, members, &mut progress.attempt);
    }
}

/// Whether the fleet has a request for `subject` that is yet to be acted on. It is then used up.
fn take(observed: &Observed, verb: Verb, subject: &str, progress: &mut Progress) -> bool {
    let name = verb.annotation("");
    let Some(value) = observed.fleet.annotations.get(&name) else {
        return false;
    };
    controls::is_request_for(value, subject)
        && progress.requests.insert(name, value.clone()).as_ref() != Some(value)
}

/// Once the revision has finished, only the changes that came late are left to abort.
fn abort(observed: &Observed, members: &[Member], attempt: &mut Attempt) {
    let (rollout, revision) = (&observed.spec.rollout, &observed.revision.name);
    let unproven: Vec<_> = members
        .iter()
        .filter(|member| member.is_unproven() && member.is_on(revision))
        .collect();
    if attempt.finished && attempt.failure.is_none() && unproven.is_empty() {
        return;
    }
    let waves = 0..observed.spec.last_wave();
    let has_passed = |wave| {
        attempt
            .passed_waves
            .iter()
            .any(|it| it == rollout.wave_name(wave))
    };
    let wave = match unproven.first() {
        Some(member) => member.wave,
        None => waves.take_while(|wave| has_passed(*wave)).count(),
    };
    let failure = attempt.failure.get_or_insert_with(|| Failure {
        wave: rollout.wave_name(wave).into(),
        ..Failure::default()
    });
    failure.aborted = true;
    if attempt.finished {
        let records = unproven.iter().filter_map(|member| member.record.as_ref());
        failure
            .targets
            .extend(records.map(|it| it.target.hash.clone()));
    }
    decisions::record_annotation(observed, Verb::Aborted, "", attempt);
}
