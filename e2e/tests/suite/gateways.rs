//! Clusters behind a proxy or a tunnel.

use e2e::gateways::{Nginx, Tunnel};

use crate::prelude::*;

#[tokio::test]
async fn a_dashboard_is_ready_behind_a_proxy_that_routes_by_host_or_replaces_it() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let nginx = Nginx::start(&world.a.plane).await.unwrap();
    for (name, server) in [("routed", &nginx.by_host), ("rewritten", &nginx.rewriting)] {
        world.join_at(name, &world.a, server, "");
        world.land(name, name, json!({})).await;
        let page = world.a.run_pods(name).await;
        world.hub.reaches(name, "Ready", "AllReady", "").await;

        *page.status.lock() = 503;
        world
            .hub
            .edit(name, json!({"deployment": {"replicas": 2}}))
            .await;
        world.hub.lands(name).await;
        world.a.report_rollout(name, json!({})).await;
        world
            .hub
            .reaches(name, "HorizonAPIReady", "APIUnhealthy", "503")
            .await;
    }
    // Only the two questions about the Host went astray, and they had no token.
    assert_eq!(nginx.strays(), "-\n-\n");
}

#[tokio::test]
async fn a_cluster_behind_a_tunnel_is_reported_while_that_is_lost_and_repaired_when_it_returns() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let mut tunnel = Tunnel::start(&world.a.plane).await.unwrap();
    world.join("edge", &world.a, &format!("--server {}", tunnel.url));
    world.land("dash", "edge", json!({})).await;
    world.a.run_pods("dash").await;
    world.hub.reaches("dash", "Ready", "AllReady", "").await;
    let deployment = world.a.existing("Deployment", "dash").await;

    tunnel.freeze();
    world
        .cluster_reaches("edge", "Ready", "Unreachable", "")
        .await;
    world
        .hub
        .reaches("dash", "SecretsReady", UNAVAILABLE, "unreachable")
        .await;
    world.a.delete("PodDisruptionBudget", "dash").await;
    tunnel.hang_up();
    tunnel.dial().await.unwrap();
    world.a.existing("PodDisruptionBudget", "dash").await;
    world.hub.reaches("dash", "Ready", "AllReady", "").await;
    assert_eq!(
        version(&world.a.existing("Deployment", "dash").await),
        version(&deployment)
    );
}
