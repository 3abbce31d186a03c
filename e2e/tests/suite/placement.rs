//! The main job: children land on the named cluster, stay right, and go with their Horizon.

use crate::prelude::*;

#[tokio::test]
async fn three_horizons_land_on_the_hub_and_two_targets_and_nowhere_else() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    world.join("b", &world.b, "");
    world
        .a
        .put("ConfigMap", "on-a-config-bystander", json!({}))
        .await;
    let local = world.land("local", "", json!({})).await;
    let on_a = world.land("on-a", "a", json!({})).await;
    world.land("on-b", "b", json!({})).await;

    let on_hub = [
        "ConfigMap local-config-*",
        "Secret key",
        "Deployment local",
        "Service local",
        "PodDisruptionBudget local",
    ];
    assert_eq!(world.hub.inventory().await, on_hub);
    assert_eq!(
        world.a.inventory().await.len(),
        children_of("on-a").len() + 1
    );
    assert_eq!(world.b.inventory().await, children_of("on-b"));
    assert_eq!(local["metadata"]["finalizers"], Value::Null);
    assert_eq!(
        on_a["metadata"]["finalizers"],
        json!(["openstack.c5c3.io/remote-children"])
    );
    assert_eq!(
        on_a["status"]["endpoint"],
        format!("http://on-a.{}.svc.cluster.local:8080/", world.a.namespace)
    );
    for child in world
        .hub
        .contents()
        .await
        .iter()
        .filter(|child| name_of(child) != "key")
    {
        assert_eq!(child["metadata"]["ownerReferences"][0]["uid"], *uid(&local));
    }
    for child in world.b.contents().await {
        assert_eq!(child["metadata"]["ownerReferences"], Value::Null);
        assert_eq!(
            child["metadata"]["labels"]["openstack.c5c3.io/owner-name"],
            "on-b"
        );
    }
    let event = world.hub.wait_for_event("on-a", "ChildrenChanged").await;
    assert_contains(text(&event["message"]), "created Deployment on-a");
    assert_eq!(event["source"]["component"], "horizon-controller");

    world.hub.delete("Horizon", "on-a").await;
    world.hub.delete("Horizon", "local").await;
    world.hub.wait_until_gone("Horizon", "on-a").await;
    assert_eq!(world.a.names("ConfigMap").await, ["on-a-config-bystander"]);
    assert_eq!(world.a.contents().await.len(), 1);
    wait::that("the hub's garbage collection", async || {
        world.hub.inventory().await == ["Secret key"]
    })
    .await;
    assert_eq!(world.b.inventory().await, children_of("on-b"));
}

#[tokio::test]
async fn the_target_is_immutable_by_cel_alone() {
    let world = World::new().await;
    world.create("local", "", json!({})).await;
    world.create("remote", "a", json!({})).await;
    for (name, target) in [
        ("local", json!({"name": "a"})),
        ("remote", json!({"name": "b"})),
        ("remote", Value::Null),
    ] {
        let answer = world
            .hub
            .try_merge(
                "Horizon",
                name,
                json!({"spec": {"targetClusterRef": target}}),
            )
            .await;
        assert_contains(&answer.ok().unwrap_err(), "targetClusterRef is immutable");
    }
}

#[tokio::test]
async fn drift_is_repaired_by_watch_and_other_people_s_additions_stay() {
    let world = World::new().await;
    // Confined, since watches by namespace are another path than the default's.
    let _operator = world
        .operator(&format!("--namespace={}", world.hub.namespace))
        .await;
    world.join("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    let (target, original) = (&world.a, world.a.existing("Deployment", "dash").await);

    target
        .merge("Deployment", "dash/scale", json!({"spec": {"replicas": 9}}))
        .await;
    target
        .wait_for("Deployment", "dash", |now| now["spec"] == original["spec"])
        .await;
    let mut tampered = container(&original).clone();
    tampered["image"] = "other".into();
    tampered["livenessProbe"] = json!({"exec": {"command": ["true"]}});
    tampered["readinessProbe"].take();
    let patch = json!({"metadata": {"labels": {"theirs": "1"}}, "spec": {"template": {"spec": {"containers": [tampered]}}}});
    target.merge("Deployment", "dash", patch).await;
    let repaired = target
        .wait_for("Deployment", "dash", |now| now["spec"] == original["spec"])
        .await;
    assert_eq!(
        (uid(&repaired), &repaired["metadata"]["labels"]["theirs"]),
        (uid(&original), &json!("1"))
    );

    target
        .merge("Service", "dash", json!({"spec": {"ports": [{"port": 1}]}}))
        .await;
    target
        .wait_for("Service", "dash", |now| {
            now["spec"]["ports"] == json!([{"port": 8080, "targetPort": 8080, "protocol": "TCP"}])
        })
        .await;
    target
        .merge(
            "Service",
            "dash",
            json!({"metadata": {"labels": {"app.kubernetes.io/managed-by": null}}}),
        )
        .await;
    target
        .wait_for("Service", "dash", |now| {
            now["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "horizon-operator"
        })
        .await;
    let copy = target.names("Secret").await.remove(0);
    target
        .merge(
            "Secret",
            &copy,
            json!({"stringData": {"secret-key": "other"}}),
        )
        .await;
    target
        .wait_for("Secret", &copy, |now| {
            secret_value(now, "secret-key") == KEY
        })
        .await;

    for child in target.contents().await {
        target.delete(text(&child["kind"]), name_of(&child)).await;
        target
            .wait_for(text(&child["kind"]), name_of(&child), |now| {
                uid(now) != uid(&child)
            })
            .await;
    }
}

#[tokio::test]
async fn a_changed_key_rolls_the_pods_and_the_target_s_own_is_never_swapped_for_the_hub_s() {
    let world = World::new().await;
    let mut operator = world.operator("").await;
    world.join("a", &world.a, "");
    world
        .hub
        .merge(
            "Secret",
            "key",
            json!({"stringData": {"unrelated": "stays on the hub"}}),
        )
        .await;
    world.land("dash", "a", json!({})).await;
    let key_source = |deployment: &Value| {
        text(&container(deployment)["env"][0]["valueFrom"]["secretKeyRef"]["name"]).to_owned()
    };
    let copy = key_source(&world.a.existing("Deployment", "dash").await);
    assert_eq!(
        world.a.existing("Secret", &copy).await["data"]
            .as_object()
            .unwrap()
            .len(),
        1
    );

    world.hub.put_secret("key", "secret-key", "abc").await;
    let sha256_of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    world
        .a
        .wait_for("Deployment", "dash", |now| key_hash(now) == sha256_of_abc)
        .await;
    assert_eq!(
        secret_value(&world.a.existing("Secret", &copy).await, "secret-key"),
        "abc"
    );

    world
        .a
        .put_secret("key", "secret-key", "the target's own")
        .await;
    let own = world
        .a
        .wait_for("Deployment", "dash", |now| key_source(now) == "key")
        .await;
    world.a.wait_until_gone("Secret", &copy).await;
    world.a.delete("Secret", "key").await;
    world
        .hub
        .reaches(
            "dash",
            "SecretsReady",
            "WaitingForSecretKey",
            "has gone from cluster a",
        )
        .await;
    // Even an operator that has lost the status must not swap the key.
    operator.stop(Signal::KILL).await;
    world
        .hub
        .merge("Horizon", "dash/status", json!({"status": null}))
        .await;
    operator.respawn();
    world
        .hub
        .reaches(
            "dash",
            "SecretsReady",
            "WaitingForSecretKey",
            "has gone from cluster a",
        )
        .await;
    world
        .a
        .put_secret("key", "secret-key", "the target's own")
        .await;
    world.hub.lands("dash").await;
    assert_eq!(
        version(&world.a.existing("Deployment", "dash").await),
        version(&own)
    );
}

#[tokio::test]
async fn old_settings_are_pruned_but_never_those_that_pods_mount() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    let first = world.a.list("ConfigMap").await.remove(0);
    assert_eq!(first["immutable"], true);
    let spec = world.a.existing("Deployment", "dash").await["spec"].clone();
    let old_pods = json!({"metadata": spec["template"]["metadata"], "spec": {"replicas": 1, "selector": spec["selector"], "template": spec["template"]}});
    world.a.put("ReplicaSet", "dash-old", old_pods).await;

    // Creation times are in seconds, so edit until the first is the oldest beyond doubt.
    let is_later = |other: &&Value| {
        other["metadata"]["creationTimestamp"] != first["metadata"]["creationTimestamp"]
    };
    for edit in 0.. {
        world
            .hub
            .edit("dash", json!({"extraConfig": {"EDIT": edit}}))
            .await;
        world.hub.lands("dash").await;
        if world
            .a
            .list("ConfigMap")
            .await
            .iter()
            .filter(is_later)
            .count()
            >= 4
        {
            break;
        }
    }
    let kept = world.a.names("ConfigMap").await;
    assert!(
        kept.len() == 5 && kept.iter().any(|name| name == name_of(&first)),
        "{kept:?}"
    );

    world
        .a
        .merge("ReplicaSet", "dash-old", json!({"spec": {"replicas": 0}}))
        .await;
    world.a.report_rollout("dash", json!({})).await;
    world.a.wait_until_gone("ConfigMap", name_of(&first)).await;
    assert_eq!(world.a.names("ConfigMap").await.len(), 4);
}

#[tokio::test]
async fn each_kind_of_bad_input_is_named_heals_by_itself_and_spares_the_others() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("b", &world.b, "");
    world
        .register(
            "broken",
            json!({"kubeconfig": "users: [{token: do-not-print"}),
        )
        .await;
    world.create("unknown", "later", json!({})).await;
    world.create("unusable", "broken", json!({})).await;
    world
        .create(
            "keyless",
            "b",
            json!({"secretKeyRef": {"name": "other", "key": "k"}}),
        )
        .await;
    world
        .create("invalid", "b", json!({"extraConfig": {"FOO-BAR": 1}}))
        .await;
    // Deeper than any JSON decoder of ours goes.
    let abyss = format!("{}{}", "[".repeat(200), "]".repeat(200));
    let undecodable = horizon("abyss", "b", json!({"extraConfig": {"A": "?"}}))
        .to_string()
        .replace("\"?\"", &abyss);
    let request = http::Request::post(world.hub.path("Horizon", ""))
        .header("content-type", "application/json");
    world
        .hub
        .client
        .request_text(request.body(undecodable.into()).unwrap())
        .await
        .unwrap();
    world.land("fine", "b", json!({})).await;

    let unknown = world
        .hub
        .reaches(
            "unknown",
            "SecretsReady",
            UNAVAILABLE,
            "cluster not found: later; run `horizon-operator cluster join later`",
        )
        .await;
    assert_eq!(
        (
            &unknown["metadata"]["finalizers"],
            &condition(&unknown, "Ready")["reason"]
        ),
        (&Value::Null, &json!("NotAllReady"))
    );
    let unusable = world
        .hub
        .reaches(
            "unusable",
            "SecretsReady",
            UNAVAILABLE,
            "/broken: key kubeconfig is not a kubeconfig",
        )
        .await;
    assert!(!unusable.to_string().contains("do-not-print"));
    world
        .hub
        .reaches(
            "keyless",
            "SecretsReady",
            "WaitingForSecretKey",
            "exists neither on cluster b nor on the hub; create it",
        )
        .await;
    world
        .hub
        .reaches(
            "invalid",
            "ConfigReady",
            "ConfigError",
            "spec.extraConfig[FOO-BAR]",
        )
        .await;
    assert_contains(
        text(&world.hub.wait_for_event("abyss", "ConfigError").await["message"]),
        "recursion limit",
    );
    assert_eq!(
        world.hub.wait_for_event("unknown", UNAVAILABLE).await["type"],
        "Warning"
    );
    assert_eq!(world.b.inventory().await, children_of("fine"));

    world.hub.put_secret("other", "wrong", "value").await;
    world
        .hub
        .reaches(
            "keyless",
            "SecretsReady",
            "WaitingForSecretKey",
            "has no value under the key \"k\"",
        )
        .await;
    world.hub.put_secret("other", "k", "value").await;
    world.join("later", &world.a, "");
    world.join("broken", &world.a, "--force");
    world
        .hub
        .edit("invalid", json!({"extraConfig": null}))
        .await;
    for name in ["unknown", "unusable", "keyless", "invalid"] {
        world.hub.lands(name).await;
    }
}

#[tokio::test]
async fn an_operator_of_every_namespace_waits_for_a_missing_one_and_then_settles_without_writes() {
    let world = World::new().await;
    let mut operator = world.operator("--sync-period=1s").await;
    world.join("a", &world.a, "");
    world.join("idle", &world.b, "");
    let tenant = world.hub.within(&format!("{}-tenant", world.hub.namespace));
    tenant.create_namespace().await;
    tenant.put_secret("key", "secret-key", KEY).await;
    tenant.apply(&horizon("dash", "a", json!({}))).await;
    tenant
        .reaches(
            "dash",
            "SecretsReady",
            "TargetNamespaceMissing",
            "create the namespace",
        )
        .await;
    world.a.within(&tenant.namespace).create_namespace().await;
    tenant.lands("dash").await;

    // Values that the API server respells, defaults or drops.
    let awkward = json!({
        "deployment": {
            "resources": {"requests": {"cpu": "0.5", "memory": "1024Mi"}, "limits": {}},
            "strategy": {},
            "tolerations": [{"key": "", "operator": "Exists", "value": ""}],
            "affinity": {},
        },
        "autoscaling": {"maxReplicas": 5, "targetCPUUtilization": 50, "behavior": {"scaleUp": {}}},
        "networkPolicy": {"ingress": [{"namespaceSelector": {"matchLabels": {}}}], "additionalEgress": [{}]},
    });
    world.land("local", "", awkward.clone()).await;
    world.land("remote", "a", awkward).await;
    world.a.report_rollout("remote", json!({})).await;
    world.hub.reaches("remote", "Ready", "AllReady", "").await;
    world.hub.wait_for_event("remote", "AllReady").await;
    world
        .registry
        .wait_for("TargetCluster", "a", |report| {
            report["status"]["horizons"] == 2
        })
        .await;
    world
        .cluster_reaches("idle", "Ready", "Connected", "")
        .await;
    operator.passes(6).await;

    let (on_a, idle) = (world.account_on("a").await, world.account_on("idle").await);
    let writes = || {
        [
            world.hub.plane.writes_of(&world.operator_account()),
            world.a.plane.writes_of(&on_a),
            world.b.plane.writes_of(&idle),
        ]
    };
    let reads = || {
        world
            .a
            .plane
            .requests_of(&on_a)
            .iter()
            .filter(|request| request["verb"] != "watch" && request["objectRef"].is_object())
            .count()
    };
    let settled = writes();
    assert!(settled.iter().all(|writes| !writes.is_empty()));
    // A first list may still be under way, and a watch's renewal may bring a read.
    wait::that("passes without a read", async || {
        let before = reads();
        operator.passes(9).await;
        reads() == before
    })
    .await;
    assert_eq!(writes(), settled);
    operator.restart().await;
    operator.passes(15).await;
    assert_eq!(writes(), settled);
    assert!(
        world
            .b
            .plane
            .requests_of(&idle)
            .iter()
            .all(|request| request["verb"] != "watch")
    );
}

#[tokio::test]
async fn a_hand_edit_that_clashes_with_a_new_spec_is_undone_but_a_bad_spec_undoes_nothing() {
    let world = World::new().await;
    let mut operator = world.operator("").await;
    world.join("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    let theirs = json!({"spec": {"template": {"metadata": {"annotations": {"theirs": "1"}}}}});
    world.a.merge("Deployment", "dash", theirs).await;

    // Only the target finds this one invalid.
    let bad = json!({"deployment": {"strategy": {"type": "Sideways"}}});
    world.hub.edit("dash", bad).await;
    world
        .hub
        .reaches("dash", "DeploymentReady", "DeploymentError", "Sideways")
        .await;
    let good = json!({"deployment": {"strategy": null, "replicas": 2}});
    world.hub.edit("dash", good).await;
    world.hub.lands("dash").await;
    let deployment = world.a.existing("Deployment", "dash").await;
    assert_eq!(
        deployment["spec"]["template"]["metadata"]["annotations"]["theirs"],
        "1"
    );

    operator.stop(Signal::KILL).await;
    let mut tampered = container(&deployment).clone();
    tampered["livenessProbe"] = json!({"exec": {"command": ["true"]}});
    let patch = json!({"spec": {"template": {"spec": {"containers": [tampered]}}}});
    world.a.merge("Deployment", "dash", patch).await;
    world
        .hub
        .edit("dash", json!({"deployment": {"replicas": 4}}))
        .await;
    operator.respawn();
    let repaired = world
        .a
        .wait_for("Deployment", "dash", |now| now["spec"]["replicas"] == 4)
        .await;
    assert_eq!(container(&repaired), container(&deployment));
}

#[tokio::test]
async fn pruning_that_keeps_failing_is_reported_once_and_the_dashboard_stays_ready() {
    let world = World::new().await;
    let operator = world.operator("--sync-period=1s").await;
    let proxy = world.join_through_proxy("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    let copy = world.a.names("Secret").await.remove(0);
    proxy.set(|faults| (faults.failing, faults.only) = (Some((403, 1.0)), "/secrets/dash-copy-"));
    world.a.put_secret("other", "secret-key", KEY).await;
    world
        .hub
        .edit("dash", json!({"secretKeyRef": {"name": "other"}}))
        .await;
    world
        .hub
        .reaches("dash", "ConfigReady", "PruningFailed", "injected 403")
        .await;
    world.a.run_pods("dash").await;
    let ready = world.hub.reaches("dash", "Ready", "AllReady", "").await;

    operator.passes(3).await;
    assert_eq!(world.hub.existing("Horizon", "dash").await, ready);
    assert_eq!(
        world.hub.wait_for_event("dash", "PruningFailed").await["type"],
        "Warning"
    );
    proxy.heal();
    world.a.wait_until_gone("Secret", &copy).await;
    world
        .hub
        .reaches("dash", "ConfigReady", "ConfigRendered", "")
        .await;
}
