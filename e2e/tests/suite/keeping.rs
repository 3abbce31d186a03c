//! Deletions that must leave the dashboard running, beside a real garbage collector.

use e2e::chart::{RELEASE, Release};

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

#[tokio::test]
async fn a_deletion_that_is_to_keep_the_dashboard_keeps_it_or_is_refused() {
    let mut release = Release::install("").await;
    release
        .home
        .plane
        .start_controllers("garbagecollector")
        .unwrap();
    let mut leader = release.replica(RELEASE, "").await;
    let (hub, target) = (release.world.hub.clone(), release.world.a.clone());
    release.world.join("a", &target, "");
    for (name, cluster) in [("hasty", ""), ("late", ""), ("plain", ""), ("orphan", "a")] {
        release.world.land(name, cluster, json!({})).await;
    }
    let keep = async |name| hub.edit(name, json!({"deletionPolicy": "Keep"})).await;
    keep("hasty").await;
    hub.delete("Horizon", "hasty").await;
    collect_garbage(&hub).await;
    assert!(hub.get("Deployment", "hasty").await.is_some());

    // A standby lets the edit in, and is gone before it leads.
    leader.stop(Signal::KILL).await;
    let mut standby = release.replica(RELEASE, "").await;
    wait::until(async || {
        hub.try_merge(
            "Horizon",
            "late",
            json!({"spec": {"deletionPolicy": "Keep"}}),
        )
        .await
        .ok()
    })
    .await;
    standby.stop(Signal::KILL).await;
    hub.kubectl("delete horizon late", "").refusal();
    hub.kubectl("delete horizon orphan --cascade=orphan --wait=false", "")
        .refusal();
    hub.kubectl("delete horizon plain", "").ok();

    // It answers at once, and leads only when the Lease has lapsed.
    let _successor = release.replica(RELEASE, "").await;
    wait::that("the deletions to be let through", async || {
        let line = "delete horizon orphan --cascade=orphan --wait=false";
        hub.kubectl(line, "").code == 0
    })
    .await;
    wait::until(async || hub.try_delete("Horizon", "late").await.ok()).await;
    hub.wait_until_gone("Horizon", "orphan").await;
    collect_garbage(&hub).await;
    assert_eq!(hub.names("Deployment").await, ["hasty", "late"]);
    assert_eq!(target.inventory().await, children_of("orphan"));
}
