//! What a new spec, or new values, do to one dashboard. Pure.

use serde_json::{Value, json};

use super::report::{Difference, Effect};
use crate::{
    api::{
        defaults,
        horizon::HorizonSpec,
        pins::{self, Pins},
        references::{self, Reference},
        validate::Validated,
    },
    cli::{changes, redaction::SETTINGS},
    clusters::stored::StoredHorizon,
    controllers::fleet,
    meta::Key,
    render::{Dashboard, Options, pod_template},
};

/// The Secrets and ConfigMaps on the hub, now and after the apply.
pub struct Contents {
    pub live: fleet::Contents,
    pub next: fleet::Contents,
}

impl Contents {
    pub fn new(live: fleet::Contents, applied: &fleet::Contents) -> Self {
        let mut next = live.clone();
        next.extend(applied.clone());
        Self { live, next }
    }
}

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

    let read_by_pods = references::read_by_pods(&new)
        .into_iter()
        .chain([references::secret_key(&new)]);
    let read_by_pods: Vec<_> = read_by_pods
        .map(|entry| pins::path(&entry.object, entry.key))
        .collect();
    for (object, keys) in references::needed_by(&new) {
        if running.status.held_by_target.contains(&object.to_string()) {
            continue;
        }
        for key in keys {
            let was = digest(&object, &key, &old_pins, &contents.live);
            if was != digest(&object, &key, new_pins, &contents.next) {
                difference.values.push(pins::path(&object, &key));
            }
        }
    }

    let version = running.status.template_version;
    let (before, after) = (
        old.and_then(|old| rendered(&running.key, old, version)),
        rendered(&running.key, &new, version),
    );
    let ((old_settings, old_pods), (new_settings, new_pods)) =
        (before.unwrap_or_default(), after.unwrap_or_default());
    difference.settings = changes::between(
        &json!({SETTINGS: old_settings}),
        &json!({SETTINGS: new_settings}),
    );
    difference.restarts = !new.is_suspended()
        && (old_pods != new_pods
            || difference
                .values
                .iter()
                .any(|path| read_by_pods.contains(path)));
    difference
}

fn digest(
    object: &Reference,
    key: &str,
    pins: &Pins,
    contents: &fleet::Contents,
) -> Option<String> {
    let path = pins::path(object, key);
    pins.get(&path)
        .cloned()
        .or_else(|| Some(pins::digest(&path, contents.get(object)?.data.get(key)?)))
}

/// The settings and the pod template, at the `running` version unless the spec names one.
fn rendered(key: &Key, spec: &HorizonSpec, running: Option<i32>) -> Option<(Value, Value)> {
    let options = Options::default();
    let mut dashboard = Dashboard::new(key, Validated::new(&key.name, spec).ok()?, &options);
    if let Some(version) = spec.deployment.template_version.or(running) {
        dashboard.set_template_version(version);
    }
    Some((dashboard.setting_values(), pod_template(&dashboard)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        clusters::user_objects::Content,
        fixtures::{object, spec_json},
        meta::kinds,
    };

    fn key_of(value: &str) -> fleet::Contents {
        let content = Content::of(kinds::SECRET, &object(&json!({"data": {"k": value}})));
        [(Reference::secret("key"), content)].into()
    }

    #[test]
    fn pods_restart_only_for_what_they_run_or_read() {
        let spec = |patch: Value| {
            let mut spec = spec_json(json!({"secretKeyRef": {"name": "key", "key": "k"}}));
            json_patch::merge(&mut spec, &patch);
            spec
        };
        // Whether it changes at all, whether a setting does, and whether the pods restart.
        for (patch, key, held, expected) in [
            (json!({}), "AAAA", "", (false, false, false)),
            (
                json!({"deployment": {"replicas": 7}}),
                "AAAA",
                "",
                (true, false, false),
            ),
            (
                json!({"extraConfig": {"A": 1}}),
                "AAAA",
                "",
                (true, true, true),
            ),
            (
                json!({"deployment": {"podLabels": {"a": "b"}}}),
                "AAAA",
                "",
                (true, false, true),
            ),
            (
                json!({"extraConfig": {"A": 1}, "suspend": true}),
                "AAAA",
                "",
                (true, true, false),
            ),
            (json!({}), "BBBB", "", (true, false, true)),
            (json!({}), "BBBB", "Secret/key", (false, false, false)),
        ] {
            let running = json!({"metadata": {"name": "dash", "namespace": "ns"}, "spec": spec(json!({})), "status": {"heldByTarget": [held]}});
            let difference = compare(
                &StoredHorizon::of(&object(&running)),
                Some((spec(patch.clone()), &Pins::new())),
                &Contents::new(key_of("AAAA"), &key_of(key)),
            );
            assert_eq!(
                (
                    difference.is_change(),
                    !difference.settings.is_empty(),
                    difference.restarts
                ),
                expected,
                "{patch} {key} {held}"
            );
        }
    }
}
