//! What real sites have: their own scalers, issuers, policies and older APIs.

use crate::prelude::*;

fn pods(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]
}

#[tokio::test]
async fn kubectl_scales_a_horizon_to_zero_and_back_and_a_foreign_scaler_keeps_its_count() {
    let world = World::new().await;
    let (hub, target) = (&world.hub, &world.a);
    let unseen = world.create("dash", "a", json!({})).await;
    assert_eq!(
        unseen["status"],
        json!({"observedGeneration": -1}),
        "Flux takes this for in progress"
    );
    let _operator = world.operator("").await;
    world.join("a", target, "");
    hub.lands("dash").await;
    let _page = target.run_pods("dash").await;
    hub.reaches("dash", "Ready", "AllReady", "").await;

    for (count, reason) in [(0, "ScaledToZero"), (2, "PodsServing")] {
        hub.kubectl(&format!("scale horizon dash --replicas={count}"), "")
            .ok();
        target
            .wait_for("Deployment", "dash", |now| now["spec"]["replicas"] == count)
            .await;
        target.report_rollout("dash", json!({})).await;
        hub.reaches("dash", "Available", reason, "").await;
    }

    hub.edit("dash", json!({"deployment": {"externalScaling": true}}))
        .await;
    hub.lands("dash").await;
    target
        .kubectl("scale deployment dash --replicas=7", "")
        .ok();
    hub.edit("dash", json!({"image": {"tag": "2026.2"}})).await;
    let rolled = target
        .wait_for("Deployment", "dash", |now| {
            text(&container(now)["image"]).ends_with("2026.2")
        })
        .await;
    assert_eq!(rolled["spec"]["replicas"], 7);
}

#[tokio::test]
async fn a_prefix_a_domain_common_metadata_and_an_assigned_user_reach_every_child_and_the_probe() {
    let world = World::new().await;
    let (hub, target, _operator) = (&world.hub, &world.a, world.operator("").await);
    world.join("a", target, "");
    let spec = json!({
        "pathPrefix": "/dashboard/",
        "clusterDomain": "edge.example",
        "commonLabels": {"team": "cloud"},
        "commonAnnotations": {"example.com/owner": "ops"},
        "deployment": {"serviceAccountName": "dashboard", "podSecurityContext": {}, "securityContext": {"privileged": false}},
    });
    let landed = world.land("dash", "a", spec).await;
    assert_eq!(
        landed["status"]["endpoint"],
        format!(
            "http://dash.{}.svc.edge.example:8080/dashboard/",
            hub.namespace
        )
    );
    let page = target.run_pods("dash").await;
    hub.reaches("dash", "Ready", "AllReady", "").await;
    assert!(
        page.requests
            .lock()
            .contains(&"localhost/dashboard/auth/login/".into())
    );

    hub.edit(
        "dash",
        json!({"ingress": {"hostname": "cloud.example.com"}}),
    )
    .await;
    let ingress = target.existing("Ingress", "dash").await;
    assert_eq!(
        ingress["spec"]["rules"][0]["http"]["paths"][0]["path"],
        "/dashboard"
    );
    for child in target.contents().await {
        let metadata = &child["metadata"];
        assert_eq!(
            [
                &metadata["labels"]["team"],
                &metadata["annotations"]["example.com/owner"]
            ],
            ["cloud", "ops"],
            "{child}"
        );
    }

    let deployment = target.existing("Deployment", "dash").await;
    assert_eq!(
        container(&deployment)["securityContext"]["privileged"],
        false
    );
    for fixed in ["runAsUser", "runAsGroup", "fsGroup"] {
        assert!(!pods(&deployment).to_string().contains(fixed));
    }
    let restricted =
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    target
        .merge("Namespace", &target.namespace, restricted)
        .await;
    target.account("dashboard").await;
    let pod = target
        .try_create(
            &object("Pod", "pod", pods(&deployment).clone()),
            "dryRun=All",
        )
        .await;
    assert_eq!(pod.ok().unwrap()["spec"]["serviceAccountName"], "dashboard");
}

#[tokio::test]
async fn a_pull_secret_of_either_type_is_copied_and_refreshed_without_a_restart() {
    let world = World::new().await;
    let (hub, target, _operator) = (&world.hub, &world.a, world.operator("").await);
    world.join("a", target, "");
    world
        .create("dash", "a", json!({"imagePullSecrets": [{"name": "pull"}]}))
        .await;
    let mut generations = Vec::new();
    for format in ["dockercfg", "dockerconfigjson"] {
        let (type_, key) = (format!("kubernetes.io/{format}"), format!(".{format}"));
        for content in ["{}", r#"{"auths": {}}"#] {
            hub.put(
                "Secret",
                "pull",
                json!({"type": type_, "stringData": {&key: content}}),
            )
            .await;
            let deployment = target.existing("Deployment", "dash").await;
            let name = text(&pods(&deployment)["spec"]["imagePullSecrets"][0]["name"]);
            target
                .wait_for("Secret", name, |copy| {
                    copy["type"] == type_ && secret_value(copy, &key) == content
                })
                .await;
            generations.push(deployment["metadata"]["generation"].clone());
        }
        hub.delete("Secret", "pull").await;
    }
    assert_eq!(generations, [1; 4]);
}

#[tokio::test]
async fn an_ingress_does_not_wait_for_a_certificate_that_an_issuer_makes_for_it() {
    let world = World::new().await;
    let (hub, _operator) = (&world.hub, world.operator("").await);
    let spec = |name: &str, annotation: &str| json!({"ingress": {"hostname": name, "tls": {"secretName": "tls"}, "annotations": {annotation: "true"}}});
    for (name, annotation) in [
        ("acme", "kubernetes.io/tls-acme"),
        ("gardener", "cert.gardener.cloud/purpose"),
    ] {
        world.land(name, "", spec(name, annotation)).await;
        assert_eq!(
            hub.existing("Ingress", name).await["spec"]["tls"][0]["secretName"],
            "tls"
        );
    }
    world
        .create("other", "", spec("other", "example.com/pass-certificate"))
        .await;
    hub.reaches(
        "other",
        "SecretsReady",
        "WaitingForReference",
        "/tls does not exist",
    )
    .await;
}

#[tokio::test]
async fn an_ingress_whose_class_name_is_removed_gets_the_cluster_s_default() {
    let world = World::with_own_target().await;
    let (hub, target, _operator) = (&world.hub, &world.a, world.operator("").await);
    world.join("a", target, "");
    let default = json!({"metadata": {"annotations": {"ingressclass.kubernetes.io/is-default-class": "true"}}, "spec": {"controller": "example.com/ingress"}});
    target.put("IngressClass", "standard", default).await;
    world
        .create("dash", "a", json!({"ingress": {"hostname": "h"}}))
        .await;
    for (given, class) in [
        (Value::Null, "standard"),
        (json!("other"), "other"),
        (Value::Null, "standard"),
        (json!("standard"), "standard"),
        (Value::Null, "standard"),
    ] {
        hub.edit("dash", json!({"ingress": {"className": given}}))
            .await;
        hub.lands("dash").await;
        target
            .wait_for("Ingress", "dash", |now| {
                now["spec"]["ingressClassName"] == class
            })
            .await;
    }
}

#[tokio::test]
async fn the_pods_of_a_horizon_with_the_longest_name_are_diagnosed_and_can_be_evicted() {
    let world = World::new().await;
    let (hub, _operator, name) = (&world.hub, world.operator("").await, "n".repeat(63));
    world.land(&name, "", json!({})).await;
    let deployment = hub.existing("Deployment", &name).await;
    let as_a_replica_set_names_it =
        json!({"metadata": {"name": null, "generateName": format!("{name}-5d9c7b-")}});
    let pod = merged(
        object("Pod", "", pods(&deployment).clone()),
        as_a_replica_set_names_it,
    );
    let pod = hub.try_create(&pod, "").await.ok().unwrap();
    let container = json!({"name": "horizon", "image": "", "imageID": "", "ready": false, "restartCount": 4, "lastState": {"terminated": {"exitCode": 22}}});
    let status = json!({"status": {"phase": "Running", "containerStatuses": [container]}});
    hub.merge("Pod", &format!("{}/status", name_of(&pod)), status)
        .await;
    hub.report_rollout(&name, json!({"readyReplicas": 0, "availableReplicas": 0}))
        .await;
    hub.reaches(&name, "DeploymentReady", "PodCrashing", "")
        .await;

    let spent = json!({"status": {"observedGeneration": 1, "currentHealthy": 0, "desiredHealthy": 1, "expectedPods": 3, "disruptionsAllowed": 0}});
    hub.merge("PodDisruptionBudget", &format!("{name}/status"), spent)
        .await;
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(&pod)}});
    let path = hub.path("Pod", &format!("{}/eviction", name_of(&pod)));
    hub.send(http::Method::POST, &path, "json", &eviction)
        .await
        .ok()
        .unwrap();
}

#[tokio::test]
async fn an_orphaning_deletion_leaves_the_children_on_a_target() {
    let world = World::new().await;
    let (hub, target, operator) = (&world.hub, &world.a, world.operator("").await);
    world.join("a", target, "");
    world.land("dash", "a", json!({})).await;
    // Stopped, the operator can't act before the garbage collector has removed its finalizer.
    operator.process.signal(Signal::STOP);
    hub.kubectl("delete horizon dash --cascade=orphan --wait=false", "")
        .ok();
    hub.wait_for("Horizon", "dash", |now| {
        items(&now["metadata"]["finalizers"]).len() == 1
    })
    .await;
    operator.process.signal(Signal::CONT);
    hub.wait_until_gone("Horizon", "dash").await;
    assert_eq!(target.inventory().await, children_of("dash"));
}

#[tokio::test]
async fn a_gateway_api_without_timeouts_still_gets_its_route() {
    let world = World::with_own_target().await;
    let (hub, target) = (&world.hub, &world.a);
    e2e::third_party::install(target, "HTTPRoute").await;
    let any = json!({"x-kubernetes-preserve-unknown-fields": true});
    let rule = json!({"type": "object", "properties": {"matches": any, "backendRefs": any}});
    let spec = json!({"type": "object", "properties": {"parentRefs": any, "hostnames": any, "rules": {"type": "array", "items": rule}}});
    let schema =
        json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": any}}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}]);
    target
        .merge(
            "CustomResourceDefinition",
            "httproutes.gateway.networking.k8s.io",
            json!({"spec": {"versions": versions}}),
        )
        .await;
    let operator = world.operator("--sync-period=1s").await;
    world.join("a", target, "");
    world.land("dash", "a", json!({"gateway": {"hostname": "h", "parentRef": {"name": "g"}, "timeoutSeconds": 600}})).await;
    assert_eq!(
        target.existing("HTTPRoute", "dash").await["spec"]["rules"][0]["timeouts"],
        Value::Null
    );
    hub.wait_for_event("dash", "RouteTimeoutDropped").await;
    let account = world.account_on("a").await;
    let writes = target.plane.writes_of(&account);
    operator.passes(3).await;
    assert_eq!(target.plane.writes_of(&account), writes);
}
