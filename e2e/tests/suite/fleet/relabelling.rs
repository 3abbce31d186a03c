//! A label that has gone, or can't be listed, is no decision yet.

use e2e::{fault_proxy::FaultProxy, pods::Rollouts};

use super::{
    bed::{Bed, override_for},
    fleet,
};
use crate::{isolation::operator_behind, prelude::*};

#[tokio::test]
async fn a_slip_in_a_label_or_in_the_selector_deletes_no_dashboard() {
    let bed = Bed::start(json!({"maxUnavailable": 4})).await;
    let before = bed.deployments().await;
    let has_members = |count: u32| move |it: &Value| it["status"]["desiredMembers"] == count;

    bed.label("c2", json!({"env": "prdo"})).await;
    bed.wait_for(has_members(3)).await;
    bed.label("c2", json!({"env": "prod"})).await;
    bed.wait_for(has_members(4)).await;
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.deployments().await, before);

    let select = |env| json!({"clusterSelector": {"matchLabels": {"env": env}}});
    bed.edit(select("prdo")).await;
    bed.reaches("WaitingForLabels", "c1, c2, c3, c4").await;
    bed.edit(select("prod")).await;
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.deployments().await, before);
}

#[tokio::test]
async fn a_member_keeps_its_override_while_its_labels_come_back_one_by_one() {
    let bed = Bed::start(json!({})).await;
    let World { a, registry, .. } = &bed.world;
    bed.label("c2", json!({"site": "far"})).await;
    let overrides = override_for(json!({"site": "far"}), json!({"image": {"tag": "own"}}));
    bed.edit(json!({"overrides": overrides})).await;
    bed.wait_for(|fleet| fleet["status"]["updatedMembers"] == 4)
        .await;
    bed.finishes();
    assert_eq!(bed.history(), ["c2 own"]);

    registry.delete("Secret", "c2").await;
    bed.reaches("MemberInvalid", "dash-c2: NotRegistered").await;
    bed.world.join("c2", a, "--label env=prod");
    let reasons = ["WaitingForLabels", "AllMembersReady"];
    let reason = bed.reaches_one_of(&reasons).await;
    assert_eq!(bed.history(), [""; 0]);
    assert_eq!(reason, "WaitingForLabels");
    bed.label("c2", json!({"ring": "main"})).await;
    bed.reaches("WaitingForLabels", "lost the label site").await;
    bed.label("c2", json!({"site": "far"})).await;
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.history(), [""; 0]);
}

#[tokio::test]
async fn no_member_goes_while_the_target_clusters_cannot_be_listed() {
    let world = World::new().await;
    let (hub, a) = (&world.hub, &world.a);
    let inventory = hub.within(&format!("{}-inventory", hub.namespace));
    inventory.create_namespace().await;
    let token = a.admin_account("argo-cd").await;
    inventory.put_argo_cd_cluster("far", &a.plane, &token).await;
    let proxy = FaultProxy::start(&hub.plane, "").unwrap();
    let source = format!(
        "--cluster-source=argocd={}:{}",
        inventory.namespace, hub.namespace
    );
    let mut operator = operator_behind(&world, &proxy, &source).await;
    world.cluster_reaches("far", "Ready", "Connected", "").await;
    world.cli("cluster label far dashboard=yes").ok();
    let _rollouts = Rollouts::play(vec![a.clone()]);
    let selector = json!({"matchLabels": {"dashboard": "yes"}});
    hub.apply(&fleet(json!({"clusterSelector": selector})))
        .await;
    let reaches = async |reason, part| {
        hub.wait_for_condition("HorizonFleet", "dash", "Ready", reason, part)
            .await
    };
    reaches("AllMembersReady", "").await;
    let member = hub.existing("Horizon", "dash-far").await;

    proxy.set(|faults| (faults.failing, faults.only) = (Some((403, 1.0)), "/targetclusters"));
    operator.restart().await;
    let has_moved = |fleet: &Value| condition(fleet, "Ready")["reason"] != "AllMembersReady";
    let stalled = hub.wait_for("HorizonFleet", "dash", has_moved).await;
    assert_eq!(condition(&stalled, "Ready")["reason"], "WaitingForLabels");
    assert_eq!(condition(&stalled, "Stalled")["status"], "True");
    assert_contains(text(&condition(&stalled, "Ready")["message"]), "403");

    proxy.heal();
    reaches("AllMembersReady", "").await;
    assert_eq!(
        uid(&hub.existing("Horizon", "dash-far").await),
        uid(&member)
    );
}
