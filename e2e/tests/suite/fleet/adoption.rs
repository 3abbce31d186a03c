//! Horizons move into a fleet, out of it and to another, and no pod restarts.

use e2e::operator::Outcome;

use super::{bed::Bed, fleet};
use crate::prelude::*;

impl Bed {
    fn fleet_command(&self, line: &str) -> Outcome {
        self.world
            .cli(&format!("fleet {line} -n {}", self.world.hub.namespace))
    }
}

#[tokio::test]
async fn a_detached_member_is_left_alone_until_it_is_adopted_again() {
    let bed = Bed::start(json!({})).await;
    let (hub, before) = (&bed.world.hub, bed.deployments().await);
    assert_contains(
        &bed.fleet_command("detach dash dash-c22").refusal(),
        "did you mean dash-c2?",
    );
    bed.fleet_command("detach dash dash-c2").ok();
    bed.reaches("AllMembersReady", "a detached Horizon: c2")
        .await;
    assert_eq!(bed.deployments().await, before);
    let detached = hub.existing("Horizon", "dash-c2").await;
    assert_eq!(detached["metadata"]["ownerReferences"], Value::Null);

    bed.ship("2026.2").await;
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.tags().await, ["2026.2", "2026.1", "2026.2", "2026.2"]);
    assert_contains(
        &bed.fleet_command("adopt dash dash-c2").refusal(),
        "would change spec.image.tag;",
    );

    bed.fleet_command("adopt dash dash-c2 --allow-changes").ok();
    bed.wait_for(|fleet| fleet["status"]["updatedMembers"] == 4)
        .await;
    assert_eq!(bed.tags().await, ["2026.2"; 4]);
}

#[tokio::test]
async fn a_horizon_is_adopted_and_a_fleet_renamed_without_a_restart() {
    let bed = Bed::start(json!({})).await;
    let hub = &bed.world.hub;
    bed.world.join("c5", &bed.world.a, "--label env=new");
    bed.world.land("own", "c5", json!({})).await;
    bed.world
        .cluster_reaches("c5", "Ready", "Connected", "")
        .await;
    let before = bed.deployments().await;

    let mut renamed =
        fleet(json!({"clusterSelector": {"matchLabels": null}, "rollout": {"paused": true}}));
    renamed["metadata"]["name"] = "all".into();
    hub.apply(&renamed).await;
    for (line, refusal) in [
        ("adopt dash own", "doesn't select cluster c5"),
        ("adopt all own dash-c1", "pass --from dash"),
    ] {
        assert_contains(&bed.fleet_command(line).refusal(), refusal);
    }
    assert_contains(
        &bed.fleet_command("adopt all own").ok(),
        "Adopted Horizon own",
    );
    bed.fleet_command("adopt all --from dash").ok();
    bed.wait_for(|fleet| fleet["status"]["desiredMembers"] == 0)
        .await;
    hub.kubectl("delete horizonfleet dash", "").ok();
    hub.merge(
        "HorizonFleet",
        "all",
        json!({"spec": {"rollout": {"paused": false}}}),
    )
    .await;
    hub.wait_for_condition("HorizonFleet", "all", "Ready", "AllMembersReady", "")
        .await;

    assert_eq!(bed.deployments().await, before);
    let labelled = hub.kubectl("get horizons -l horizon.c5c3.io/fleet=all -o name", "");
    assert_eq!(labelled.ok().lines().count(), 5);
}
