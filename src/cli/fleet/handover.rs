//! What adopting and detaching share.

use anyhow::Context;

use crate::{
    api::{self, pins},
    cli::lookup,
    controllers::fleet::handover,
    k8s::client::{Connection, Object},
};

/// The values that the hub has changed since the Horizon was pinned to them. Outside its fleet, it
/// takes them at once.
pub async fn outdated_values(hub: &Connection, horizon: &Object) -> anyhow::Result<Vec<String>> {
    let pinned = pins::of(&horizon.meta.annotations);
    let objects = pins::objects_of(pinned.keys());
    let contents = lookup::contents(hub, &horizon.meta.namespace, objects).await?;
    Ok(handover::outdated_values(&pinned, &contents))
}

/// Takes a Horizon from any fleet that it has, and gives it to `fleet`, if that is one.
pub async fn hand_over(
    hub: &Connection,
    horizon: &Object,
    fleet: Option<&str>,
) -> anyhow::Result<()> {
    let meta = &horizon.meta;
    let patch = handover::patch(meta, fleet);
    let written = hub.merge(api::HORIZON, &meta.key(), &patch).await;
    written.with_context(|| format!("can't change Horizon {}", meta.key()))?;
    Ok(())
}
