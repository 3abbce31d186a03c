//! A member that nobody can see neither proves a change nor excuses one.

use e2e::pods::Rollouts;
use k8s_openapi::jiff::Timestamp;

use super::{
    bed::{Bed, canary_wave, column, gated_waves, override_for, report},
    fleet,
};
use crate::{
    login::{PASSWORD, login_check, put_credentials},
    prelude::*,
};

fn no_pods() -> Value {
    json!({"readyReplicas": 0, "availableReplicas": 0})
}

/// The members, as `rollout status` has them now.
fn seats(bed: &Bed) -> Value {
    report(bed.rollout("status", "-o json"), 3)["members"].take()
}

#[tokio::test]
async fn members_whose_login_checks_start_over_still_change_one_at_a_time() {
    let bed = Bed::start(json!({"maxUnavailable": 4, "onFailure": "Rollback"})).await;
    let World { hub, a, b, .. } = &bed.world;
    put_credentials(hub, PASSWORD).await;
    bed.edit(json!({"template": {"spec": login_check()}})).await;
    for (target, member) in [(b, "c1"), (a, "c2"), (b, "c3"), (a, "c4")] {
        let member = format!("dash-{member}");
        target.end_login_check(&member, "LoggedIn").await;
    }
    bed.reaches("AllMembersReady", "").await;

    let rollout = json!({"waves": gated_waves(), "requireLogin": true, "maxUnavailable": 1});
    let overrides = override_for(json!({"ring": "main"}), json!({"image": {"tag": "bad"}}));
    bed.edit(json!({"rollout": rollout, "overrides": overrides}))
        .await;
    bed.reaches("AwaitingApproval", "").await;
    put_credentials(hub, "a new password").await;
    bed.wait_for(|fleet| fleet["status"]["readyMembers"] == 0)
        .await;

    bed.edit(json!({"rollout": {"progressDeadlineSeconds": 10}}))
        .await;
    bed.reaches("AwaitingApproval", "").await;
    bed.approve("main").await;
    let ended = ["RolledBack", "MembersNotReady"];
    let reason = bed.reaches_one_of(&ended).await;
    assert_eq!(bed.history(), ["c2 bad", "c2 2026.1"]);
    assert_eq!(reason, "RolledBack");
}

#[tokio::test]
async fn a_canary_that_breaks_while_the_operator_is_stopped_holds_the_change() {
    let mut bed = Bed::start(json!({})).await;
    let rollout = json!({"waves": canary_wave(8), "progressDeadlineSeconds": 10});
    bed.edit(json!({"rollout": rollout, "template": {"spec": {"image": {"tag": "v2"}}}}))
        .await;
    bed.reaches("Soaking", "").await;
    bed.operator.stop(Signal::KILL).await;
    let end_of_the_soak = Timestamp::now().as_second() + 9;
    bed.rollouts.hold("dash-c1");
    bed.world.b.report_rollout("dash-c1", no_pods()).await;
    wait::that("the soak's end by the clock", async || {
        Timestamp::now().as_second() > end_of_the_soak
    })
    .await;

    bed.operator.respawn();
    let ended = ["ProgressDeadlineExceeded", "MembersNotReady"];
    let reason = bed.reaches_one_of(&ended).await;
    assert_eq!(bed.history(), ["c1 v2"]);
    assert_eq!(reason, "ProgressDeadlineExceeded");
}

#[tokio::test]
async fn a_canary_whose_cluster_refuses_the_watch_is_unknown_and_says_why() {
    let bed = Bed::start(json!({})).await;
    let (hub, canary) = (&bed.world.hub, &bed.world.b);
    let labels = "--label env=prod --label ring=canary";
    let proxy = bed.world.join_through_proxy("c1", canary, labels);
    let fenced = json!({"ingress": [{"namespaceSelector": {}}]});
    let template = json!({"spec": {"image": {"tag": "v2"}, "networkPolicy": fenced}});
    bed.edit(json!({"rollout": {"waves": canary_wave(15)}, "template": template}))
        .await;
    bed.reaches("Soaking", "").await;

    let account = bed.world.account_on("c1").await;
    let role = format!("{}:dashboards", account.split_once('/').unwrap().1);
    let granted = canary.existing("ClusterRole", &role).await["rules"].take();
    let refuse = async |refused: &[&str]| {
        let mut rules = granted.clone();
        for rule in rules.as_array_mut().unwrap() {
            if rule["resources"][0] == "deployments" {
                let verbs = rule["verbs"].as_array_mut().unwrap();
                verbs.retain(|verb| !refused.contains(&text(verb)));
            }
        }
        let patch = json!({"rules": rules});
        canary.merge("ClusterRole", &role, patch).await;
    };
    refuse(&["list", "watch"]).await;
    wait::that("the refusal", async || {
        proxy.set(|faults| faults.endings += 1);
        bed.operator.process.log().contains("cannot list resource")
    })
    .await;
    bed.rollouts.hold("dash-c1");
    canary.report_rollout("dash-c1", no_pods()).await;

    let has_moved = |fleet: &Value| condition(fleet, "Ready")["reason"] != "Soaking";
    let moved = bed.wait_for(has_moved).await;
    assert_eq!(moved["status"]["currentWave"], "canary");
    hub.reaches("dash-c1", "Available", "PodsUnknown", "").await;
    let seat = &seats(&bed)[0];
    assert_eq!([&seat["state"], &seat["health"]], ["Unknown", "Unknown"]);
    assert_contains(text(&seat["message"]), "is forbidden");
    assert_eq!(bed.history(), ["c1 v2"]);

    // A list alone is out of date a moment later.
    refuse(&["watch"]).await;
    bed.rollouts.release("dash-c1");
    hub.reaches("dash-c1", "SecretsReady", "SecretsError", "cannot watch")
        .await;
    refuse(&[]).await;
    bed.reaches("AllMembersReady", "").await;
}

#[tokio::test]
async fn the_members_of_a_stopped_shard_are_unknown_and_hold_their_wave() {
    let world = World::new().await;
    let shard = async |selector: &str| {
        let flags = format!("--leader-elect --shard-selector={selector}");
        world.operator(&flags).await
    };
    let operator = shard("!horizon.c5c3.io/shard").await;
    let mut east = shard("horizon.c5c3.io/shard=east").await;
    let labels = "--label env=prod --label ring=canary --label horizon.c5c3.io/shard=east";
    world.join("c1", &world.b, labels);
    world.join("c2", &world.a, "--label env=prod");
    let rollout = json!({"waves": canary_wave(0)});
    world.hub.apply(&fleet(json!({"rollout": rollout}))).await;
    let bed = Bed {
        rollouts: Rollouts::play(vec![world.a.clone(), world.b.clone()]),
        operator,
        world,
    };
    bed.reaches("AllMembersReady", "").await;

    east.stop(Signal::TERM).await;
    bed.reaches("MembersNotReady", "dash-c1: NotReconciled")
        .await;
    bed.ship("v2").await;
    bed.reaches("MembersUnknown", "shard for its cluster has stopped")
        .await;
    assert_eq!(column(&seats(&bed), "state"), "Unknown Pending");
    assert_eq!(bed.tags().await, ["2026.1"; 2]);

    east.respawn();
    bed.reaches("AllMembersReady", "").await;
}
