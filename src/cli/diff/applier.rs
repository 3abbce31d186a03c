//! The request that applying a manifest would send. Pure.
//!
//! What an apply removes depends on who applied the object before, and how. The object says that.

use serde_json::{Value, json};

use crate::{
    api::last_applied::{self, LAST_APPLIED, without_nulls},
    meta::{FIELD_MANAGER, Object, portable},
};

/// Helm 3 patches by the manifest of its last release, and leaves no annotation.
const HELM: &str = "helm";

pub struct Applier {
    /// The field manager, if it applies server-side.
    pub server_side: Option<String>,
    /// The fields of its last manifest.
    previous: Value,
}

impl Applier {
    /// Of several, the one that owns most. Without any, a first `kubectl apply`.
    pub fn of(live: &Object) -> Self {
        let metadata: Value = live.part("metadata").unwrap_or_default();
        let entries = metadata["managedFields"].as_array().into_iter().flatten();
        let appliers = entries.filter(|entry| {
            let is_client_side = entry["fieldsV1"]["f:metadata"]["f:annotations"]
                .get(format!("f:{LAST_APPLIED}"))
                .is_some();
            let applies =
                entry["operation"] == "Apply" || entry["manager"] == HELM || is_client_side;
            applies && entry["subresource"].is_null() && entry["manager"] != FIELD_MANAGER
        });
        match appliers.max_by_key(|entry| entry["fieldsV1"].to_string().len()) {
            Some(entry) if entry["operation"] == "Apply" || entry["manager"] == HELM => Self {
                server_side: entry["manager"]
                    .as_str()
                    .filter(|_| entry["operation"] == "Apply")
                    .map(Into::into),
                previous: owned_fields(&entry["fieldsV1"]),
            },
            _ => Self {
                server_side: None,
                previous: last_applied::manifest(&live.meta.annotations)
                    .filter(Value::is_object)
                    .map(portable)
                    .unwrap_or_default(),
            },
        }
    }

    /// The patch of a client-side apply. It leaves alone what others have added.
    pub fn merge_patch(&self, manifest: &Value) -> Value {
        let mut patch = without_nulls(manifest);
        // The webhooks read the nulls from it.
        if patch != *manifest {
            patch["metadata"]["annotations"][LAST_APPLIED] = manifest.to_string().into();
        }
        add_removals(&mut patch, &self.previous);
        patch
    }
}

/// Gives `patch` a null for each field of `previous` that it lacks.
fn add_removals(patch: &mut Value, previous: &Value) {
    let (Some(patch), Some(previous)) = (patch.as_object_mut(), previous.as_object()) else {
        return;
    };
    for (name, field) in previous {
        // kubectl always has this map, for its own annotation, and so never removes it as a whole.
        let absent = if name == "annotations" && patch.contains_key("namespace") {
            json!({})
        } else {
            Value::Null
        };
        add_removals(patch.entry(name).or_insert(absent), field);
    }
}

/// An entry's `fieldsV1` as an object that has those fields.
fn owned_fields(fields: &Value) -> Value {
    let entries = fields.as_object().into_iter().flatten();
    entries
        .filter_map(|(name, inner)| {
            Some((name.strip_prefix("f:")?.to_owned(), owned_fields(inner)))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{object, yaml};

    #[test]
    fn an_apply_removes_what_its_last_manifest_had_and_nothing_else() {
        let entry = |manager: &str, operation: &str, fields: &str| json!({"manager": manager, "operation": operation, "fieldsV1": yaml(fields)});
        let paused = "{'f:spec': {'f:rollout': {'f:paused': {}}}}";
        let annotated =
            format!("{{'f:metadata': {{'f:annotations': {{'f:{LAST_APPLIED}': {{}}}}}}}}");
        let last = "{\"metadata\": {\"annotations\": {\"a\": \"1\"}}, \"spec\": {\"removal\": \"Keep\", \"none\": null}}";
        let unpaused = "{metadata: {namespace: ns}, spec: {rollout: {paused: null}}}";
        let by_kubectl = "{metadata: {namespace: ns, annotations: {a: null}}, spec: {rollout: {}, removal: null, none: null}}";
        for (entries, server_side, patch) in [
            (
                vec![
                    entry("flux", "Apply", paused),
                    entry("other", "Apply", "{}"),
                ],
                Some("flux"),
                unpaused,
            ),
            (vec![entry("helm", "Update", paused)], None, unpaused),
            (
                vec![
                    entry("kubectl-edit", "Update", paused),
                    entry("argo", "Update", &annotated),
                ],
                None,
                by_kubectl,
            ),
        ] {
            let live = json!({"metadata": {"managedFields": entries, "annotations": {LAST_APPLIED: last}}});
            let applier = Applier::of(&object(&live));
            assert_eq!(applier.server_side.as_deref(), server_side);
            let manifest = yaml("{metadata: {namespace: ns}, spec: {rollout: {}}}");
            assert_eq!(applier.merge_patch(&manifest), yaml(patch), "{entries:?}");
        }
    }
}
