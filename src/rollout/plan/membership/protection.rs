//! The members in and after a wave with `requireSecondPerson` are protected, and stay so until a second
//! person agrees. The mark is on the member, so no edit of the fleet can take it away.

use std::collections::BTreeSet;

use super::{Membership, left_alone};
use crate::{
    api::{Reason, decision::Action, fleet::second_person::PendingLift},
    meta::names::short_hash,
    rollout::{
        observed::{Horizon, Observed},
        plan::{
            decisions::{Decisions, Question},
            member::Member,
        },
        stored::progress::Progress,
    },
};

const MOST_LISTED: usize = 500;

/// Brings each member's protection up to date, and leaves those alone that may not lose it yet.
pub fn enforce(
    observed: &Observed,
    membership: &mut Membership,
    progress: &mut Progress,
    decisions: &mut Decisions,
) -> Option<PendingLift> {
    keep_deselected(observed, membership);
    let members = &mut membership.members;
    let mut leaving: Vec<_> = members
        .iter()
        .filter(|member| is_leaving(observed, member))
        .filter_map(|member| member.horizon)
        .collect();
    let ids: BTreeSet<_> = leaving.iter().map(|horizon| horizon.short_id()).collect();
    progress.lifted.retain(|id| ids.contains(id));
    leaving.retain(|horizon| !progress.lifted.contains(&horizon.short_id()));
    let pending = ask_for_a_lift(observed, &leaving, progress, decisions);

    for member in members {
        let waits = |horizon: &&Horizon| {
            is_leaving(observed, member) && !progress.lifted.contains(&horizon.short_id())
        };
        if let Some(horizon) = member.horizon.filter(waits) {
            let cause = member.trouble().filter(|_| member.profile.is_none());
            let message = match cause {
                Some(cause) => cause.message,
                None if loses_a_pin(observed, horizon) => {
                    "a value that it reads would reach it at once from now on".into()
                }
                None => "it is no longer in or after a wave with requireSecondPerson".into(),
            };
            *member = left_alone(observed, horizon, Reason::AwaitingLift, &message);
        } else if !member.awaits_its_labels()
            && let Some(record) = &mut member.record
        {
            let protection = observed.spec.protection(member.wave);
            record.protection = member.profile.and(protection);
        }
    }
    pending
}

/// A protected member whose cluster no longer matches is not up for removal yet.
fn keep_deselected(observed: &Observed, membership: &mut Membership) {
    let is_protected = |horizon: &mut &Horizon| horizon.protection().is_some();
    for horizon in membership.deselected.extract_if(.., is_protected) {
        let message = "its cluster no longer matches";
        let member = left_alone(observed, horizon, Reason::AwaitingLift, message);
        membership.members.push(member);
    }
    let in_mid_change = &mut membership.leaving_in_mid_change;
    in_mid_change.retain(|member| member.horizon.and_then(Horizon::protection).is_none());
}

/// Whether the member is protected, and the fleet or its cluster would end that.
fn is_leaving(observed: &Observed, member: &Member) -> bool {
    let Some(horizon) = member.horizon.filter(|it| it.protection().is_some()) else {
        return false;
    };
    let is_behind_a_gate =
        member.profile.is_some() && observed.spec.second_person_wave(member.wave).is_some();
    !member.awaits_its_labels() && (!is_behind_a_gate || loses_a_pin(observed, horizon))
}

/// An edit of an object that is marked as immediate passes no gate.
fn loses_a_pin(observed: &Observed, horizon: &Horizon) -> bool {
    let mut paths = horizon.pins.keys();
    paths.any(|path| observed.originals.is_immediate(path))
}

fn ask_for_a_lift(
    observed: &Observed,
    leaving: &[&Horizon],
    progress: &mut Progress,
    decisions: &mut Decisions,
) -> Option<PendingLift> {
    if leaving.is_empty() {
        return None;
    }
    let selectors = &observed.spec.selectors_hash;
    let uids: String = leaving.iter().map(|it| it.uid.as_str()).collect();
    let digest = short_hash(format!("{selectors}{uids}"), 16);
    let token = format!("{}-{digest}", progress.last_number);
    let question = Question {
        action: Action::Lift,
        wave: "",
        token: &token,
    };
    // If the selectors are as they were, the cause is no edit of the fleet.
    let has_no_author = leaving
        .iter()
        .any(|horizon| horizon.protection() == Some(selectors) || loses_a_pin(observed, horizon));
    let Err(signatures) = decisions.take_signed(&question, has_no_author, &mut progress.attempt)
    else {
        progress
            .lifted
            .extend(leaving.iter().map(|it| it.short_id()));
        return None;
    };
    let clusters = leaving.iter().map(|horizon| horizon.cluster.to_string());
    Some(PendingLift {
        token,
        clusters: clusters.take(MOST_LISTED).collect(),
        signatures,
    })
}
