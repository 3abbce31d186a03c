//! The `rollout` commands that the story leaves out.

use e2e::{
    chart::{RELEASE, Release},
    pods::Rollouts,
};

use super::{
    bed::{Bed, canary_wave, column, report},
    fleet,
};
use crate::{argo_cd::health, prelude::*};

#[tokio::test]
async fn a_pause_and_a_hold_keep_members_as_they_are_and_a_skip_passes_a_held_canary() {
    let bed = Bed::start(json!({})).await;
    bed.edit(json!({"rollout": {"heldClusters": ["c4"]}})).await;
    bed.rollout("pause", "").ok();
    bed.ship("v2").await;
    assert_eq!(health(&bed.reaches("Paused", "").await), "Suspended");
    assert_eq!(bed.rollout("status", "--timeout 1s").code, 3);
    assert_contains(
        &bed.rollout("hold", "--cluster c1 --cluster c9").refusal(),
        "no member on cluster c9",
    );
    bed.rollout("hold", "--cluster c1").ok();
    bed.wait_for(|fleet| fleet["status"]["heldClusters"] == json!(["c1", "c4"]))
        .await;
    bed.rollout("resume", "").ok();
    bed.reaches("WaveUnavailable", "").await;
    assert_eq!(bed.history(), [""; 0]);

    assert_contains(
        &bed.rollout("skip", "--wave canry --revision 2").refusal(),
        "canary",
    );
    assert_contains(
        &bed.rollout("skip", "--wave canary --revision 2").ok(),
        "wave remaining: c2, c3\n",
    );
    bed.reaches("MembersHeld", "").await;
    assert_eq!(
        column(
            &report(bed.rollout("status", "-o json"), 0)["members"],
            "state"
        ),
        "Held Updated Updated Held"
    );
    bed.rollout("release", "--cluster c1 --cluster c4").ok();
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.tags().await, ["v2"; 4]);
    assert_contains(&bed.rollout("history", "").ok(), "canary skipped");
}

#[tokio::test]
async fn a_skip_says_what_the_next_wave_still_waits_for() {
    let bed = Bed::start(json!({})).await;
    let leap_day = json!({"schedule": "0 0 29 2 *", "durationMinutes": 1});
    let main =
        json!({"name": "main", "clusterSelector": {}, "requireApproval": true, "window": leap_day});
    bed.edit(json!({"rollout": {"waves": [canary_wave(600)[0], main]}}))
        .await;
    bed.ship("v2").await;
    bed.reaches("Soaking", "canary").await;
    assert_contains(
        &bed.rollout("skip", "--wave canary --revision 2").ok(),
        "c2, c3, c4\nThey wait for the wave's approval.\nThey wait for the wave's window",
    );
    bed.reaches("AwaitingApproval", "main").await;
}

#[tokio::test]
async fn a_restart_reaches_every_pod_and_a_retry_needs_a_failure() {
    let bed = Bed::start(json!({"progressDeadlineSeconds": 5})).await;
    assert_contains(&bed.rollout("retry", "").refusal(), "has not failed");
    assert_contains(&bed.rollout("undo", "").refusal(), "no earlier revision");
    bed.rollouts.hold("dash-c1");
    bed.rollout("restart", "").ok();
    assert_eq!(bed.rollout("status", "--timeout 100s").code, 1);
    assert_contains(&bed.rollout("restart", "").refusal(), "has failed");
    let is_restarted = |deployment: &Value| {
        deployment["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"].is_string()
    };
    assert!(!is_restarted(
        &bed.world.a.existing("Deployment", "dash-c2").await
    ));

    bed.edit(json!({"rollout": {"progressDeadlineSeconds": 600}}))
        .await;
    bed.rollout("retry", "").ok();
    assert_eq!(bed.rollout("status", "").code, 3);
    bed.rollouts.release("dash-c1");
    bed.finishes();
    for target in [&bed.world.a, &bed.world.b] {
        assert!(target.list("Deployment").await.iter().all(is_restarted));
    }

    let synced = fleet(json!({"rollout": {"waves": canary_wave(0)}}));
    bed.world
        .hub
        .try_apply_as("kustomize-controller", &synced)
        .await
        .ok()
        .unwrap();
    let undo = bed.rollout("undo", "--dry-run");
    assert_contains(&undo.stderr, "warning: Flux applies fleet");
    assert_contains(&undo.ok(), "would go back to revision 1");
    assert_eq!(report(bed.rollout("status", "-o json"), 0)["revision"], 2);
}

#[tokio::test]
async fn the_history_names_whom_the_api_server_authenticated_and_nobody_can_forge_that() {
    let mut release = Release::install("").await;
    let _operator = release.replica(RELEASE, "").await;
    let (world, hub) = (&release.world, &release.world.hub);
    world.join("a", &world.a, "--label env=prod");
    let _rollouts = Rollouts::play(vec![world.a.clone()]);
    let wave = json!({"name": "all", "clusterSelector": {}, "requireApproval": true});
    let window =
        json!({"schedule": "0 22 * * 2", "durationMinutes": 60, "timeZone": "Europe/Bonn"});
    let slip =
        fleet(json!({"rollout": {"waves": [merged(wave.clone(), json!({"window": window}))]}}));
    assert_contains(
        &hub.try_create(&slip, "").await.ok().unwrap_err(),
        "spec.rollout.waves[0].window.timeZone",
    );

    hub.apply(&fleet(json!({"rollout": {"waves": [wave]}})))
        .await;
    let waiting = hub
        .wait_for("HorizonFleet", "dash", |it| {
            it["status"]["waiting"].is_object()
        })
        .await;
    let (name, token) = (
        "approve.horizon.c5c3.io/all",
        text(&waiting["status"]["pendingApprovals"][0]["token"]),
    );
    let forged = json!({name: "mallory"});
    let line = format!(
        "annotate horizonfleet dash --as alice --as-group system:masters {name}={token} horizon.c5c3.io/signatures={forged}"
    );
    hub.kubectl(&line, "").ok();
    let rollout = |verb: &str, flags: &str| {
        world.cli(&format!("rollout {verb} dash -n {} {flags}", hub.namespace))
    };
    rollout("status", "--timeout 100s").ok();
    assert_contains(&rollout("history", "").ok(), "all approved by alice");
    assert_contains(
        text(&hub.wait_for_event("dash", "WaveApproved").await["message"]),
        "alice",
    );
    assert_eq!(release.refusals(), [""; 0]);
}

#[tokio::test]
async fn an_abort_and_an_undo_now_are_offered_and_wait_for_no_window() {
    let bed = Bed::start(json!({})).await;
    assert_contains(&bed.rollout("abort", "").refusal(), "nothing to abort");
    bed.ship("v2").await;
    bed.finishes();
    bed.history();

    bed.ship("bad").await;
    bed.reaches("RollingOut", "canary").await;
    bed.world
        .b
        .wait_for("Deployment", "dash-c1", |it| {
            it.to_string().contains(":bad")
        })
        .await;
    let leap_day = json!({"schedule": "0 0 29 2 *", "durationMinutes": 1});
    let closed = merged(canary_wave(0)[0].take(), json!({"window": leap_day}));
    bed.edit(json!({"rollout": {"waves": [closed]}})).await;
    assert_contains(&bed.rollout("abort", "").ok(), "Aborted revision 3");
    bed.reaches("RolledBack", "aborted").await;
    assert_eq!(bed.tags().await, ["v2"; 4]);
    assert_contains(&bed.rollout("abort", "").ok(), "rolled back already");
    assert_contains(&bed.rollout("history", "").ok(), "aborted");

    bed.rollout("undo", "--to-revision 1").ok();
    bed.reaches("OutsideWindow", "canary").await;
    let offered = report(bed.rollout("status", "-o json"), 3)["commands"].take();
    assert!(text(&offered[0]).ends_with(" --now"), "{offered}");
    assert_contains(&bed.rollout("undo", "--now").ok(), "for no window");
    bed.finishes();
    assert!(!bed.tags().await.contains(&"v2".into()));

    bed.ship("v4").await;
    bed.reaches("OutsideWindow", "canary").await;
}
