//! Which clusters have a member, and when one is removed.

use super::bed::Bed;
use crate::prelude::*;

#[tokio::test]
async fn members_follow_labels_but_never_a_lost_registration_and_a_mass_removal_waits() {
    let mut bed = Bed::start(json!({})).await;
    let hub = bed.world.hub.clone();
    let members = async || {
        hub.list("Horizon")
            .await
            .iter()
            .map(|member| uid(member).clone())
            .collect::<Vec<_>>()
    };
    let original = members().await;

    let saved = bed.world.registry.existing("Secret", "c1").await;
    bed.world.registry.delete("Secret", "c1").await;
    bed.reaches("MemberInvalid", "dash-c1: NotRegistered").await;
    let bare = json!({"metadata": {"labels": {e2e::world::REGISTRATION_LABEL: "true"}}, "data": saved["data"]});
    bed.world.registry.put("Secret", "c1", bare).await;
    bed.reaches("WaitingForLabels", "no longer match").await;
    bed.label("c1", json!({"env": "prod", "ring": "canary"}))
        .await;

    // A restart, while registrations can't be listed.
    let proxy = e2e::fault_proxy::FaultProxy::start(&hub.plane, "").unwrap();
    proxy.set(|faults| (faults.failing, faults.only) = (Some((500, 1.0)), "-clusters/secrets"));
    bed.world.sandbox.write(
        "operator.yaml",
        hub.plane.admin_kubeconfig_at(&proxy.url).to_string(),
    );
    bed.operator.restart().await;
    wait::that("failed lists", async || {
        bed.operator
            .metric("horizon_operator_cluster_requests_total", &["server_error"])
            .await
            >= 4.0
    })
    .await;
    proxy.heal();

    bed.label("c2", json!({"ring": null})).await;
    let endpoint = "http://${cluster.name}.${cluster.labels.ring}/v3";
    bed.edit(json!({"template": {"spec": {"keystoneEndpoint": endpoint}}}))
        .await;
    bed.reaches(
        "MemberInvalid",
        "dash-c2: MissingLabel: cluster c2 has no label ring",
    )
    .await;
    assert_eq!(
        hub.existing("Horizon", "dash-c4").await["spec"]["keystoneEndpoint"],
        "http://c4.main/v3"
    );
    bed.label("c2", json!({"ring": "main"})).await;
    bed.world.join(
        "barred",
        &bed.world.a,
        "--label env=prod --namespaces default",
    );
    bed.reaches(
        "AllMembersReady",
        "1 matching clusters don't allow this namespace",
    )
    .await;
    hub.edit("dash-c4", json!({"extraConfig": {"BY_HAND": 1}}))
        .await;
    hub.wait_for("Horizon", "dash-c4", |member| {
        member["spec"]["extraConfig"].is_null()
    })
    .await;
    assert_eq!(members().await, original);

    bed.label("c4", json!({"env": "test"})).await;
    hub.wait_until_gone("Horizon", "dash-c4").await;
    bed.edit(json!({"clusterSelector": {"matchLabels": {"ring": "canary"}}}))
        .await;
    let waiting = bed.reaches("RemovalNeedsConfirmation", "c2, c3").await;
    assert_eq!(members().await, original[..3]);
    let token = text(&waiting["status"]["pendingRemoval"]["token"]);
    bed.annotate("horizon.c5c3.io/confirm-removal", token).await;
    wait::that("the removal", async || members().await == original[..1]).await;

    bed.world.create("dash-c6", "c1", json!({})).await;
    bed.world
        .join("c6", &bed.world.a, "--label env=prod --label ring=canary");
    bed.reaches("MemberInvalid", "dash-c6: NameTaken").await;
    hub.delete("HorizonFleet", "dash").await;
    wait::that("the members to go", async || {
        hub.names("Horizon").await == ["dash-c6"]
    })
    .await;
}

#[tokio::test]
async fn a_paused_fleet_keeps_the_member_of_a_cluster_that_stops_matching() {
    let bed = Bed::start(json!({})).await;
    bed.edit(json!({"rollout": {"paused": true}})).await;
    bed.reaches("AllMembersReady", "").await;
    bed.label("c4", json!({"env": "test"})).await;
    bed.reaches("Paused", "").await;
    let member = bed.world.hub.existing("Horizon", "dash-c4").await;
    assert_eq!(member["metadata"]["deletionTimestamp"], Value::Null);

    bed.edit(json!({"rollout": {"paused": false}})).await;
    bed.world.hub.wait_until_gone("Horizon", "dash-c4").await;
}

#[tokio::test]
async fn clusters_that_are_relabelled_one_by_one_trip_the_guard_on_mass_removal() {
    let bed = Bed::start(json!({})).await;
    bed.label("c4", json!({"env": "test"})).await;
    bed.world.hub.wait_until_gone("Horizon", "dash-c4").await;
    bed.label("c3", json!({"env": "test"})).await;
    bed.reaches("RemovalNeedsConfirmation", "of c3").await;
    bed.label("c2", json!({"env": "test"})).await;
    bed.reaches("RemovalNeedsConfirmation", "c2, c3").await;
    assert_eq!(
        bed.world.hub.names("Horizon").await,
        ["dash-c1", "dash-c2", "dash-c3"]
    );
}

#[tokio::test]
async fn the_template_s_metadata_is_set_and_removed_and_restarts_nothing() {
    let bed = Bed::start(json!({})).await;
    let (hub, before) = (&bed.world.hub, bed.deployments().await);
    let by_hand = json!({"metadata": {"labels": {"mine": "kept"}}});
    hub.merge("Horizon", "dash-c1", by_hand).await;

    let metadata = json!({"labels": {"ring": "${cluster.labels.ring}"}, "annotations": {"a/b": "${member.name}"}});
    bed.edit(json!({"template": {"metadata": metadata}})).await;
    let is_set = |member: &Value| member["metadata"]["labels"]["ring"] == "canary";
    let member = hub.wait_for("Horizon", "dash-c1", is_set).await;
    assert_eq!(member["metadata"]["annotations"]["a/b"], "dash-c1");
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.deployments().await, before);

    bed.world
        .join("c5", &bed.world.a, "--label env=prod --label ring=new");
    let created = hub.existing("Horizon", "dash-c5").await;
    assert_eq!(created["metadata"]["labels"]["ring"], "new");

    bed.edit(json!({"template": {"metadata": null}})).await;
    for name in ["dash-c5", "dash-c1"] {
        let is_unset = |member: &Value| member["metadata"]["annotations"]["a/b"].is_null();
        hub.wait_for("Horizon", name, is_unset).await;
    }
    assert_eq!(
        hub.existing("Horizon", "dash-c1").await["metadata"]["labels"],
        json!({"horizon.c5c3.io/fleet": "dash", "mine": "kept"})
    );
}

#[tokio::test]
async fn draining_retires_a_cluster_that_a_fleet_still_selects() {
    let mut bed = Bed::start(json!({})).await;
    let refusal = bed.world.cli("cluster remove c2").refusal();
    assert_contains(&refusal, "`horizon-operator cluster remove c2 --drain`");
    let before = bed.deployments().await;
    assert_contains(
        &bed.world.cli("cluster remove c2 --drain --dry-run").ok(),
        "dash-c2",
    );
    assert_eq!(bed.deployments().await, before);

    bed.operator.stop(Signal::KILL).await;
    let unfinished = bed.world.cli("cluster remove c3 --drain --timeout 1s");
    assert_contains(&unfinished.refusal(), "have not gone yet");
    bed.operator.respawn();
    bed.world.cli("cluster remove c2 --drain").ok();
    bed.wait_for(|fleet| fleet["status"]["desiredMembers"] == 2)
        .await;
    assert_eq!(bed.world.a.names("Deployment").await, ["dash-c4"]);
    assert_eq!(bed.world.registry.names("Secret").await, ["c1", "c3", "c4"]);

    bed.world.join("c3", &bed.world.b, "");
    bed.world.hub.lands("dash-c3").await;
}
