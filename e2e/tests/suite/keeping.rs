//! Deletions that must leave the dashboard running, beside a real garbage collector.

use crate::prelude::*;

/// Waits until the garbage collector has acted on every deletion so far.
async fn collect_garbage(hub: &Api) {
    let owner = hub.put("ServiceAccount", "owner", json!({})).await;
    let reference =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "name": "owner", "uid": uid(&owner)});
    hub.put(
        "ServiceAccount",
        "dependent",
        json!({"metadata": {"ownerReferences": [reference]}}),
    )
    .await;
    hub.delete("ServiceAccount", "owner").await;
    hub.wait_until_gone("ServiceAccount", "dependent").await;
}

#[tokio::test]
async fn the_policy_keep_holds_on_the_hub_whatever_stops_the_rest_of_the_pass() {
    let world = World::new().await;
    let (hub, _operator) = (&world.hub, world.operator("").await);
    for (name, obstacle) in [
        ("suspended", json!({"suspend": true})),
        ("keyless", json!({"secretKeyRef": {"name": "missing"}})),
        ("invalid", json!({"extraConfig": {"not a name": 1}})),
    ] {
        world.land(name, "", json!({})).await;
        hub.edit(name, json!({"extraConfig": {"EARLIER": "settings"}}))
            .await;
        hub.lands(name).await;
        let children = hub.inventory().await;
        hub.edit(name, merged(obstacle, json!({"deletionPolicy": "Keep"})))
            .await;
        hub.wait_for("Horizon", name, |it| {
            it["status"]["observedGeneration"] == 3
        })
        .await;
        hub.kubectl(&format!("delete horizon {name} --cascade=foreground"), "")
            .ok();
        collect_garbage(hub).await;
        assert_eq!(hub.inventory().await, children, "{name}");
    }
}
