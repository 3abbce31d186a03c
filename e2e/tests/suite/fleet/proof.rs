//! A change moves on proof that it works, and only a change takes the blame for a failure.

use super::{
    bed::{Bed, canary_wave, has_finished, override_for},
    record_of,
};
use crate::prelude::*;

const OLD: &str = "2026.1";

/// Reports that none of a member's pods is ready, and waits until its Horizon says so.
async fn take_down(bed: &Bed, target: &Api, member: &str) {
    bed.rollouts.hold(member);
    let no_pods = json!({"readyReplicas": 0, "availableReplicas": 0});
    target.report_rollout(member, no_pods).await;
    bed.world
        .hub
        .reaches(member, "Ready", "NotAllReady", "")
        .await;
}

#[tokio::test]
async fn a_canary_that_is_suspended_unregistered_or_relabelled_holds_the_change() {
    let bed = Bed::start(json!({})).await;
    let suspension = override_for(json!({"ring": "canary"}), json!({"suspend": true}));
    bed.edit(json!({"overrides": suspension})).await;
    bed.world
        .hub
        .reaches("dash-c1", "Suspended", "Suspended", "")
        .await;
    bed.ship("bad").await;
    bed.reaches("WaveUnavailable", "dash-c1 (Suspended)").await;

    bed.world.registry.delete("Secret", "c1").await;
    bed.edit(json!({"overrides": null})).await;
    bed.reaches("WaveUnavailable", "dash-c1 (NotRegistered)")
        .await;

    bed.world
        .join("c1", &bed.world.b, "--label env=prod --label ring=main");
    bed.reaches("WaveUnavailable", "its members have left it")
        .await;
    assert_eq!(bed.tags().await[1..], [OLD; 3]);
    assert_eq!(bed.history(), [""; 0]);

    bed.ship("v2").await;
    bed.label("c3", json!({"ring": "canary"})).await;
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.history(), ["c3 v2", "c1 v2", "c2 v2", "c4 v2"]);
}

#[tokio::test]
async fn a_bad_override_for_a_cluster_that_was_down_is_rolled_back_there_alone() {
    let bed = Bed::start(json!({"progressDeadlineSeconds": 20, "onFailure": "Rollback"})).await;
    let labels = "--label env=prod --label site=far";
    let proxy = bed.world.join_through_proxy("c2", &bed.world.a, labels);
    proxy.set(|faults| faults.failing = Some((503, 1.0)));
    bed.reaches("MembersNotReady", "dash-c2: TargetClusterUnavailable")
        .await;
    let overrides = override_for(json!({"site": "far"}), json!({"image": {"tag": "bad"}}));
    let template = json!({"spec": {"image": {"tag": "v2"}}});
    bed.edit(json!({"template": template, "overrides": overrides}))
        .await;
    bed.wait_for(has_finished).await;
    assert_eq!(bed.history(), ["c1 v2", "c3 v2", "c4 v2"]);

    proxy.heal();
    let stalled = bed.reaches("RolledBack", "dash-c2").await;
    assert_eq!(bed.history(), ["c2 bad", "c2 2026.1"]);
    assert_eq!(bed.tags().await, ["v2", OLD, "v2", "v2"]);
    assert_eq!(stalled["status"]["readyMembers"], 4);
}

#[tokio::test]
async fn a_canary_that_flaps_fails_at_its_deadline_and_a_retry_gives_it_another() {
    let bed = Bed::start(json!({"onFailure": "Rollback"})).await;
    let (hub, canary) = (&bed.world.hub, &bed.world.b);
    let rollout = json!({"progressDeadlineSeconds": 15, "waves": canary_wave(600)});
    bed.edit(json!({"rollout": rollout, "template": {"spec": {"image": {"tag": "v2"}}}}))
        .await;
    bed.reaches("Soaking", "").await;
    wait::that("the failure", async || {
        take_down(&bed, canary, "dash-c1").await;
        bed.rollouts.release("dash-c1");
        hub.reaches("dash-c1", "Ready", "AllReady", "").await;
        hub.existing("HorizonFleet", "dash").await["status"]["failedRevision"].is_string()
    })
    .await;
    bed.reaches("RolledBack", "dash-c1").await;
    assert_eq!(bed.history(), ["c1 v2", "c1 2026.1"]);

    bed.edit(json!({"rollout": {"waves": canary_wave(1), "progressDeadlineSeconds": 600}}))
        .await;
    bed.reaches("RolledBack", "rollout retry dash -n").await;
    bed.annotate("horizon.c5c3.io/retry", "1").await;
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.history(), ["c1 v2", "c2 v2", "c3 v2", "c4 v2"]);
}

#[tokio::test]
async fn a_member_that_was_broken_beforehand_rolls_no_sound_change_back() {
    let bed = Bed::start(json!({"progressDeadlineSeconds": 20, "onFailure": "Rollback"})).await;
    take_down(&bed, &bed.world.b, "dash-c3").await;
    bed.reaches("MembersNotReady", "dash-c3").await;
    bed.ship("v2").await;
    let finished = bed.wait_for(has_finished).await;
    assert_eq!(bed.tags().await, ["v2"; 4]);
    assert_eq!(finished["status"]["failingMembers"][0]["name"], "dash-c3");
    assert_eq!(condition(&finished, "Ready")["reason"], "MembersNotReady");
}

#[tokio::test]
async fn what_a_policy_changes_in_a_member_is_no_drift() {
    let bed = Bed::start(json!({"maxUnavailable": 4})).await;
    let hub = &bed.world.hub;
    cap_replicas_at_two(hub).await;
    // The second write changes nothing in the stored spec, so it gives no new generation.
    for replicas in [5, 6] {
        let template = json!({"spec": {"deployment": {"replicas": replicas}}});
        bed.edit(json!({"template": template})).await;
        bed.reaches("AllMembersReady", "").await;
    }
    let member = hub.existing("Horizon", "dash-c1").await;
    assert_eq!(member["spec"]["deployment"]["replicas"], 2);
    assert_eq!(
        record_of(&member)["written"]["count"],
        3,
        "its creation, and one for each edit"
    );
}

async fn cap_replicas_at_two(hub: &Api) {
    let horizons = json!({
        "apiGroups": ["horizon.openstack.c5c3.io"],
        "apiVersions": ["*"],
        "resources": ["horizons"],
        "operations": ["CREATE", "UPDATE"],
    });
    let cap = json!([{"op": "replace", "path": "/spec/deployment/replicas", "value": 2}]);
    let is_over = "object.spec.?deployment.?replicas.orValue(0) > 2";
    let webhook = json!({
        "name": "cap.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": e2e::mutating_webhook::serve(&hub.plane, cap).unwrap(),
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": hub.namespace}},
        "rules": [horizons],
        "matchConditions": [{"name": "over", "expression": is_over}],
    });
    let configuration = json!({"webhooks": [webhook]});
    hub.put(
        "MutatingWebhookConfiguration",
        &hub.namespace,
        configuration,
    )
    .await;

    let large = horizon("probe", "", json!({"deployment": {"replicas": 5}}));
    wait::that("the policy to be in force", async || {
        let answer = hub.try_create(&large, "dryRun=All").await;
        answer.body["spec"]["deployment"]["replicas"] == 2
    })
    .await;
}
