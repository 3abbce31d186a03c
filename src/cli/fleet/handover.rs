//! What adopting and detaching share.

use anyhow::Context;
use serde_json::{Value, json};

use crate::{
    api::{
        self,
        member::{DETACHED_FROM, FLEET},
        pins,
    },
    cli::lookup,
    k8s::client::{Connection, Object},
};

/// The values that the hub has changed since the Horizon was pinned to them. Outside its fleet, it
/// takes them at once.
pub async fn outdated_values(hub: &Connection, horizon: &Object) -> anyhow::Result<Vec<String>> {
    let mut pinned = pins::of(&horizon.meta.annotations);
    let objects = pinned
        .keys()
        .filter_map(|path| Some(pins::parse_path(path)?.0));
    let contents = lookup::contents(hub, &horizon.meta.namespace, objects.collect()).await?;
    pinned.retain(|path, digest| {
        let value =
            pins::parse_path(path).and_then(|(object, key)| contents.get(&object)?.data.get(key));
        value.is_none_or(|value| pins::digest(path, value) != *digest)
    });
    Ok(pinned.into_keys().collect())
}

/// Takes a Horizon from any fleet that it has, and gives it to `fleet`, if that is one.
pub async fn hand_over(
    hub: &Connection,
    horizon: &Object,
    fleet: Option<&str>,
) -> anyhow::Result<()> {
    let meta = &horizon.meta;
    // A fleet's record speaks of its own revisions, so the next one starts afresh.
    let records = meta
        .annotations
        .keys()
        .filter(|name| name.starts_with(FLEET));
    let mut annotations: Value = records.map(|name| (name, Value::Null)).collect();
    annotations[FLEET] = json!(fleet);
    if let Some(former) = meta.annotation(FLEET) {
        annotations[DETACHED_FROM] = former.into();
    } else if meta.annotation(DETACHED_FROM) == fleet {
        annotations[DETACHED_FROM] = Value::Null;
    }
    let mut owners = meta.owner_references.clone();
    owners.retain(|owner| owner.kind != api::FLEET.name);

    let patch = json!({"metadata": {
        "uid": meta.uid,
        "annotations": annotations,
        "labels": {FLEET: null},
        "ownerReferences": owners,
    }});
    let written = hub.merge(api::HORIZON, &meta.key(), &patch).await;
    written.with_context(|| format!("can't change Horizon {}", meta.key()))?;
    Ok(())
}
