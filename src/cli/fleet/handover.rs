//! What adopting and detaching share.

use anyhow::Context;
use serde_json::{Value, json};

use crate::{
    api::{
        self,
        member::{DETACHED_FROM, FLEET},
    },
    k8s::client::{Connection, Object},
};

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
