//! Leader election.

use e2e::operator::Operator;

use crate::prelude::*;

const LEASE: &str = "horizon.openstack.c5c3.io";

async fn leads(replica: &Operator) -> bool {
    replica.metric("horizon_operator_leader", &[]).await == 1.0
}

#[tokio::test]
async fn only_the_leader_writes_and_a_standby_follows_a_stop_or_a_freeze() {
    let world = World::new().await;
    let mut first = world.operator("--leader-elect").await;
    wait::that("a leader", async || leads(&first).await).await;
    let mut second = world.operator("--leader-elect").await;
    world.land("one", "", json!({})).await;
    assert!(!leads(&second).await);
    assert_eq!(
        second
            .metric("horizon_operator_cluster_requests_total", &["write"])
            .await,
        0.0
    );

    assert_eq!(first.stop(Signal::TERM).await, Some(0));
    world.land("two", "", json!({})).await;
    assert!(leads(&second).await);

    // A leader that wakes up after its Lease has lapsed has work waiting, and must not do it.
    first.respawn();
    second.process.signal(Signal::STOP);
    world.land("three", "", json!({})).await;
    assert_eq!(
        world.registry.existing("Lease", LEASE).await["spec"]["leaseTransitions"],
        2
    );
    first.process.signal(Signal::STOP);
    world.hub.delete("Service", "one").await;
    second.process.signal(Signal::CONT);
    assert_eq!(second.ended().await, Some(1));
    assert_eq!(world.hub.get("Service", "one").await, None);
    first.process.signal(Signal::CONT);
}

#[tokio::test]
async fn a_lease_that_the_cobaltcore_operator_holds_is_respected() {
    let world = World::new().await;
    world.registry.put("Lease", LEASE, json!({"spec": {"holderIdentity": "cobaltcore", "leaseDurationSeconds": 3600, "renewTime": "2001-01-01T00:00:00.000000Z"}})).await;
    let operator = world.operator("--leader-elect").await;
    let looks = || {
        world
            .hub
            .plane
            .requests_of(&world.operator_account())
            .iter()
            .filter(|request| request["objectRef"]["resource"] == "leases")
            .count()
    };
    wait::that("a few attempts", async || looks() >= 3).await;
    assert!(!leads(&operator).await, "the holder's clock is not trusted");
    world
        .registry
        .merge("Lease", LEASE, json!({"spec": {"holderIdentity": ""}}))
        .await;
    wait::that("the release to be seen", async || leads(&operator).await).await;
}
