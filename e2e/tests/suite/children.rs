//! The optional children that every cluster serves, and the conditions of a pass.

use crate::prelude::*;

#[tokio::test]
async fn the_hpa_owns_the_replica_count_without_a_dip_or_a_flap() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    let (hub, target) = (&world.hub, &world.a);
    world.land("dash", "a", json!({})).await;
    let start = target.existing("Deployment", "dash").await;
    let replicas = async || target.existing("Deployment", "dash").await["spec"]["replicas"].clone();
    let edit = async |spec| {
        hub.edit("dash", spec).await;
        hub.lands("dash").await
    };

    let scaled = edit(
        json!({"autoscaling": {"minReplicas": 2, "maxReplicas": 9, "targetCPUUtilization": 80}}),
    )
    .await;
    assert_eq!(condition(&scaled, "HPAReady")["reason"], "HPAReady");
    edit(json!({"logging": {"level": "ERROR"}})).await;
    assert_eq!(replicas().await, 3);
    target.run_pods("dash").await;
    let ready = hub.reaches("dash", "Ready", "AllReady", "").await;

    // What an HPA does, and what the Deployment controller then reports.
    target
        .merge("Deployment", "dash/scale", json!({"spec": {"replicas": 7}}))
        .await;
    target
        .report_rollout(
            "dash",
            json!({"readyReplicas": 3, "availableReplicas": 3, "conditions": []}),
        )
        .await;
    target.delete("PodDisruptionBudget", "dash").await;
    target.existing("PodDisruptionBudget", "dash").await;
    let counted = |horizon: &Value| horizon["status"]["pods"] == "3/7";
    let scaling = hub.wait_for("Horizon", "dash", counted).await;
    assert_eq!(
        scaling["status"]["conditions"],
        ready["status"]["conditions"]
    );

    edit(json!({"logging": {"level": "INFO"}, "autoscaling": {"maxReplicas": 8}})).await;
    assert_eq!(replicas().await, 7);
    assert_eq!(
        target.existing("HorizontalPodAutoscaler", "dash").await["spec"]["maxReplicas"],
        8
    );
    let plain = edit(json!({"autoscaling": null})).await;
    assert_eq!(condition(&plain, "HPAReady")["reason"], "HPANotRequired");
    assert_eq!(
        (
            target.get("HorizontalPodAutoscaler", "dash").await,
            replicas().await
        ),
        (None, json!(3))
    );

    let history = format!(
        "{}?watch=true&timeoutSeconds=1&resourceVersion={}",
        target.path("Deployment", ""),
        text(version(&start))
    );
    let history = target.read(&history).await.unwrap();
    let counts: Vec<_> = text(&history)
        .lines()
        .map(|line| {
            serde_json::from_str::<Value>(line).unwrap()["object"]["spec"]["replicas"].as_i64()
        })
        .collect();
    assert!(
        counts.len() > 4 && counts.iter().all(|count| *count >= Some(3)),
        "{counts:?}"
    );
}

#[tokio::test]
async fn a_network_policy_follows_its_block_also_across_a_restart() {
    let world = World::new().await;
    let mut operator = world.operator("").await;
    world.join("a", &world.a, "");
    world
        .land(
            "dash",
            "a",
            json!({"networkPolicy": {"ingress": [{"namespaceSelector": {}}]}}),
        )
        .await;
    let policy = world.a.existing("NetworkPolicy", "dash").await;
    assert_eq!(
        policy["spec"]["ingress"][0]["from"][1]["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"],
        world.registry.namespace
    );
    let number = |object: &Value| text(version(object)).parse::<u64>().unwrap();
    assert!(
        number(&policy) < number(&world.a.existing("Deployment", "dash").await),
        "the policy is there before the pods"
    );

    world.a.report_rollout("dash", json!({})).await;
    world
        .hub
        .reaches(
            "dash",
            "HorizonAPIReady",
            "APIHealthy",
            "judged by the pods' readiness",
        )
        .await;
    world
        .hub
        .edit("dash", json!({"keystoneEndpoint": "https://keystone/v3"}))
        .await;
    world
        .a
        .wait_for("NetworkPolicy", "dash", |now| {
            now["spec"]["egress"][1]["ports"][0]["port"] == 443
        })
        .await;

    operator.stop(Signal::KILL).await;
    world.hub.edit("dash", json!({"networkPolicy": null})).await;
    operator.respawn();
    world
        .hub
        .reaches("dash", "NetworkPolicyReady", "NetworkPolicyNotRequired", "")
        .await;
    assert_eq!(world.a.get("NetworkPolicy", "dash").await, None);
}

#[tokio::test]
async fn pods_pass_the_restricted_level_and_the_strategy_can_change() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world
        .hub
        .merge(
            "Namespace",
            &world.hub.namespace,
            json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
        )
        .await;
    let name = "a".repeat(63);
    world
        .land(
            &name,
            "",
            json!({"deployment": {"strategy": {"type": "RollingUpdate"}}}),
        )
        .await;
    let pod = object(
        "Pod",
        "pod",
        world.hub.existing("Deployment", &name).await["spec"]["template"].clone(),
    );
    world.hub.try_create(&pod, "dryRun=All").await.ok().unwrap();
    let mut loose = pod;
    loose["spec"]["containers"][0]["securityContext"].take();
    assert_contains(
        &world
            .hub
            .try_create(&loose, "dryRun=All")
            .await
            .ok()
            .unwrap_err(),
        "violates PodSecurity",
    );

    world
        .hub
        .edit(
            &name,
            json!({"deployment": {"strategy": {"type": "Recreate"}}}),
        )
        .await;
    world
        .hub
        .wait_for("Deployment", &name, |now| {
            now["spec"]["strategy"] == json!({"type": "Recreate"})
        })
        .await;
}

#[tokio::test]
async fn an_overridden_setting_is_reported_once_for_each_change_and_not_after_a_restart() {
    let world = World::new().await;
    let mut operator = world.operator("--sync-period=1s").await;
    let reason = "ExtraConfigOwnedKeyOverride";
    world
        .land(
            "dash",
            "",
            json!({"extraConfig": {"OPENSTACK_ENDPOINT_TYPE": "publicURL"}}),
        )
        .await;
    world
        .hub
        .reaches("dash", "ExtraConfigHealthy", "NoOwnedKeysOverridden", "")
        .await;
    world
        .hub
        .edit(
            "dash",
            json!({"extraConfig": {"DEBUG": false, "CACHES": {}, "SECRET_KEY": "do-not-render"}}),
        )
        .await;
    let horizon = world
        .hub
        .reaches(
            "dash",
            "ExtraConfigHealthy",
            "OwnedKeysOverridden",
            "CACHES, DEBUG, SECRET_KEY",
        )
        .await;
    let message = &condition(&horizon, "ExtraConfigHealthy")["message"];
    assert_contains(text(message), "KEY_PREFIX");
    assert_eq!(
        world.hub.wait_for_event("dash", reason).await["message"],
        *message
    );
    assert!(
        !json!(world.hub.list("ConfigMap").await)
            .to_string()
            .contains("do-not-render")
    );

    world
        .hub
        .edit("dash", json!({"deployment": {"replicas": 2}}))
        .await;
    operator.restart().await;
    operator.passes(3).await;
    assert_eq!(world.hub.events("dash", reason).await.len(), 1);
    world
        .hub
        .edit("dash", json!({"extraConfig": {"COMPRESS_OFFLINE": false}}))
        .await;
    world
        .hub
        .reaches(
            "dash",
            "ExtraConfigHealthy",
            "OwnedKeysOverridden",
            "compressed at build time",
        )
        .await;
    wait::that("a second Event", async || {
        world.hub.events("dash", reason).await.len() == 2
    })
    .await;
}
