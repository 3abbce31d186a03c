//! Servers that change or go silent while no connection fails.

use e2e::fault_proxy::FaultProxy;

use super::{an_edit_goes_through, go_past_the_backup, operator_behind};
use crate::prelude::*;

#[tokio::test]
async fn a_restored_target_is_listed_anew_and_what_it_revives_is_named_and_pruned() {
    let world = World::with_own_target().await;
    let (hub, operator) = (&world.hub, world.operator("").await);
    let proxy = world.join_through_proxy("a", &world.a, "");
    for name in ["healthy", "deleted"] {
        world.land(name, "a", json!({})).await;
    }
    let (url, restored) = world.a.plane.fork(&world.a.namespace).await.unwrap();
    go_past_the_backup(&world.a).await;
    hub.delete("Horizon", "deleted").await;
    hub.wait_until_gone("Horizon", "deleted").await;
    world.land("younger", "a", json!({})).await;

    proxy.switch_to(&world.a.plane, &url);
    restored.existing("Deployment", "younger").await;
    wait::that("the restore to be named", async || {
        operator.process.log().contains("as after a restore")
    })
    .await;
    an_edit_goes_through(hub, &restored).await;
    let command = format!("cluster prune a {}/deleted", hub.namespace);
    let target = world
        .cluster_reaches("a", "ChildrenClaimed", "UnclaimedChildren", &command)
        .await;
    assert_eq!(items(&target["status"]["unclaimed"]).len(), 1);
    assert_contains(
        &world.cli(&command.replace("deleted", "healthy")).refusal(),
        "not among",
    );
    world.cli(&command).ok();
    wait::that("the children to go", async || {
        restored
            .inventory()
            .await
            .iter()
            .all(|child| !child.contains("deleted"))
    })
    .await;
    world
        .registry
        .wait_for("TargetCluster", "a", |now| {
            condition(now, "ChildrenClaimed").is_null()
        })
        .await;
    operator.assert_within_memory_limit();
}

#[tokio::test]
async fn a_restored_hub_is_listed_anew_and_a_dashboard_that_it_forgot_is_named_and_adopted() {
    let world = World::with_own_hub().await;
    let proxy = FaultProxy::start(&world.hub.plane, "").unwrap();
    let operator = operator_behind(&world, &proxy, "--leader-elect").await;
    world.join("a", &world.a, "");
    world.land("healthy", "a", json!({})).await;
    let (url, hub) = world.hub.plane.fork(&world.hub.namespace).await.unwrap();
    go_past_the_backup(&world.hub).await;
    world.land("younger", "a", json!({})).await;
    let running = world.a.existing("Deployment", "younger").await;

    proxy.switch_to(&world.hub.plane, &url);
    an_edit_goes_through(&hub, &world.a).await;
    let (registry, listed) = (
        hub.within(&world.registry.namespace),
        json!([format!("{}/younger", hub.namespace)]),
    );
    registry
        .wait_for("TargetCluster", "a", |now| {
            now["status"]["unclaimed"] == listed
        })
        .await;
    hub.apply(&horizon("younger", "a", json!({}))).await;
    registry
        .wait_for("TargetCluster", "a", |now| {
            now["status"]["unclaimed"].is_null()
        })
        .await;
    hub.lands("younger").await;
    assert_eq!(world.a.existing("Deployment", "younger").await, running);
    operator.assert_within_memory_limit();
}

#[tokio::test]
async fn the_leader_keeps_its_lease_when_its_open_connections_go_silent() {
    let world = World::new().await;
    let tunnel = FaultProxy::tunnel(&world.hub.plane).unwrap();
    let operator = operator_behind(&world, &tunnel, "--leader-elect").await;
    world.land("healthy", "", json!({})).await;
    tunnel.set(|faults| faults.half_openings += 1);
    an_edit_goes_through(&world.hub, &world.hub).await;
    let lease = async || {
        world
            .registry
            .existing("Lease", "horizon.openstack.c5c3.io")
            .await["spec"]
            .take()
    };
    let before = lease().await;
    wait::that("a renewal", async || lease().await != before).await;
    assert_eq!(lease().await["leaseTransitions"], 0);
    operator.assert_within_memory_limit();
}
