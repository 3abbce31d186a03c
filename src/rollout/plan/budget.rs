//! Which of the members that may change do so now.

use std::collections::BTreeSet;

use super::{
    member::{
        Member,
        moves::{Move, Why},
    },
    membership::Membership,
    writes::BATCH,
};
use crate::rollout::{clock::Time, observed::Observed, stored::progress::Intent};

/// By then a write has either shown in every cache, or been lost. A watch is renewed each minute.
const INTENT_SECONDS: i64 = 120;
pub const MOST_INTENTS: usize = 2 * BATCH;

pub fn expiry(observed: &Observed, intent: &Intent) -> Time {
    // Another leader's clock says nothing of how long ago it was.
    let is_ours = (observed.leading_since..=observed.now).contains(&intent.at);
    let sent = if is_ours {
        intent.at
    } else {
        observed.leading_since
    };
    sent.saturating_add(INTENT_SECONDS)
}

/// The writes whose result is missing from what was observed.
pub fn pending(observed: &Observed, intents: &[Intent]) -> Vec<Intent> {
    let is_pending = |intent: &&Intent| {
        let is_missing = match (observed.member_named(&intent.member), &intent.uid) {
            (Some(horizon), Some(uid)) => {
                let generation = intent.after_generation;
                horizon.uid == *uid
                    && horizon.history.writes() <= intent.after_writes
                    && generation.is_none_or(|generation| horizon.generation <= generation)
            }
            (None, None) => true,
            _ => false,
        };
        is_missing && observed.now < expiry(observed, intent)
    };
    intents.iter().filter(is_pending).cloned().collect()
}

pub fn mark_written(members: &mut [Member], pending: &[Intent]) {
    let names: BTreeSet<&str> = pending.iter().map(|intent| &*intent.member).collect();
    for member in members {
        member.is_being_written = names.contains(&*member.name);
    }
}

/// Adds this reconcile's moves. Those that a cache has shown are kept too, as the next leader's cache
/// may be further behind.
pub fn note_intents(observed: &Observed, moves: &[Move], intents: &mut Vec<Intent>) {
    if moves.is_empty() {
        return;
    }
    let pending = pending(observed, intents);
    intents.retain(|intent| observed.now < expiry(observed, intent));
    for next in moves {
        if !next.needs_budget() && !next.tries_revision() && next.why != Why::Rollback {
            continue;
        }
        let (name, horizon) = (&*next.member.name, next.member.horizon);
        intents.retain(|intent| intent.member != name);
        intents.push(Intent {
            member: name.into(),
            uid: horizon.map(|horizon| horizon.uid.clone()),
            after_writes: horizon.map_or(0, |horizon| horizon.history.writes()),
            after_generation: horizon.map(|horizon| horizon.generation),
            // If an earlier write has arrived after all, this one is refused.
            uses_budget: next.needs_budget() || has_slot(next.member, &pending),
            tries_revision: next.tries_revision(),
            at: observed.now,
        });
    }
    intents.drain(..intents.len().saturating_sub(MOST_INTENTS));
}

/// Whether a write that is not observed yet may have taken the member down.
fn has_slot(member: &Member, pending: &[Intent]) -> bool {
    pending
        .iter()
        .any(|intent| intent.uses_budget && intent.member == *member.name)
}

/// Until some member has proved the revision, only one tries it.
pub fn first_alone(
    observed: &Observed,
    moves: &mut Vec<Move>,
    members: &[Member],
    pending: &[Intent],
) {
    let revision = &observed.revision.name;
    let is_being_tried = members.iter().any(|member| {
        let is_on_trial = member.is_on_trial() && member.is_trying();
        member.was_given_its_target()
            && (is_on_trial || member.has_unsaved_proof() && member.is_on(revision))
    });
    let mut trials = moves.iter().filter(|next| next.tries_revision());
    let first = match pending.iter().find(|intent| intent.tries_revision) {
        _ if is_being_tried => None,
        Some(intent) => trials.find(|next| *next.member.name == intent.member),
        // One that is broken beforehand could never fail, so it would show nothing. If there are
        // only such members, there is nothing to lose either.
        None => match trials.find(|next| !next.member.is_broken_beforehand()) {
            None => return,
            found => found,
        },
    };
    let first = first.map(|next| next.member.name.clone());
    moves.retain(|next| !next.tries_revision() || Some(&next.member.name) == first.as_ref());
}

/// The members that are down, and then as many others as `maxUnavailable` allows, the unhealthy
/// ones first.
pub fn within_budget<'m, 'a>(
    observed: &Observed,
    mut moves: Vec<Move<'m, 'a>>,
    membership: &Membership,
    pending: &[Intent],
) -> Vec<Move<'m, 'a>> {
    let members = &membership.members;
    let all = members.iter().chain(&membership.leaving_in_mid_change);
    let changing = all.filter(|member| member.uses_budget());
    // Such a write counts even if its member is no longer seen to be one.
    let unseen = pending.iter().filter(|intent| intent.uses_budget);
    let counted: BTreeSet<&str> = changing
        .map(|member| &*member.name)
        .chain(unseen.map(|intent| &*intent.member))
        .collect();
    let in_use = counted.len();
    let size = observed
        .whole
        .as_ref()
        .map_or(members.len(), |it| it.members);
    let budget = observed.spec.max_unavailable(size);
    let mut left = budget.saturating_sub(in_use);

    moves.sort_by_key(|next| {
        (
            next.needs_budget(),
            next.member.is_healthy(),
            next.member.wave,
        )
    });
    moves.retain(|next| {
        if !next.needs_budget() {
            return true;
        }
        // The member changes again in the place that it has, unless a member has returned to the
        // budget.
        if counted.contains(&*next.member.name) {
            return in_use <= budget;
        }
        let is_allowed = left > 0;
        left = left.saturating_sub(1);
        is_allowed
    });
    moves.truncate(BATCH);
    moves
}
