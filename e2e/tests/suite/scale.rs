//! What must not slow down with size. The benchmark has the figures.

use e2e::fault_proxy::FaultProxy;

use crate::{isolation::operator_behind, prelude::*};

#[tokio::test]
async fn the_reviews_of_fifty_namespaces_are_all_sent_before_one_is_answered() {
    let world = World::new().await;
    let operator = world.operator("").await;
    let proxy = FaultProxy::start(&world.a.plane, "").unwrap();
    proxy.set(|faults| (faults.hanging, faults.only) = (true, "review"));
    let token = world.a.admin_account("tenants").await;
    let kubeconfig = world
        .a
        .plane
        .kubeconfig(&proxy.url, json!({"token": token}));
    let namespaces: Vec<_> = (0..50).map(|index| format!("team-{index}")).collect();
    world
        .register(
            "a",
            json!({"kubeconfig": kubeconfig, "namespaces": namespaces.join(",")}),
        )
        .await;
    wait::that("the reviews", async || proxy.hung_requests() > 50).await;
    assert!(!operator.process.log().contains("no answer"));
}

#[tokio::test]
async fn a_warning_overtakes_the_normal_events_that_wait() {
    let world = World::new().await;
    let proxy = FaultProxy::start(&world.hub.plane, "").unwrap();
    let scope = format!("--namespace={}", world.hub.namespace);
    let operator = operator_behind(&world, &proxy, &scope).await;
    proxy.set(|faults| (faults.hanging, faults.only) = (true, "/events"));
    world.land("first", "", json!({})).await;
    wait::that("a Normal Event to hang", async || proxy.hung_requests() > 0).await;
    // That one hangs on.
    proxy.set(|faults| faults.only = "/nothing");
    world
        .create("odd", "", json!({"extraConfig": {"FOO-BAR": 1}}))
        .await;
    world.hub.wait_for_event("odd", "ConfigError").await;
    assert!(!operator.process.log().contains("can't record an Event"));
    assert!(
        world
            .hub
            .events("first", "ChildrenChanged")
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn more_clusters_than_may_be_connected_to_at_once_all_get_their_turn() {
    let world = World::new().await;
    let token = world.a.admin_account("many").await;
    let plane = &world.a.plane;
    let kubeconfig = plane.kubeconfig(&plane.url(), json!({"token": token}));
    for index in 0..70 {
        world
            .register(&format!("edge-{index}"), json!({"kubeconfig": kubeconfig}))
            .await;
    }
    let operator = world.operator("").await;
    wait::that("every cluster", async || {
        let up = operator.metric("horizon_operator_cluster_up", &["edge-"]);
        up.await >= 70.0
    })
    .await;
}

#[tokio::test]
async fn a_status_overtakes_those_of_an_outage() {
    let world = World::new().await;
    let proxy = FaultProxy::start(&world.hub.plane, "").unwrap();
    let scope = format!("--namespace={}", world.hub.namespace);
    let _operator = operator_behind(&world, &proxy, &scope).await;
    proxy.set(|faults| (faults.hanging, faults.only) = (true, "/status"));
    let absent: Vec<_> = (0..60).map(|index| format!("absent-{index}")).collect();
    for cluster in &absent {
        world.create(cluster, cluster, json!({})).await;
    }
    world.create("healthy", "", json!({})).await;
    world.hub.existing("Service", "healthy").await;
    proxy.heal();

    let version_with_a_status = async |name: &str| {
        let has_one = |horizon: &Value| horizon["status"]["conditions"].is_array();
        let horizon = world.hub.wait_for("Horizon", name, has_one).await;
        let version = text(&horizon["metadata"]["resourceVersion"]);
        version.parse::<u64>().unwrap()
    };
    let healthy = version_with_a_status("healthy").await;
    let mut overtaken = 0;
    for name in &absent {
        overtaken += usize::from(version_with_a_status(name).await > healthy);
    }
    assert!(overtaken > absent.len() / 3, "it overtook {overtaken}");
}
