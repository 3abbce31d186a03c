//! From a fleet's revision to one member's name and spec.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::{Value, json};

use super::fleet::{Revision, selects};
use crate::meta::{
    Labels,
    names::{MAX_LABEL_BYTES, is_service_name, short_hash},
};

/// On a member and on a revision: the fleet's name, as an annotation and, if it fits, as a label.
pub const FLEET: &str = "horizon.c5c3.io/fleet";

const HASH_DIGITS: usize = 8;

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

/// The spec of the member `name`, or what is wrong with a placeholder.
pub fn spec(
    revision: &Revision,
    name: &str,
    cluster: &str,
    labels: &Labels,
) -> Result<Value, String> {
    let mut spec = revision.template.spec.clone();
    for applying in revision
        .overrides
        .iter()
        .filter(|candidate| selects(&candidate.cluster_selector, labels))
    {
        json_patch::merge(&mut spec, &applying.patch);
    }
    substitute(&mut spec, &|variable| match variable {
        Variable::Member => Ok(name.into()),
        Variable::Cluster => Ok(cluster.into()),
        Variable::Label(key) => labels.get(key).cloned().ok_or_else(|| {
            format!("cluster {cluster} has no label {key}; add it to its registration")
        }),
    })?;
    json_patch::merge(&mut spec, &json!({"targetClusterRef": {"name": cluster}}));
    Ok(spec)
}

/// Those of a cluster's labels that a revision may read, in a selector or in a placeholder.
pub fn labels_read(revision: &Revision, labels: &Labels) -> Labels {
    let patches: Vec<_> = revision
        .overrides
        .iter()
        .map(|entry| &entry.patch)
        .collect();
    let text = json!([revision.template.spec, patches]).to_string();
    let is_selected_by = |selector: &LabelSelector, key: &str| {
        selector
            .match_labels
            .as_ref()
            .is_some_and(|wanted| wanted.contains_key(key))
            || selector
                .match_expressions
                .iter()
                .flatten()
                .any(|term| term.key == key)
    };
    let mut read = labels.clone();
    read.retain(|key, _| {
        text.contains(&format!("${{cluster.labels.{key}}}"))
            || revision
                .overrides
                .iter()
                .any(|entry| is_selected_by(&entry.cluster_selector, key))
    });
    read
}

pub enum Variable<'a> {
    Member,
    Cluster,
    Label(&'a str),
}

pub fn substitute(
    value: &mut Value,
    lookup: &dyn Fn(Variable<'_>) -> Result<String, String>,
) -> Result<(), String> {
    match value {
        Value::String(text) if text.contains("${") => *text = expand(text, lookup)?,
        Value::Array(items) => items
            .iter_mut()
            .try_for_each(|item| substitute(item, lookup))?,
        Value::Object(fields) => fields
            .values_mut()
            .try_for_each(|field| substitute(field, lookup))?,
        _ => {}
    }
    Ok(())
}

/// Any other `${…}` is the user's own text, and `$${` keeps one of ours as text.
fn expand(
    mut text: &str,
    lookup: &dyn Fn(Variable<'_>) -> Result<String, String>,
) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once("${") {
        let is_ours = after.starts_with("cluster.") || after.starts_with("member.");
        let escaped = before.strip_suffix('$').filter(|_| is_ours);
        expanded += escaped.unwrap_or(before);
        text = after;
        if !is_ours || escaped.is_some() {
            expanded += "${";
            continue;
        }
        let (path, rest) = after
            .split_once('}')
            .ok_or("a placeholder lacks its closing brace")?;
        expanded += &lookup(match (path, path.strip_prefix("cluster.labels.")) {
            ("member.name", _) => Variable::Member,
            ("cluster.name", _) => Variable::Cluster,
            (_, Some(key)) if !key.is_empty() => Variable::Label(key),
            _ => {
                return Err(format!(
                    "${{{path}}} is unknown; use ${{cluster.name}}, ${{cluster.labels.KEY}} or ${{member.name}}"
                ));
            }
        })?;
        text = rest;
    }
    Ok(expanded + text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{api::fleet::FleetSpec, fixtures::yaml, meta::labels};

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
template: {spec: {a: "${cluster.name}.${cluster.labels.example.com/zone}", b: ["${HOME} $${cluster.name} ${member.name}"], c: 1, d: 1}}
overrides:
  - {clusterSelector: {}, patch: {c: 2, d: null}}
  - {clusterSelector: {matchLabels: {size: small}}, patch: {c: 3}}
  - {clusterSelector: {matchLabels: {size: large}}, patch: {c: 4}}
"#,
        ))
        .unwrap();
        let revision = fleet.revision();
        let labels = labels::of([("size", "small"), ("example.com/zone", "north")]);
        let mut with_another = labels.clone();
        with_another.insert("zone".into(), "south".into());
        assert_eq!(labels_read(&fleet.revision(), &with_another), labels);
        let expected = json!({"a": "edge.north", "b": ["${HOME} ${cluster.name} m"], "c": 3, "targetClusterRef": {"name": "edge"}});
        assert_eq!(spec(&revision, "m", "edge", &labels), Ok(expected));
        assert!(
            spec(&revision, "m", "edge", &Labels::new())
                .unwrap_err()
                .contains("no label example.com/zone")
        );
    }
}
