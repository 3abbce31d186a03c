//! Random histories, each held to the checker's rules and then brought to an end.
//!
//! `SEEDS=FROM..TO` chooses the seeds; `just simulate` runs a million.

use std::{num::NonZero, ops::Range};

use super::{
    checker::Violation,
    model::{self, Condition, Event, KEYS, Patch, RINGS, Wish},
    world::World,
};
use crate::controllers::fleet::targets::Targets;

const CLUSTERS: usize = 6;
/// The renderings are shared by so many seeds, as they take longer than the decisions.
const SEEDS_PER_CACHE: u64 = 1000;
/// Of each thread, before it gives up.
const MOST_FAILURES: usize = 8;

struct History {
    seed: u64,
    wish: Wish,
    events: Vec<Event>,
}

#[test]
fn every_history_keeps_the_rules_and_ends() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..2000".into());
    let (from, to) = seeds.split_once("..").expect("SEEDS is FROM..TO");
    let (from, to): (u64, u64) = (from.parse().unwrap(), to.parse().unwrap());
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get) as u64;
    let share = (to - from).div_ceil(threads);
    std::thread::scope(|scope| {
        for start in (0..threads).map(|index| from + index * share) {
            scope.spawn(move || simulate(start..to.min(start + share)));
        }
    });
}

fn simulate(seeds: Range<u64>) {
    let (mut targets, mut failures) = (Targets::default(), Vec::new());
    for seed in seeds {
        if seed % SEEDS_PER_CACHE == 0 {
            targets = Targets::default();
        }
        let history = History::random(seed);
        if history.run(&mut targets).is_err() {
            let shortest = history.shrunk(&mut targets);
            let violation = shortest.run(&mut targets).unwrap_err();
            let History { wish, events, .. } = shortest;
            failures.push(format!("seed {seed}: {violation}\n{wish:?}\n{events:?}"));
        }
        if failures.len() == MOST_FAILURES {
            break;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

impl History {
    fn random(seed: u64) -> Self {
        let random = &mut fastrand::Rng::with_seed(seed);
        let wish = Wish {
            soaks: [pick(random, &[0, 6, 6, 30]), pick(random, &[0, 6])],
            max_unavailable: random.usize(1..=2),
            rolls_back: random.bool(),
            approvals: [random.u8(..8) == 0, random.u8(..4) == 0],
            windows: [random.u8(..8) == 0, random.u8(..8) == 0],
            history_limit: pick(random, &[0, 1, 10]),
            ..Wish::default()
        };
        let mut events: Vec<_> = (1..=random.usize(2..=CLUSTERS))
            .map(|id| Event::Register(id, pick(random, &RINGS)))
            .collect();
        events.extend([Event::Wait(1), Event::Approve(0), Event::Approve(1)]);
        events.push(Event::Wait(pick(random, &[0, 70, 70, 70])));
        for _ in 0..random.usize(..16) {
            events.push(if random.u8(..3) == 0 {
                random_control(random)
            } else {
                random_event(random)
            });
            events.push(Event::Wait(pick(random, &[0, 1, 2, 4, 8, 16, 30, 70])));
        }
        Self { seed, wish, events }
    }

    fn run(&self, targets: &mut Targets) -> Result<(), Violation> {
        let mut world = World::new(self.wish.clone(), self.seed, std::mem::take(targets));
        let result = world.play(&self.events).and_then(|()| end(&mut world));
        *targets = std::mem::take(&mut world.targets);
        result.map_err(|violation| format!("{violation}, after {:?}", world.log))
    }

    /// Drops events for as long as some violation remains.
    fn shrunk(mut self, targets: &mut Targets) -> Self {
        let mut index = 0;
        while index < self.events.len() {
            let dropped = self.events.remove(index);
            if self.run(targets).is_err() {
                index = 0;
            } else {
                self.events.insert(index, dropped);
                index += 1;
            }
        }
        self
    }
}

fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn random_event(random: &mut fastrand::Rng) -> Event {
    let id = random.usize(1..=CLUSTERS);
    match random.u8(..32) {
        0..2 => Event::EditKey(pick(random, &KEYS)),
        2..7 => Event::Ship(pick(random, &["v1", "v2", "v3", "bad", "bad"])),
        7..10 => Event::Override(
            random.usize(1..=3),
            pick(
                random,
                &[
                    None,
                    Some(Patch::Tag("v4")),
                    Some(Patch::Tag("bad")),
                    Some(Patch::Suspend),
                ],
            ),
        ),
        10 => Event::Pause(random.bool()),
        11 => Event::RollBackOnFailure(random.bool()),
        12 => Event::Retry,
        13 => Event::ConfirmRemoval,
        14 | 15 => Event::Label(id, "ring", pick(random, &RINGS)),
        16 => Event::Label(id, "zone", pick(random, &["south", "bad"])),
        17 => Event::Label(id, "env", pick(random, &["test", "test", "prod"])),
        18 => Event::Register(id, pick(random, &RINGS)),
        19 => Event::Unregister(id),
        20..24 => Event::Set(
            id,
            pick(
                random,
                &[
                    Condition::Fine,
                    Condition::Away,
                    Condition::Away,
                    Condition::Broken,
                    Condition::Flapping,
                ],
            ),
        ),
        24 => Event::EditByHand(id),
        25 => Event::DeleteByHand(id),
        26 => Event::Kill(pick(random, &[1, 15, 60])),
        27 => Event::KillAfterWrites(random.usize(..8)),
        28 if random.bool() => Event::RestoreWithoutStatus,
        28 => Event::RestoreWithoutRevisions,
        29 if random.bool() => Event::CapReplicas,
        29 | 30 => Event::Lag([(); 4].map(|()| pick(random, &[0, 0, 2, 8]))),
        _ => Event::LoseWrites(pick(random, &[2, 5])),
    }
}

fn random_control(random: &mut fastrand::Rng) -> Event {
    let id = random.usize(1..=3);
    let wave = random.usize(..2);
    match random.u8(..10) {
        0 => Event::MaxFailures(random.usize(..=2)),
        1 => Event::Hold(id, random.bool()),
        2 => Event::HoldMember(id, random.bool()),
        3 => Event::RequireApproval(wave, random.bool()),
        4 => Event::Window(wave, random.bool()),
        5 => Event::Skip(wave),
        6 => Event::WipeDecisions,
        _ => Event::Approve(wave),
    }
}

/// Gives each approval that is asked for.
fn settle(world: &mut World) -> Result<(), Violation> {
    for _ in 0..5 {
        world.settle()?;
        if world.status().pending_approvals.is_empty() {
            return Ok(());
        }
        world.play(&[Event::Approve(0), Event::Approve(1)])?;
    }
    Err("it asks for approvals without end".into())
}

/// Once the faults stop, a sound revision finishes, and a bad one ends halted or rolled back.
fn end(world: &mut World) -> Result<(), Violation> {
    world.play(&[
        Event::Lag([0; 4]),
        Event::LoseWrites(0),
        Event::Kill(1),
        Event::Pause(false),
    ])?;
    for (id, ring) in (1..=CLUSTERS).zip(RINGS.iter().cycle()) {
        world.play(&[
            Event::Register(id, ring),
            Event::Label(id, "ring", ring),
            Event::Label(id, "env", "prod"),
            Event::Set(id, Condition::Fine),
            Event::Hold(id, false),
            Event::HoldMember(id, false),
        ])?;
    }
    settle(world)?;
    check_outcome(world)?;

    for id in 1..=CLUSTERS {
        world.play(&[Event::Override(id, None), Event::Label(id, "zone", "north")])?;
    }
    world.play(&[Event::EditKey(KEYS[0]), Event::Ship("sound")])?;
    settle(world)?;
    expect(world, &["AllMembersReady"])?;

    world.log.clear();
    world.play(&[Event::Ship("bad-at-last")])?;
    settle(world)?;
    let is_canary = |entry: &String| entry.starts_with("c1 ") || entry.starts_with("c4 ");
    if !world.log.iter().all(is_canary) {
        return Err("a bad revision has got past the canaries".into());
    }
    let rolls_back = world.fleet().wish.rolls_back;
    expect(
        world,
        &[if rolls_back {
            "RolledBack"
        } else {
            "ProgressDeadlineExceeded"
        }],
    )?;
    if rolls_back
        && world
            .dashboards
            .truth
            .values()
            .any(|dashboard| dashboard.spec.tag != "sound")
    {
        return Err("a member has not been rolled back".into());
    }
    Ok(())
}

/// Of the revision that the history has left.
fn check_outcome(world: &mut World) -> Result<(), Violation> {
    const FAILED: [&str; 2] = ["ProgressDeadlineExceeded", "RolledBack"];
    let content = &world.fleet().wish.content;
    let targets: Vec<model::MemberSpec> = world
        .clusters
        .truth
        .values()
        .map(|cluster| content.for_cluster(&cluster.profile.labels))
        .collect();
    if targets
        .iter()
        .all(|target| !target.is_bad() && !target.suspended)
    {
        // A fault of a cluster may have failed it, and that sticks.
        if FAILED.contains(&world.reason()) {
            world.play(&[Event::Retry])?;
            settle(world)?;
        }
        expect(world, &["AllMembersReady"])
    } else if world.checker.has_bad_trial()
        && !world.checker.has_tolerated()
        && world.reason() != "WaveUnavailable"
    {
        expect(world, &FAILED)
    } else {
        // Every bad target is suspended, held back, or on a member that was broken before.
        expect(
            world,
            &[
                FAILED[0],
                FAILED[1],
                "WaveUnavailable",
                "MembersNotReady",
                "AllMembersReady",
            ],
        )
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
    if reasons == ["AllMembersReady"] && status.updated_members != status.desired_members {
        return Err("it is ready, though not every member is updated".into());
    }
    Ok(())
}
