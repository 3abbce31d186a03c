//! What is ours and what is not: strangers, other hubs, restores and the CobaltCore operator.

use e2e::{documents, operator::cli};

use crate::prelude::*;

/// The children that `render` gives for a Horizon in the world's namespace.
fn rendered(world: &World, horizon: Value) -> Vec<Value> {
    documents(
        &cli(
            "render -f -",
            merged(
                horizon,
                json!({"metadata": {"namespace": world.a.namespace}}),
            )
            .to_string(),
        )
        .ok(),
    )
}

#[tokio::test]
async fn a_stranger_of_the_same_name_is_named_and_never_changed_or_deleted() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    let blocks = json!({"autoscaling": {"maxReplicas": 4, "targetCPUUtilization": 50}, "networkPolicy": {"ingress": [{"namespaceSelector": {}}]}});
    let steps = [
        ("ConfigMap", "ConfigReady"),
        ("Deployment", "DeploymentReady"),
        ("Service", "DeploymentReady"),
        ("PodDisruptionBudget", "DeploymentReady"),
        ("HorizontalPodAutoscaler", "HPAReady"),
        ("NetworkPolicy", "NetworkPolicyReady"),
    ];
    for (cluster, api) in [("a", &world.a), ("", &world.hub)] {
        for (index, (kind, step)) in steps.into_iter().enumerate() {
            let name = format!("dash-{cluster}{index}");
            let mut stranger = rendered(&world, horizon(&name, "", blocks.clone()))
                .into_iter()
                .find(|child| child["kind"] == kind)
                .unwrap();
            // With our usual labels a stranger is in our caches; without them it is not.
            if index % 2 == 1 {
                stranger["metadata"]["labels"] = json!({});
            }
            let stranger = api.apply(&stranger).await;
            world.create(&name, cluster, blocks.clone()).await;
            world
                .hub
                .reaches(
                    &name,
                    step,
                    "ObjectNotOwned",
                    &format!("{kind} {}/{}", api.namespace, name_of(&stranger)),
                )
                .await;
            if kind == "Deployment" {
                for dependent in ["Service", "HorizontalPodAutoscaler", "NetworkPolicy"] {
                    assert_eq!(api.get(dependent, &name).await, None);
                }
                api.delete(kind, &name).await;
                world.hub.lands(&name).await;
                continue;
            }
            world.hub.delete("Horizon", &name).await;
            world.hub.wait_until_gone("Horizon", &name).await;
            assert_eq!(
                version(&api.existing(kind, name_of(&stranger)).await),
                version(&stranger)
            );
        }
    }
}

#[tokio::test]
async fn a_second_hub_reports_the_conflict_and_a_restored_hub_takes_its_children_back() {
    let first = World::new().await;
    let mut operator = first.operator("").await;
    first.join("a", &first.a, "");
    first.land("dash", "a", json!({})).await;
    let (children, backup) = (first.a.contents().await, first.registry.contents().await);

    let lent = e2e::pool::LentHub::take().await;
    let other_hub = &lent.0;
    let (hub, registry) = (
        other_hub.api(&first.hub.namespace),
        other_hub.api(&first.registry.namespace),
    );
    let restore = async |kind: &str| {
        for saved in backup.iter().filter(|saved| saved["kind"] == kind) {
            registry.apply(&merged(saved.clone(), json!({"metadata": {"uid": null, "resourceVersion": null, "managedFields": null}}))).await;
        }
    };
    hub.create_namespace().await;
    registry.create_namespace().await;
    hub.put_secret("key", "secret-key", KEY).await;
    restore("Secret").await;
    let flags = [
        "--enable-webhooks=false".into(),
        "--takeover-wait=2s".into(),
        format!("--namespace={}", hub.namespace),
        format!("--clusters-namespace={}", registry.namespace),
    ];
    let mut second =
        e2e::operator::Operator::spawn(&other_hub.admin_kubeconfig(), &registry.namespace, &flags)
            .ready()
            .await;
    hub.apply(&horizon(
        "dash",
        "a",
        json!({"deployment": {"replicas": 1}}),
    ))
    .await;
    hub.reaches(
        "dash",
        "SecretsReady",
        "OwnedByAnotherHub",
        "belongs to another hub",
    )
    .await;
    hub.delete("Horizon", "dash").await;
    hub.wait_until_gone("Horizon", "dash").await;
    assert_eq!(first.a.contents().await, children);

    // The first hub is lost, and the rest of its backup goes onto the second.
    operator.stop(Signal::KILL).await;
    second.stop(Signal::KILL).await;
    restore("ConfigMap").await;
    hub.apply(&horizon("dash", "a", json!({}))).await;
    second.respawn();
    hub.lands("dash").await;
    // Only the Service changes: it tells the first hub of the second.
    for (now, before) in first.a.contents().await.iter().zip(&children) {
        assert_eq!(uid(now), uid(before));
        assert_eq!(now == before, now["kind"] != "Service", "{now}");
    }
    hub.delete("Horizon", "dash").await;
    wait::that("the children to go", async || {
        first.a.contents().await.is_empty()
    })
    .await;
}

#[tokio::test]
async fn cobaltcore_s_children_are_taken_over_in_place_with_only_its_permissions() {
    let world = World::new().await;
    let rule = |groups: &str, resources: &str, verbs: &str| {
        let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        json!({"apiGroups": words(groups), "resources": words(resources), "verbs": words(verbs)})
    };
    let managed = "services configmaps deployments poddisruptionbudgets horizontalpodautoscalers networkpolicies";
    let rules = [
        rule(
            " apps policy autoscaling networking.k8s.io",
            managed,
            "get list watch create update patch delete",
        ),
        rule("", "secrets", "get list watch"),
        rule("", "services/proxy", "get"),
    ];
    world
        .a
        .put("ClusterRole", "cobaltcore", json!({"rules": rules}))
        .await;
    world
        .a
        .bind("RoleBinding", "cobaltcore", "cobaltcore")
        .await;
    let kubeconfig = world.a.plane.kubeconfig(
        &world.a.plane.url(),
        json!({"token": world.a.account("cobaltcore").await}),
    );
    world
        .register(
            "a",
            json!({"kubeconfig": kubeconfig, "namespaces": world.a.namespace}),
        )
        .await;
    world
        .a
        .put_secret("key", "secret-key", "the target's own")
        .await;

    let spec = json!({"autoscaling": {"maxReplicas": 9, "targetCPUUtilization": 50}});
    let stored = merged(
        horizon("dash", "a", spec),
        json!({"metadata": {"finalizers": ["openstack.c5c3.io/remote-children"]}}),
    );
    for mut child in rendered(&world, stored.clone()) {
        match text(&child["kind"]) {
            "ConfigMap" => child["metadata"]["name"] = "dash-config-00000000".into(),
            "Deployment" => {
                child = merged(
                    child,
                    json!({"spec": {"replicas": 7, "template": {"metadata": {"annotations": {"theirs": "1"}}}}}),
                );
            }
            _ => {}
        }
        world
            .a
            .try_apply_as("cobaltcore-operator", &child)
            .await
            .ok()
            .unwrap();
    }
    let (deployment, service) = (
        world.a.existing("Deployment", "dash").await,
        world.a.existing("Service", "dash").await,
    );
    world.hub.apply(&stored).await;
    let _operator = world.operator("").await;
    world.hub.lands("dash").await;

    let now = world.a.existing("Deployment", "dash").await;
    assert_eq!(
        (
            uid(&now),
            &now["spec"]["selector"],
            &now["spec"]["replicas"]
        ),
        (uid(&deployment), &deployment["spec"]["selector"], &json!(7))
    );
    assert_eq!(
        now["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"],
        0
    );
    assert_eq!(
        now["spec"]["template"]["metadata"]["annotations"]["theirs"],
        Value::Null
    );
    assert!(
        !now["metadata"]["managedFields"]
            .to_string()
            .contains("cobaltcore-operator")
    );
    assert_eq!(
        world.a.existing("Service", "dash").await["spec"],
        service["spec"]
    );
    assert!(
        world
            .a
            .get("ConfigMap", "dash-config-00000000")
            .await
            .is_some(),
        "the old pods' settings stay"
    );
    world.a.run_pods("dash").await;
    world.hub.reaches("dash", "Ready", "AllReady", "").await;

    // What needs more than CobaltCore's grant degrades, and says so.
    world
        .cluster_reaches(
            "a",
            "PermissionsGranted",
            "Partial",
            "create/patch/delete secrets",
        )
        .await;
    world.cluster_reaches("a", "Ready", "Connected", "").await;
    world.hub.put_secret("hub-only", "secret-key", KEY).await;
    world
        .create(
            "copying",
            "a",
            json!({"secretKeyRef": {"name": "hub-only"}}),
        )
        .await;
    world
        .hub
        .reaches(
            "copying",
            "SecretsReady",
            "SecretsError",
            "create the referenced object on cluster a itself",
        )
        .await;

    world.hub.delete("Horizon", "dash").await;
    world.hub.wait_until_gone("Horizon", "dash").await;
    assert_eq!(world.a.inventory().await, ["Secret key"]);
}

#[tokio::test]
async fn a_deployment_of_ours_with_another_selector_is_made_anew() {
    let world = World::new().await;
    world.join("a", &world.a, "");
    let deployment = rendered(&world, horizon("dash", "a", json!({})))
        .into_iter()
        .find(|child| child["kind"] == "Deployment")
        .unwrap();
    world.a.put_secret("key", "secret-key", KEY).await;
    let narrower =
        json!({"spec": {"selector": {"matchLabels": {"app.kubernetes.io/component": "api"}}}});
    let old = world.a.apply(&merged(deployment.clone(), narrower)).await;
    let _operator = world.operator("").await;
    world.land("dash", "a", json!({})).await;
    let new = world.a.existing("Deployment", "dash").await;
    assert!(uid(&new) != uid(&old) && new["spec"]["selector"] == deployment["spec"]["selector"]);
}

#[tokio::test]
async fn two_hubs_that_nothing_tells_apart_both_say_so_and_back_off() {
    let (first, other) = (World::new().await, e2e::pool::LentHub::take().await);
    let planes = [
        other.0.clone(),
        first.a.plane.clone(),
        first.b.plane.clone(),
    ];
    let second = World::named(&first.hub.namespace, planes).await;
    let mut operators = Vec::new();
    for (world, tag) in [(&first, "2026.1"), (&second, "2026.2")] {
        // As a copy of the first hub's etcd has it.
        let cluster = world.hub.existing("Namespace", "kube-system").await;
        let identity = json!({"data": {"id": "twin", "cluster": uid(&cluster)}});
        world
            .registry
            .put("ConfigMap", "horizon-operator-hub", identity)
            .await;
        operators.push(world.operator("").await);
        world.join("a", &world.a, "");
        world
            .create("dash", "a", json!({"image": {"tag": tag}}))
            .await;
    }
    for (world, operator) in [&first, &second].into_iter().zip(&operators) {
        world
            .hub
            .reaches("dash", "Contested", "WritersConflict", "Deployment dash")
            .await;
        operator
            .metric_reaches("horizon_operator_horizon_contested", &[], 1.0)
            .await;
    }
    wait::that("one of them to wait", async || {
        let mut both = first.hub.list("Horizon").await;
        both.extend(second.hub.list("Horizon").await);
        both.iter()
            .any(|horizon| horizon["status"]["reason"] == "WritersConflict")
    })
    .await;
    let deployment = first.a.existing("Deployment", "dash").await;
    assert!(deployment["metadata"]["generation"].as_i64().unwrap() < 40);
}

#[tokio::test]
async fn a_hub_that_is_given_a_running_hub_s_id_changes_nothing() {
    let first = World::new().await;
    let _first_operator = first.operator("--hub-id=twin").await;
    first.join("a", &first.a, "");
    first.land("dash", "a", json!({})).await;
    let before = first.a.existing("Deployment", "dash").await;

    let other = e2e::pool::LentHub::take().await;
    let planes = [
        other.0.clone(),
        first.a.plane.clone(),
        first.b.plane.clone(),
    ];
    let second = World::named(&first.hub.namespace, planes).await;
    let _second_operator = second.operator("--hub-id=twin").await;
    second.join("a", &second.a, "");
    second
        .create("dash", "a", json!({"image": {"tag": "2026.2"}}))
        .await;
    second
        .hub
        .reaches("dash", "Contested", "OlderHubRunning", "")
        .await;
    second.hub.kubectl("delete horizon dash", "").ok();
    assert_eq!(first.a.existing("Deployment", "dash").await, before);
}
