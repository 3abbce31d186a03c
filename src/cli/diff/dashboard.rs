//! What a new spec, or new values, do to one dashboard. Pure.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Value, json};

use super::report::{Difference, Effect};
use crate::{
    api::{
        HorizonSpec, Pins, Reference, StoredHorizon, Validated, content, defaults, fleet::pins,
        references,
    },
    cli::{changes, redaction::SETTINGS},
    dashboard::restarts::{self, Sources},
    meta::{Data, Key},
    registry::identity,
    render::{Dashboard, Options},
};

/// The Secrets and ConfigMaps on the hub, now and after the apply.
#[derive(Default)]
pub struct Contents {
    pub live: content::Contents,
    pub next: content::Contents,
    /// The id of the hub's own cluster, if the caller may read it.
    pub hub_id: Option<String>,
}

type Digests = BTreeMap<Reference, Arc<Data>>;

/// `next` is the spec with its pins. Without it both stay, and only values without a pin change.
pub fn compare(
    running: &StoredHorizon,
    next: Option<(Value, &Pins)>,
    contents: &Contents,
) -> Difference {
    let mut difference = Difference::of(Effect::Changed);
    let (old, old_pins) = (running.spec.as_ref().ok(), pins::of(&running.annotations));
    let (new, new_pins) = match next {
        Some((spec, pins)) => (defaults::decode(spec).ok(), pins),
        None => (old.cloned(), &old_pins),
    };
    let Some(new) = new else { return difference };
    difference.fields = changes::between(&json!({"spec": old}), &json!({"spec": new}));

    let is_the_hub = is_the_hub(running, contents);
    let digests =
        |spec, pins, on_hub| digests(running, spec, pins, on_hub, is_the_hub != Some(false));
    let (was, is) = (
        digests(&new, &old_pins, &contents.live),
        digests(&new, new_pins, &contents.next),
    );
    let mut changed = BTreeSet::new();
    for (object, keys) in references::needed_by(&new) {
        for key in keys {
            let [was, is] = [&was, &is].map(|all| all.get(&object).and_then(|data| data.get(&key)));
            if was != is {
                difference.values.push(pins::path(&object, &key));
                changed.insert(object.to_string());
            }
        }
    }
    if !difference.is_change() {
        return difference;
    }

    let settings = |spec: Option<&HorizonSpec>| json!({SETTINGS: spec.and_then(|spec| settings(&running.key, spec, running.status.template_version))});
    difference.settings = changes::between(&settings(old), &settings(Some(&new)));
    let mut held = running.status.held_by_target.iter();
    let restarts = match old {
        _ if is_the_hub.is_none() && held.any(|object| changed.contains(object)) => {
            Err("its cluster holds that object itself, and may or may not be the hub")
        }
        None => Err("the spec that it has now is invalid"),
        Some(old) => {
            let values = &digests(old, &old_pins, &contents.live);
            restarts::predict(
                running,
                &Sources { spec: old, values },
                &Sources {
                    spec: &new,
                    values: &is,
                },
            )
        }
    };
    (difference.restarts, difference.restarts_not_compared) = (restarts.ok(), restarts.err());
    difference
}

/// Whether its target is the hub's own cluster, registered under some name.
fn is_the_hub(horizon: &StoredHorizon, contents: &Contents) -> Option<bool> {
    let id = horizon
        .status
        .cluster_id
        .as_ref()
        .filter(|id| identity::is_unique(id))?;
    Some(id == contents.hub_id.as_ref()?)
}

/// Of each value that the dashboard would read.
fn digests(
    horizon: &StoredHorizon,
    spec: &HorizonSpec,
    pins: &Pins,
    on_hub: &content::Contents,
    may_be_the_hub: bool,
) -> Digests {
    let mut all = Digests::new();
    for (object, keys) in references::needed_by(spec) {
        let is_held = horizon.status.held_by_target.contains(&object.to_string());
        let digest = |key: &String| {
            let path = pins::path(&object, key);
            let content = on_hub.get(&object).map(|content| &content.data);
            let value = content.and_then(|data| data.get(references::stored_key(key, data)));
            let of_the_hub = value.map(|value| pins::digest(&path, value));
            let digest = if is_held {
                of_the_hub
                    .filter(|_| may_be_the_hub)
                    .or(Some("the target's own".into()))
            } else {
                pins.get(&path).cloned().or(of_the_hub)
            };
            Some((key.clone(), digest?))
        };
        if let Some(data) = keys.iter().map(digest).collect() {
            all.insert(object, Arc::new(data));
        }
    }
    all
}

/// At the `running` version of the pod template, unless the spec names one.
fn settings(key: &Key, spec: &HorizonSpec, running: Option<i32>) -> Option<Value> {
    let options = Options::default();
    let mut dashboard = Dashboard::new(key, Validated::new(&key.name, spec).ok()?, &options);
    if let Some(version) = spec.deployment.template_version.or(running) {
        dashboard.set_template_version(version);
    }
    Some(dashboard.setting_values())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::Content,
        fixtures::{merged, object, spec_json, yaml},
        meta::kinds,
    };

    fn key_of(value: &str) -> content::Contents {
        let content = Content::of(kinds::SECRET, &object(&json!({"data": {"k": value}})));
        [(Reference::secret("key"), content)].into()
    }

    /// `running` is a merge patch on a Horizon that runs its spec, and `edit` one on that spec.
    fn outcome(running: &str, edit: &str, key: &str) -> &'static str {
        let step = |type_| json!({"type": type_, "status": "True", "reason": "R", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": 1});
        let spec = yaml(
            "{secretKeyRef: {name: key, key: k}, targetClusterRef: {name: a}, deployment: {resources: {requests: {cpu: 1000m}}}}",
        );
        let status = json!({"observedGeneration": 1, "templateVersion": 3, "clusterID": "a", "conditions": [step("SecretsReady"), step("DeploymentReady")]});
        let horizon = json!({"metadata": {"name": "dash", "namespace": "ns", "generation": 1}, "spec": spec_json(spec), "status": status});
        let horizon = merged(horizon, yaml(running));
        let contents = Contents {
            live: key_of("AAAA"),
            next: key_of(key),
            hub_id: Some("hub".into()),
        };
        let next = merged(horizon["spec"].clone(), yaml(edit));
        let difference = compare(
            &StoredHorizon::of(&object(&horizon)),
            Some((next, &Pins::new())),
            &contents,
        );
        match difference.restarts {
            _ if !difference.is_change() => "unchanged",
            Some(true) => "restart",
            Some(false) => "stay",
            None => "not compared",
        }
    }

    #[test]
    fn pods_restart_only_if_the_controller_would_give_them_another_template() {
        const ONE_CPU: &str = "{deployment: {resources: {requests: {cpu: '1'}}}}";
        const SCALED: &str = "{deployment: {replicas: 7}}";
        for (running, edit, expected) in [
            ("{}", "{}", "unchanged"),
            ("{}", SCALED, "stay"),
            ("{}", "{extraConfig: {A: 1}}", "restart"),
            ("{}", "{deployment: {podLabels: {a: ''}}}", "restart"),
            ("{}", "{extraConfig: {A: 1}, suspend: true}", "stay"),
            ("{}", ONE_CPU, "stay"),
            (
                "{}",
                "{deployment: {resources: {requests: {cpu: '2'}}}}",
                "restart",
            ),
            ("{}", "{secretKeyRef: {name: elsewhere}}", "not compared"),
            ("{}", "{image: {pullPolicy: Never}}", "not compared"),
            ("{spec: {suspend: true}}", "{suspend: null}", "not compared"),
            ("{metadata: {generation: 2}}", SCALED, "not compared"),
            // Any change of an earlier template's text brings the newest.
            ("{status: {templateVersion: 1}}", ONE_CPU, "restart"),
            ("{status: {templateVersion: 1}}", SCALED, "stay"),
            ("{status: {templateVersion: 0}}", SCALED, "stay"),
            (
                "{status: {templateVersion: 0}}",
                "{extraConfig: {A: 1}}",
                "restart",
            ),
            (
                "{status: {templateVersion: 0}}",
                "{deployment: {templateVersion: 1}}",
                "restart",
            ),
        ] {
            assert_eq!(outcome(running, edit, "AAAA"), expected, "{running} {edit}");
        }
    }

    #[test]
    fn a_new_key_restarts_the_pods_that_read_the_hub_s() {
        for (status, expected) in [
            ("{}", "restart"),
            ("{heldByTarget: [Secret/key]}", "unchanged"),
            ("{heldByTarget: [Secret/key], clusterID: hub}", "restart"),
            (
                "{heldByTarget: [Secret/key], clusterID: url-1}",
                "not compared",
            ),
        ] {
            assert_eq!(
                outcome(&format!("{{status: {status}}}"), "{}", "BBBB"),
                expected,
                "{status}"
            );
        }
    }
}
