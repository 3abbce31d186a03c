//! The tutorial of `docs/fleets.md`, with the operator killed at each step.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    bed::{Bed, canary_wave, column, report},
    fleet,
};
use crate::{argo_cd::health, prelude::*};

/// c1 is the canary, c2 and c3 are in Europe, and c4 goes last.
fn manifest(tag: &str, cause: &str, window: Value) -> Value {
    let europe = json!({"name": "europe", "clusterSelector": {"matchLabels": {"region": "eu"}}, "requireApproval": true, "window": window});
    let rollout = json!({"waves": [canary_wave(3)[0], europe], "progressDeadlineSeconds": 15, "onFailure": "Rollback"});
    let fleet = fleet(json!({"template": {"spec": {"image": {"tag": tag}}}, "rollout": rollout}));
    merged(
        fleet,
        json!({"metadata": {"annotations": {"kubernetes.io/change-cause": cause}}}),
    )
}

/// It opens at the start of the first minute that is `seconds` away or more.
fn window_in(seconds: i64) -> (Value, Timestamp) {
    let later = Timestamp::now() + SignedDuration::from_secs(seconds + 59);
    let opens = Timestamp::from_second(later.as_second() / 60 * 60).unwrap();
    (
        json!({"schedule": opens.strftime("%M %H * * *").to_string(), "durationMinutes": 60, "timeZone": "UTC"}),
        opens,
    )
}

fn apply(bed: &Bed, manifest: &Value) {
    bed.world
        .hub
        .kubectl("apply -f -", &manifest.to_string())
        .ok();
}

#[tokio::test]
async fn a_change_is_previewed_approved_timed_and_undone_whenever_the_operator_dies() {
    let mut bed = Bed::start(json!({})).await;
    for cluster in ["c2", "c3"] {
        bed.world
            .cli(&format!("cluster label {cluster} region=eu"))
            .ok();
    }
    let (window, opens) = window_in(7200);
    let upgrade = manifest("2026.2", "upgrade", window);

    // Diff. It needs no operator.
    bed.operator.stop(Signal::KILL).await;
    let diff = report(bed.diff(&[&upgrade], "-o json"), 1);
    let groups = &diff["objects"][0]["groups"];
    assert_eq!(column(&groups[1]["clusters"], "cluster"), "c2 c3");
    assert_eq!(column(&groups[1]["clusters"], "wave"), "europe europe");
    assert_eq!(column(&groups[0]["fields"], "path"), "spec.image.tag");
    assert!(items(groups).iter().all(|group| group["restarts"] == true));

    // Apply. The old status must not pass for the new revision's.
    apply(&bed, &upgrade);
    let status = report(bed.rollout("status", "-o json"), 3);
    assert_eq!(
        (text(&status["reason"]), &status["revision"]),
        ("NotObservedYet", &Value::Null)
    );
    assert_contains(
        &bed.rollout("approve", "--wave europe --revision 1")
            .refusal(),
        "not acted on yet",
    );
    bed.operator.respawn();

    // Canary.
    assert_eq!(
        health(&bed.reaches("Soaking", "canary").await),
        "Progressing"
    );
    bed.operator.restart().await;
    assert_eq!(
        health(&bed.reaches("AwaitingApproval", "europe").await),
        "Suspended"
    );
    assert_eq!(bed.history(), ["c1 2026.2"]);
    bed.diff(&[&upgrade], "").ok();
    let status = report(bed.rollout("status", "-o json"), 3);
    assert_eq!(status["revision"], 2);
    assert_eq!(
        column(&status["waves"], "state"),
        "Passed InProgress Pending"
    );
    assert_eq!(
        column(&status["members"], "state"),
        "Updated Pending Pending Pending"
    );
    assert_contains(text(&status["commands"][0]), "--wave europe --revision 2");

    // Approve. A sync of the same file takes nothing back.
    bed.operator.stop(Signal::KILL).await;
    assert_contains(
        &bed.rollout("approve", "--wave europe --revision 1")
            .refusal(),
        "revision is 2, not 1",
    );
    assert_contains(
        &bed.rollout("approve", "--wave europe --revision 2").ok(),
        "releases: c2, c3\n",
    );
    apply(&bed, &upgrade);
    bed.operator.respawn();

    // Window.
    assert_eq!(
        health(&bed.reaches("OutsideWindow", "europe").await),
        "Suspended"
    );
    assert_eq!(
        report(bed.rollout("status", "-o json"), 3)["waitingUntil"],
        opens.to_string()
    );
    let (window, opens) = window_in(5);
    apply(&bed, &manifest("2026.2", "upgrade", window.clone()));
    bed.operator.restart().await;
    bed.world
        .hub
        .wait_for("Horizon", "dash-c2", |it| {
            it["spec"]["image"]["tag"] == "2026.2"
        })
        .await;
    assert!(Timestamp::now() >= opens, "it changed before {opens}");
    bed.operator.restart().await;
    bed.finishes();
    assert_eq!(bed.history(), ["c2 2026.2", "c3 2026.2", "c4 2026.2"]);

    // A failure.
    apply(&bed, &manifest("bad", "a slip", window));
    bed.reaches("RollingOut", "canary").await;
    bed.operator.restart().await;
    assert_eq!(bed.rollout("status", "--timeout 100s").code, 1);
    assert_eq!(health(&bed.reaches("RolledBack", "").await), "Degraded");
    bed.operator.restart().await;
    let status = report(bed.rollout("status", "-o json"), 1);
    assert_eq!(
        column(&status["members"], "state"),
        "RolledBack Pending Pending Pending"
    );
    assert_eq!(bed.history(), ["c1 bad", "c1 2026.2"]);

    // Undo. Every member runs that revision already.
    let deployments = bed.deployments().await;
    bed.operator.stop(Signal::KILL).await;
    assert_contains(&bed.rollout("undo", "").ok(), "back to revision 2");
    bed.operator.respawn();
    bed.finishes();
    assert_eq!(health(&bed.reaches("AllMembersReady", "").await), "Healthy");
    assert_eq!(bed.deployments().await, deployments);

    // History.
    bed.operator.restart().await;
    let history = &report(bed.rollout("history", "-o json"), 0)["revisions"];
    assert_eq!(
        column(history, "outcome"),
        "Finished Finished RolledBack Finished"
    );
    assert_eq!(column(history, "changeCause"), " upgrade a slip upgrade");
    assert_eq!(column(&history[1]["decisions"], "wave"), "europe");
    assert_contains(
        &bed.rollout("history", "--revision 3").ok(),
        r#"template.spec.image.tag: "2026.2" -> "bad""#,
    );
}
