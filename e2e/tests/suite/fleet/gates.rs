//! A member runs only what was released to it, whoever is away, joins or edits it.

use super::bed::{Bed, column, gated_waves, report};
use crate::prelude::*;

async fn awaiting_approval() -> Bed {
    let bed = Bed::start(json!({})).await;
    let template = json!({"spec": {"image": {"tag": "v2"}}});
    bed.edit(json!({"rollout": {"waves": gated_waves()}, "template": template}))
        .await;
    bed.reaches("AwaitingApproval", "").await;
    assert_eq!(bed.history(), ["c1 v2"]);
    bed
}

#[tokio::test]
async fn a_wave_whose_clusters_are_away_still_awaits_its_approval() {
    let bed = awaiting_approval().await;
    let World { hub, a, b, .. } = &bed.world;
    let labels = "--label env=prod --label ring=main";
    let proxies = [("c2", a), ("c3", b), ("c4", a)]
        .map(|(cluster, target)| bed.world.join_through_proxy(cluster, target, labels));
    for proxy in &proxies {
        proxy.set(|faults| faults.failing = Some((503, 1.0)));
    }
    let is_away = |member: &&Value| member["reason"] == UNAVAILABLE;
    let are_all_away = |fleet: &Value| {
        let failing = items(&fleet["status"]["failingMembers"]);
        failing.iter().filter(is_away).count() == 3
    };
    let away = bed.wait_for(are_all_away).await;
    assert_eq!(condition(&away, "Ready")["reason"], "AwaitingApproval");
    let history = report(bed.rollout("history", "-o json"), 0);
    assert_eq!(
        column(&history["revisions"], "outcome"),
        "Finished InProgress"
    );

    bed.world.join("c5", b, labels);
    let joined = hub.existing("Horizon", "dash-c5").await;
    assert_eq!(joined["spec"]["image"]["tag"], "2026.1");
}

#[tokio::test]
async fn an_edit_by_hand_is_put_back_while_its_wave_waits() {
    let bed = awaiting_approval().await;
    let hub = &bed.world.hub;
    hub.edit("dash-c2", json!({"image": {"tag": "by-hand"}}))
        .await;
    let is_put_back = |member: &Value| member["spec"]["image"]["tag"] == "2026.1";
    hub.wait_for("Horizon", "dash-c2", is_put_back).await;
    hub.wait_for_event("dash", "EditedByHand").await;
    bed.reaches("AwaitingApproval", "").await;
}

#[tokio::test]
async fn after_a_rename_an_edited_file_still_goes_wave_by_wave() {
    let bed = Bed::start(json!({})).await;
    let World { hub, a, .. } = &bed.world;
    let put_policy = async |rule: &str| {
        let data = json!({"data": {"nova": rule}});
        hub.put("ConfigMap", "policy", data).await;
    };
    put_policy("a: b").await;
    let from = json!({"kind": "ConfigMap", "name": "policy", "key": "nova"});
    let policy = json!([{"service": "compute", "from": from}]);
    bed.edit(json!({"template": {"spec": {"policyFiles": policy}}}))
        .await;
    bed.finishes();

    let mut spec = hub.existing("HorizonFleet", "dash").await["spec"].take();
    spec["rollout"] = json!({"waves": gated_waves(), "paused": true});
    hub.put("HorizonFleet", "portal", json!({"spec": spec}))
        .await;
    let adopt = format!("fleet adopt portal --from dash -n {}", hub.namespace);
    bed.world.cli(&adopt).ok();
    hub.kubectl("delete horizonfleet dash", "").ok();
    let resume = json!({"spec": {"rollout": {"paused": false}}});
    hub.merge("HorizonFleet", "portal", resume).await;
    let awaits_approval = |fleet: &Value| condition(fleet, "Ready")["reason"] == "AwaitingApproval";
    let first = hub
        .wait_for("HorizonFleet", "portal", awaits_approval)
        .await;

    let before = bed.deployments().await;
    put_policy("a: c").await;
    hub.wait_for("HorizonFleet", "portal", |fleet| {
        fleet["status"]["revision"] != first["status"]["revision"] && awaits_approval(fleet)
    })
    .await;
    let now = bed.deployments().await;
    let changed: Vec<_> = now.iter().filter(|it| !before.contains(it)).collect();
    assert_eq!(changed.len(), 1, "{changed:?}");
    assert!(changed[0].starts_with("dash-c1 "));
    assert!(
        !json!(a.list("ConfigMap").await)
            .to_string()
            .contains("a: c")
    );
}
