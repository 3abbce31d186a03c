//! Kinds that a cluster may lack: HTTPRoute, VerticalPodAutoscaler and the secret stores.

use e2e::third_party::install;

use crate::prelude::*;

fn conditions(type_: &str, status: &str) -> Value {
    json!([{"type": type_, "status": status, "reason": "Because", "message": "of this", "lastTransitionTime": "2026-01-01T00:00:00Z"}])
}

#[tokio::test]
async fn routes_and_vpas_wait_for_their_apis_and_follow_their_blocks() {
    let world = World::with_own_target().await;
    let operator = world.operator("--sync-period=1s").await;
    let (hub, target, proxy) = (
        &world.hub,
        &world.a,
        world.join_through_proxy("a", &world.a, ""),
    );
    let gateway = json!({"hostname": "dash.example.com", "parentRef": {"name": "public", "sectionName": "https"}, "annotations": {"a": "b"}, "timeoutSeconds": 86400});
    let vertical = json!({"updateMode": "Recreate", "minReplicas": 1, "minAllowed": {"cpu": "0.1"}, "maxAllowed": {"cpu": 2}});
    let landed = world
        .land(
            "dash",
            "a",
            json!({"gateway": gateway, "deployment": {"verticalAutoscaling": vertical}}),
        )
        .await;
    assert_eq!(landed["status"]["endpoint"], "https://dash.example.com/");
    hub.reaches(
        "dash",
        "HTTPRouteReady",
        "GatewayAPINotInstalled",
        "install the Gateway API",
    )
    .await;
    hub.reaches("dash", "VPAReady", "VPANotInstalled", "").await;

    proxy.set(|faults| {
        (faults.failing, faults.only) = (Some((500, 1.0)), "/verticalpodautoscalers");
    });
    install(target, "HTTPRoute").await;
    install(target, "VerticalPodAutoscaler").await;
    hub.reaches("dash", "VPAReady", "CapabilityProbeFailed", "injected 500")
        .await;
    hub.reaches(
        "dash",
        "HTTPRouteReady",
        "HTTPRouteNotAccepted",
        "no gateway controller",
    )
    .await;
    proxy.heal();
    hub.reaches("dash", "VPAReady", "VPAReady", "").await;
    world
        .registry
        .wait_for("TargetCluster", "a", |report| {
            report["status"]["optionalAPIs"] == json!(["HTTPRoute", "VerticalPodAutoscaler"])
        })
        .await;

    for (status, reason, part) in [
        ("False", "HTTPRouteNotAccepted", "Because: of this"),
        ("True", "HTTPRouteAccepted", ""),
    ] {
        let parent = json!({"parentRef": {"name": "public"}, "controllerName": "example.com/gateway", "conditions": conditions("Accepted", status)});
        target
            .merge(
                "HTTPRoute",
                "dash/status",
                json!({"status": {"parents": [parent]}}),
            )
            .await;
        hub.reaches("dash", "HTTPRouteReady", reason, part).await;
    }
    let account = world.account_on("a").await;
    let writes = target.plane.writes_of(&account);
    operator.passes(3).await;
    assert_eq!(target.plane.writes_of(&account), writes);

    // A rule of a kind that we never write is drift like any other, and the watch goes on.
    let route = target.existing("HTTPRoute", "dash").await;
    assert_eq!(route["spec"]["rules"][0]["timeouts"]["request"], "86400s");
    let foreign = json!([{"filters": [{"type": "ExtensionRef", "extensionRef": {"group": "x", "kind": "Unknown", "name": "y"}}]}]);
    target
        .merge("HTTPRoute", "dash", json!({"spec": {"rules": foreign}}))
        .await;
    target
        .wait_for("HTTPRoute", "dash", |now| now["spec"] == route["spec"])
        .await;
    let vpa = target.existing("VerticalPodAutoscaler", "dash").await;
    target
        .put(
            "VerticalPodAutoscaler",
            "twin",
            json!({"metadata": {"labels": vpa["metadata"]["labels"]}, "spec": vpa["spec"]}),
        )
        .await;
    target
        .wait_until_gone("VerticalPodAutoscaler", "twin")
        .await;

    hub.edit("dash", json!({"gateway": {"path": "x", "annotations": null}, "deployment": {"verticalAutoscaling": {"updateMode": "Off"}}})).await;
    let route = target
        .wait_for("HTTPRoute", "dash", |now| {
            now["spec"]["rules"][0]["matches"][0]["path"]["value"] == "/x"
        })
        .await;
    assert_eq!(route["metadata"]["annotations"]["a"], Value::Null);
    target
        .wait_for("VerticalPodAutoscaler", "dash", |now| {
            now["spec"]["updatePolicy"]["updateMode"] == "Off"
        })
        .await;
    proxy.set(|faults| faults.failing = Some((403, 1.0)));
    hub.edit(
        "dash",
        json!({"gateway": null, "deployment": {"verticalAutoscaling": null}}),
    )
    .await;
    hub.reaches("dash", "VPAReady", "VPAError", "can't delete")
        .await;
    hub.reaches("dash", "HTTPRouteReady", "HTTPRouteNotRequired", "")
        .await;
    proxy.heal();
    hub.reaches("dash", "VPAReady", "VPANotRequired", "").await;
    assert_eq!(
        (
            target.get("HTTPRoute", "dash").await,
            target.get("VerticalPodAutoscaler", "dash").await
        ),
        (None, None)
    );
}

#[tokio::test]
async fn a_secret_store_gates_only_where_its_api_is_served_or_it_is_named() {
    let own = World::with_own_hub().await;
    let (hub, mut operator) = (&own.hub, own.operator("").await);
    own.land("default", "", json!({})).await;
    own.create(
        "named",
        "",
        json!({"secretStoreRef": {"kind": "SecretStore", "name": "vault"}}),
    )
    .await;
    hub.reaches(
        "named",
        "SecretsReady",
        "SecretStoreNotReady",
        "install External Secrets",
    )
    .await;
    assert_eq!(hub.get("Deployment", "named").await, None);

    install(hub, "SecretStore").await;
    install(hub, "ClusterSecretStore").await;
    wait::that("the operator to find the API", async || {
        condition(&hub.existing("Horizon", "named").await, "SecretsReady")["message"]
            .to_string()
            .contains("does not exist")
    })
    .await;
    own.create("new", "", json!({})).await;
    for (name, kind, store) in [
        ("new", "ClusterSecretStore", "openbao-cluster-store"),
        ("named", "SecretStore", "vault"),
    ] {
        hub.reaches(
            name,
            "SecretsReady",
            "SecretStoreNotReady",
            &format!("{store} does not exist"),
        )
        .await;
        if name == "new" {
            hub.edit("default", json!({"deployment": {"replicas": 5}}))
                .await;
            hub.lands("default").await;
        }
        hub.put(kind, store, json!({})).await;
        for (status, reason, part) in [
            ("False", "SecretStoreNotReady", "Because: of this"),
            ("True", "SecretsAvailable", ""),
        ] {
            hub.merge(
                kind,
                &format!("{store}/status"),
                json!({"status": {"conditions": conditions("Ready", status)}}),
            )
            .await;
            hub.reaches(name, "SecretsReady", reason, part).await;
        }
    }

    operator.stop(Signal::TERM).await;
    let confined = format!("--namespace={}", hub.namespace);
    operator = own.operator(&confined).await;
    hub.reaches(
        "default",
        "SecretsReady",
        "ClusterSecretStoreUnsupported",
        "",
    )
    .await;
    operator.stop(Signal::TERM).await;
    let _operator = own
        .operator(&format!("{confined} --default-secret-store="))
        .await;
    hub.reaches("default", "SecretsReady", "SecretsAvailable", "")
        .await;
}
