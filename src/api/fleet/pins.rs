//! How a fleet holds a member to the values that the hub's Secrets and ConfigMaps had in its
//! revision. A pin names a value by its digest, and a snapshot keeps the value.

use std::collections::{BTreeMap, BTreeSet};

use internment::ArcIntern;

use super::{Blueprint, member, placeholders};
use crate::{
    api::{
        defaults,
        horizon::HorizonSpec,
        references::{self, Reference},
    },
    meta::{Labels, kinds, names::short_hash},
};

/// On a member and on a revision: its pins, as JSON.
pub const PINS: &str = "horizon.c5c3.io/fleet-pins";
/// On a user's object: it is never pinned.
pub const IMMEDIATE: (&str, &str) = ("horizon.c5c3.io/rollout", "immediate");
/// The label of a snapshot, whose value is the digest.
pub const SNAPSHOT: &str = "horizon.c5c3.io/snapshot";
/// A snapshot's only key.
pub const VALUE: &str = "value";

/// The digest of each value, by its `path`.
pub type Pins = BTreeMap<String, String>;

/// Most members have the same, and hold them several times over.
pub type SharedPins = ArcIntern<Pins>;

/// Names one value, as Kind/name/key.
pub fn path(object: &Reference, key: &str) -> String {
    format!("{object}/{key}")
}

pub fn parse_path(path: &str) -> Option<(Reference, &str)> {
    let (kind, rest) = path.split_once('/')?;
    let (name, key) = rest.split_once('/')?;
    let kind = [kinds::SECRET, kinds::CONFIG_MAP]
        .into_iter()
        .find(|known| known.name == kind)?;
    Some((Reference::new(kind, name), key))
}

/// Whether the value's object is among `held`, which are named as Kind/name.
pub fn is_held_by(held: &[String], path: &str) -> bool {
    let object = path.rsplit_once('/').map_or(path, |(object, _)| object);
    held.iter().any(|name| name == object)
}

/// The objects that hold these values.
pub fn objects_of<'a>(paths: impl IntoIterator<Item = &'a String>) -> BTreeSet<Reference> {
    let parsed = paths.into_iter().filter_map(|path| parse_path(path));
    parsed.map(|(object, _)| object).collect()
}

pub fn digest(path: &str, value: &[u8]) -> String {
    short_hash([path.as_bytes(), b"\0", value].concat(), 24)
}

pub fn snapshot_name(fleet: &str, digest: &str) -> String {
    member::name_within(fleet, &format!("snapshot-{digest}"))
}

pub fn of(annotations: &Labels) -> Pins {
    let json = annotations.get(PINS);
    json.and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default()
}

/// A hash of all of them, if there are any.
pub fn stamp(pins: &Pins) -> Option<String> {
    if pins.is_empty() {
        return None;
    }
    Some(short_hash(serde_json::to_vec(pins).ok()?, 10))
}

/// What has no pin follows the original, so it contradicts no pin.
pub fn agree(left: &Pins, right: &Pins) -> bool {
    left.iter()
        .all(|(path, digest)| right.get(path).is_none_or(|other| other == digest))
}

/// The values that a spec reads, but for certificates and pull Secrets: they would expire while
/// they wait for an approval.
pub fn paths_of(spec: &HorizonSpec) -> Vec<String> {
    let mut needed = references::needed_by(spec);
    let pull_secrets = spec.image_pull_secrets.iter().map(|secret| &secret.name);
    let ingress = spec
        .ingress
        .as_ref()
        .and_then(|ingress| ingress.tls.as_ref());
    let certificates = [
        spec.tls.as_ref().map(|tls| &tls.secret_name),
        ingress.map(|tls| &tls.secret_name),
    ];
    for name in pull_secrets.chain(certificates.into_iter().flatten()) {
        needed.remove(&Reference::secret(name));
    }
    let paths = needed
        .iter()
        .flat_map(|(object, keys)| keys.iter().map(move |key| path(object, key)));
    paths.collect()
}

/// The values that a blueprint names outright. One that it names by a placeholder belongs to its
/// cluster, like a label, as no revision has room for those of 5,000 clusters.
pub fn shared_paths(blueprint: &Blueprint) -> BTreeSet<String> {
    const MARK: &str = "\0";

    let mut paths = BTreeSet::new();
    for entry in blueprint.overrides.iter().map(Some).chain([None]) {
        let mut spec = blueprint.template.spec.unpack();
        if let Some(entry) = entry {
            entry.apply_to(&mut spec);
        }
        if placeholders::substitute(&mut spec, &mut |_| Some(MARK.into())).is_ok()
            && let Ok(spec) = defaults::decode(spec)
        {
            paths.extend(paths_of(&spec));
        }
    }
    paths.retain(|path| !path.contains(MARK));
    paths
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{api::fleet::FleetSpec, fixtures::spec_json};

    #[test]
    fn a_revision_holds_what_it_names_outright_but_for_certificates_and_pull_secrets() {
        let template = spec_json(json!({
            "secretKeyRef": {"name": "key", "key": "k"},
            "caBundleRef": {"kind": "ConfigMap", "name": "ca-${cluster.name}", "key": "pem"},
            "imagePullSecrets": [{"name": "pull"}],
            "tls": {"secretName": "certificate"},
        }));
        let patch = json!({"policyFiles": [{"service": "compute", "from": {"kind": "ConfigMap", "name": "policy", "key": "nova"}}]});
        let overrides = json!([{"clusterSelector": {}, "patch": patch}]);
        let fleet =
            json!({"clusterSelector": {}, "template": {"spec": template}, "overrides": overrides});
        let paths = shared_paths(&FleetSpec::from_json(&fleet).unwrap().blueprint());
        assert!(
            paths.iter().eq(["ConfigMap/policy/nova", "Secret/key/k"]),
            "{paths:?}"
        );
    }

    /// Members and revisions store these.
    #[test]
    fn a_digest_and_its_snapshot_keep_their_names() {
        assert_eq!(
            snapshot_name("dash", &digest("Secret/key/k", b"v")),
            "dash-snapshot-7406f6aafbc6cb139a13ffe4"
        );
    }
}
