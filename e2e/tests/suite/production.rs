//! The fields beyond the base contract, on a cluster. `just test-horizon` has their Django side.

use e2e::{documents, operator::cli, process::read, repository};

use crate::prelude::*;

/// The YAML examples of the how-to page, each a part of a spec.
fn how_to_examples() -> Vec<Value> {
    let page = read(&repository("docs/how-to.md"));
    page.split("```yaml\n")
        .skip(1)
        .map(|rest| documents(rest.split("```").next().unwrap()).remove(0)["spec"].take())
        .collect()
}

fn pod(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]
}

#[tokio::test]
async fn every_how_to_example_is_valid_and_all_land_together_through_a_fleet() {
    let examples = how_to_examples();
    assert!(examples.len() >= 12);
    for example in &examples {
        let outcome = cli(
            "validate -f -",
            horizon("dash", "", example.clone()).to_string(),
        );
        assert_eq!(
            (outcome.code, outcome.stderr.as_str()),
            (0, ""),
            "{example}"
        );
    }
    let all = merged(
        examples.into_iter().fold(json!({}), merged),
        json!({"suspend": null}),
    );

    let world = World::new().await;
    let (hub, target, operator) = (
        &world.hub,
        &world.a,
        world.operator("--sync-period=1s").await,
    );
    world.join("a", target, "--label env=prod");
    hub.put(
        "ConfigMap",
        "private-ca",
        json!({"data": {"ca.crt": "the CA", "unrelated": "stays on the hub"}}),
    )
    .await;
    hub.put("Secret", "registry", json!({"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": "{}"}})).await;
    hub.put_secret("ordered", "titles.json", "{}").await;
    hub.put_secret("mail", "password", "the-mail-password")
        .await;
    hub.put(
        "Secret",
        "dashboard-tls",
        json!({"stringData": {"tls.crt": "c", "tls.key": "k"}}),
    )
    .await;
    hub.apply(&crate::fleet::fleet(json!({"template": {"spec": all}})))
        .await;
    hub.reaches(
        "dash-a",
        "SecretsReady",
        "WaitingForReference",
        "/dashboard-files exists neither",
    )
    .await;
    assert_eq!(target.contents().await.len(), 0);
    let files = json!({"data": {"keystone.yaml": "", "news.json": "{}", "logo.svg": "<svg/>", "favicon.ico": "", "site.py": ""}, "binaryData": {"acme.tar.gz": "/w==", "splash.svg": "/w=="}});
    hub.put("ConfigMap", "dashboard-files", files).await;
    let landed = hub.lands("dash-a").await;

    let (contents, deployment) = (
        target.contents().await,
        target.existing("Deployment", "dash-a").await,
    );
    let named = |name: &Value| {
        contents
            .iter()
            .find(|object| name_of(object) == name)
            .unwrap()
    };
    assert_eq!(
        named(&pod(&deployment)["volumes"][3]["configMap"]["name"])["data"],
        json!({"ca.crt": "the CA"})
    );
    assert_eq!(
        named(&pod(&deployment)["imagePullSecrets"][0]["name"])["type"],
        "kubernetes.io/dockerconfigjson"
    );
    let ingress = target.existing("Ingress", "dash-a").await;
    assert_eq!(
        named(&ingress["spec"]["tls"][0]["secretName"])["type"],
        "kubernetes.io/tls"
    );
    assert_eq!(
        ingress["spec"]["tls"][0]["hosts"],
        json!(["dashboard.example.com", "cloud.example.com"])
    );
    assert_eq!(condition(&landed, "IngressReady")["status"], "True");
    assert!(
        !json!(target.list("ConfigMap").await)
            .to_string()
            .contains("the-mail-password")
    );
    assert_eq!(
        target.existing("Service", "dash-a").await["spec"]["type"],
        "LoadBalancer"
    );
    assert_eq!(
        target.existing("PodDisruptionBudget", "dash-a").await["spec"]["maxUnavailable"],
        "25%"
    );
    let policy = target.existing("NetworkPolicy", "dash-a").await;
    for (direction, allowed) in [
        ("egress", "8774"),
        ("egress", "5353"),
        ("ingress", "envoy-gateway-system"),
    ] {
        assert_contains(&policy["spec"][direction].to_string(), allowed);
    }
    assert_eq!(
        container(&deployment)["resources"]["limits"]["memory"],
        "1424Mi"
    );
    assert_eq!(
        deployment["spec"]["template"]["metadata"]["labels"]["team"],
        "cloud"
    );
    let writes = target.plane.writes_of(&world.account_on("a").await);
    operator.passes(3).await;
    assert_eq!(target.plane.writes_of(&world.account_on("a").await), writes);

    // A change rolls the pods; a loss leaves them as they are.
    let hash = |deployment: &Value| {
        deployment["spec"]["template"]["metadata"]["annotations"]["horizon.c5c3.io/references-hash"]
            .clone()
    };
    hub.merge(
        "ConfigMap",
        "private-ca",
        json!({"data": {"ca.crt": "another CA"}}),
    )
    .await;
    let rolled = target
        .wait_for("Deployment", "dash-a", |now| hash(now) != hash(&deployment))
        .await;
    // A fleet has snapshots of the other objects.
    hub.delete("Secret", "registry").await;
    hub.reaches("dash-a", "SecretsReady", "WaitingForReference", "/registry")
        .await;
    assert_eq!(
        (
            target.contents().await.len(),
            target.existing("Deployment", "dash-a").await
        ),
        (contents.len(), rolled)
    );

    hub.apply(&crate::fleet::fleet(json!({}))).await;
    wait::that("the plain children", async || {
        target
            .inventory()
            .await
            .iter()
            .filter(|name| !name.contains("-config-"))
            .eq(&children_of("dash-a")[1..])
    })
    .await;
    assert_eq!(
        condition(&hub.lands("dash-a").await, "IngressReady"),
        &Value::Null
    );
}

#[tokio::test]
async fn a_key_is_first_accepted_then_used_and_the_old_one_lasts_its_grace_through_restarts() {
    let world = World::new().await;
    let mut operator = world.operator("").await;
    world.join("a", &world.a, "");
    world
        .land("dash", "a", json!({"keyRotation": {"graceSeconds": 8}}))
        .await;
    let ring = async || {
        let deployment = world.a.existing("Deployment", "dash").await;
        let secret = world
            .a
            .get(
                "Secret",
                text(&container(&deployment)["env"][0]["valueFrom"]["secretKeyRef"]["name"]),
            )
            .await;
        ["current", "next", "previous"]
            .map(|entry| secret_value(secret.as_ref().unwrap_or(&Value::Null), entry))
    };
    assert_eq!(ring().await, [KEY, "", ""]);
    world.hub.put_secret("key", "secret-key", "new").await;

    for (step, expected) in [[KEY, "new", ""], ["new", "", KEY], ["new", "", ""]]
        .into_iter()
        .enumerate()
    {
        let before = ring().await;
        operator.restart().await;
        wait::that("a pass", async || {
            operator
                .metric(
                    "horizon_operator_reconcile_duration_seconds_count",
                    &["\"HTTPRoute\""],
                )
                .await
                > 0.0
        })
        .await;
        assert_eq!(
            ring().await,
            before,
            "no step is taken before the rollout is complete"
        );
        let until = secret_value(&world.a.list("Secret").await[0], "previous-until")
            .parse()
            .ok();
        world.a.report_rollout("dash", json!({})).await;
        wait::that("the next ring", async || {
            ring().await == expected && world.a.names("Secret").await.len() == 1
        })
        .await;
        assert_eq!(until.is_some(), step == 2);
        assert!(
            until <= Some(k8s_openapi::jiff::Timestamp::now().as_second()),
            "the old key lasts its grace"
        );
    }
}

#[tokio::test]
async fn a_suspended_horizon_changes_nothing_and_keeps_reporting() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    world
        .hub
        .edit("dash", json!({"suspend": true, "image": {"tag": "2026.2"}}))
        .await;
    world
        .hub
        .reaches("dash", "Suspended", "Suspended", "")
        .await;
    let (account, tampering) = (
        world.account_on("a").await,
        json!({"spec": {"replicas": 1}}),
    );
    let writes = world
        .a
        .plane
        .writes_of(&account)
        .into_iter()
        .filter(|write| write.contains("/namespaces/"))
        .count();
    world.a.merge("Deployment", "dash", tampering).await;
    world.a.run_pods("dash").await;
    world.hub.reaches("dash", "Ready", "AllReady", "").await;
    world.a.delete("Deployment", "dash").await;
    world
        .hub
        .reaches("dash", "DeploymentReady", "Suspended", "is missing")
        .await;
    assert_eq!(
        world
            .a
            .plane
            .writes_of(&account)
            .into_iter()
            .filter(|write| write.contains("/namespaces/"))
            .count(),
        writes
    );

    world.hub.edit("dash", json!({"suspend": null})).await;
    assert_eq!(
        condition(&world.hub.lands("dash").await, "Suspended"),
        &Value::Null
    );
    assert_eq!(
        container(&world.a.existing("Deployment", "dash").await)["image"],
        "ghcr.io/c5c3/horizon:2026.2"
    );
}

#[tokio::test]
async fn the_hub_says_why_a_pod_does_not_come_up() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    world
        .a
        .report_rollout("dash", json!({"readyReplicas": 0, "availableReplicas": 0}))
        .await;
    let template = world.a.existing("Deployment", "dash").await["spec"]["template"].take();
    let status = |state: Value| json!({"containerStatuses": [{"name": "horizon", "image": "i:1", "imageID": "", "ready": false, "restartCount": 1, "state": state}]});
    for (status, reason, part) in [
        (
            json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3 nodes"}]}),
            "PodUnschedulable",
            "0/3 nodes",
        ),
        (
            status(json!({"waiting": {"reason": "ImagePullBackOff"}})),
            "ImagePullFailed",
            "image i:1",
        ),
        (
            status(
                json!({"waiting": {"reason": "CreateContainerConfigError", "message": "no secret"}}),
            ),
            "PodNotStarting",
            "no secret",
        ),
        (
            status(json!({"terminated": {"exitCode": 22}})),
            "PodCrashing",
            "on a setting",
        ),
        (
            status(json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}})),
            "OutOfMemory",
            "limits.memory",
        ),
    ] {
        world.a.put("Pod", "dash-1", template.clone()).await;
        world
            .a
            .merge("Pod", "dash-1/status", json!({"status": status}))
            .await;
        world
            .hub
            .reaches("dash", "DeploymentReady", reason, part)
            .await;
        world.a.delete("Pod", "dash-1").await;
        world
            .hub
            .reaches("dash", "DeploymentReady", "WaitingForDeployment", "")
            .await;
    }
}
