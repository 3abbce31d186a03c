//! Broken and hostile targets.

use std::os::unix::fs::PermissionsExt;

use e2e::{fault_proxy::FaultProxy, forgery::Forgery, operator::http_get};

use super::{an_edit_goes_through, assert_nothing_leaks, token_of};
use crate::prelude::*;

#[tokio::test]
async fn a_target_that_sends_without_end_fails_alone_and_with_the_cause() {
    let world = World::new().await;
    let operator = world.operator("").await;
    world.join("b", &world.b, "");
    world.land("healthy", "b", json!({})).await;
    let mut proxies = Vec::new();
    for (name, forgery, only, reason, cause) in [
        (
            "discovery",
            Forgery::EndlessAnswer,
            "/apis",
            "LimitExceeded",
            "larger than 8 MiB",
        ),
        (
            "event",
            Forgery::EndlessEvent,
            "/deployments",
            "LimitExceeded",
            "larger than 8 MiB",
        ),
        (
            "pages",
            Forgery::EndlessPages,
            "/configmaps",
            "LimitExceeded",
            "more than 128 MiB in all",
        ),
        (
            "page",
            Forgery::HugePage,
            "",
            "Unreachable",
            "502 Bad Gateway, with a page",
        ),
    ] {
        let proxy = world.join_through_proxy(name, &world.a, "");
        world.cluster_reaches(name, "Ready", "Connected", "").await;
        proxy.set(|faults| (faults.forgery, faults.only) = (Some(forgery), only));
        world.create(name, name, json!({})).await;
        world.cluster_reaches(name, "Ready", reason, cause).await;
        world
            .hub
            .reaches(name, "SecretsReady", UNAVAILABLE, cause)
            .await;
        an_edit_goes_through(&world.hub, &world.b).await;
        proxies.push(proxy);
    }
    operator.assert_within_memory_limit();
    assert!(operator.process.log().len() < 1024 * 1024);
    proxies[0].heal();
    world.hub.lands("discovery").await;
}

#[tokio::test]
async fn what_a_server_quotes_of_our_secrets_is_shown_nowhere() {
    let world = World::new().await;
    let (hub, target, operator) = (&world.hub, &world.a, world.operator("").await);
    let proxy = world.join_through_proxy("a", target, "");
    let token = token_of(&world, "a").await;
    let mut shown = String::new();
    proxy.set(|faults| (faults.forgery, faults.only) = (Some(Forgery::EchoingStatus), "/secrets"));
    world.create("dash", "a", json!({})).await;
    let refusal = r#"denied {"secret-key":"***"} of Some("Bearer ***")"#;
    shown += &hub
        .reaches("dash", "SecretsReady", "SecretsError", refusal)
        .await
        .to_string();
    proxy.set(|faults| faults.forgery = Some(Forgery::EchoingPage));
    shown += &hub
        .reaches(
            "dash",
            "SecretsReady",
            "SecretsError",
            "no Kubernetes Status",
        )
        .await
        .to_string();
    proxy.heal();

    hub.lands("dash").await;
    let failure = json!({"type": "ReplicaFailure", "status": "True", "reason": "Denied", "message": format!("by {KEY}")});
    target
        .report_rollout(
            "dash",
            json!({"readyReplicas": 0, "availableReplicas": 0, "conditions": [failure]}),
        )
        .await;
    hub.reaches(
        "dash",
        "DeploymentReady",
        "WaitingForDeployment",
        "Denied: by ***",
    )
    .await;

    let password = "a-password-in-the-url";
    let server = format!(
        "https://me:{password}@127.0.0.1:{}?key={password}",
        e2e::process::free_port()
    );
    world
        .register(
            "odd",
            json!({"kubeconfig": target.plane.kubeconfig(&server, json!({"token": "t"}))}),
        )
        .await;
    world
        .cluster_reaches("odd", "Ready", "Unreachable", "")
        .await;
    for command in ["cluster list", "cluster check odd"] {
        let output = world.cli(command);
        shown += &output.stdout;
        shown += &output.stderr;
    }
    assert_nothing_leaks(
        &world,
        &operator,
        &shown,
        &[token, KEY.into(), password.into()],
    )
    .await;
    operator.assert_within_memory_limit();
}

#[tokio::test]
async fn clusters_that_throttle_or_never_answer_a_review_delay_no_other_s_report() {
    let world = World::new().await;
    let operator = world.operator("").await;
    let token = world.a.admin_account("reviewed").await;
    let [throttling, silent] = [(); 2].map(|()| FaultProxy::start(&world.a.plane, "").unwrap());
    throttling.set(|faults| {
        (faults.failing, faults.retry_after, faults.only) = (Some((429, 1.0)), 60, "review");
    });
    silent.set(|faults| (faults.hanging, faults.only) = (true, "review"));
    for index in 0..12 {
        for (name, proxy) in [("throttling", &throttling), ("silent", &silent)] {
            let kubeconfig = world
                .a
                .plane
                .kubeconfig(&proxy.url, json!({"token": token}));
            world
                .register(
                    &format!("{name}-{index}"),
                    json!({"kubeconfig": kubeconfig}),
                )
                .await;
        }
    }
    wait::that("the reviews to hang", async || silent.hung_requests() >= 12).await;
    world.join("b", &world.b, "");
    world
        .cluster_reaches("b", "PermissionsGranted", "Complete", "")
        .await;
    world
        .cluster_reaches("throttling-11", "Ready", "Connected", "")
        .await;
    let log = operator.process.log();
    assert!(
        !log.contains("no answer within 15 s"),
        "it has waited for a silent cluster's deadline"
    );
    operator.assert_within_memory_limit();
}

#[tokio::test]
async fn the_limit_on_open_files_is_raised_and_at_the_hard_one_health_is_still_served() {
    let mut world = World::new().await;
    let script = format!(
        "#!/bin/sh\nulimit -Sn 32; ulimit -Hn 128; exec '{}' \"$@\"\n",
        world.binary.display()
    );
    world.binary = world.sandbox.write("limited", script);
    std::fs::set_permissions(&world.binary, std::fs::Permissions::from_mode(0o755)).unwrap();
    let operator = world.operator("").await;
    let token = world.a.admin_account("many").await;
    let kubeconfig = world
        .a
        .plane
        .kubeconfig(&world.a.plane.url(), json!({"token": token}));
    for index in 0..130 {
        world
            .register(&format!("c{index}"), json!({"kubeconfig": kubeconfig}))
            .await;
    }
    // Which clusters get the files is a race.
    wait::that(
        "more clusters than the soft limit allows, and the others' reason",
        async || {
            let all = world.registry.list("TargetCluster").await;
            let messages: Vec<_> = all
                .iter()
                .map(|it| text(&condition(it, "Ready")["message"]))
                .collect();
            let count = |part| messages.iter().filter(|it| it.contains(part)).count();
            count("the API server answers") > 32 && count("limit of 128 open files") >= 130 - 64
        },
    )
    .await;
    assert!(world.cli("cluster list").ok().contains("TooManyOpenFiles"));
    assert_eq!(http_get(operator.health_port, "/healthz").await.0, 200);
    world.land("healthy", "", json!({})).await;
    operator.assert_within_memory_limit();
}
