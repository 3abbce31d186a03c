//! What a fleet's new spec, or new values, do to each of its members. Pure.

use std::collections::BTreeMap;

use serde_json::json;

use super::{
    dashboard::{self, Contents},
    report::{Difference, Effect, Item, Place},
};
use crate::{
    api::{RemovalPolicy, StoredHorizon},
    cli::{changes, listing::Listing},
    rollout::{
        StoredFleet,
        survey::{MemberState, MemberSurvey},
    },
};

/// A fleet and what surrounds it, before or after the apply.
pub struct Side<'a> {
    pub fleet: &'a StoredFleet,
    pub listing: &'a Listing,
}

pub fn add_members(item: &mut Item, live: Option<&Side>, next: &Side, contents: &Contents) {
    let listing = next.listing;
    let (Ok(spec), Ok(after)) = (&next.fleet.spec, listing.survey(next.fleet, &contents.next))
    else {
        return item
            .not_compared
            .push("its members, as the operator would find its spec invalid".into());
    };
    let before = live.and_then(|live| live.listing.survey(live.fleet, &contents.live).ok());
    let was_paused = live.is_some_and(|live| {
        live.fleet
            .spec
            .as_ref()
            .is_ok_and(|it| it.rollout.is_paused())
    });
    let is_resumed = was_paused && !spec.rollout.is_paused();
    let is_new_revision = before
        .as_ref()
        .is_none_or(|before| before.revision != after.revision);
    let members = before.iter().flat_map(|before| &before.members);
    let members: BTreeMap<_, _> = members.map(|member| (&member.cluster, member)).collect();
    let horizons: BTreeMap<_, _> = listing
        .horizons
        .iter()
        .map(|it| (&it.key.name, it))
        .collect();

    let (mut behind, mut has_moves) = (0, !after.leaving.is_empty());
    for member in &after.members {
        let was = members.get(&member.cluster).copied();
        let hash = |member: &MemberSurvey| Some(member.target.as_ref()?.target.hash.clone());
        let is_new_target = is_new_revision
            || is_resumed
            || was.is_none_or(|was| hash(was) != hash(member) || is_released(was, member));
        has_moves |= is_new_target && !member.is_at_target;
        behind += usize::from(!is_new_target && !member.is_at_target && member.target.is_some());
        let running = horizons.get(&member.name).copied();
        if let Some(difference) = of_member(was, member, running, is_new_target, contents) {
            item.add(
                Place {
                    cluster: member.cluster.to_string(),
                    wave: Some(member.wave.clone()),
                },
                difference,
            );
        }
    }
    for cluster in &after.leaving {
        if let Some(was) = members.get(cluster) {
            let effect = if spec.removal == RemovalPolicy::Keep {
                Effect::Detached
            } else {
                Effect::Deleted
            };
            item.add(
                Place {
                    cluster: cluster.to_string(),
                    wave: Some(was.wave.clone()),
                },
                Difference::of(effect),
            );
        }
    }

    if behind > 0 {
        item.notes.push(format!(
            "Members that have yet to take what the hub has already: {behind}."
        ));
    }
    if spec.rollout.is_paused() && has_moves {
        item.notes
            .push("The fleet is paused, so its members wait until it is resumed.".into());
    }
}

/// Whether the apply lets through a change that the hub has already.
fn is_released(was: &MemberSurvey, member: &MemberSurvey) -> bool {
    was.state == MemberState::Held && member.state != MemberState::Held
        || was.needs_approval && !member.needs_approval
}

fn of_member(
    was: Option<&MemberSurvey>,
    member: &MemberSurvey,
    running: Option<&StoredHorizon>,
    is_new_target: bool,
    contents: &Contents,
) -> Option<Difference> {
    let Some(target) = &member.target else {
        let is_news = was.is_none_or(|was| was.target.is_some());
        return is_news.then(|| Difference {
            problem: member.message.clone(),
            ..Difference::of(Effect::Invalid)
        });
    };
    let moves = is_new_target && !member.is_at_target;
    let mut difference = match running {
        Some(running) => dashboard::compare(
            running,
            moves.then(|| (target.spec(), &*target.target.pins)),
            contents,
        ),
        None => Difference::of(if moves {
            Effect::Created
        } else {
            Effect::Changed
        }),
    };
    difference.is_held = moves && member.state == MemberState::Held;
    if let Some(was) = was.filter(|was| was.target.is_some()) {
        let place =
            |member: &MemberSurvey| json!({"metadata": member.metadata, "wave": member.wave});
        difference
            .fields
            .extend(changes::between(&place(was), &place(member)));
    }
    difference.is_change().then_some(difference)
}
