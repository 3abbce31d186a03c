//! Revisions and progress live in ControllerRevisions; the status only reports them.

use e2e::fault_proxy::FaultProxy;

use super::{bed::Bed, fleet};
use crate::{isolation::operator_behind, prelude::*};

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

#[tokio::test]
async fn a_restored_fleet_waits_until_the_cache_shows_its_revisions() {
    let world = World::new().await;
    let hub = &world.hub;
    let proxy = FaultProxy::start(&hub.plane, "").unwrap();
    let scope = format!("--namespace={}", hub.namespace);
    let _operator = operator_behind(&world, &proxy, &scope).await;
    let has_number = |number: u32| move |it: &Value| it["status"]["revisionNumber"] == number;
    hub.apply(&fleet(json!({}))).await;
    hub.wait_for("HorizonFleet", "dash", has_number(1)).await;
    let mut restored = hub.list("ControllerRevision").await.remove(0);
    hub.kubectl("delete horizonfleet dash", "").ok();
    hub.wait_until_gone("ControllerRevision", name_of(&restored))
        .await;

    proxy.set(|faults| (faults.deaf, faults.only) = (true, "/controllerrevisions"));
    for field in ["resourceVersion", "ownerReferences"] {
        restored["metadata"][field].take();
    }
    hub.try_create(&restored, "").await.ok().unwrap();
    let requests = proxy.requests();
    let template = json!({"spec": {"image": {"tag": "v2"}}});
    hub.apply(&fleet(json!({"template": template}))).await;
    wait::that("several passes", async || proxy.requests() > requests + 10).await;
    assert_eq!(hub.names("ControllerRevision").await, [name_of(&restored)]);

    proxy.heal();
    proxy.set(|faults| faults.expiries += 1);
    hub.wait_for("HorizonFleet", "dash", has_number(2)).await;
}
