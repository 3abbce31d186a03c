//! What a change of a cluster's labels or values does to its member of a fleet.

use serde_json::{Value, json};

use super::{FleetSpec, LAST_WAVE, member, profile::Profile, selects};
use crate::api::{deletion::RemovalPolicy, field_error, offline};

/// One cluster's place in a fleet.
pub struct Place<'a> {
    pub fleet: &'a FleetSpec,
    pub member: &'a str,
    pub cluster: &'a str,
    pub has_member: bool,
}

impl Place<'_> {
    /// Each as the end of a sentence about the member.
    pub fn effects(&self, before: &Profile, after: &Profile) -> Vec<String> {
        let is_selected =
            |profile: &Profile| selects(&self.fleet.cluster_selector, &profile.labels);
        if !is_selected(after) {
            let leaves = is_selected(before) && self.has_member;
            return Vec::from_iter(leaves.then(|| self.removal().into()));
        }
        let wave = self.wave(after);
        let (old, new) = (self.render(before), self.render(after));
        let mut effects = Vec::new();
        if is_selected(before) && self.wave(before) != wave {
            effects.push(format!("moves from wave {} to {wave}", self.wave(before)));
        }
        match (old.as_ref().ok().filter(|_| is_selected(before)), &new) {
            (_, Err(_)) if is_selected(before) && old == new => {}
            (_, Err(problem)) => effects.push(format!("is invalid: {problem}")),
            (None, Ok(_)) if self.has_member => {
                effects.push(format!("is managed again, in wave {wave}"));
            }
            (None, Ok(_)) => effects.push(format!("is created, in wave {wave}")),
            (Some(old), Ok(new)) if old == new => {}
            (Some(old), Ok(new)) => {
                effects.push(format!("changes {}", differences(old, new).join(", ")));
            }
        }
        effects
    }

    /// The member's `metadata` and `spec`, as they would be stored.
    pub fn render(&self, profile: &Profile) -> Result<Value, String> {
        let (name, cluster) = (self.member, self.cluster);
        let metadata = member::metadata(&self.fleet.template.metadata, name, cluster, profile)
            .map_err(|error| error.explain(cluster))?;
        let mut spec = member::spec(&self.fleet.blueprint(), name, cluster, profile)
            .map_err(|error| error.explain(cluster))?;
        let errors = offline::horizon::admit(name, &mut spec).verdict.errors;
        if errors.is_empty() {
            Ok(json!({"metadata": metadata, "spec": spec}))
        } else {
            Err(field_error::summary(&errors))
        }
    }

    fn wave(&self, profile: &Profile) -> &str {
        let mut waves = self.fleet.rollout.waves.iter();
        let first = waves.find(|wave| selects(&wave.cluster_selector, &profile.labels));
        first.map_or(LAST_WAVE, |wave| &wave.name)
    }

    fn removal(&self) -> &'static str {
        match self.fleet.removal.unwrap_or_default() {
            RemovalPolicy::Automatic => "is deleted after a minute",
            RemovalPolicy::Confirm => "is deleted once you confirm that on the fleet",
            RemovalPolicy::Keep => "is kept, outside the fleet",
        }
    }
}

/// The paths of the fields that differ.
pub fn differences(old: &Value, new: &Value) -> Vec<String> {
    let patch = json_patch::diff(old, new);
    let paths = patch.iter().map(|operation| {
        let tokens: Vec<_> = operation
            .path()
            .tokens()
            .map(|token| token.decoded().into_owned())
            .collect();
        tokens.join(".")
    });
    paths.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixtures::spec_json, meta::labels};

    fn profile(env: &str, ring: &str, url: &str) -> Profile {
        let mut values = labels::of([("url", url)]);
        values.retain(|_, url| !url.is_empty());
        Profile {
            labels: labels::of([("env", env), ("ring", ring)]),
            values,
        }
    }

    #[test]
    fn each_change_of_a_profile_has_its_effect() {
        let fleet = FleetSpec::from_json(&json!({
            "clusterSelector": {"matchLabels": {"env": "prod"}},
            "template": {"spec": spec_json(json!({"keystoneEndpoint": "${cluster.values.url}"}))},
            "rollout": {"waves": [{"name": "canary", "clusterSelector": {"matchLabels": {"ring": "0"}}}]},
        }))
        .unwrap();
        let usual = ("prod", "1", "http://a/v3");
        for (before, after, has_member, expected) in [
            (usual, ("prod", "2", "http://a/v3"), true, ""),
            (
                usual,
                ("prod", "0", "http://a/v3"),
                true,
                "moves from wave remaining to canary",
            ),
            (
                usual,
                ("prod", "1", "http://b/v3"),
                true,
                "changes spec.keystoneEndpoint",
            ),
            (usual, ("prod", "1", ""), true, "is invalid"),
            (usual, ("prod", "1", "no-url"), true, "is invalid"),
            (usual, ("test", "1", ""), true, "is deleted after a minute"),
            (usual, ("test", "1", ""), false, ""),
            (
                ("test", "1", ""),
                usual,
                false,
                "is created, in wave remaining",
            ),
            (
                ("prod", "1", ""),
                usual,
                true,
                "is managed again, in wave remaining",
            ),
            (("prod", "1", ""), ("prod", "2", ""), true, ""),
        ] {
            let place = Place {
                fleet: &fleet,
                member: "m",
                cluster: "c",
                has_member,
            };
            let [old, new] = [before, after].map(|(env, ring, url)| profile(env, ring, url));
            let effects = place.effects(&old, &new).concat();
            assert_eq!(
                effects.split(':').next(),
                Some(expected),
                "{before:?} {after:?}"
            );
        }
    }
}
