//! `DeploymentReady`, the login-page probe through a real service proxy, and `Ready`.

use crate::prelude::*;

#[tokio::test]
async fn ready_waits_for_the_whole_rollout_of_the_current_template() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    let waiting = world.land("dash", "a", json!({})).await;
    assert_eq!(
        condition(&waiting, "HorizonAPIReady")["reason"],
        "EndpointNotReady"
    );
    let page = world.a.run_pods("dash").await;
    let ready = world.hub.reaches("dash", "Ready", "AllReady", "").await;
    assert_eq!(page.requests.lock()[0], "localhost/auth/login/");
    let mut reasons: Vec<_> = items(&ready["status"]["conditions"])
        .iter()
        .map(|condition| text(&condition["reason"]))
        .collect();
    reasons.sort_unstable();
    let expected = "APIHealthy AllReady ConfigRendered DeploymentReady HPANotRequired HTTPRouteNotRequired \
        NetworkPolicyNotRequired NoOwnedKeysOverridden PodsServing SecretsAvailable Unchecked VPANotRequired";
    assert_eq!(reasons.join(" "), expected);
    assert!(
        items(&ready["status"]["conditions"])
            .iter()
            .all(|condition| condition["observedGeneration"] == 1)
    );

    world
        .hub
        .edit("dash", json!({"image": {"tag": "2026.2"}}))
        .await;
    world
        .hub
        .reaches("dash", "Ready", "NotAllReady", "not true: DeploymentReady")
        .await;
    let quota = json!([{"type": "Available", "status": "True"}, {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "exceeded quota"}]);
    world
        .a
        .report_rollout(
            "dash",
            json!({"replicas": 4, "updatedReplicas": 1, "conditions": quota}),
        )
        .await;
    world
        .hub
        .reaches("dash", "DeploymentReady", "QuotaExceeded", "exceeded quota")
        .await;
    world.a.report_rollout("dash", json!({})).await;
    world.hub.reaches("dash", "Ready", "AllReady", "").await;
}

#[tokio::test]
async fn the_probe_names_each_way_in_which_the_login_page_fails() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join(
        "a",
        &world.a,
        &format!("--namespaces {}", world.a.namespace),
    );
    world.land("dash", "a", json!({})).await;
    let reaches = async |reason, part| {
        world
            .hub
            .reaches("dash", "HorizonAPIReady", reason, part)
            .await
    };
    world.a.report_rollout("dash", json!({})).await;
    reaches("EndpointNotReady", "no ready endpoint").await;

    let page = e2e::pods::Page::start();
    *page.status.lock() = 503;
    let pod = world.a.back_service("dash", &page).await;
    reaches("APIUnhealthy", "503").await;
    world.cluster_reaches("a", "Ready", "Connected", "").await;
    world.a.plane.egress.route(&pod, &[]);
    reaches("ConnectionFailed", "can't connect").await;
    *page.status.lock() = 0;
    world.a.plane.egress.route(&pod, &[page.port]);
    reaches("HealthCheckTimeout", "10 s").await;

    let role = world.a.list("Role").await.remove(0);
    let rules: Vec<_> = items(&role["rules"])
        .iter()
        .filter(|rule| rule["resources"] != json!(["services/proxy"]))
        .collect();
    world
        .a
        .merge("Role", name_of(&role), json!({"rules": rules}))
        .await;
    reaches("HealthCheckFailed", "grant get on services/proxy").await;
    *page.status.lock() = 200;
    world
        .a
        .merge("Role", name_of(&role), json!({"rules": role["rules"]}))
        .await;
    reaches("APIHealthy", "").await;
}

#[tokio::test]
async fn probes_are_bounded_for_each_cluster_and_spread_out_after_a_restart() {
    let world = World::new().await;
    let mut operator = world.operator("").await;
    world.join("a", &world.a, "");
    let page = e2e::pods::Page::start();
    *page.status.lock() = 0;
    let names: Vec<_> = (0..12).map(|index| format!("dash-{index}")).collect();
    for name in &names {
        world.land(name, "a", json!({})).await;
        world.a.back_service(name, &page).await;
    }
    let probed =
        async |times| wait::that("probes", async || page.requests.lock().len() >= times).await;

    let started = std::time::Instant::now();
    for name in &names {
        world.a.report_rollout(name, json!({})).await;
    }
    probed(8).await;
    *page.status.lock() = 200;
    probed(9).await;
    assert!(
        started.elapsed().as_secs() >= 10,
        "the ninth waits until one of the eight gives up"
    );
    for name in &names {
        world.hub.reaches(name, "Ready", "AllReady", "").await;
    }

    operator.stop(Signal::KILL).await;
    page.requests.lock().clear();
    let (started, before) = (std::time::Instant::now(), world.hub.list("Horizon").await);
    operator.respawn();
    probed(names.len()).await;
    assert!(
        started.elapsed().as_secs() >= 8,
        "twelve random times in 30 s are not all so early"
    );
    assert_eq!(
        world.hub.list("Horizon").await,
        before,
        "no status flaps meanwhile"
    );
}

#[tokio::test]
async fn a_dashboard_that_loses_every_pod_is_down_and_one_that_changes_is_not() {
    let world = World::new().await;
    let operator = world.operator("").await;
    world.join("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    world
        .hub
        .reaches("dash", "Available", "NotStartedYet", "")
        .await;
    let _page = world.a.run_pods("dash").await;
    world.hub.reaches("dash", "Ready", "AllReady", "").await;

    world
        .hub
        .edit("dash", json!({"image": {"tag": "2026.2"}}))
        .await;
    let changing = world
        .hub
        .reaches("dash", "DeploymentReady", "WaitingForDeployment", "")
        .await;
    assert_eq!(condition(&changing, "Available")["status"], "True");
    assert_eq!(changing["status"]["image"], "ghcr.io/c5c3/horizon:2026.1");

    world
        .a
        .report_rollout("dash", json!({"readyReplicas": 0, "availableReplicas": 0}))
        .await;
    world
        .hub
        .reaches("dash", "Available", "NoReadyPod", "is down")
        .await;
    assert_eq!(
        world.hub.wait_for_event("dash", "NoReadyPod").await["type"],
        "Warning"
    );
    operator
        .metric_reaches("horizon_operator_horizon_down", &[], 1.0)
        .await;
    let table = world.hub.kubectl("get horizons", "").ok();
    let words: Vec<_> = table.split_whitespace().collect();
    assert_eq!(words[3..6], ["CLUSTER", "PODS", "REASON"]);
    assert_eq!(words[10..13], ["a", "0/3", "NoReadyPod"]);
}

#[tokio::test]
async fn one_slow_answer_is_not_taken_for_a_proxy_that_routes_by_host() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let proxy = world.join_through_proxy("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    proxy.set(|faults| (faults.hanging, faults.only) = (true, "/version"));
    let page = world.a.run_pods("dash").await;
    wait::that("the question to hang", async || proxy.hung_requests() > 0).await;
    proxy.set(|faults| faults.only = "/nothing");
    world.hub.reaches("dash", "Ready", "AllReady", "").await;
    assert_eq!(page.requests.lock()[0], "localhost/auth/login/");
}
