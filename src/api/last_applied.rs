//! The nulls that a client-side apply drops from a spec. Its annotation still has them.

use serde_json::{Value, json};

use super::{field_error::FieldError, fleet::FleetSpec};
use crate::meta::{Labels, limits};

/// The manifest as it was last applied client-side.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Where a null means something: Python's `None`, or in a patch the removal of a field.
const SETTINGS: [&str; 2] = ["extraConfig", "horizonConfig"];

pub fn manifest(annotations: &Labels) -> Option<Value> {
    let json = annotations.get(LAST_APPLIED)?;
    limits::check_weight(json.as_bytes()).ok()?;
    serde_json::from_str(json).ok()
}

/// Puts into a Horizon's or a fleet's `spec` each meaningful null of the `applied` one.
pub fn restore_nulls(spec: &mut Value, applied: &Value) {
    for root in ["", "/template/spec"] {
        if let (Some(spec), Some(applied)) = (spec.pointer_mut(root), applied.pointer(root)) {
            for block in SETTINGS {
                restore_block(spec, applied, block);
            }
        }
    }
    let overrides = spec.get_mut("overrides").and_then(Value::as_array_mut);
    for (index, entry) in overrides.into_iter().flatten().enumerate() {
        restore_block(entry, &applied["overrides"][index], "patch");
    }
}

fn restore_block(parent: &mut Value, applied_parent: &Value, name: &str) {
    let applied = &applied_parent[name];
    if let Some(parent) = parent.as_object_mut()
        && applied.is_object()
        && without_nulls(applied) != *applied
    {
        restore(parent.entry(name).or_insert(json!({})), applied);
    }
}

fn restore(value: &mut Value, applied: &Value) {
    if without_nulls(value) == without_nulls(applied) {
        value.clone_from(applied);
    } else if let (Some(fields), Some(applied)) = (value.as_object_mut(), applied.as_object()) {
        // Somebody else has set a field here too.
        for (name, applied) in applied {
            match fields.get_mut(name) {
                Some(field) => restore(field, applied),
                None if applied.is_null() => drop(fields.insert(name.clone(), Value::Null)),
                None => {}
            }
        }
    }
}

pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let set = fields.iter().filter(|(_, field)| !field.is_null());
            set.map(|(name, field)| (name.clone(), without_nulls(field)))
                .collect()
        }
        Value::Array(items) => items
            .iter()
            .filter(|item| !item.is_null())
            .map(without_nulls)
            .collect(),
        _ => value.clone(),
    }
}

/// Refuses a fleet that was stored without the webhook, and whose override no longer removes what its manifest does.
pub fn check_overrides(spec: &FleetSpec, annotations: &Labels) -> Result<(), FieldError> {
    if spec.overrides.is_empty() {
        return Ok(());
    }
    let Some(manifest) = manifest(annotations) else {
        return Ok(());
    };
    let mut so_far = spec.template.spec.clone();
    for (index, entry) in spec.overrides.iter().enumerate() {
        let (stored, applied) = (
            entry.patch.unpack(),
            &manifest["spec"]["overrides"][index]["patch"],
        );
        entry.apply_to(&mut so_far);
        if stored == *applied || stored != without_nulls(applied) {
            continue;
        }
        let mut as_meant = so_far.clone();
        json_patch::merge(&mut as_meant, applied);
        if as_meant != so_far {
            let detail = "a client-side apply has dropped a null from it, so it no longer removes a field; \
                          list that under remove, or apply the manifest with --server-side";
            return Err(FieldError::forbidden(
                format!("spec.overrides[{index}].patch"),
                detail,
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixtures::yaml, meta::labels};

    #[test]
    fn only_a_null_that_means_something_comes_back() {
        for (given, applied, expected) in [
            ("{}", "{gateway: null, extraConfig: null}", "{}"),
            ("{}", "{extraConfig: {A: null}}", "{extraConfig: {A: null}}"),
            (
                "{extraConfig: {A: [{}]}}",
                "{extraConfig: {A: [{b: null}, null]}}",
                "{extraConfig: {A: [{b: null}, null]}}",
            ),
            (
                "{extraConfig: {A: 1, C: 1}}",
                "{extraConfig: {A: null, B: null}}",
                "{extraConfig: {A: 1, B: null, C: 1}}",
            ),
            (
                "{template: {spec: {}}}",
                "{template: {spec: {horizonConfig: {a: null}}}}",
                "{template: {spec: {horizonConfig: {a: null}}}}",
            ),
            (
                "{overrides: [{patch: {}}, {}]}",
                "{overrides: [{patch: {ingress: null}}]}",
                "{overrides: [{patch: {ingress: null}}, {}]}",
            ),
            (
                "{overrides: [1], template: 1}",
                "{overrides: [{patch: {a: null}}], template: {spec: 1}}",
                "{overrides: [1], template: 1}",
            ),
        ] {
            let mut spec = yaml(given);
            restore_nulls(&mut spec, &yaml(applied));
            assert_eq!(spec, yaml(expected), "{applied}");
        }
    }

    #[test]
    fn a_dropped_null_is_refused_only_if_it_would_have_removed_something() {
        for (stored, applied, is_sound) in [
            ("{}", "{ingress: null}", false),
            ("{}", "{gateway: null}", true),
            ("{ingress: null}", "{ingress: null}", true),
            ("{suspend: true}", "{ingress: null}", true),
        ] {
            let spec = |patch| json!({"clusterSelector": {}, "template": {"spec": {"ingress": {}}}, "overrides": [{"clusterSelector": {}, "patch": yaml(patch)}]});
            let annotations =
                labels::of([(LAST_APPLIED, &*json!({"spec": spec(applied)}).to_string())]);
            let stored = FleetSpec::from_json(&spec(stored)).unwrap();
            assert_eq!(
                check_overrides(&stored, &annotations).is_ok(),
                is_sound,
                "{applied}"
            );
        }
    }
}
