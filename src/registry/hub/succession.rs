//! Which of two hubs with one id is the newer. Pure.
//!
//! A restored hub has the id of the one that it replaces, so that it owns the same children. It
//! also begins a new term, which it marks those children with. A hub that finds a later term than
//! its own yields. Before a restored hub acts, it asks whether the older one still runs.

use std::fmt::{self, Display};

use k8s_openapi::jiff::Timestamp;

use crate::{
    meta::{Labels, labels, names::short_hash},
    registry::{identity, migration},
};

/// Beside the registrations, so that a backup of one holds the other.
pub const CONFIG_MAP: &str = "horizon-operator-hub";

/// What that ConfigMap holds.
#[derive(Clone, Debug, PartialEq)]
pub struct HubIdentity {
    /// What marks a child on a target as this hub's.
    pub id: String,
    /// The id of the cluster on which the term began.
    pub cluster: String,
    /// When it began, in Unix seconds. The first hub of an id has 0.
    pub term: i64,
    /// The latest term of a successor that this hub has come across.
    pub superseded_by: i64,
    /// Known only to the hubs of this id, so that no target can pose as a successor.
    pub salt: String,
    pub state: State,
}

/// Whether the hub of this term may change the targets.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::Display, strum::EnumString)]
pub enum State {
    #[default]
    Active,
    /// The hub has been restored, and an older hub may yet object.
    Waiting,
    /// An older hub has objected. That lasts until `hub takeover`, even if that hub stops.
    Passive,
}

/// A term as a child shows it. Of two that began in one second, the signature picks the later.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub term: i64,
    signature: Box<str>,
}

impl HubIdentity {
    pub fn first(id: &str, cluster: &str, salt: &str) -> Self {
        Self {
            id: id.into(),
            cluster: cluster.into(),
            term: 0,
            superseded_by: 0,
            salt: salt.into(),
            state: State::Active,
        }
    }

    pub fn read(data: &Labels) -> Option<Self> {
        let id = data.get("id").filter(|id| !id.is_empty())?;
        let number = |key| {
            data.get(key)
                .and_then(|text: &String| text.parse().ok())
                .unwrap_or(0)
        };
        Some(Self {
            id: id.clone(),
            cluster: migration::cluster_of_hub(data)?.clone(),
            term: number("term"),
            superseded_by: number("supersededBy"),
            salt: data.get("salt").cloned().unwrap_or_default(),
            state: data
                .get("state")
                .map_or(State::Active, |it| it.parse().unwrap_or(State::Passive)),
        })
    }

    pub fn data(&self) -> Labels {
        labels::of([
            ("id", &self.id),
            ("cluster", &self.cluster),
            ("term", &self.term.to_string()),
            ("supersededBy", &self.superseded_by.to_string()),
            ("salt", &self.salt),
            ("state", &self.state.to_string()),
        ])
    }

    /// What a stored identity must become on this cluster, before the hub acts on it.
    pub fn settled(&self, cluster: &str, now: Timestamp, new_salt: &str) -> Self {
        let lacks_a_term = self.state == State::Waiting && self.term == 0;
        let mut settled = if lacks_a_term || identity::has_moved(&self.cluster, cluster) {
            self.with_new_term(cluster, now)
        } else {
            self.clone()
        };
        if settled.salt.is_empty() {
            settled.salt = new_salt.into();
        }
        settled
    }

    /// Terms follow the clock, so that of two restores from one backup the later wins.
    pub fn with_new_term(&self, cluster: &str, now: Timestamp) -> Self {
        let latest = self.term.max(self.superseded_by);
        Self {
            cluster: cluster.into(),
            term: now.as_second().max(latest.saturating_add(1)),
            state: State::Waiting,
            ..self.clone()
        }
    }

    pub fn is_in_charge(&self) -> bool {
        self.state == State::Active && self.superseded_by <= self.term
    }

    /// `None` for the first hub, whose children need no mark.
    pub fn mark(&self) -> Option<Mark> {
        (self.term > 0).then(|| self.mark_of(self.term))
    }

    /// Whether a hub of this id made the mark.
    pub fn is_genuine(&self, mark: &Mark) -> bool {
        *mark == self.mark_of(mark.term)
    }

    fn mark_of(&self, term: i64) -> Mark {
        Mark {
            term,
            signature: short_hash(format!("{}/{term}", self.salt), 16).into(),
        }
    }
}

impl Mark {
    pub fn parse(text: &str) -> Option<Self> {
        let (term, signature) = text.split_once('-')?;
        Some(Self {
            term: term.parse().ok()?,
            signature: signature.into(),
        })
    }
}

impl Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.term, self.signature)
    }
}

/// When a term began.
pub fn start_of(term: i64) -> Timestamp {
    Timestamp::from_second(term).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_begins_only_on_another_cluster_and_after_every_known_one() {
        let now = start_of(1000);
        for (stored, cluster, term) in [
            (labels::of([("id", "a")]), "a", 0),
            (labels::of([("id", "a")]), "b", 1000),
            (labels::of([("id", "a")]), "url-1", 0),
            (
                labels::of([("id", "a"), ("cluster", "b"), ("term", "7")]),
                "b",
                7,
            ),
            (
                labels::of([("id", "a"), ("cluster", "b"), ("term", "2000")]),
                "c",
                2001,
            ),
            (
                labels::of([("id", "a"), ("supersededBy", "3000")]),
                "c",
                3001,
            ),
        ] {
            let settled = HubIdentity::read(&stored)
                .unwrap()
                .settled(cluster, now, "salt");
            assert_eq!(settled.term, term, "{stored:?}");
            assert_eq!(settled.is_in_charge(), term < 1000, "{stored:?}");
            let stored_again = HubIdentity::read(&settled.data()).unwrap();
            assert_eq!(stored_again.settled(cluster, now, "another"), settled);
        }
    }

    #[test]
    fn only_a_hub_that_shares_the_salt_makes_a_genuine_mark() {
        let old = HubIdentity::first("a", "a", "salt");
        let mark = old
            .with_new_term("b", start_of(1000))
            .mark()
            .unwrap()
            .to_string();
        assert!(old.is_genuine(&Mark::parse(&mark).unwrap()));
        assert!(!old.is_genuine(&Mark::parse(&format!("9{mark}")).unwrap()));
        assert!(!HubIdentity::first("a", "a", "other").is_genuine(&Mark::parse(&mark).unwrap()));
    }
}
