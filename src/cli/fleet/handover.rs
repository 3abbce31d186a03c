//! What adopting and detaching share.

use anyhow::Context;
use serde_json::Value;

use crate::{
    api::{
        self,
        fleet::{member::FLEET, pins},
    },
    cli::lookup,
    client::ClusterClient,
    meta::{ErrorKind, Kind, Object},
    rollout::{Snapshot, handover},
};

/// The values that the hub has changed since the Horizon was pinned to them. Outside its fleet, it
/// takes them at once.
pub async fn outdated_values(hub: &ClusterClient, horizon: &Object) -> anyhow::Result<Vec<String>> {
    let pinned = pins::of(&horizon.meta.annotations);
    let objects = pins::objects_of(pinned.keys());
    let contents = lookup::contents(hub, &horizon.meta.namespace, objects).await?;
    Ok(handover::outdated_values(&pinned, &contents))
}

/// Gives a Horizon to `fleet`, pinned to the values that it runs.
pub async fn adopt(hub: &ClusterClient, horizon: &Object, fleet: &Object) -> anyhow::Result<()> {
    let objects = pins::objects_of(&handover::values_read_by(horizon));
    let contents = lookup::contents(hub, &horizon.meta.namespace, objects).await?;
    let pins = handover::running_pins(horizon, &contents);
    // The snapshots come first, as those of an earlier fleet go with it.
    for (path, digest) in &pins {
        if let Some((object, key)) = pins::parse_path(path) {
            let current = contents.get(&object).and_then(|it| it.data.get(key));
            let value = match (current, horizon.meta.annotation(FLEET)) {
                (Some(value), _) if pins::digest(path, value) == *digest => Some(value.to_vec()),
                (_, Some(former)) => {
                    let former = fleet.meta.key().sibling(former);
                    lookup::snapshot(hub, &former, path, digest).await?
                }
                (_, None) => None,
            };
            // A value that is lost stays so, and the member as it is until its next change.
            if let Some(value) = value {
                take_snapshot(hub, fleet, object.kind, digest, &value).await?;
            }
        }
    }
    let patch = handover::adoption(horizon, &fleet.meta.name, pins);
    write(hub, horizon, &patch).await
}

pub async fn detach(hub: &ClusterClient, horizon: &Object) -> anyhow::Result<()> {
    write(hub, horizon, &handover::detachment(horizon)).await
}

async fn take_snapshot(
    hub: &ClusterClient,
    fleet: &Object,
    kind: Kind,
    digest: &str,
    value: &[u8],
) -> anyhow::Result<()> {
    let key = fleet.meta.key();
    let manifest = Snapshot::manifest(&key, &fleet.meta.uid, kind, digest, value);
    match hub.create(kind, &key.scope(), &manifest).await {
        Err(error) if error.kind != ErrorKind::Conflict => Err(error)
            .with_context(|| format!("can't create a snapshot, a {kind}, for fleet {key}")),
        _ => Ok(()),
    }
}

async fn write(hub: &ClusterClient, horizon: &Object, patch: &Value) -> anyhow::Result<()> {
    let key = horizon.meta.key();
    let written = hub.merge_patch(api::HORIZON, &key, patch).await;
    written.with_context(|| format!("can't change Horizon {key}"))?;
    Ok(())
}
