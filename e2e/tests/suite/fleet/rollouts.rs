//! Rollouts that go on, stop or go back.

use super::bed::{Bed, canary_wave};
use crate::{login, prelude::*};

#[tokio::test]
async fn a_good_change_goes_wave_by_wave_and_a_bad_one_stops_at_the_canary_through_kills() {
    let mut bed = Bed::start(json!({"progressDeadlineSeconds": 20})).await;
    bed.rollouts.hold("dash-c2");
    bed.edit(json!({"rollout": {"paused": true, "waves": canary_wave(8)}}))
        .await;
    bed.ship("v2").await;
    assert_eq!(
        bed.reaches("Paused", "").await["status"]["updatedMembers"],
        0
    );
    bed.edit(json!({"rollout": {"paused": false}})).await;
    let soaking = bed.reaches("Soaking", "").await;
    assert_eq!(
        (
            &soaking["status"]["currentWave"],
            &condition(&soaking, "Progressing")["status"]
        ),
        (&json!("canary"), &json!("True"))
    );
    bed.operator.restart().await;
    // The second member doesn't come up yet, so the budget of one stays spent.
    bed.wait_for(|fleet| fleet["status"]["updatedMembers"] == 2)
        .await;
    bed.operator.restart().await;
    bed.operator.passes(4).await;
    assert_eq!(bed.tags().await, ["v2", "v2", "2026.1", "2026.1"]);
    bed.rollouts.release("dash-c2");
    let done = bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.history(), ["c1 v2", "c2 v2", "c3 v2", "c4 v2"]);
    assert_eq!(
        ["desiredMembers", "updatedMembers", "readyMembers"].map(|count| &done["status"][count]),
        [4, 4, 4]
    );

    bed.ship("bad").await;
    bed.reaches("RollingOut", "canary").await;
    bed.operator.restart().await;
    let halted = bed
        .reaches("ProgressDeadlineExceeded", "dash-c1: WaitingForDeployment")
        .await;
    assert_eq!(
        (
            &condition(&halted, "Stalled")["status"],
            &halted["status"]["failingMembers"][0]["cluster"]
        ),
        (&json!("True"), &json!("c1"))
    );
    assert_eq!(
        bed.world
            .hub
            .wait_for_event("dash", "ProgressDeadlineExceeded")
            .await["type"],
        "Warning"
    );
    bed.operator
        .metric_reaches("horizon_operator_fleet_stalled", &[], 1.0)
        .await;
    assert_contains(
        &bed.world
            .cli(&format!("status -n {}", bed.world.hub.namespace))
            .ok(),
        "halted in wave canary",
    );

    bed.world.join("c5", &bed.world.b, "--label env=prod");
    assert_eq!(
        bed.world.hub.existing("Horizon", "dash-c5").await["spec"]["image"]["tag"],
        "v2",
        "a newcomer gets the last good revision"
    );
    bed.world
        .hub
        .reaches("dash-c5", "Ready", "AllReady", "")
        .await;
    assert_eq!(bed.history(), ["c1 bad", "c5 v2"]);
    bed.ship("v3").await;
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.history(), ["c1 v3", "c2 v3", "c3 v3", "c4 v3", "c5 v3"]);
}

#[tokio::test]
async fn rollback_restores_every_updated_member_also_across_a_kill() {
    let mut bed = Bed::start(json!({"progressDeadlineSeconds": 25, "onFailure": "Rollback"})).await;
    let only_main = json!([{"clusterSelector": {"matchLabels": {"ring": "main"}}, "patch": {"image": {"tag": "bad"}}}]);
    bed.rollouts.hold("dash-c2");
    bed.edit(json!({"template": {"spec": {"image": {"tag": "v2"}}}, "overrides": only_main}))
        .await;
    bed.reaches("RollingBack", "").await;
    bed.operator.restart().await;
    bed.rollouts.release("dash-c2");
    let back = bed.reaches("RolledBack", "").await;
    assert_eq!(back["status"]["failedMembers"][0]["name"], "dash-c2");
    assert_eq!(bed.history(), ["c1 v2", "c2 bad", "c2 2026.1", "c1 2026.1"]);
    assert_eq!(
        (
            &back["status"]["failedRevision"],
            &back["status"]["readyMembers"]
        ),
        (&back["status"]["revision"], &json!(4))
    );

    bed.edit(json!({"overrides": null, "rollout": {"maxUnavailable": "50%"}}))
        .await;
    assert_eq!(
        bed.reaches("AllMembersReady", "").await["status"]["failedRevision"],
        Value::Null
    );
    assert_eq!(bed.tags().await, ["v2"; 4]);
}

#[tokio::test]
async fn a_cluster_that_is_already_down_is_passed_over_and_catches_up() {
    let bed = Bed::start(json!({})).await;
    let proxy = bed.world.join_through_proxy("c2", &bed.world.a, "");
    proxy.set(|faults| faults.failing = Some((503, 1.0)));
    bed.reaches("MembersNotReady", "dash-c2: TargetClusterUnavailable")
        .await;
    bed.ship("v2").await;
    bed.reaches("MembersNotReady", "dash-c2").await;
    assert_eq!(bed.history(), ["c1 v2", "c3 v2", "c4 v2"]);

    // As the only canary, it holds the others back.
    bed.label("c1", json!({"ring": "main"})).await;
    bed.label("c2", json!({"ring": "canary"})).await;
    bed.ship("v3").await;
    bed.reaches("WaveUnavailable", "dash-c2").await;
    proxy.heal();
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.history(), ["c2 v3", "c1 v3", "c3 v3", "c4 v3"]);
}

#[tokio::test]
async fn status_watch_shows_a_rollout_live() {
    let bed = Bed::start(json!({})).await;
    let mut status = std::process::Command::new(e2e::tools::operator());
    status
        .args([
            "status",
            "--watch",
            "-n",
            &bed.world.hub.namespace,
            "--kubeconfig",
        ])
        .arg(bed.world.hub.plane.admin_kubeconfig());
    let status = bed.world.sandbox.spawn("status", &mut status).unwrap();
    wait::that("the first page", async || status.log().contains("4/4")).await;
    bed.rollouts.hold("dash-c1");
    bed.ship("v2").await;
    wait::that("the progress", async || {
        status.log().contains("1/4") && status.log().contains("wave canary")
    })
    .await;
}

#[tokio::test]
async fn a_keystone_that_the_canary_s_pods_can_t_reach_stops_the_rollout() {
    let bed = Bed::start(json!({"progressDeadlineSeconds": 20})).await;
    // Newer pods send a report, which only the real ones on the node do.
    let template = json!({"spec": {"keystoneCheck": true, "deployment": {"templateVersion": 2}}});
    bed.edit(json!({"template": template, "rollout": {"requireKeystone": true}}))
        .await;
    bed.reaches("AllMembersReady", "").await;

    let canary = e2e::pods::Page::start();
    *canary.body.lock() = "unreachable";
    bed.rollouts.hold("dash-c1");
    bed.edit(json!({"template": {"spec": {"keystoneEndpoint": "http://wrong/v3"}}}))
        .await;
    bed.world.b.back_service("dash-c1", &canary).await;
    bed.rollouts.release("dash-c1");
    bed.reaches("ProgressDeadlineExceeded", "dash-c1: KeystoneUnreachable")
        .await;
    bed.world
        .hub
        .reaches("dash-c1", "Ready", "AllReady", "")
        .await;
    assert_eq!(
        bed.world.hub.existing("Horizon", "dash-c2").await["spec"]["keystoneEndpoint"],
        "http://keystone:5000/v3"
    );
}

#[tokio::test]
async fn a_failed_login_at_the_canary_is_rolled_back_and_reaches_no_other() {
    let bed = Bed::start(
        json!({"progressDeadlineSeconds": 40, "onFailure": "Rollback", "maxUnavailable": 3}),
    )
    .await;
    let World { hub, a, b, .. } = &bed.world;
    login::put_credentials(hub, login::PASSWORD).await;
    bed.edit(
        json!({"template": {"spec": login::login_check()}, "rollout": {"requireLogin": true}}),
    )
    .await;
    b.end_login_check("dash-c1", "LoggedIn").await;
    tokio::join!(
        a.end_login_check("dash-c2", "LoggedIn"),
        b.end_login_check("dash-c3", "LoggedIn"),
        a.end_login_check("dash-c4", "LoggedIn"),
    );
    bed.reaches("AllMembersReady", "").await;

    bed.ship("throws").await;
    b.end_login_check("dash-c1", "PageFailed").await;
    hub.reaches("dash-c1", "Ready", "AllReady", "").await;
    b.end_login_check("dash-c1", "LoggedIn").await;
    bed.reaches("RolledBack", "dash-c1: PageFailed").await;
    assert_eq!(bed.history(), ["c1 throws", "c1 2026.1"]);
}
