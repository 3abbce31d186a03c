//! Once the faults stop, a sound revision finishes, and a bad one ends halted or rolled back.

use super::{CLUSTERS, random::SITES};
use crate::rollout::tests::{
    checker::Violation,
    model::{Condition, Event, KEYS, RINGS, Watch},
    world::World,
};

const READY: &str = "AllMembersReady";
const HALTED: &str = "ProgressDeadlineExceeded";
const ROLLED_BACK: &str = "RolledBack";

pub fn play(world: &mut World) -> Result<(), Violation> {
    stop_the_faults(world)?;
    world.settle()?;
    check_that_edits_are_put_back(world)?;
    settle_with_approvals(world)?;
    check_outcome(world)?;

    for id in 1..=CLUSTERS {
        world.play(&[Event::Override(id, None), Event::Label(id, "zone", "north")])?;
    }
    world.play(&[Event::EditKey(KEYS[0]), Event::Ship("sound")])?;
    settle_with_approvals(world)?;
    expect(world, &[READY])?;

    world.log.clear();
    // Rule 18 stops the second of these, whose pods are ready.
    let bad = if world.wall_clock() % 2 == 0 {
        "bad-at-last"
    } else {
        "mute"
    };
    world.play(&[Event::Ship(bad)])?;
    settle_with_approvals(world)?;
    let is_canary = |entry: &String| entry.starts_with("c1 ") || entry.starts_with("c4 ");
    if !world.log.iter().all(is_canary) {
        return Err("a bad revision has got past the canaries".into());
    }
    if !world.fleet().wish.rolls_back {
        return expect(world, &[HALTED]);
    }
    let mut members = world.members.truth.values();
    if members.any(|member| &*member.spec.model.tag != "sound") {
        return Err("a member has not been rolled back".into());
    }
    expect(world, &[ROLLED_BACK])
}

fn stop_the_faults(world: &mut World) -> Result<(), Violation> {
    world.play(&[
        Event::Lag([0; 4]),
        Event::LoseWrites(0),
        Event::Kill(1),
        Event::StopShard(false),
        Event::HideTargetClusters(false),
        Event::NewPassword(true),
        Event::Select("prod"),
        Event::Pause(false),
    ])?;
    for (id, ring) in (1..=CLUSTERS).zip(RINGS.iter().cycle()) {
        world.play(&[
            Event::Register(id, ring),
            Event::Label(id, "ring", ring),
            Event::Label(id, "env", "prod"),
            Event::Label(id, "site", SITES[id - 1]),
            Event::Set(id, Condition::Fine),
            Event::SetWatch(id, Watch::Works),
            Event::Adopt(id),
            Event::Hold(id, false),
            Event::HoldMember(id, false),
        ])?;
        if !world.clusters.truth[SITES[id - 1]]
            .profile
            .labels
            .contains_key("zone")
        {
            world.play(&[Event::Label(id, "zone", "north")])?;
        }
    }
    Ok(())
}

/// Rule 16. A member that has a failed revision is left for a person to examine.
fn check_that_edits_are_put_back(world: &World) -> Result<(), Violation> {
    let is_stored = |name: &str| world.revisions.truth.values().any(|it| it.name == name);
    for (cluster, given) in world.checker.edited(is_stored) {
        let labels = &world.clusters.truth[cluster].profile.labels;
        let target = world.fleet().wish.content.for_cluster(labels);
        let failed = &world.status().failed_members;
        let has_the_revision = failed.iter().any(|it| it.cluster == *cluster)
            || target.as_ref() == Some(&given.spec)
            || world.status().revision.as_ref() == Some(&given.revision);
        if !has_the_revision || ![HALTED, ROLLED_BACK].contains(&world.reason()) {
            return Err(format!("rule 16: the edit of {cluster} stays"));
        }
    }
    Ok(())
}

/// Gives each approval that is asked for.
fn settle_with_approvals(world: &mut World) -> Result<(), Violation> {
    for _ in 0..5 {
        world.settle()?;
        if world.status().pending_approvals.is_empty() {
            return Ok(());
        }
        world.play(&[Event::Approve(0), Event::Approve(1)])?;
    }
    Err("it asks for approvals without end".into())
}

/// Of the revision that the history has left.
fn check_outcome(world: &mut World) -> Result<(), Violation> {
    const FAILED: [&str; 2] = [HALTED, ROLLED_BACK];
    let content = &world.fleet().wish.content;
    let clusters = world.clusters.truth.values();
    let mut targets = clusters.filter_map(|cluster| content.for_cluster(&cluster.profile.labels));
    if targets.all(|target| target.is_sound() && !target.suspended) {
        // A fault of a cluster may have failed it, and that sticks.
        if FAILED.contains(&world.reason()) {
            world.play(&[Event::Retry])?;
            settle_with_approvals(world)?;
        }
        expect(world, &[READY])
    } else if world.checker.has_bad_trial()
        && !world.checker.has_tolerated()
        && world.reason() != "WaveUnavailable"
    {
        expect(world, &FAILED)
    } else {
        // Every bad target is suspended, held back, or on a member that was broken before.
        let ends = [
            HALTED,
            ROLLED_BACK,
            "WaveUnavailable",
            "MembersNotReady",
            READY,
        ];
        expect(world, &ends)
    }
}

fn expect(world: &World, reasons: &[&str]) -> Result<(), Violation> {
    if !reasons.contains(&world.reason()) {
        return Err(format!(
            "it ends at {}, and not at {reasons:?}",
            world.reason()
        ));
    }
    let status = world.status();
    if reasons == [READY] && status.updated_members != status.desired_members {
        return Err("it is ready, though not every member is updated".into());
    }
    Ok(())
}
