//! Deletion when the cluster is gone, dead, refusing or elsewhere.

use crate::prelude::*;

#[tokio::test]
async fn deletion_gives_up_on_a_dead_or_unregistered_cluster_and_cleans_when_it_returns() {
    let world = World::new().await;
    let mut operator = world.operator("--teardown-timeout=25s").await;
    let proxy = world.join_through_proxy("dead", &world.a, "");
    world.join("gone", &world.b, "");
    for (name, cluster) in [("on-dead", "dead"), ("on-gone", "gone"), ("reborn", "gone")] {
        world.land(name, cluster, json!({})).await;
    }
    let reborn = world.b.existing("Deployment", "reborn").await;
    proxy.set(|faults| faults.failing = Some((503, 1.0)));
    world.registry.delete("Secret", "gone").await;
    world
        .hub
        .reaches("on-gone", "SecretsReady", UNAVAILABLE, "cluster not found")
        .await;
    assert_eq!(
        world.b.contents().await.len(),
        10,
        "a lost registration deletes nothing"
    );

    for name in ["on-dead", "on-gone", "reborn"] {
        world.hub.delete("Horizon", name).await;
    }
    world
        .hub
        .reaches(
            "on-gone",
            "SecretsReady",
            UNAVAILABLE,
            "deletion waits up to 25 s",
        )
        .await;
    for name in ["on-dead", "on-gone", "reborn"] {
        world.hub.wait_until_gone("Horizon", name).await;
        let event = world
            .hub
            .wait_for_event(name, "RemoteChildrenAbandoned")
            .await;
        assert_contains(
            text(&event["message"]),
            &format!("Deployment {name}, Service {name}"),
        );
        assert_eq!(event["type"], "Warning");
    }
    let left = json!([format!("{}/on-dead", world.hub.namespace)]);
    world
        .registry
        .wait_for("TargetCluster", "dead", |report| {
            report["status"]["leftBehind"] == left
        })
        .await;
    assert_eq!(world.a.inventory().await, children_of("on-dead"));

    // The record outlives the process, the cluster may come back under another name, and a new
    // Horizon of an old name keeps the children.
    operator.restart().await;
    world.create("reborn", "renamed", json!({})).await;
    proxy.heal();
    world.join("renamed", &world.b, "");
    wait::that("the records to go", async || {
        world.registry.names("ConfigMap").await == ["horizon-operator-hub"]
    })
    .await;
    assert_eq!(world.a.inventory().await, [""; 0]);
    assert_eq!(world.b.inventory().await, children_of("reborn"));
    assert_eq!(
        uid(&world.b.existing("Deployment", "reborn").await),
        uid(&reborn)
    );
}

#[tokio::test]
async fn a_target_that_refuses_everything_is_named_with_the_way_out() {
    let world = World::new().await;
    let operator = world.operator("").await;
    let powerless = world.a.plane.kubeconfig(
        &world.a.plane.url(),
        json!({"token": world.a.account("powerless").await}),
    );
    world.register("a", json!({"kubeconfig": powerless})).await;
    world.create("dash", "a", json!({})).await;
    world
        .hub
        .reaches("dash", "SecretsReady", "SecretsError", "is forbidden")
        .await;
    world
        .cluster_reaches("a", "Ready", "MissingPermissions", "deployments")
        .await;
    assert_contains(&operator.process.log(), r#""can't list","cluster":"a""#);

    world.hub.delete("Horizon", "dash").await;
    world
        .hub
        .reaches(
            "dash",
            "SecretsReady",
            "TeardownRefused",
            "horizon.c5c3.io/keep-children=true",
        )
        .await;
    world
        .hub
        .merge(
            "Horizon",
            "dash",
            json!({"metadata": {"annotations": {"horizon.c5c3.io/keep-children": "true"}}}),
        )
        .await;
    world.hub.wait_until_gone("Horizon", "dash").await;
}

#[tokio::test]
async fn an_annotation_keeps_the_children_and_a_new_horizon_takes_them_back() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    for (cluster, api) in [("a", &world.a), ("", &world.hub)] {
        // The longest name, which no label of the settings can hold.
        let name = format!("{:x<63}", format!("kept-{cluster}1"));
        world.land(&name, cluster, json!({})).await;
        world
            .hub
            .merge(
                "Horizon",
                &name,
                json!({"metadata": {"annotations": {"horizon.c5c3.io/keep-children": "true"}}}),
            )
            .await;
        wait::that("no owner reference", async || {
            api.contents()
                .await
                .iter()
                .all(|child| child["metadata"]["ownerReferences"].is_null())
        })
        .await;
        let (children, deployment) = (
            api.inventory().await,
            api.existing("Deployment", &name).await,
        );
        world.hub.delete("Horizon", &name).await;
        world.hub.wait_until_gone("Horizon", &name).await;
        assert_eq!(api.inventory().await, children);

        world.land(&name, cluster, json!({})).await;
        assert_eq!(
            uid(&api.existing("Deployment", &name).await),
            uid(&deployment)
        );
        assert_eq!(api.inventory().await, children);
    }
}

#[tokio::test]
async fn a_repointed_registration_is_reported_and_strands_nothing() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let old_server = world.join_through_proxy("edge", &world.a, "");
    world.land("dash", "edge", json!({})).await;

    // Another address of the same cluster is no move.
    world.join("edge", &world.a, "");
    world
        .hub
        .edit("dash", json!({"deployment": {"replicas": 2}}))
        .await;
    world
        .registry
        .wait_for("TargetCluster", "edge", |report| {
            report["status"]["horizons"] == 1
        })
        .await;
    world.hub.lands("dash").await;
    assert_eq!(
        world.hub.events("dash", "TargetClusterChanged").await.len(),
        0
    );
    let requests = old_server.requests();

    world.join("edge", &world.b, "--replace");
    assert_contains(
        text(
            &world
                .hub
                .wait_for_event("dash", "TargetClusterChanged")
                .await["message"],
        ),
        "left behind",
    );
    world
        .registry
        .wait_for("TargetCluster", "edge", |report| {
            items(&report["status"]["leftBehind"]).len() == 1
        })
        .await;
    assert_eq!(
        [world.a.inventory().await, world.b.inventory().await],
        [children_of("dash"), children_of("dash")]
    );

    world.join("old-edge", &world.a, "");
    world
        .registry
        .wait_for("TargetCluster", "edge", |report| {
            report["status"]["leftBehind"].is_null()
        })
        .await;
    assert_eq!(
        [world.a.inventory().await, world.b.inventory().await],
        [vec![], children_of("dash")]
    );
    assert_eq!(old_server.requests(), requests);
}

#[tokio::test]
async fn the_policy_keep_leaves_the_dashboard_on_the_hub_and_on_a_target() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    for (name, cluster, api) in [("near", "", &world.hub), ("far", "a", &world.a)] {
        world
            .land(name, cluster, json!({"deletionPolicy": "Keep"}))
            .await;
        let before = api.existing("Deployment", name).await;
        assert_eq!(before["metadata"]["ownerReferences"], Value::Null);
        world
            .hub
            .kubectl(&format!("delete horizon {name} --cascade=foreground"), "")
            .ok();
        assert_eq!(api.existing("Deployment", name).await, before);
    }
}

#[tokio::test]
async fn pruning_a_clone_leaves_its_original_alone() {
    let world = World::with_own_target().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    world
        .land("kept", "a", json!({"deletionPolicy": "Keep"}))
        .await;
    world.hub.kubectl("delete horizon kept", "").ok();
    let (url, clone) = world.a.plane.fork(&world.a.namespace).await.unwrap();
    world.join_at("b", &world.a, &url, "");
    world.cluster_reaches("a", "Ready", "Connected", "").await;
    world
        .cluster_reaches("b", "ChildrenClaimed", "UnclaimedChildren", "")
        .await;

    world
        .cli(&format!("cluster prune b {}/kept", world.hub.namespace))
        .ok();
    wait::that("the record to go", async || {
        world.registry.names("ConfigMap").await == ["horizon-operator-hub"]
    })
    .await;
    assert_eq!(world.a.inventory().await, children_of("kept"));
    assert_eq!(clone.inventory().await, [""; 0]);
}

#[tokio::test]
async fn a_dashboard_that_loses_its_horizon_or_comes_back_without_one_is_named_soon() {
    let world = World::with_own_target().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    world
        .land("kept", "a", json!({"deletionPolicy": "Keep"}))
        .await;
    world.land("old", "a", json!({})).await;
    let mut backup = world.a.existing("Deployment", "old").await;
    let status_has = async |field: &str, value: Value| {
        wait::that(field, async || {
            world.registry.existing("TargetCluster", "a").await["status"][field] == value
        })
        .await;
    };
    let named = |name| json!([format!("{}/{name}", world.hub.namespace)]);
    status_has("horizons", json!(2)).await;
    world.hub.kubectl("delete horizon old", "").ok();
    status_has("horizons", json!(1)).await;

    backup["metadata"]["resourceVersion"].take();
    world.a.try_create(&backup, "").await.ok().unwrap();
    status_has("unclaimed", named("old")).await;
    world.a.kubectl("delete deployment old", "").ok();
    status_has("unclaimed", Value::Null).await;

    world.hub.kubectl("delete horizon kept", "").ok();
    status_has("unclaimed", named("kept")).await;
}
