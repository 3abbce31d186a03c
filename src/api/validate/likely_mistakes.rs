//! Warnings of what is valid, but probably not meant.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::{
    api::{
        fleet::{FleetSpec, Override, selects},
        horizon::{HorizonSpec, Placement},
    },
    meta::{Key, Labels},
};

/// Less alike than this, a suggestion only misleads.
const LEAST_SIMILARITY: f64 = 0.6;
/// No name or label is longer, and comparing takes quadratic time.
const MAX_COMPARED_BYTES: usize = 400;

/// The end of a message that suggests the nearest of `known`, or nothing.
pub fn did_you_mean(given: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    if given.len() > MAX_COMPARED_BYTES {
        return String::new();
    }
    let mut nearest = (LEAST_SIMILARITY, String::new());
    for candidate in known {
        let candidate = candidate.as_ref();
        let similarity = strsim::normalized_damerau_levenshtein(given, candidate);
        if similarity > nearest.0 {
            nearest = (similarity, format!(" (did you mean {candidate}?)"));
        }
    }
    nearest.1
}

/// One warning for each selector that matches none of `clusters`. A fleet may be applied before
/// any cluster is registered, so that gives none.
pub fn unmatched_selectors(spec: &FleetSpec, clusters: &[&Labels]) -> Vec<String> {
    if clusters.is_empty() {
        return Vec::new();
    }
    if let Some(warning) = unmatched("spec.clusterSelector", &spec.cluster_selector, clusters) {
        return vec![warning];
    }
    let mut selected = clusters.to_vec();
    selected.retain(|labels| selects(&spec.cluster_selector, labels));
    let waves = spec.rollout.waves.iter().filter_map(|wave| {
        unmatched(
            &format!("wave {}", wave.name),
            &wave.cluster_selector,
            &selected,
        )
    });
    waves
        .chain(unmatched_overrides(&spec.overrides, &selected))
        .collect()
}

pub fn unmatched_overrides(overrides: &[Override], clusters: &[&Labels]) -> Vec<String> {
    let warnings = overrides.iter().enumerate().filter_map(|(index, entry)| {
        unmatched(
            &format!("spec.overrides[{index}]"),
            &entry.cluster_selector,
            clusters,
        )
    });
    warnings.collect()
}

fn unmatched(what: &str, selector: &LabelSelector, clusters: &[&Labels]) -> Option<String> {
    if clusters.iter().any(|labels| selects(selector, labels)) {
        return None;
    }
    Some(format!(
        "{what} matches no cluster{}",
        nearest_label(selector, clusters)
    ))
}

/// For the first label that the selector asks for, and no cluster has.
pub fn nearest_label(selector: &LabelSelector, clusters: &[&Labels]) -> String {
    let term = |(key, value): (&String, &String)| format!("{key}={value}");
    let known: BTreeSet<_> = clusters.iter().copied().flatten().map(term).collect();
    let expressions = selector.match_expressions.iter().flatten();
    let listed = expressions
        .filter(|expression| expression.operator == "In")
        .flat_map(|expression| {
            expression
                .values
                .iter()
                .flatten()
                .map(|value| (&expression.key, value))
        });
    let mut wanted = selector
        .match_labels
        .iter()
        .flatten()
        .chain(listed)
        .map(term);
    match wanted.find(|term| !known.contains(term)) {
        Some(missing) => did_you_mean(&missing, &known),
        None => String::new(),
    }
}

/// The hostnames that dashboards are routed by, on each cluster.
#[derive(Default)]
pub struct Hostnames(BTreeMap<(Placement, String), Key>);

impl Hostnames {
    /// Notes a dashboard's hostnames. Gives a warning if another has one of them already.
    pub fn claim(&mut self, horizon: &Key, spec: &HorizonSpec) -> Option<String> {
        let gateway = spec.gateway.as_ref().map(|gateway| &gateway.hostname);
        let ingress = spec.ingress.as_ref().map(|ingress| &ingress.hostname);
        let mut warning = None;
        for hostname in gateway.into_iter().chain(ingress) {
            let entry = self.0.entry((spec.placement(), hostname.clone()));
            let holder = entry.or_insert_with(|| horizon.clone());
            if holder != horizon {
                warning = Some(format!(
                    "Horizons {holder} and {horizon} both use the hostname {hostname} on {}, so \
                     only one may get its requests",
                    spec.placement()
                ));
            }
        }
        warning
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        fixtures::{merged, spec, yaml},
        meta::labels,
    };

    #[test]
    fn a_selector_that_matches_no_cluster_is_named_with_the_nearest_label() {
        let canary = labels::of([("env", "prod"), ("ring", "canary")]);
        let outside = labels::of([("env", "test"), ("size", "small")]);
        for (patch, expected) in [
            ("{}", ""),
            (
                "clusterSelector: {matchLabels: {env: prd}}",
                "spec.clusterSelector matches no cluster (did you mean env=prod?)",
            ),
            (
                "rollout: {waves: [{name: a, clusterSelector: {matchExpressions: [{key: rnig, operator: In, values: [canary]}]}}]}",
                "wave a matches no cluster (did you mean ring=canary?)",
            ),
            (
                "overrides: [{clusterSelector: {matchLabels: {size: small}}, patch: {}}]",
                "spec.overrides[0] matches no cluster",
            ),
        ] {
            let fleet = yaml("{clusterSelector: {matchLabels: {env: prod}}, template: {spec: {}}}");
            let fleet = FleetSpec::from_json(&merged(fleet, yaml(patch))).unwrap();
            assert_eq!(
                unmatched_selectors(&fleet, &[&canary, &outside]).concat(),
                expected
            );
            assert_eq!(unmatched_selectors(&fleet, &[]), [""; 0]);
        }
    }

    #[test]
    fn a_hostname_is_shared_only_by_two_dashboards_on_one_cluster() {
        let ingress = json!({"ingress": {"hostname": "a.test"}});
        let gateway = json!({"gateway": {"hostname": "a.test", "parentRef": {"name": "g"}}});
        let elsewhere = merged(
            ingress.clone(),
            json!({"targetClusterRef": {"name": "other"}}),
        );
        let mut hostnames = Hostnames::default();
        for (name, patch, is_shared) in [
            ("first", &ingress, false),
            ("first", &gateway, false),
            ("second", &elsewhere, false),
            ("third", &gateway, true),
        ] {
            let warning = hostnames.claim(&Key::new("ns", name), &spec(patch.clone()));
            assert_eq!(warning.is_some(), is_shared, "{name}");
        }
    }
}
