//! Clusters that stop, freeze, throttle or lose events.

use e2e::process::free_port;

use crate::prelude::*;

#[tokio::test]
async fn a_stopped_or_frozen_target_spares_the_others_and_recovers() {
    let world = World::with_own_target().await;
    let operator = world.operator("--max-concurrent-reconciles=2").await;
    world.join("a", &world.a, "");
    world.join("b", &world.b, "");
    world.land("first", "a", json!({})).await;
    world
        .create("faulty", "a", json!({"extraConfig": {"FOO-BAR": 1}}))
        .await;
    world
        .hub
        .reaches("faulty", "ConfigReady", "ConfigError", "")
        .await;

    world.a.plane.stop();
    world
        .hub
        .reaches(
            "faulty",
            "SecretsReady",
            UNAVAILABLE,
            "cluster a is unreachable",
        )
        .await;
    world.hub.edit("faulty", json!({"extraConfig": null})).await;
    let fixed = world
        .hub
        .reaches("faulty", "SecretsReady", UNAVAILABLE, "unreachable")
        .await;
    assert!(
        !fixed["status"].to_string().contains("FOO-BAR"),
        "the old error is gone"
    );
    world.cluster_reaches("a", "Ready", "Unreachable", "").await;
    world.land("while-stopped", "b", json!({})).await;
    assert_eq!(
        e2e::operator::http_get(operator.health_port, "/readyz")
            .await
            .0,
        200
    );
    world.a.plane.resume().await.unwrap();
    world.hub.lands("faulty").await;

    // More Horizons than workers, all stuck on a server that accepts and never answers.
    world.a.plane.signal(Signal::STOP);
    let stuck = ["stuck-1", "stuck-2", "stuck-3", "stuck-4", "stuck-5"];
    for name in stuck {
        world.create(name, "a", json!({})).await;
    }
    world.land("while-frozen", "b", json!({})).await;
    world
        .hub
        .reaches("first", "SecretsReady", UNAVAILABLE, "no answer")
        .await;
    world.a.plane.signal(Signal::CONT);
    for name in stuck.into_iter().chain(["first"]) {
        world.hub.lands(name).await;
        assert!(world.a.get("Deployment", name).await.is_some());
    }
}

#[tokio::test]
async fn a_cluster_whose_workers_all_hang_holds_up_no_other() {
    let world = World::new().await;
    let _operator = world.operator("--max-concurrent-reconciles=2").await;
    let proxy = world.join_through_proxy("a", &world.a, "");
    world.join("b", &world.b, "");
    world.land("first", "a", json!({})).await;

    // Its heartbeat is answered, so nothing but each request's deadline frees a worker.
    proxy.set(|faults| (faults.hanging, faults.only) = (true, "/configmaps/"));
    let stuck: Vec<_> = (0..8).map(|index| format!("stuck-{index}")).collect();
    for name in &stuck {
        world.create(name, "a", json!({})).await;
    }
    wait::that("both workers to hang", async || proxy.hung_requests() >= 2).await;
    world.land("other", "b", json!({})).await;
    assert!(
        proxy.hung_requests() < stuck.len(),
        "the other cluster's Horizon waited until each of the stuck ones had had its turn"
    );

    proxy.heal();
    for name in &stuck {
        world.hub.lands(name).await;
    }
}

#[tokio::test]
async fn a_child_deleted_while_the_watches_are_blind_is_restored() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let proxy = world.join_through_proxy("a", &world.a, "");
    world.land("dash", "a", json!({})).await;

    // Each watch gets a 410, with the deletion in the gap.
    proxy.set(|faults| faults.deaf = true);
    world.a.delete("Service", "dash").await;
    proxy.set(|faults| faults.expiries += 1);
    world.a.existing("Service", "dash").await;
    proxy.heal();

    proxy.set(|faults| faults.half_openings += 1);
    world.a.delete("Service", "dash").await;
    world.a.existing("Service", "dash").await;
}

#[tokio::test]
async fn a_watch_is_renewed_every_minute_so_a_silently_dropped_one_is_noticed() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let proxy = world.join_through_proxy("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    let account = world.account_on("a").await;
    let is_watched = || {
        world.a.plane.requests_of(&account).iter().any(|request| {
            request["verb"] == "watch" && request["objectRef"]["resource"] == "services"
        })
    };
    wait::that("the watch", async || is_watched()).await;

    // Only the open watches are hit, so the heartbeat sees nothing wrong.
    proxy.set(|faults| faults.deafenings += 1);
    world.a.delete("Service", "dash").await;
    world.a.existing("Service", "dash").await;
}

#[tokio::test]
async fn throttling_is_waited_out_and_a_lasting_server_error_shows_in_its_step() {
    let world = World::new().await;
    let operator = world.operator("").await;
    let proxy = world.join_through_proxy("a", &world.a, "");
    world.land("dash", "a", json!({})).await;

    proxy.set(|faults| (faults.failing, faults.only) = (Some((429, 1.0)), "/deployments/"));
    let started = std::time::Instant::now();
    world
        .hub
        .edit("dash", json!({"deployment": {"replicas": 2}}))
        .await;
    let throttled = async || {
        operator
            .metric("horizon_operator_cluster_requests_total", &["throttled"])
            .await
    };
    wait::that("four refusals", async || throttled().await >= 4.0).await;
    assert!(
        started.elapsed().as_secs() >= 3,
        "each Retry-After of 1 s is honoured"
    );

    proxy.set(|faults| faults.failing = Some((500, 1.0)));
    world
        .hub
        .reaches("dash", "DeploymentReady", "DeploymentError", "injected 500")
        .await;
    proxy.heal();
    world.hub.lands("dash").await;
    assert_eq!(
        world.a.existing("Deployment", "dash").await["spec"]["replicas"],
        2
    );
}

#[tokio::test]
async fn a_throttled_kind_is_named_and_holds_up_no_other() {
    let world = World::new().await;
    let operator = world.operator("").await;
    let proxy = world.join_through_proxy("a", &world.a, "");
    proxy.set(|faults| {
        (faults.failing, faults.only) = (Some((429, 1.0)), "/poddisruptionbudgets");
        faults.retry_after = 60;
    });
    world.create("dash", "a", json!({})).await;

    let horizon = world
        .hub
        .reaches(
            "dash",
            "DeploymentReady",
            "DeploymentError",
            "429 Too Many Requests",
        )
        .await;
    assert_contains(
        text(&condition(&horizon, "DeploymentReady")["message"]),
        "PodDisruptionBudget",
    );
    world.a.existing("Service", "dash").await;

    world
        .hub
        .edit("dash", json!({"deployment": {"replicas": 2}}))
        .await;
    world
        .a
        .wait_for("Deployment", "dash", |it| it["spec"]["replicas"] == 2)
        .await;
    let throttled = operator
        .metric("horizon_operator_cluster_requests_total", &["throttled"])
        .await;
    assert_eq!(
        throttled, 1.0,
        "all of that came within the first Retry-After"
    );
    world
        .registry
        .merge(
            "Secret",
            "a",
            json!({"metadata": {"labels": {"wake": "up"}}}),
        )
        .await;
    world
        .cluster_reaches(
            "a",
            "Ready",
            "Connected",
            "429 Too Many Requests for poddisruptionbudgets",
        )
        .await;
}

#[tokio::test]
async fn the_cause_of_an_outage_follows_the_cluster() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let address = format!("127.0.0.1:{}", free_port());
    let kubeconfig = world
        .a
        .plane
        .admin_kubeconfig_at(&format!("https://{address}"));
    world.register("a", json!({"kubeconfig": kubeconfig})).await;
    world.create("dash", "a", json!({})).await;
    let says = async |reason, part| {
        world.cluster_reaches("a", "Ready", reason, part).await;
        world
            .hub
            .reaches("dash", "SecretsReady", UNAVAILABLE, part)
            .await;
    };
    says("Unreachable", "refused").await;

    // It listens, and says nothing.
    let listener = tokio::net::TcpListener::bind(address).await.unwrap();
    says("Unreachable", "no answer").await;

    let another_ca = world.b.plane.serving.acceptor().unwrap();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let _ = another_ca.accept(client).await;
        }
    });
    says("CertificateUntrusted", "must hold the CA").await;
}
