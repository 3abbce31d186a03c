//! What a hub does about an older or a newer one of the same id.

use super::tasks::Action;
use crate::{
    api::{Finding, Reason},
    dashboard::observed::Connected,
    meta::kinds,
    registry::{
        HubIdentity, Mark,
        hub::succession::{self, State},
    },
};

/// Another hub runs the dashboard, or may, so this one changes and deletes none of its children.
pub struct NotInCharge {
    pub finding: Finding,
    /// Makes that so for the whole hub.
    pub action: Option<Action>,
}

pub fn not_in_charge(cluster: &Connected) -> Option<NotInCharge> {
    held_back(cluster).or_else(|| superseded(cluster))
}

fn held_back(cluster: &Connected) -> Option<NotInCharge> {
    let hub = cluster.owner.hub.as_ref()?;
    // A hub stores its id before its first child. So this one was given the id of another, as by
    // --hub-id.
    let mut children = cluster.all_owned();
    let has_inherited = !hub.is_stored && children.any(|child| child.live.claim.hub.is_some());
    let finding = match hub.identity.state {
        State::Active if !has_inherited => return None,
        State::Active | State::Waiting => Finding::no(
            Reason::WaitingForOlderHub,
            "this hub has been restored, and changes nothing until it has asked on the targets whether the \
             older hub still runs; that takes a minute, and `horizon-operator hub takeover` ends the wait",
        ),
        State::Passive => Finding::no(
            Reason::OlderHubRunning,
            "the hub that this one was restored from still runs, so this one changes and deletes nothing \
             on any target; to replace that hub, run `horizon-operator hub takeover`",
        ),
    };
    let waiting = || HubIdentity {
        state: State::Waiting,
        ..hub.identity.clone()
    };
    Some(NotInCharge {
        finding,
        action: has_inherited.then(|| Action::StoreIdentity(waiting())),
    })
}

fn superseded(cluster: &Connected) -> Option<NotInCharge> {
    let hub = &cluster.owner.hub.as_ref()?.identity;
    let children = cluster.all_owned();
    let marks = children.filter_map(|child| child.live.claim.mark.as_deref());
    let newest = marks.max();
    let term = newest.map_or(0, |mark| mark.term).max(hub.superseded_by);
    let is_outranked = newest > hub.mark().as_ref();
    if !is_outranked && hub.superseded_by <= hub.term {
        return None;
    }
    let message = format!(
        "a newer hub took over at {}, so this one no longer changes or deletes the dashboard; \
         uninstall this hub, or run `horizon-operator hub takeover` to make it the newer one",
        succession::start_of(term)
    );
    let is_news = |mark: &&Mark| mark.term > hub.superseded_by && hub.is_genuine(mark);
    Some(NotInCharge {
        finding: Finding::no(Reason::SupersededByNewerHub, message),
        action: newest.filter(is_news).map(|mark| Action::Yield(mark.term)),
    })
}

/// Tells an older hub of this one, on the Service: it is always there, and has no generation.
pub fn announcement(cluster: &Connected) -> Option<Action> {
    let mark = cluster.owner.hub.as_ref()?.identity.mark()?;
    let mut services = cluster.owned(kinds::SERVICE);
    let unmarked = services.find(|service| service.live.claim.mark.as_deref() != Some(&mark))?;
    Some(Action::Mark(unmarked.clone(), mark))
}

/// Shows a restored hub that this one still runs.
pub fn objection(cluster: &Connected) -> Option<Action> {
    let own = cluster.owner.hub.as_ref()?.identity.mark();
    cluster.owned(kinds::SERVICE).find_map(|service| {
        let successor = service.live.claim.successor.as_deref()?;
        (Some(successor) != own.as_ref())
            .then(|| Action::Object(service.clone(), successor.clone()))
    })
}

/// What a hub that is not the first says of each dashboard.
pub fn took_over(cluster: &Connected) -> Option<Finding> {
    let mark = cluster.owner.hub.as_ref()?.identity.mark()?;
    let message = format!(
        "this hub took over from an older one at {}; that one yields if it returns",
        succession::start_of(mark.term)
    );
    Some(Finding::no(Reason::TookOver, message))
}
