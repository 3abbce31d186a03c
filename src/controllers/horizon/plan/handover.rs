//! What a hub does about an older or a newer one of the same id.

use super::tasks::Action;
use crate::{
    api::{conditions::Finding, reason::Reason},
    clusters::succession::{self, Mark},
    controllers::horizon::observed::Connected,
    meta::kinds,
    render::table::CHILD_KINDS,
};

/// A newer hub runs the dashboard, so this one changes and deletes none of its children.
pub struct Superseded {
    pub finding: Finding,
    /// Makes the whole hub yield, if it has yet to, and the mark is no forgery.
    pub action: Option<Action>,
}

pub fn superseded(cluster: &Connected) -> Option<Superseded> {
    let hub = &cluster.owner.hub.as_ref()?.identity;
    let children = CHILD_KINDS.iter().flat_map(|row| cluster.owned(row.kind));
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
    Some(Superseded {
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

/// What a hub that is not the first says of each dashboard.
pub fn took_over(cluster: &Connected) -> Option<Finding> {
    let mark = cluster.owner.hub.as_ref()?.identity.mark()?;
    let message = format!(
        "this hub took over from an older one at {}; that one yields if it returns",
        succession::start_of(mark.term)
    );
    Some(Finding::no(Reason::TookOver, message))
}
