//! Returns members to their own last good targets.

use std::sync::Arc;

use super::{
    Member,
    moves::{Move, Why},
};
use crate::rollout::{
    observed::Observed,
    plan::pinning,
    stored::{
        progress::{Failure, Progress},
        record::Target,
        revision::Revision,
    },
    targets::{Recipient, Rendered, Targets},
};

/// Every member that should go back and has somewhere to go, whether or not it can be reached.
pub fn returns<'m, 'a>(
    observed: &Observed,
    members: &'m [Member<'a>],
    progress: &Progress,
    failure: &Failure,
    targets: &mut Targets,
) -> Vec<Move<'m, 'a>> {
    let revision = &observed.revision.name;
    let has_finished = progress.last_good.as_ref() == Some(revision);
    let mut moves = Vec::new();
    for member in members {
        let Some(record) = member.record.as_ref().filter(|_| !member.awaits_a_lift()) else {
            continue;
        };
        let has_failed = failure.targets.contains(&record.target.hash);
        let is_as_last_good = member
            .wave_last_good
            .as_ref()
            .is_some_and(|good| member.was_given(good));
        let is_suspect =
            !is_as_last_good && (record.target.revision == *revision || member.is_unproven());
        if has_failed || is_suspect && !has_finished {
            let own = record
                .last_good
                .as_ref()
                .and_then(|good| render(observed, member, good, targets));
            // No second person need have approved what finished without this member.
            let of_its_wave = member.wave_last_good.clone();
            if let Some(to) = own.or(of_its_wave.filter(|_| record.protection.is_none()))
                && !member.was_given(&to)
            {
                moves.push(Move {
                    member,
                    to,
                    why: Why::Rollback,
                });
            }
        }
    }
    moves
}

/// Gives a member back what the fleet last wrote to it.
pub fn restoration<'m, 'a>(
    observed: &Observed,
    member: &'m Member<'a>,
    targets: &mut Targets,
) -> Option<Move<'m, 'a>> {
    let target = &member.record.as_ref()?.target;
    Some(Move {
        member,
        to: render(observed, member, target, targets)?,
        why: Why::Drift,
    })
}

fn render(
    observed: &Observed,
    member: &Member,
    target: &Target,
    targets: &mut Targets,
) -> Option<Arc<Rendered>> {
    if target.is_adopted() {
        return Rendered::adopted(target).map(Arc::new);
    }
    let recipient = Recipient {
        member: member.name.clone(),
        cluster: member.cluster.clone(),
        profile: Arc::new(target.profile()),
    };
    let mut render_from = |revision: Arc<Revision>| {
        let as_it_was = Revision {
            name: target.revision.clone(),
            blueprint: revision.blueprint.clone(),
            pins: (*target.pins).clone(),
        };
        pinning::render(observed, &as_it_was, &recipient, member.horizon, targets).ok()
    };
    if let Some(revision) = observed.find_revision(&target.revision) {
        return render_from(revision);
    }
    // A restore has lost its revision, but another may give this cluster the same spec.
    let others = observed.revisions.iter();
    others
        .filter_map(|stored| render_from(observed.find_revision(&stored.name)?))
        .find(|rendered| rendered.target.is_same_as(target))
}
