//! Which failed members don't fail the rollout, under `maxFailures`.

use std::collections::BTreeSet;

use super::{member::Member, waves};
use crate::rollout::{
    observed::Observed,
    stored::{progress::Attempt, record::ChangeKind},
};

/// Marks the members whose failure is on record. Only its own proof takes one off it, so deleting
/// a failed member makes no room for another.
pub fn recall(members: &mut [Member], attempt: &mut Attempt) {
    for member in members {
        let Some(record) = &member.record else {
            continue;
        };
        for targets in attempt.tolerated.values_mut() {
            if record.proven {
                targets.remove(&record.target.hash);
            }
            member.is_tolerated |= targets.contains(&record.target.hash);
        }
    }
    attempt.tolerated.retain(|_, targets| !targets.is_empty());
}

/// Puts the failure of `members[index]` on record, if its wave has room for it. Gives whether so.
pub fn tolerate(
    observed: &Observed,
    members: &mut [Member],
    index: usize,
    attempt: &mut Attempt,
) -> bool {
    let (rollout, failed) = (&observed.spec.rollout, &members[index]);
    let Some(record) = failed.record.as_ref().filter(|_| attempt.failure.is_none()) else {
        return false;
    };
    let wave = rollout.wave_name(failed.wave);
    let in_wave = || members.iter().filter(|member| member.wave == failed.wave);
    let so_far = attempt.tolerated.get(wave).map_or(0, BTreeSet::len);
    if so_far >= rollout.max_failures(in_wave().count()).unwrap_or(0) {
        return false;
    }
    // A wave still needs one proof.
    let revision = &observed.revision.name;
    if !in_wave().any(|other| other.name != failed.name && may_prove(other, revision)) {
        return false;
    }
    attempt
        .tolerated
        .entry(wave.into())
        .or_default()
        .insert(record.target.hash.clone());
    members[index].is_tolerated = true;
    true
}

fn may_prove(member: &Member, revision: &str) -> bool {
    let is_lost = member.is_tolerated || member.is_changing(ChangeKind::Excused);
    member.has_proved(revision)
        || member.has_unsaved_proof()
        || member.is_able() && !is_lost && waves::has_untried_change(member)
}
