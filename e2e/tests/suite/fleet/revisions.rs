//! Revisions and progress live in ControllerRevisions; the status only reports them.

use super::bed::Bed;
use crate::prelude::*;

#[tokio::test]
async fn a_fleet_of_818_kib_finishes_and_rolls_back_by_one_revision() {
    let bed = Bed::start(json!({"progressDeadlineSeconds": 25, "onFailure": "Rollback"})).await;
    let elsewhere = json!({"matchLabels": {"site": "none"}});
    let patch = json!({"extraConfig": {"NOTICE": "x".repeat(102 * 1024 + 256)}});
    let overrides = vec![json!({"clusterSelector": elsewhere, "patch": patch}); 8];
    let template = json!({"spec": {"image": {"tag": "v2"}}});
    bed.edit(json!({"template": template, "overrides": overrides}))
        .await;
    let finished = bed.reaches("AllMembersReady", "").await;
    assert!(finished["spec"].to_string().len() > 818 * 1024);
    assert_eq!(
        finished["status"]["lastGood"],
        json!({"name": finished["status"]["revision"]})
    );

    bed.history();
    bed.ship("bad").await;
    bed.reaches("RolledBack", "").await;
    assert_eq!(bed.history(), ["c1 bad", "c1 v2"]);
}

#[tokio::test]
async fn a_failure_outlasts_the_loss_of_the_status_and_of_the_failed_member() {
    let mut bed = Bed::start(json!({"progressDeadlineSeconds": 15})).await;
    let hub = bed.world.hub.clone();
    bed.ship("bad").await;
    bed.reaches("ProgressDeadlineExceeded", "dash-c1").await;

    bed.operator.stop(Signal::KILL).await;
    hub.merge("HorizonFleet", "dash/status", json!({"status": null}))
        .await;
    bed.label("c1", json!({"env": "test"})).await;
    bed.label("c2", json!({"ring": "canary"})).await;
    bed.operator.respawn();
    hub.wait_until_gone("Horizon", "dash-c1").await;
    bed.reaches("ProgressDeadlineExceeded", "dash-c1: WaitingForDeployment")
        .await;
    assert_eq!(bed.tags().await, ["2026.1"; 3]);

    let revisions = hub.list("ControllerRevision").await;
    let mut history: Vec<_> = revisions
        .iter()
        .map(|stored| {
            format!(
                "{} {}",
                stored["revision"],
                text(&stored["data"]["template"]["spec"]["image"]["tag"])
            )
        })
        .collect();
    history.sort();
    assert_eq!(history, ["1 2026.1", "2 bad"]);
    hub.delete("HorizonFleet", "dash").await;
    wait::that("the revisions to go", async || {
        hub.list("ControllerRevision").await.is_empty()
    })
    .await;
}

#[tokio::test]
async fn nothing_changes_while_a_revision_can_t_be_stored() {
    let bed = Bed::start(json!({})).await;
    let hub = &bed.world.hub;
    let one = json!({"count/controllerrevisions.apps": "1"});
    hub.put("ResourceQuota", "few", json!({"spec": {"hard": one}}))
        .await;
    hub.merge(
        "ResourceQuota",
        "few/status",
        json!({"status": {"hard": one, "used": one}}),
    )
    .await;
    let probe = object(
        "ControllerRevision",
        "probe",
        json!({"revision": 1, "data": {}}),
    );
    wait::that("the quota to be in force", async || {
        hub.try_create(&probe, "dryRun=All").await.code == 403
    })
    .await;

    bed.ship("v2").await;
    bed.reaches("RevisionError", "exceeded quota").await;
    assert_eq!(bed.tags().await, ["2026.1"; 4]);
    hub.delete("ResourceQuota", "few").await;
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.tags().await, ["v2"; 4]);
}
