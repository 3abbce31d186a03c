//! What `fleet adopt` and `fleet detach` decide. Pure.

use serde_json::{Value, json};

use super::stored::record::{Record, Seal};
use crate::{
    api::{
        self, Contents, Pins, StoredHorizon,
        fleet::{
            member::{DETACHED_FROM, FLEET},
            pins,
        },
        horizon::stored::hash_of_spec,
        packed::Packed,
    },
    meta::{Meta, Object},
};

/// The paths of the values that the Horizon reads from the hub.
pub fn values_read_by(horizon: &Object) -> Vec<String> {
    let stored = StoredHorizon::of(horizon);
    let mut paths = stored.spec.as_ref().map(pins::paths_of).unwrap_or_default();
    paths.retain(|path| !pins::is_held_by(&stored.status.held_by_target, path));
    paths
}

/// The values that the Horizon runs now: those that a fleet has pinned it to, or else the hub's.
pub fn running_pins(horizon: &Object, contents: &Contents) -> Pins {
    let mut pinned = pins::of(&horizon.meta.annotations);
    for path in values_read_by(horizon) {
        if let Some((object, key)) = pins::parse_path(&path)
            && let Some(content) = contents.get(&object).filter(|it| !it.is_immediate)
            && let Some(value) = content.data.get(key)
        {
            let digest = pins::digest(&path, value);
            pinned.entry(path).or_insert(digest);
        }
    }
    pinned
}

/// The paths of the values that the hub has changed since they were pinned.
pub fn outdated_values(pinned: &Pins, contents: &Contents) -> Vec<String> {
    let outdated = pinned.iter().filter(|(path, digest)| {
        let value =
            pins::parse_path(path).and_then(|(object, key)| contents.get(&object)?.data.get(key));
        value.is_none_or(|value| pins::digest(path, value) != **digest)
    });
    outdated.map(|(path, _)| path.clone()).collect()
}

/// The merge patch that gives a Horizon to `fleet`. Its spec and `pins` go on record in the same
/// write, so that nothing else reaches it before its wave's turn.
pub fn adoption(horizon: &Object, fleet: &str, pins: Pins) -> Value {
    let seal = Seal {
        uid: horizon.meta.uid.clone(),
        spec_hash: hash_of_spec(horizon).unwrap_or_default(),
    };
    let spec = horizon.spec::<Value>().ok().map(|spec| Packed::from(&spec));
    let record = Record::adopted(seal, horizon.meta.generation, spec, pins.into());
    let mut patch = change_of_fleet(&horizon.meta, Some(fleet));
    for (name, value) in record.annotations() {
        patch["metadata"]["annotations"][name] = json!(value);
    }
    patch
}

/// The merge patch that takes a Horizon out of its fleet.
pub fn detachment(horizon: &Object) -> Value {
    change_of_fleet(&horizon.meta, None)
}

fn change_of_fleet(horizon: &Meta, fleet: Option<&str>) -> Value {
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
