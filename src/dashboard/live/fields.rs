//! Field ownership, as the API server records it in `managedFields`.
//!
//! Whoever changes or removes a field takes it out of our set. So an object has not drifted while
//! we own all that we apply, however the server has defaulted or respelled the values.

use serde_json::{Value, json};

use super::{COBALTCORE_MANAGER, Live};
use crate::{
    meta::{APPLIED_HASH, FIELD_MANAGER},
    render::labels,
};

fn owned(live: &Live) -> Value {
    live.owned_fields
        .as_deref()
        .and_then(|fields| serde_json::from_str(fields).ok())
        .unwrap_or_default()
}

pub fn owns_all(live: &Live, manifest: &Value) -> bool {
    let mut set = owned(live);
    if !set["f:metadata"].is_object() {
        return false;
    }
    // An object's identity has no owner.
    json_patch::merge(
        &mut set,
        &json!({"f:apiVersion": {}, "f:kind": {}, "f:metadata": {"f:name": {}, "f:namespace": {}}}),
    );
    covers(&set, manifest)
}

pub fn owns_in_spec(live: &Live, field: &str) -> bool {
    owned(live)["f:spec"].get(format!("f:{field}")).is_some()
}

fn covers(set: &Value, value: &Value) -> bool {
    let Some(members) = set.as_object() else {
        return false;
    };
    match value {
        _ if members.is_empty() => true,
        Value::Object(fields) => fields
            .iter()
            .all(|(name, field)| covers(&set[format!("f:{name}")], field)),
        Value::Array(items) => items.iter().all(|item| {
            members
                .iter()
                .any(|(member, set)| identifies(member, item) && covers(set, item))
        }),
        _ => true,
    }
}

/// A list's member is `k:` and its key fields, some perhaps defaulted, or `v:` and its value.
fn identifies(member: &str, item: &Value) -> bool {
    match member
        .split_once(':')
        .map(|(form, json)| (form, serde_json::from_str(json)))
    {
        Some(("k", Ok(Value::Object(key)))) => key
            .iter()
            .all(|(name, value)| item.get(name).is_none_or(|own| own == value)),
        Some(("v", Ok(value))) => value == *item,
        _ => false,
    }
}

/// Whose fields to make ours, so that the next apply removes those that we don't want.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TakeOver {
    /// All that the CobaltCore operator wrote.
    Predecessor,
    /// Everyone's part of the spec, when their edit clashes with ours.
    WholeSpec,
    /// What a restore has given to the program that wrote the object back. The object is then
    /// applied again, which also mends what a replayed entry or a Secret's `stringData` hides.
    Restored,
}

/// The new `managedFields` of `object`.
pub fn take_over(object: &Value, what: TakeOver) -> Vec<Value> {
    let mut entries = object["metadata"]["managedFields"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    let mut ours = json!({});
    entries.retain_mut(|entry| {
        let is_ours = entry["manager"] == FIELD_MANAGER && entry["operation"] == "Apply";
        if is_ours
            || matches!(what, TakeOver::Predecessor) && entry["manager"] == COBALTCORE_MANAGER
        {
            json_patch::merge(&mut ours, &entry["fieldsV1"]);
            return false;
        }
        if matches!(what, TakeOver::WholeSpec)
            && entry.get("subresource").is_none()
            && let Some(spec) = entry
                .get_mut("fieldsV1")
                .and_then(|set| set.as_object_mut()?.remove("f:spec"))
        {
            json_patch::merge(&mut ours, &json!({"f:spec": spec}));
        }
        true
    });
    if what == TakeOver::Restored {
        for entry in &mut entries {
            reclaim(entry, &mut ours);
        }
        subtract(
            &mut ours,
            &json!({"f:metadata": {"f:annotations": {format!("f:{APPLIED_HASH}"): {}}}}),
        );
    }
    entries.push(json!({
        "manager": FIELD_MANAGER,
        "operation": "Apply",
        "apiVersion": object["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": ours,
    }));
    entries
}

/// Metadata that we don't apply may be anybody's, such as a finalizer or the stamp of
/// `kubectl rollout restart`, so it stays the restorer's.
fn reclaim(entry: &mut Value, ours: &mut Value) {
    let is_update = entry["operation"] == "Update";
    let Some(theirs) = entry.get_mut("fieldsV1") else {
        return;
    };
    subtract(theirs, &json!({"f:stringData": {}}));
    if !is_update
        || !theirs
            .to_string()
            .contains(&format!(r#""f:{}""#, labels::MANAGED_BY.0))
    {
        return;
    }
    subtract(theirs, ours);
    let mut inherited = theirs.clone();
    subtract(
        &mut inherited,
        &json!({"f:metadata": {}, "f:spec": {"f:template": {"f:metadata": {}}}}),
    );
    subtract(theirs, &inherited);
    json_patch::merge(ours, &inherited);
}

/// An empty member of `other` stands for the field with all that is in it.
fn subtract(set: &mut Value, other: &Value) {
    let Some(members) = set.as_object_mut() else {
        return;
    };
    members.retain(|name, member| match other.get(name) {
        None => true,
        Some(inner) if inner == &json!({}) => false,
        Some(inner) => {
            subtract(member, inner);
            member != &json!({})
        }
    });
}
