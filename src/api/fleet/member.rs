//! From a fleet's blueprint to one member's name and spec.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::{Value, json};

use super::{
    Blueprint, FleetSpec, MemberMetadata,
    placeholders::{self, Variable},
    profile::{Profile, ProfileKeys},
    selects,
};
use crate::meta::{
    Labels,
    names::{MAX_LABEL_BYTES, is_service_name, label_value_problems, short_hash},
};

/// On a member and on a revision: the fleet's name, as an annotation and, if it fits, as a label.
pub const FLEET: &str = "horizon.c5c3.io/fleet";

/// On a Horizon: the fleet that is to leave the Horizon's cluster alone, while the Horizon exists.
pub const DETACHED_FROM: &str = "horizon.c5c3.io/detached-from";
const HASH_DIGITS: usize = 8;

/// `None` if the fleet's name doesn't fit a label.
pub fn fleet_label(fleet: &str) -> Option<(String, String)> {
    let fits = label_value_problems(fleet).is_empty();
    fits.then(|| (FLEET.into(), fleet.into()))
}

pub fn name(fleet: &str, cluster: &str) -> String {
    let plain = format!("{fleet}-{cluster}");
    if is_service_name(&plain) {
        plain
    } else {
        hashed_name(fleet, cluster)
    }
}

/// A valid Service name, which no other fleet and cluster share.
pub fn hashed_name(fleet: &str, cluster: &str) -> String {
    let start = if fleet.starts_with(|c: char| c.is_ascii_lowercase()) {
        ""
    } else {
        "h"
    };
    let stem: String = format!("{start}{fleet}-{cluster}")
        .replace('.', "-")
        .chars()
        .take(MAX_LABEL_BYTES - HASH_DIGITS - 1)
        .collect();
    format!(
        "{}-{}",
        stem.trim_end_matches('-'),
        short_hash(format!("{fleet}/{cluster}"), HASH_DIGITS)
    )
}

/// Of a fleet's ControllerRevision or snapshot.
pub fn name_within(fleet: &str, suffix: &str) -> String {
    /// What is left of a name's 253 characters beside the hashes.
    const MAX_STEM: usize = 200;
    if fleet.len() <= MAX_STEM {
        return format!("{fleet}-{suffix}");
    }
    let stem: String = fleet.replace('.', "-").chars().take(MAX_STEM).collect();
    format!("{stem}-{}-{suffix}", short_hash(fleet, HASH_DIGITS))
}

/// The spec of the member `name`.
pub fn spec(
    blueprint: &Blueprint,
    name: &str,
    cluster: &str,
    profile: &Profile,
) -> Result<Value, placeholders::Error> {
    let mut spec = overridden(blueprint, &profile.labels);
    placeholders::substitute(&mut spec, &mut |variable| {
        variable.text(name, cluster, profile)
    })?;
    json_patch::merge(&mut spec, &json!({"targetClusterRef": {"name": cluster}}));
    Ok(spec)
}

/// The labels and annotations of the member `name`.
pub fn metadata(
    template: &MemberMetadata,
    name: &str,
    cluster: &str,
    profile: &Profile,
) -> Result<MemberMetadata, placeholders::Error> {
    let mut filled = template.clone();
    for text in filled
        .labels
        .values_mut()
        .chain(filled.annotations.values_mut())
    {
        *text = placeholders::expand(text, &mut |variable| variable.text(name, cluster, profile))?;
    }
    for (key, value) in &filled.labels {
        if !label_value_problems(value).is_empty() {
            return Err(placeholders::Error::UnfitLabel {
                key: key.clone(),
                value: value.clone(),
            });
        }
    }
    Ok(filled)
}

fn overridden(blueprint: &Blueprint, labels: &Labels) -> Value {
    let mut spec = blueprint.template.spec.unpack();
    for entry in &blueprint.overrides {
        if selects(&entry.cluster_selector, labels) {
            entry.apply_to(&mut spec);
        }
    }
    spec
}

fn keys_of(selector: &LabelSelector) -> impl Iterator<Item = &String> {
    let matched = selector.match_labels.iter().flat_map(Labels::keys);
    let tested = selector.match_expressions.iter().flatten();
    matched.chain(tested.map(|term| &term.key))
}

/// The keys that decide any cluster's membership, wave or spec.
pub fn keys_read(fleet: &FleetSpec) -> ProfileKeys {
    let mut keys = ProfileKeys::default();
    let waves = fleet.rollout.waves.iter().map(|it| &it.cluster_selector);
    let overrides = fleet.overrides.iter().map(|it| &it.cluster_selector);
    for selector in waves.chain(overrides).chain([&fleet.cluster_selector]) {
        keys.labels.extend(keys_of(selector).cloned());
    }
    let patches = fleet.overrides.iter().map(|entry| entry.patch.unpack());
    for mut part in patches.chain([fleet.template.spec.clone()]) {
        // A faulty placeholder is reported when the spec is rendered.
        let _ = placeholders::substitute(&mut part, &mut |variable| {
            match variable {
                Variable::Label(key) => drop(keys.labels.insert(key.into())),
                Variable::Value(key) => drop(keys.values.insert(key.into())),
                Variable::Member | Variable::Cluster => {}
            }
            Some(String::new())
        });
    }
    keys
}

/// The part of a cluster's profile that decides its member's spec, in a selector or a placeholder.
pub fn part_read(blueprint: &Blueprint, profile: &Profile) -> Profile {
    let mut read = Profile::default();
    let copy = |key: &str, from: &Labels, to: &mut Labels| {
        to.extend(from.get(key).map(|value| (key.into(), value.clone())));
    };
    for entry in &blueprint.overrides {
        for key in keys_of(&entry.cluster_selector) {
            copy(key, &profile.labels, &mut read.labels);
        }
    }
    let mut spec = overridden(blueprint, &profile.labels);
    // A faulty placeholder is reported when the spec is rendered.
    let _ = placeholders::substitute(&mut spec, &mut |variable| {
        match variable {
            Variable::Label(key) => copy(key, &profile.labels, &mut read.labels),
            Variable::Value(key) => copy(key, &profile.values, &mut read.values),
            Variable::Member | Variable::Cluster => {}
        }
        Some(String::new())
    });
    read
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixtures::yaml, meta::labels};

    #[test]
    fn names_are_valid_and_distinct() {
        assert_eq!(name("dash", "edge-1"), "dash-edge-1");
        let long = "x".repeat(70);
        let pairs = [
            ("dash", "a.b"),
            ("dash", "a-b"),
            ("1st", "a"),
            (&long, "a"),
            (&long, "b"),
            ("a", &long),
        ];
        let names: std::collections::BTreeSet<_> = pairs
            .iter()
            .map(|(fleet, cluster)| name(fleet, cluster))
            .collect();
        assert!(
            names.len() == pairs.len() && names.iter().all(|name| is_service_name(name)),
            "{names:?}"
        );
        assert_ne!(hashed_name("a-b", "c"), hashed_name("a", "b-c"));
    }

    #[test]
    fn overrides_apply_in_order_and_placeholders_are_filled_once() {
        let fleet = FleetSpec::from_json(&yaml(
            r#"
clusterSelector: {}
template: {spec: {a: "${cluster.name}.${cluster.labels.example.com/zone}", b: ["${HOME} $${cluster.name} ${member.name}"], c: 1, d: 1, f: {x/y: 1}, e: "${cluster.values.url:-x}"}}
overrides:
  - {clusterSelector: {}, patch: {c: 2, d: null}}
  - {clusterSelector: {matchLabels: {size: small}}, patch: {c: 3}}
  - {clusterSelector: {}, remove: [/f/x~1y, /absent/too]}
  - {clusterSelector: {matchLabels: {size: large}}, patch: {c: 4}}
"#,
        ))
        .unwrap();
        let read = json!({"labels": ["example.com/zone", "size"], "values": ["url"]});
        assert_eq!(json!(keys_read(&fleet)), read);
        let blueprint = fleet.blueprint();
        let profile = Profile {
            labels: labels::of([("size", "small"), ("example.com/zone", "north")]),
            values: labels::of([("url", "u")]),
        };
        let mut with_others = profile.clone();
        with_others.labels.insert("zone".into(), "south".into());
        with_others.values.insert("size".into(), "large".into());
        assert_eq!(part_read(&blueprint, &with_others), profile);
        let expected = json!({"a": "edge.north", "b": ["${HOME} ${cluster.name} m"], "c": 3, "e": "u", "f": {}, "targetClusterRef": {"name": "edge"}});
        assert_eq!(spec(&blueprint, "m", "edge", &profile), Ok(expected));
        assert!(
            spec(&blueprint, "m", "edge", &Profile::default())
                .unwrap_err()
                .to_string()
                .contains("no label example.com/zone")
        );
    }
}
