//! Fleets that the earlier release leaves in each stage of a rollout, and how each must end.

use e2e::{
    api::{condition, object},
    merged,
    pods::Rollouts,
    world::{World, horizon},
};
use serde_json::{Value, json};

const URL: &str = "https://help.test/?a=1&b=2";

/// Whether the child is of a member that only the earlier release's fault has kept from its change.
pub fn is_due_to_change(child: &str) -> bool {
    child.starts_with("wedged-c2") || child.starts_with("wedged-c3")
}

fn waves(canary: Value, main: Value) -> Value {
    let wave = |name, more| {
        let selector = json!({"matchLabels": {"ring": name}});
        merged(json!({"name": name, "clusterSelector": selector}), more)
    };
    json!({"rollout": {"waves": [wave("canary", canary), wave("main", main)]}})
}

/// Gives the token of the approval that is awaited. Format version 1 has neither approvals nor
/// ControllerRevisions, so there one fleet is paused instead, and none can be wedged.
pub async fn start(world: &World, rollouts: &Rollouts, is_version_1: bool) -> Option<Value> {
    for (cluster, ring) in [("c1", "canary"), ("c2", "main"), ("c3", "main")] {
        let labels = format!("--label env=prod --label ring={ring}");
        world.join(cluster, &world.b, &labels);
    }
    for (name, on_failure) in [
        ("going", "Halt"),
        ("failing", "Rollback"),
        ("halted", "Halt"),
        ("back", "Rollback"),
        ("soaking", "Halt"),
        ("gated", "Halt"),
        ("wedged", "Halt"),
    ] {
        let spec = json!({
            "clusterSelector": {"matchLabels": {"env": "prod"}},
            "template": {"spec": horizon("", "", json!({}))["spec"]},
            "rollout": {"onFailure": on_failure},
        });
        let spec = merged(spec, waves(json!({}), json!({})));
        let fleet = object("HorizonFleet", name, json!({"spec": spec}));
        world.hub.apply(&fleet).await;
        reaches(world, name, "AllMembersReady").await;
    }

    let short_deadline = json!({"rollout": {"progressDeadlineSeconds": 10}});
    ship(world, "halted", "bad", short_deadline.clone()).await;
    ship(world, "back", "bad", short_deadline).await;
    rollouts.hold("going-c2");
    ship(world, "going", "v2", json!({})).await;
    let bad_beyond_the_canary = json!({
        "overrides": [{"clusterSelector": {"matchLabels": {"ring": "main"}}, "patch": {"image": {"tag": "bad"}}}],
    });
    ship(world, "failing", "v2", bad_beyond_the_canary).await;
    let long_soak = waves(json!({"soakSeconds": 600}), json!({}));
    ship(world, "soaking", "v2", long_soak).await;
    let help = json!({"template": {"spec": {"extraConfig": {"HELP": {"help_url": URL}}}}});
    ship(world, "wedged", "v2", help).await;

    reaches(world, "halted", "ProgressDeadlineExceeded").await;
    reaches(world, "back", "RolledBack").await;
    reaches(world, "soaking", "Soaking").await;
    for name in ["going", "failing"] {
        let has_two = |fleet: &Value| fleet["status"]["updatedMembers"] == 2;
        world.hub.wait_for("HorizonFleet", name, has_two).await;
        world.hub.lands(&format!("{name}-c2")).await;
    }
    if is_version_1 {
        ship(world, "gated", "v2", json!({"rollout": {"paused": true}})).await;
        reaches(world, "gated", "Paused").await;
        reaches(world, "wedged", "AllMembersReady").await;
        return None;
    }
    reaches(world, "wedged", "RevisionError").await;
    let gate = waves(json!({}), json!({"requireApproval": true}));
    ship(world, "gated", "v2", gate).await;
    let mut gated = reaches(world, "gated", "AwaitingApproval").await;
    Some(gated["status"]["pendingApprovals"][0]["token"].take())
}

pub async fn finish(world: &World, rollouts: &Rollouts, token: Option<Value>) {
    let ends_with = async |fleet: &str, reason: &str, changes: &[&str]| {
        let ended = reaches(world, fleet, reason).await;
        let changes: Vec<_> = changes.iter().map(|it| format!("{fleet}-{it}")).collect();
        assert_eq!(rollouts.take_history(), changes);
        ended
    };
    let (rest, all) = (["c2 v2", "c3 v2"], ["c1 v2", "c2 v2", "c3 v2"]);

    let was_wedged = token.is_some();
    ends_with(
        "wedged",
        "AllMembersReady",
        if was_wedged { &rest } else { &[] },
    )
    .await;
    let member = world.hub.existing("Horizon", "wedged-c3").await;
    assert_eq!(member["spec"]["extraConfig"]["HELP"]["help_url"], URL);
    ends_with("halted", "ProgressDeadlineExceeded", &[]).await;
    ends_with("back", "RolledBack", &[]).await;

    rollouts.release("going-c2");
    let done = ends_with("going", "AllMembersReady", &["c3 v2"]).await;
    let status = &done["status"];
    assert_eq!(status["lastGood"]["name"], status["revision"]);

    let deadline = json!({"rollout": {"progressDeadlineSeconds": 10}});
    edit(world, "failing", deadline).await;
    ends_with("failing", "RolledBack", &["c2 2026.1", "c1 2026.1"]).await;

    ship(world, "halted", "v3", json!({})).await;
    ends_with("halted", "AllMembersReady", &["c1 v3", "c2 v3", "c3 v3"]).await;

    ends_with("soaking", "Soaking", &[]).await;
    edit(
        world,
        "soaking",
        waves(json!({"soakSeconds": 5}), json!({})),
    )
    .await;
    ends_with("soaking", "AllMembersReady", &rest).await;

    if let Some(token) = token {
        ends_with("gated", "AwaitingApproval", &[]).await;
        let approval =
            json!({"metadata": {"annotations": {"approve.horizon.c5c3.io/main": token}}});
        world.hub.merge("HorizonFleet", "gated", approval).await;
        ends_with("gated", "AllMembersReady", &rest).await;
    } else {
        ends_with("gated", "Paused", &[]).await;
        edit(world, "gated", json!({"rollout": {"paused": false}})).await;
        ends_with("gated", "AllMembersReady", &all).await;
    }
    let back = world.hub.existing("HorizonFleet", "back").await;
    assert_eq!(condition(&back, "Ready")["reason"], "RolledBack");
}

async fn edit(world: &World, fleet: &str, spec: Value) {
    let patch = json!({"spec": spec});
    world.hub.merge("HorizonFleet", fleet, patch).await;
}

async fn ship(world: &World, fleet: &str, tag: &str, more: Value) {
    let spec = merged(json!({"template": {"spec": {"image": {"tag": tag}}}}), more);
    edit(world, fleet, spec).await;
}

async fn reaches(world: &World, fleet: &str, reason: &str) -> Value {
    world
        .hub
        .wait_for_condition("HorizonFleet", fleet, "Ready", reason, "")
        .await
}
