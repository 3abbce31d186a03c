//! Fleets that format version 1 stored carry on.

use std::sync::Arc;

use super::{
    model::{
        Event::{self, Override, Register, RollBackOnFailure, Ship, Wait},
        Patch::Tag,
    },
    rules::{LONG, new_fleet},
    world::World,
};
use crate::{api::fleet::member::FLEET, meta::labels, rollout::stored::record::WriteHistory};

/// Leaves of the fleet's state only what version 1 stores.
fn as_version_1(world: &mut World) {
    world.revisions.truth.clear();
    world.is_blind_to_the_key = false;
    world.update_fleet(|fleet| {
        fleet.stored.status.passed_waves.clear();
        fleet.stored.status.failed_members.clear();
    });
    for cluster in world.members.names() {
        world.update_member(&cluster, |member| {
            let stored = Arc::make_mut(&mut member.stored);
            let history = WriteHistory::of(&stored.annotations);
            let hash = history.record().unwrap().target.spec_hash();
            let annotations = &mut stored.annotations;
            annotations.retain(|name, _| name == FLEET);
            annotations.extend(labels::of([
                ("horizon.c5c3.io/fleet-spec-hash", hash),
                (
                    "horizon.c5c3.io/fleet-written-generation",
                    &stored.generation.to_string(),
                ),
            ]));
            assert!(matches!(
                WriteHistory::of(annotations),
                WriteHistory::Version1(_)
            ));
        });
    }
    world.play(&[Event::Kill(1)]).unwrap();
}

#[test]
fn each_rollout_ends_as_it_would_have() {
    let failing = [
        RollBackOnFailure(true),
        Override(2, Some(Tag("bad"))),
        Ship("v2"),
    ];
    let histories = [
        (vec![], 0),
        (vec![Ship("v2")], 30),
        (vec![Ship("bad")], 40),
        (vec![RollBackOnFailure(true), Ship("bad")], 40),
        (failing.into(), 60),
    ];
    for (events, seconds) in histories {
        let end = |upgrade_after: Option<i64>| {
            let mut world = new_fleet();
            world.is_blind_to_the_key = true;
            world.edit(|wish| wish.max_unavailable = 1);
            world
                .play(&[
                    Register(1, "canary"),
                    Register(2, "main"),
                    Register(3, "main"),
                    LONG,
                ])
                .unwrap();
            world.play(&events).unwrap();
            if let Some(seconds) = upgrade_after {
                world.play(&[Wait(seconds)]).unwrap();
                as_version_1(&mut world);
            }
            world.play(&[Wait(150)]).unwrap();
            (
                world.reason().to_owned(),
                world.status().last_good.clone().map(|good| good.template),
                world.log,
            )
        };
        let expected = end(None);
        for second in 0..=seconds {
            assert_eq!(
                end(Some(second)),
                expected,
                "{events:?}, upgraded after {second} s"
            );
        }
    }
}
