//! Who gets a cluster's name, of all that give it. Pure.
//!
//! The holder keeps it. It is recorded on the TargetCluster, so a restart changes nothing.

use super::{
    origin::{HOLDER, Origin},
    registered::{NameClaim, Registered, Scheduling},
};
use crate::{
    api::{Finding, Reason},
    meta::{Key, Labels, Meta},
};

#[derive(Default)]
pub struct Claims {
    pub offers: Vec<Registered>,
    pub holder: Option<Holder>,
    /// Why the holder's source has not been listed yet, if it hasn't.
    pub unlisted: Option<Finding>,
}

pub struct Holder {
    pub origin: Origin,
    /// Fleets go on seeing these until another holds the name, so that none drops its member.
    pub labels: Labels,
}

impl Claims {
    /// `key` is that of the cluster's TargetCluster.
    pub fn settle(self, key: &Key) -> Option<Registered> {
        let Self {
            mut offers,
            holder,
            unlisted,
        } = self;
        offers.sort_by(|left, right| left.origin.cmp(&right.origin));
        let conflict = conflict(key, &offers);
        let held = holder.as_ref().and_then(|holder| {
            offers
                .iter()
                .position(|offer| offer.origin == holder.origin)
        });
        let mut settled = match (held, holder, unlisted, conflict) {
            (Some(index), _, _, None) => offers.swap_remove(index),
            (Some(index), _, _, conflict) => Registered {
                notice: conflict,
                ..offers.swap_remove(index)
            },
            (None, Some(holder), Some(why), _) | (None, Some(holder), None, Some(why)) => {
                stand_in(holder, why)
            }
            (None, None, _, Some(why)) => stand_in(
                Holder {
                    origin: offers.swap_remove(0).origin,
                    labels: Labels::new(),
                },
                why,
            ),
            (None, holder, _, None) => successor(offers.pop()?, holder),
        };
        settled.meta.name = key.name.to_string();
        settled.meta.namespace = key.namespace.to_string();
        Some(settled)
    }
}

fn successor(mut offer: Registered, holder: Option<Holder>) -> Registered {
    match holder {
        // To write a registration Secret is to say where its name leads.
        None if !offer.origin.is_inventory() => {}
        None => offer.name_claim = NameClaim::Contender,
        Some(holder) => {
            offer.name_claim = NameClaim::Contender;
            offer.scheduling = Scheduling::Closed;
            offer.meta.labels = holder.labels;
        }
    }
    offer
}

fn stand_in(Holder { origin, labels }: Holder, why: Finding) -> Registered {
    Registered {
        meta: Meta {
            labels,
            ..Meta::default()
        },
        origin,
        namespaces: None,
        registration: Err(why.clone()),
        notice: Some(why),
        scheduling: Scheduling::Closed,
        name_claim: NameClaim::Placeholder,
    }
}

fn conflict(key: &Key, offers: &[Registered]) -> Option<Finding> {
    const MOST_NAMED: usize = 5;
    if offers.len() < 2 {
        return None;
    }
    let origins: Vec<_> = offers
        .iter()
        .take(MOST_NAMED)
        .map(|offer| offer.origin.to_string())
        .collect();
    let message = format!(
        "{} give the same name; rename or remove one, or choose with `{}`",
        origins.join(" and "),
        choosing_command(key, "SOURCE")
    );
    Some(Finding::no(Reason::NameConflict, message))
}

/// For a newcomer that leads to another cluster than the one that `horizon` runs on.
pub fn refusal_to_move(newcomer: &Registered, horizon: &Key) -> Finding {
    let origin = &newcomer.origin;
    let message = format!(
        "{origin} now gives its name, but leads to another cluster than the one that Horizon {horizon} runs on; \
         bring the earlier source back, or move the dashboards and their keys with `{}`",
        choosing_command(&newcomer.meta.key(), &origin.to_string())
    );
    Finding::no(Reason::NameConflict, message)
}

fn choosing_command(Key { namespace, name }: &Key, origin: &str) -> String {
    format!("kubectl annotate targetcluster {name} -n {namespace} --overwrite {HOLDER}={origin}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meta::labels;

    fn holder(kind: &str) -> Holder {
        Holder {
            origin: Origin::parse(&format!("{kind}/ns/edge")).unwrap(),
            labels: labels::of([("of", "the-record")]),
        }
    }

    fn offer(kind: &str) -> Registered {
        let mut offer = stand_in(holder(kind), Finding::yes(Reason::Listed, ""));
        offer.meta.labels = labels::of([("of", kind)]);
        Registered {
            name_claim: NameClaim::Holder,
            ..offer
        }
    }

    #[test]
    fn the_holder_keeps_its_name_and_nobody_else_gets_it_unchecked() {
        // Who gives the name, who holds it, and whether the holder's source is unlisted.
        for (offers, held_by, is_unlisted, expected) in [
            ("", "", false, "nobody"),
            ("", "argocd", false, "nobody"),
            ("secret", "", false, "secret Holder Listed secret"),
            ("argocd", "", false, "argocd Contender Listed argocd"),
            ("argocd", "argocd", false, "argocd Holder Listed argocd"),
            (
                "argocd secret",
                "secret",
                false,
                "secret Holder NameConflict secret",
            ),
            (
                "secret argocd",
                "argocd",
                false,
                "argocd Holder NameConflict argocd",
            ),
            (
                "secret argocd",
                "",
                false,
                "argocd Placeholder NameConflict ",
            ),
            (
                "secret argocd",
                "cluster-api",
                false,
                "cluster-api Placeholder NameConflict the-record",
            ),
            (
                "secret",
                "argocd",
                false,
                "secret Contender Listed the-record",
            ),
            (
                "",
                "argocd",
                true,
                "argocd Placeholder SourceUnavailable the-record",
            ),
            (
                "secret",
                "argocd",
                true,
                "argocd Placeholder SourceUnavailable the-record",
            ),
        ] {
            let claims = Claims {
                offers: offers.split_whitespace().map(offer).collect(),
                holder: (!held_by.is_empty()).then(|| holder(held_by)),
                unlisted: is_unlisted.then(|| Finding::no(Reason::SourceUnavailable, "")),
            };
            let outcome = claims
                .settle(&Key::new("ns", "edge"))
                .map_or("nobody".into(), |it| {
                    let (reason, labels) = (it.notice.unwrap().reason, it.meta.label("of"));
                    format!(
                        "{} {:?} {reason} {}",
                        it.origin.kind,
                        it.name_claim,
                        labels.unwrap_or_default()
                    )
                });
            assert_eq!(outcome, expected, "{offers:?} held by {held_by:?}");
        }
    }
}
