//! What becomes of the dashboards when a fleet is deleted.

use super::{
    bed::{Bed, canary_wave},
    fleet,
};
use crate::prelude::*;

#[tokio::test]
async fn a_fleet_that_is_to_keep_its_dashboards_does_so_however_it_is_deleted() {
    let mut bed = Bed::start(json!({})).await;
    let (hub, before) = (bed.world.hub.clone(), bed.deployments().await);
    let by_annotation =
        json!({"metadata": {"annotations": {"horizon.c5c3.io/keep-children": "true"}}});
    let by_policy = json!({"spec": {"deletionPolicy": "Keep"}});
    for (patch, cascade) in [
        (&by_annotation, "background"),
        (&by_policy, "foreground"),
        (&json!({}), "orphan"),
    ] {
        // The operator has no moment to act between the two.
        bed.operator.stop(Signal::KILL).await;
        hub.merge("HorizonFleet", "dash", patch.clone()).await;
        hub.kubectl(
            &format!("delete horizonfleet dash --wait=false --cascade={cascade}"),
            "",
        )
        .ok();
        bed.operator.respawn();
        hub.wait_until_gone("HorizonFleet", "dash").await;
        wait::that("four Horizons without an owner", async || {
            let left = hub.list("Horizon").await;
            left.len() == 4
                && left
                    .iter()
                    .all(|it| items(&it["metadata"]["ownerReferences"]).is_empty())
        })
        .await;

        hub.apply(&fleet(json!({"rollout": {"waves": canary_wave(0)}})))
            .await;
        bed.reaches("AllMembersReady", "").await;
        assert_eq!(bed.deployments().await, before, "{cascade}");
    }

    hub.kubectl("delete horizonfleet dash", "").ok();
    assert_eq!(hub.names("Horizon").await, [""; 0]);
    assert_eq!(bed.deployments().await, [""; 0]);
}
