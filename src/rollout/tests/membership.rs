//! When a member is deleted, released or left alone.

use std::sync::Arc;

use serde_json::json;

use super::{
    model::Event::{ConfirmRemoval, EditByHand, Label, RestoreWithoutStatus, Ship, Wait},
    rules::settled,
    world::World,
};
use crate::{
    api::{
        RemovalPolicy,
        deletion::DeletionPolicy::{Delete, Keep},
    },
    rollout::{
        observed::{Horizon, Neighbour, Observed},
        outcome::Outcome,
        plan::{
            self,
            membership::teardown::{self, Teardown},
            writes::MemberWrite,
        },
        status,
        targets::Targets,
    },
};

fn describe(writes: &[MemberWrite]) -> String {
    let described = writes.iter().map(|write| {
        let verb = match write {
            MemberWrite::Create { .. } => "create",
            MemberWrite::Change { .. } => "change",
            MemberWrite::Note { .. } => "note",
            MemberWrite::Label { .. } => "label",
            MemberWrite::Delete(_) => "delete",
            MemberWrite::Release(_) => "release",
        };
        format!("{verb} {}", write.name())
    });
    described.collect::<Vec<_>>().join(", ")
}

#[test]
fn a_deleted_fleet_goes_once_its_members_have_gone_or_are_released() {
    let world = settled(1);
    let member = Horizon::clone(&world.observe(world.fleet()).members[0]);
    let going = Horizon {
        is_deleting: true,
        ..member.clone()
    };
    for (policy, finalizer, owned, expected) in [
        (Delete, "", Some(&member), "delete dash-c1"),
        (Keep, "", Some(&member), "release dash-c1"),
        (Delete, "orphan", Some(&member), "release dash-c1"),
        (Delete, "", Some(&going), ""),
        (Delete, "", None, "done"),
    ] {
        let mut fleet = world.fleet().stored.clone();
        fleet.deletion_policy = policy;
        fleet.finalizers.push(finalizer.into());
        let owned = Vec::from_iter(owned.cloned());
        let found = match teardown::plan(&fleet, &owned) {
            Teardown::UnderWay(writes) => describe(&writes),
            Teardown::Done => "done".into(),
        };
        assert_eq!(found, expected);
    }
}

#[test]
fn a_fleet_backs_off_from_a_writer_who_keeps_editing_a_member() {
    let mut world = settled(1);
    for _ in 0..300 {
        world.play(&[EditByHand(2), Wait(2)]).unwrap();
    }
    assert_eq!((world.log.len(), world.reason()), (16, "WritersConflict"));
    world.play(&[Wait(700)]).unwrap();
    assert_eq!((world.log.len(), world.reason()), (17, "AllMembersReady"));
}

#[test]
fn the_removal_policy_decides_what_becomes_of_a_member_whose_cluster_leaves() {
    use RemovalPolicy::{Automatic, Confirm, Keep};
    const WAITS: &str = "RemovalNeedsConfirmation";
    const READY: &str = "AllMembersReady";
    for (policy, then, writes, reason) in [
        (Automatic, &[][..], "c2 deleted", READY),
        (Automatic, &[RestoreWithoutStatus], "", WAITS),
        (Confirm, &[], "", WAITS),
        (Confirm, &[Wait(5), ConfirmRemoval], "c2 deleted", READY),
        (Keep, &[], "c2 released", READY),
        (
            Keep,
            &[Wait(65), Label(2, "env", "prod")],
            "c2 released",
            READY,
        ),
    ] {
        let mut world = settled(1);
        world.edit(|wish| wish.removal = policy);
        world.play(&[Wait(2), Label(2, "env", "none")]).unwrap();
        world.play(then).unwrap();
        world.play(&[Wait(70)]).unwrap();
        let found = (world.log.join(", "), world.reason());
        assert_eq!(found, (writes.into(), reason), "{policy:?} {then:?}");
    }
}

#[test]
fn a_member_that_was_kept_is_not_deleted_by_a_change_of_the_policy() {
    let mut world = settled(1);
    world.edit(|wish| wish.removal = RemovalPolicy::Keep);
    world.play(&[Label(2, "env", "none"), Wait(70)]).unwrap();
    world.edit(|wish| wish.removal = RemovalPolicy::Automatic);
    world.play(&[Wait(70)]).unwrap();
    assert_eq!(world.log, ["c2 released"]);
    assert_eq!(world.reason(), "RemovalNeedsConfirmation");
}

/// The writes of one reconcile and its status, after `change` to what the reconcile sees.
fn pass_after(world: &World, change: impl FnOnce(&mut Observed)) -> (String, String) {
    let mut observed = world.observe(world.fleet());
    change(&mut observed);
    let plan = plan::plan(&observed, &mut Targets::default());
    let status = status::report(&observed, &plan, &Outcome::default()).status;
    (describe(&plan.member_writes), json!(status).to_string())
}

#[test]
fn a_second_horizon_for_a_cluster_is_named_and_left_alone() {
    let (writes, status) = pass_after(&settled(1), |observed| {
        let copy = Horizon {
            name: "a-copy".into(),
            owner: None,
            ..Horizon::clone(&observed.members[0])
        };
        observed.members.insert(0, Arc::new(copy));
    });
    assert_eq!(writes, "");
    assert!(
        status.contains(r#""name":"a-copy","reason":"Duplicate""#),
        "{status}"
    );
}

#[test]
fn a_cluster_gets_no_member_while_a_detached_horizon_stands_in() {
    for (stands_in_on, expected, note) in [
        (Some("c3"), "", "clusters with a detached Horizon: c3"),
        (None, "create dash-c3", "desiredMembers\":3"),
    ] {
        let (writes, status) = pass_after(&settled(1), |observed| {
            observed.members.pop();
            observed.neighbours.push(Neighbour {
                name: "other".into(),
                has_fleet: false,
                stands_in_on: stands_in_on.map(Into::into),
            });
        });
        assert_eq!(writes, expected);
        assert!(status.contains(note), "{status}");
    }
}

#[test]
fn metadata_reaches_every_member_at_once_and_is_no_new_revision() {
    const ALL: &str = "label dash-c1, label dash-c2, label dash-c3";
    for (label, is_paused, expected, in_status) in [
        ("${cluster.labels.ring}", false, ALL, "AllMembersReady"),
        ("${cluster.labels.ring}", true, "", "AllMembersReady"),
        ("${cluster.values.none}", false, "", "MissingValue"),
        ("${cluster.values.none:-a b}", false, "", "label a would be"),
    ] {
        let mut world = settled(1);
        world.edit(|wish| (wish.member_label, wish.paused) = (Some(label), is_paused));
        let (writes, status) = pass_after(&world, |_| {});
        assert_eq!(writes, expected, "{label}");
        assert!(status.contains(in_status), "{status}");
    }
}

#[test]
fn a_horizon_that_is_handed_over_is_labelled() {
    let (writes, _) = pass_after(&settled(1), |observed| {
        Arc::make_mut(&mut observed.members[1]).metadata = None;
    });
    assert_eq!(writes, "label dash-c2");
}

#[test]
fn a_cluster_that_is_being_drained_gets_no_new_member() {
    for (is_unschedulable, expected) in [(true, ""), (false, "create dash-c3")] {
        let (writes, _) = pass_after(&settled(1), |observed| {
            observed.members.pop();
            Arc::make_mut(&mut observed.clusters[2]).is_unschedulable = is_unschedulable;
        });
        assert_eq!(writes, expected);
    }
}

#[test]
fn a_soak_that_no_status_reports_is_named_with_its_remedy() {
    let mut world = settled(1);
    world.play(&[Ship("v2"), Wait(6)]).unwrap();
    for is_dropped in [false, true] {
        let (_, status) = pass_after(&world, |observed| {
            let canary = Arc::make_mut(&mut observed.members[0]);
            canary.soak.take_if(|_| is_dropped);
        });
        let is_named = status.contains("dash-c1 reports no soak");
        assert_eq!(is_named, is_dropped, "{status}");
    }
}
