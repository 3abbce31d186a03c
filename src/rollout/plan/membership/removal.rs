//! Removing the members whose clusters no longer match, and the guard against removing many.

use std::collections::BTreeSet;

use super::{Membership, relabelling::SETTLING_SECONDS};
use crate::{
    api::RemovalPolicy,
    meta::names::short_hash,
    rollout::{
        memory::{Timer, Timers},
        observed::{Horizon, Observed},
        plan::writes::{BATCH, MemberWrite},
        stored::progress::{Pending, Removals},
    },
};

/// On a fleet: the token of a pending removal, which lets it go ahead.
pub const CONFIRM_REMOVAL: &str = "horizon.c5c3.io/confirm-removal";

/// Removals count together until there has been none for this long, so that a loop which relabels
/// clusters one by one trips the guard too.
const QUIET_SECONDS: i64 = 60;

pub enum Removal<'a> {
    Proceeds(Vec<&'a Horizon>),
    /// Their clusters have not been unmatched for long enough yet.
    Waits(Vec<&'a Horizon>),
    AwaitsConfirmation(Vec<&'a Horizon>),
    /// The members stay, and no longer go with the fleet.
    Keeps(Vec<&'a Horizon>),
    Paused,
}

impl<'a> Removal<'a> {
    pub fn writes(&self, observed: &Observed) -> Vec<MemberWrite<'a>> {
        match self {
            Self::Proceeds(leaving) => {
                let batch = leaving.iter().take(BATCH);
                batch.map(|horizon| MemberWrite::Delete(horizon)).collect()
            }
            Self::Keeps(kept) => {
                let owned = kept.iter().filter(|horizon| observed.owns(horizon));
                owned
                    .take(BATCH)
                    .map(|horizon| MemberWrite::Release(horizon))
                    .collect()
            }
            Self::Waits(_) | Self::AwaitsConfirmation(_) | Self::Paused => Vec::new(),
        }
    }
}

pub fn decide<'a>(
    observed: &Observed,
    membership: &Membership<'a>,
    removals: &mut Removals,
    timers: &mut Timers,
) -> Removal<'a> {
    let mut leaving = membership.deselected.clone();
    leaving.retain(|horizon| !horizon.is_deleting);
    if leaving.is_empty() {
        removals.pending = None;
        return Removal::Proceeds(leaving);
    }
    let keeps = observed.spec.removal == RemovalPolicy::Keep;
    let mut due = leaving.clone();
    due.retain(|horizon| {
        let is_let_go = keeps && !observed.owns(horizon);
        is_let_go || timers.has_lasted(Timer::Deselected(horizon.uid.clone()), SETTLING_SECONDS)
    });
    if observed.spec.rollout.is_paused() {
        return Removal::Paused;
    }
    if keeps {
        removals.pending = None;
        return if due.is_empty() {
            Removal::Waits(leaving)
        } else {
            Removal::Keeps(due)
        };
    }

    let ids: BTreeSet<_> = leaving.iter().map(|horizon| horizon.short_id()).collect();
    let is_quiet = observed.now.saturating_sub(removals.last_at) >= QUIET_SECONDS;
    let recent = if is_quiet {
        BTreeSet::new()
    } else {
        removals.recent.clone()
    };
    let burst: BTreeSet<_> = recent.union(&ids).cloned().collect();
    let limit = observed
        .spec
        .max_unavailable(membership.members.len() + burst.len());

    // One that was restored, kept or handed over has not been seen to leave this fleet.
    let needs_confirmation = observed.spec.removal == RemovalPolicy::Confirm
        || burst.len() > limit
        || !leaving.iter().all(|horizon| observed.owns(horizon));

    // A pending removal keeps its token as it shrinks, and never goes ahead by shrinking.
    let earlier = removals
        .pending
        .take()
        .or_else(|| reported(observed, &leaving));
    removals.pending = match earlier {
        Some(pending) if ids.is_subset(&pending.members) => Some(pending),
        Some(pending) if !ids.is_disjoint(&pending.members) => Some(pending_for(&leaving, ids)),
        _ if needs_confirmation => Some(pending_for(&leaving, ids)),
        _ => None,
    };
    let confirmation = observed.fleet.annotations.get(CONFIRM_REMOVAL);
    if removals
        .pending
        .as_ref()
        .is_some_and(|pending| Some(&pending.token) != confirmation)
    {
        return Removal::AwaitsConfirmation(leaving);
    }
    if due.is_empty() {
        return Removal::Waits(leaving);
    }
    removals.recent = recent;
    removals
        .recent
        .extend(due.iter().map(|horizon| horizon.short_id()));
    removals.last_at = observed.now;
    Removal::Proceeds(due)
}

fn pending_for(leaving: &[&Horizon], members: BTreeSet<String>) -> Pending {
    let uids: String = leaving.iter().map(|horizon| horizon.uid.as_str()).collect();
    Pending {
        token: short_hash(uids, 10),
        members,
    }
}

/// A pending removal that only the status knows of, as after an upgrade from format version 1.
fn reported(observed: &Observed, leaving: &[&Horizon]) -> Option<Pending> {
    let reported = observed.fleet.status.pending_removal.as_ref()?;
    let listed = leaving.iter().filter(|horizon| {
        reported
            .clusters
            .iter()
            .any(|name| **name == *horizon.cluster)
    });
    Some(Pending {
        token: reported.token.clone(),
        members: listed.map(|horizon| horizon.short_id()).collect(),
    })
}
