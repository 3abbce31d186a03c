//! What a change costs in writes, and what is known of it before it is stored.

use super::{
    model::{
        DEADLINE,
        Event::{Kill, Pause, Register, Ship, Wait},
    },
    rules::{LONG, READY, one_at_a_time},
    world::World,
};
use crate::rollout::{
    memory::Memory, plan, stored::record::Record, survey::Survey, targets::Targets,
};

fn stored_record(world: &World) -> Record {
    let canary = world.observe(world.fleet()).members.remove(0);
    canary.history.record().unwrap().clone()
}

/// The canary has taken a change that it will never prove, and its clock runs.
fn trying() -> World {
    let mut world = one_at_a_time();
    world.play(&[Ship("bad"), Wait(8)]).unwrap();
    world
}

#[test]
fn a_member_is_written_for_its_change_its_soak_and_its_proof_alone() {
    let mut world = one_at_a_time();
    world.member_writes.clear();
    world.play(&[Ship("v2"), LONG]).unwrap();
    assert_eq!(world.reason(), READY);
    world.member_writes.sort();
    assert_eq!(world.member_writes.join(" "), "c1 c1 c1 c2 c2 c3 c3");
}

#[test]
fn steps_leave_out_the_members_at_rest() {
    let mut world = one_at_a_time();
    for cluster in 4..=9 {
        world.play(&[Register(cluster, "main")]).unwrap();
    }
    world.play(&[LONG]).unwrap();
    world.left_out_by_steps = 0;
    world.play(&[Ship("v2"), LONG, LONG]).unwrap();
    assert_eq!(world.reason(), READY);
    assert!(world.left_out_by_steps > 100, "{}", world.left_out_by_steps);
}

#[test]
fn a_seal_is_stored_once_no_later_leader_could_repeat_the_write() {
    let mut world = trying();
    assert_eq!(stored_record(&world).written.seal, None);
    world
        .play(&[Pause(true), Wait(2), Kill(1), Wait(5)])
        .unwrap();
    assert_ne!(stored_record(&world).written.seal, None);
    assert_eq!(world.status().updated_members, Some(1));
}

#[test]
fn a_command_shows_the_deadline_of_a_clock_that_only_the_leader_knows() {
    let world = trying();
    let mut observed = world.observe(world.fleet());
    observed.memory = Memory {
        is_of_a_command: true,
        ..Memory::default()
    };
    let survey = Survey::of(&observed, &plan::plan(&observed, &mut Targets::default()));
    let deadline = survey.members[0].until.unwrap().as_second();
    assert_eq!(deadline, stored_record(&world).written.at + DEADLINE);
}
