//! A cluster's labels and values, on its TargetCluster.

use e2e::operator::cli;

use super::bed::Bed;
use crate::prelude::*;

#[tokio::test]
async fn a_wave_and_a_value_are_changed_without_access_to_credentials() {
    let bed = Bed::start(json!({})).await;
    let World { hub, registry, .. } = &bed.world;
    let rules = json!([
        {"apiGroups": ["horizon.openstack.c5c3.io"], "resources": ["targetclusters"], "verbs": ["get", "list", "patch"]},
        {"apiGroups": ["horizon.openstack.c5c3.io"], "resources": ["horizons", "horizonfleets"], "verbs": ["list"]},
    ]);
    hub.put("ClusterRole", "labeller", json!({"rules": rules}))
        .await;
    hub.bind("ClusterRoleBinding", "labeller", "labeller").await;
    let user = json!({"token": hub.account("labeller").await});
    let kubeconfig = hub.plane.kubeconfig(&hub.plane.url(), user).to_string();
    let kubeconfig = bed.world.sandbox.write("labeller.yaml", kubeconfig);
    let flags = format!(
        "--kubeconfig {} --clusters-namespace {}",
        kubeconfig.display(),
        registry.namespace
    );
    let run = |line: &str| cli(&format!("cluster {line} {flags}"), "");

    let endpoint = "${cluster.values.keystone:-http://keystone:5000/v3}";
    bed.edit(json!({"template": {"spec": {"keystoneEndpoint": endpoint}}}))
        .await;
    bed.reaches("AllMembersReady", "").await;
    assert_contains(&run("label c2 env- --dry-run").ok(), "dash-c2   is deleted");
    assert_contains(&run("label c22 a=b").refusal(), "did you mean c2?");
    assert_contains(
        &run("label c2 a=https://b").refusal(),
        "`cluster set` takes any text",
    );
    assert_contains(
        &run("set c3 keystone=https://k3/v3?a=b").ok(),
        "changes spec.keystoneEndpoint",
    );
    let has_value = |member: &Value| member["spec"]["keystoneEndpoint"] == "https://k3/v3?a=b";
    hub.wait_for("Horizon", "dash-c3", has_value).await;
    let listed: Value = serde_json::from_str(&run("list -o json").ok()).unwrap();
    let c3 = &listed["clusters"][2];
    assert_eq!(
        json!([c3["name"], c3["labels"], c3["values"], listed["leaders"]]),
        json!(["c3", {"env": "prod", "ring": "main"}, {"keystone": "https://k3/v3?a=b"}, null])
    );

    assert_contains(
        &run("label c4 ring=canary").ok(),
        "moves from wave remaining to canary",
    );
    registry.kubectl("label targetcluster c1 ring-", "").ok();
    bed.reaches("AllMembersReady", "").await;
    bed.ship("2026.2").await;
    bed.reaches("AllMembersReady", "").await;
    let history = bed.history();
    assert_eq!((history[0].as_str(), history.len()), ("c4 2026.2", 4));
}

#[tokio::test]
async fn labels_and_values_outlive_the_registration_and_the_target_cluster() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "--label env=prod");
    world.cluster_reaches("a", "Ready", "Connected", "").await;
    world.cli("cluster label a ring=canary").ok();
    world.cli("cluster set a url=https://a").ok();
    assert_contains(&world.cli("cluster list").ok(), "env=prod,ring=canary");

    let is_whole = |target: &Value| {
        let labels = &target["metadata"]["labels"];
        labels["env"] == "prod"
            && labels["ring"] == "canary"
            && target["spec"]["values"]["url"] == "https://a"
            && condition(target, "Ready")["reason"] == "Connected"
    };
    world.registry.delete("Secret", "a").await;
    world
        .cluster_reaches("a", "Ready", "NotRegistered", "")
        .await;
    world.join("a", &world.a, "--label env=prod");
    world
        .registry
        .wait_for("TargetCluster", "a", is_whole)
        .await;

    let has_copy = |secret: &Value| {
        secret["metadata"]["annotations"]
            .to_string()
            .contains("canary")
    };
    world.registry.wait_for("Secret", "a", has_copy).await;
    world.registry.delete("TargetCluster", "a").await;
    world
        .registry
        .wait_for("TargetCluster", "a", is_whole)
        .await;
}

#[tokio::test]
async fn a_gitops_tool_s_label_leaves_the_target_cluster_and_still_selects_it() {
    const TRACKING: &str = "app.kubernetes.io/instance";
    let world = World::new().await;
    world.join(
        "a",
        &world.a,
        &format!("--label env=prod --label {TRACKING}=clusters"),
    );
    // As format version 2 has copied it.
    let copied = world.registry.existing("Secret", "a").await["metadata"]["labels"].take();
    let sources = json!({"registration": copied}).to_string();
    let metadata =
        json!({"labels": copied, "annotations": {"horizon.c5c3.io/label-sources": sources}});
    world
        .registry
        .put("TargetCluster", "a", json!({"metadata": metadata}))
        .await;

    let _operator = world.operator("").await;
    let target = world.cluster_reaches("a", "Ready", "Connected", "").await;
    let labels = &target["metadata"]["labels"];
    assert_eq!(
        json!([labels["env"], labels[TRACKING]]),
        json!(["prod", null])
    );

    let selector = json!({"clusterSelector": {"matchLabels": {TRACKING: "clusters"}}});
    world.hub.apply(&super::fleet(selector)).await;
    world.hub.lands("dash-a").await;
    assert_contains(&world.cli("cluster list").ok(), "instance=clusters");
}
