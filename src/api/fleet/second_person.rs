//! Who has made a change, and whose approvals let it pass a wave with `requireSecondPerson`.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::Labels;

/// On a fleet: its `Authors`, as JSON. Only the webhook writes it.
pub const AUTHORS: &str = "horizon.c5c3.io/authors";
/// On a member in or after such a wave: the webhook lets only the operator change it. The value is a
/// hash of the selectors that put it there.
pub const PROTECTED: &str = "horizon.c5c3.io/fleet-protected";

/// Those who have edited a fleet since its last finished rollout.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Authors {
    pub names: BTreeSet<String>,
    /// Somebody else may have had a part.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_unknown: bool,
    /// The fleet's generation after the last edit that the webhook saw.
    pub generation: i64,
}

impl Authors {
    const MOST_NAMES: usize = 20;

    /// Of a fleet at this generation. Nobody knows who made an edit that the webhook has missed.
    pub fn of(annotations: &Labels, generation: i64) -> Self {
        let json = annotations.get(AUTHORS);
        let stored = json.and_then(|json| serde_json::from_str(json).ok());
        let mut authors: Self = stored.unwrap_or_default();
        authors.has_unknown |= authors.generation < generation;
        authors
    }

    pub fn add(&mut self, name: &str) {
        self.names.insert(name.into());
        while self.names.len() > Self::MOST_NAMES {
            let mut others = self.names.extract_if(.., |other| other != name);
            self.has_unknown |= others.next().is_some();
        }
    }

    /// Where nobody knows who made a part of the change, an approver may have, so it takes two.
    pub fn approvals_needed(&self, has_part_without_author: bool) -> u8 {
        if self.has_unknown || has_part_without_author {
            2
        } else {
            1
        }
    }

    pub fn listed(&self) -> String {
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        names.join(", ")
    }
}

/// How far a decision is that needs a second person.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Signatures {
    /// How many people must decide: 1, or 2 if the hub doesn't know who made a part of the change. One of them must not have edited the fleet.
    pub needed: u8,
    /// Those who have so far.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by: Vec<String>,
}

impl Signatures {
    pub fn are_enough(&self, authors: &Authors) -> bool {
        self.by.len() >= self.needed.into()
            && self.by.iter().any(|name| !authors.names.contains(name))
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingLift {
    /// The token for `rollout lift`. It stands for these very members.
    pub token: String,
    /// The clusters whose members would lose their protection. At most 500 are listed.
    pub clusters: Vec<String>,
    /// Who must still decide.
    pub signatures: Signatures,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meta::labels;

    #[test]
    fn somebody_other_than_its_author_stands_behind_each_part_of_a_change() {
        const ALICE: &str = r#"{"names": ["alice"], "generation": 3}"#;
        for (case, stored, has_new_value, by, expected) in [
            ("another", ALICE, false, "bob", true),
            ("the author", ALICE, false, "alice", false),
            ("nobody", ALICE, false, "", false),
            ("a value, and one", ALICE, true, "bob", false),
            ("a value, and two", ALICE, true, "bob carol", true),
            (
                "a value, and the author too",
                ALICE,
                true,
                "alice bob",
                true,
            ),
            (
                "two authors",
                r#"{"names": ["alice", "bob"], "generation": 3}"#,
                true,
                "alice bob",
                false,
            ),
            (
                "an edit that the webhook missed",
                r#"{"names": ["alice"], "generation": 2}"#,
                false,
                "bob",
                false,
            ),
            ("a damaged annotation", "{", false, "bob", false),
            ("the same, and two", "{", false, "bob carol", true),
        ] {
            let authors = Authors::of(&labels::of([(AUTHORS, stored)]), 3);
            let signatures = Signatures {
                needed: authors.approvals_needed(has_new_value),
                by: by.split_whitespace().map(Into::into).collect(),
            };
            assert_eq!(signatures.are_enough(&authors), expected, "{case}");
        }
    }

    #[test]
    fn an_author_who_no_longer_fits_counts_as_unknown() {
        let mut authors = Authors::default();
        for index in (0..Authors::MOST_NAMES).rev() {
            authors.add(&format!("user-{index:02}"));
        }
        assert!(!authors.has_unknown);
        authors.add("alice");
        assert!(authors.has_unknown && authors.names.contains("alice"));
        assert_eq!(authors.names.len(), Authors::MOST_NAMES);
    }
}
