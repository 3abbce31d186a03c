//! What `fleet adopt` and `fleet detach` decide. Pure.

use serde_json::{Value, json};

use super::listing::Contents;
use crate::{
    api::{
        self,
        member::{DETACHED_FROM, FLEET},
        pins::{self, Pins},
    },
    k8s::client::Meta,
};

/// The paths of the values that the hub has changed since they were pinned.
pub fn outdated_values(pinned: &Pins, contents: &Contents) -> Vec<String> {
    let outdated = pinned.iter().filter(|(path, digest)| {
        let value =
            pins::parse_path(path).and_then(|(object, key)| contents.get(&object)?.data.get(key));
        value.is_none_or(|value| pins::digest(path, value) != **digest)
    });
    outdated.map(|(path, _)| path.clone()).collect()
}

/// The merge patch that takes a Horizon from any fleet that it has, and gives it to `fleet`, if
/// that is one.
pub fn patch(horizon: &Meta, fleet: Option<&str>) -> Value {
    // A fleet's record speaks of its own revisions, so the next one starts afresh.
    let records = horizon
        .annotations
        .keys()
        .filter(|name| name.starts_with(FLEET));
    let mut annotations: Value = records.map(|name| (name, Value::Null)).collect();
    annotations[FLEET] = json!(fleet);
    if let Some(former) = horizon.annotation(FLEET) {
        annotations[DETACHED_FROM] = former.into();
    } else if horizon.annotation(DETACHED_FROM) == fleet {
        annotations[DETACHED_FROM] = Value::Null;
    }
    let mut owners = horizon.owner_references.clone();
    owners.retain(|owner| owner.kind != api::FLEET.name);

    json!({"metadata": {
        "uid": horizon.uid,
        "annotations": annotations,
        "labels": {FLEET: null},
        "ownerReferences": owners,
    }})
}
