//! Key rotation: reads the ring that the Deployment has, and gives the one that it should have.

use std::{sync::Arc, time::Duration};

use crate::{
    api::horizon::KeyRotation,
    controllers::horizon::{children::Children, failure::Failure, pass::Pass, plan::rollout},
    k8s::client::ApiError,
    meta::{kinds, names::sha256_hex, now},
    render::{
        Child, Dashboard, Inputs,
        key_ring::{self, KeyRing},
    },
};

pub async fn next_ring(
    pass: &mut Pass<'_>,
    children: &Children<'_>,
    dashboard: &Dashboard<'_>,
    (rotation, wanted): (&KeyRotation, &[u8]),
    inputs: &mut Inputs,
) -> Result<Child, Failure> {
    let deployment = children
        .cache(kinds::DEPLOYMENT, true)
        .await
        .map_err(unreadable)?
        .get(dashboard.key);
    let state = deployment
        .as_ref()
        .filter(|live| children.owner.owns(live))
        .and_then(|live| live.rollout());
    let prefix = crate::render::names::key_ring_prefix(dashboard.name());
    let mut held = Arc::default();
    if let Some(mounted) = state.and_then(|state| {
        state
            .mounts
            .iter()
            .find(|mount| mount.name.starts_with(&prefix))
    }) {
        held = children
            .session
            .fresh_content(kinds::SECRET, &dashboard.key.sibling(&mounted.name))
            .await
            .map_err(unreadable)?
            .unwrap_or_default();
    }

    let now = now().as_second();
    let ring = KeyRing::read(&held).advance(
        wanted,
        state.is_some_and(rollout::is_complete),
        now,
        rotation.grace_seconds.into(),
    );
    if let Some(until) = ring.previous_until.filter(|until| *until > now) {
        pass.again_within(Duration::from_secs(until.abs_diff(now)));
    }
    let secret = key_ring::render(dashboard, ring);
    (inputs.key_hash, inputs.key_ring) =
        (Some(sha256_hex(ring.current)), Some(secret.name.clone()));
    Ok(secret)
}

fn unreadable(error: ApiError) -> Failure {
    Failure::of_request("read the keys in use", &error)
}
