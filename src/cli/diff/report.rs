//! What `diff` prints.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::json;

use super::dry_run::{self, Subject};
use crate::{
    api::{fleet::second_person::AUTHORS, last_applied::LAST_APPLIED},
    cli::{
        changes::{self, Change},
        output,
    },
    meta::Object,
};

/// A Horizon, a fleet, a TargetCluster or a registration.
#[derive(Serialize)]
pub struct Item {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    #[serde(rename = "new")]
    pub is_new: bool,
    /// The object's own fields.
    pub fields: Vec<Change>,
    pub groups: Vec<Group>,
    pub notes: Vec<String>,
    /// What may change though it isn't shown, and why.
    #[serde(rename = "notCompared")]
    pub not_compared: Vec<String>,
}

/// The clusters that have one and the same difference.
#[derive(Serialize)]
pub struct Group {
    clusters: Vec<Place>,
    #[serde(flatten)]
    difference: Difference,
}

#[derive(Serialize)]
pub struct Place {
    pub cluster: String,
    /// `None` outside a fleet.
    pub wave: Option<String>,
}

/// What happens to one dashboard.
#[derive(PartialEq, Serialize)]
pub struct Difference {
    pub effect: Effect,
    /// `None` if that is not known, and then the next field says why.
    pub restarts: Option<bool>,
    #[serde(
        rename = "restartsNotCompared",
        skip_serializing_if = "Option::is_none"
    )]
    pub restarts_not_compared: Option<&'static str>,
    /// The change happens once the member is released.
    #[serde(rename = "held")]
    pub is_held: bool,
    pub fields: Vec<Change>,
    pub settings: Vec<Change>,
    /// Of Secrets and ConfigMaps, each as Kind/name/key.
    pub values: Vec<String>,
    pub problem: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Effect {
    Changed,
    Created,
    Deleted,
    Detached,
    Invalid,
}

impl Difference {
    pub fn of(effect: Effect) -> Self {
        Self {
            effect,
            restarts: Some(false),
            restarts_not_compared: None,
            is_held: false,
            fields: Vec::new(),
            settings: Vec::new(),
            values: Vec::new(),
            problem: None,
        }
    }

    pub fn is_change(&self) -> bool {
        self.effect != Effect::Changed || !self.fields.is_empty() || !self.values.is_empty()
    }

    fn headline(&self) -> String {
        let effect = match self.effect {
            Effect::Changed if self.restarts.is_none() => {
                "the dashboard changes, and its pods may restart"
            }
            Effect::Changed if self.restarts == Some(true) => {
                "the dashboard changes, and its pods restart"
            }
            Effect::Changed => "the dashboard changes, and keeps its pods",
            Effect::Created => "a dashboard is created",
            Effect::Deleted => "the dashboard is deleted",
            Effect::Detached => "the dashboard leaves the fleet, and runs on",
            Effect::Invalid => "the fleet has no valid spec, and changes nothing",
        };
        format!(
            "{effect}{}",
            if self.is_held {
                ", once it is released"
            } else {
                ""
            }
        )
    }
}

impl Item {
    /// With the changes of its own fields.
    pub fn of(subject: &Subject) -> Self {
        let comparable = |object: &Object| {
            let (meta, mut spec) = (&object.meta, object.spec().unwrap_or_default());
            // For the same defaults on both sides, with or without the webhook.
            dry_run::admit(subject.kind, &meta.name, &mut spec, None);
            let mut annotations = meta.annotations.clone();
            annotations.remove(LAST_APPLIED);
            annotations.remove(AUTHORS);
            json!({"metadata": {"labels": meta.labels, "annotations": annotations}, "spec": spec})
        };
        let changes = |live| changes::between(&comparable(live), &comparable(&subject.next));
        Self {
            kind: subject.kind.name,
            namespace: subject.next.meta.namespace.clone(),
            name: subject.next.meta.name.clone(),
            is_new: subject.live.is_none(),
            fields: subject.live.as_ref().map(changes).unwrap_or_default(),
            groups: Vec::new(),
            notes: Vec::new(),
            not_compared: Vec::from_iter(subject.not_compared.clone()),
        }
    }

    /// Or may.
    pub fn differs(&self) -> bool {
        self.is_new
            || !self.fields.is_empty()
            || !self.groups.is_empty()
            || !self.not_compared.is_empty()
    }

    pub fn add(&mut self, place: Place, difference: Difference) {
        match self
            .groups
            .iter_mut()
            .find(|group| group.difference == difference)
        {
            Some(group) => group.clusters.push(place),
            None => self.groups.push(Group {
                clusters: vec![place],
                difference,
            }),
        }
    }

    fn lines(&self) -> Vec<String> {
        let state = match (self.is_new, self.differs()) {
            (true, _) => " is new",
            (false, true) => "",
            (false, false) => " is unchanged",
        };
        let mut lines = vec![format!(
            "{} {}/{}{state}",
            self.kind, self.namespace, self.name
        )];
        lines.extend(self.fields.iter().map(|change| format!("  {change}")));
        lines.extend(blocks(&self.groups).iter().flat_map(Block::lines));
        let not_compared = self
            .not_compared
            .iter()
            .map(|what| format!("Not compared: {what}."));
        for note in not_compared.chain(self.notes.iter().cloned()) {
            lines.extend([String::new(), format!("  {note}")]);
        }
        lines
    }
}

impl Difference {
    fn details(&self) -> Vec<String> {
        let changes = self.fields.iter().chain(&self.settings);
        let mut lines: Vec<_> = changes.map(Change::to_string).collect();
        lines.extend(
            self.values
                .iter()
                .map(|path| format!("{path}: another value")),
        );
        lines.extend(self.problem.clone());
        let unknown = self.restarts_not_compared;
        lines.extend(unknown.map(|why| format!("Its pods are not compared: {why}.")));
        lines
    }
}

/// A paragraph of the text.
struct Block<'a> {
    places: Vec<&'a Place>,
    headline: String,
    details: Vec<String>,
}

/// One for each group, but members whose differences are the same but for their cluster's name share one.
fn blocks(groups: &[Group]) -> Vec<Block<'_>> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut by_pattern = HashMap::new();
    for group in groups {
        let block = Block {
            places: group.clusters.iter().collect(),
            headline: group.difference.headline(),
            details: group.difference.details(),
        };
        let [place @ Place { wave: Some(_), .. }] = &group.clusters[..] else {
            blocks.push(block);
            continue;
        };
        let details = block.details.iter();
        let pattern: Vec<_> = details
            .map(|line| with_placeholder(line, &place.cluster))
            .collect();
        let key = (block.headline.clone(), pattern.clone());
        let index = *by_pattern.entry(key).or_insert(blocks.len());
        match blocks.get_mut(index) {
            Some(alike) => {
                alike.places.push(place);
                alike.details = pattern;
            }
            None => blocks.push(block),
        }
    }
    blocks
}

/// Replaces the cluster's name in a line, where it is no part of a longer word.
fn with_placeholder(line: &str, cluster: &str) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for (start, _) in line.match_indices(cluster) {
        let end = start + cluster.len();
        let neighbours = [
            line[..start].chars().next_back(),
            line[end..].chars().next(),
        ];
        if !neighbours.into_iter().flatten().any(char::is_alphanumeric) {
            text.extend([&line[copied..start], "${cluster.name}"]);
            copied = end;
        }
    }
    text + &line[copied..]
}

impl Block<'_> {
    fn lines(&self) -> Vec<String> {
        let count = match &self.places[..] {
            [
                Place {
                    cluster,
                    wave: None,
                },
            ] => cluster.clone(),
            places => output::counted(places.len(), "cluster"),
        };
        let mut lines = vec![String::new(), format!("  On {count}, {}:", self.headline)];
        for places in self.places.chunk_by(|left, right| left.wave == right.wave) {
            let names: Vec<_> = places.iter().map(|place| place.cluster.as_str()).collect();
            let wave = places.first().and_then(|place| place.wave.as_ref());
            lines.extend(wave.map(|wave| format!("    wave {wave}: {}", names.join(", "))));
        }
        lines.extend(self.details.iter().map(|line| format!("    {line}")));
        lines
    }
}

pub fn text(items: &[Item]) -> String {
    if items.is_empty() {
        return "No dashboard changes.\n".into();
    }
    let paragraph = |item: &Item| {
        item.lines()
            .iter()
            .map(|line| output::one_line(line) + "\n")
            .collect::<String>()
    };
    items.iter().map(paragraph).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_that_differ_only_by_their_cluster_s_name_share_a_block() {
        let mut groups = Vec::new();
        for (cluster, wave, host) in [
            ("a", "canary", "a.example.com"),
            ("edge-1", "main", "edge-1.example.com"),
            ("edge-2", "main", "edge-2.example.org"),
            ("edge-3", "main", "edge-3.example.com"),
        ] {
            let difference = Difference {
                fields: changes::between(&json!({}), &json!({"hostname": host})),
                ..Difference::of(Effect::Changed)
            };
            let (cluster, wave) = (cluster.into(), Some(wave.into()));
            let clusters = vec![Place { cluster, wave }];
            groups.push(Group {
                clusters,
                difference,
            });
        }
        let lines: Vec<_> = blocks(&groups).iter().flat_map(Block::lines).collect();
        let expected = r#"
  On 3 clusters, the dashboard changes, and keeps its pods:
    wave canary: a
    wave main: edge-1, edge-3
    hostname: (unset) -> "${cluster.name}.example.com"

  On 1 cluster, the dashboard changes, and keeps its pods:
    wave main: edge-2
    hostname: (unset) -> "edge-2.example.org""#;
        assert_eq!(lines.join("\n"), expected);
    }
}
