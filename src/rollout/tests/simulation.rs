//! Random histories, each held to the checker's rules and then brought to an end.
//!
//! `SEEDS=FROM..TO` chooses the seeds; `just simulate` runs a million. `TRACE=1` adds to each
//! failure what happened in each second.

mod ending;
mod random;
mod rare;

use std::{collections::BTreeMap, num::NonZero, ops::Range};

use super::{
    checker::Violation,
    model::{Event, Wish},
    world::{Trace, World, objects::Renderings},
};

/// The program's own allocator. With glibc's, a third of a history's time goes to allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const CLUSTERS: usize = 6;
/// The renderings are shared by so many seeds, as they take longer than the decisions.
const SEEDS_PER_CACHE: u64 = 10_000;
/// For each thread and each kind of violation.
const MOST_EXAMPLES: usize = 3;

struct WriteHistory {
    seed: u64,
    wish: Wish,
    events: Vec<Event>,
}

#[test]
fn every_history_keeps_the_rules_and_ends() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..500".into());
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
    let mut renderings = Renderings::default();
    let mut failed = BTreeMap::<String, usize>::new();
    for seed in seeds {
        if seed % SEEDS_PER_CACHE == 0 {
            renderings = Renderings::default();
        }
        let history = WriteHistory::random(seed);
        let Err((violation, _)) = history.run(&mut renderings) else {
            continue;
        };
        let count = failed.entry(kind_of(&violation)).or_default();
        *count += 1;
        if *count <= MOST_EXAMPLES {
            let shortest = history.shrunk(&violation, &mut renderings);
            let (violation, writes) = shortest.run(&mut renderings).unwrap_err();
            let trace = shortest.trace();
            let WriteHistory { wish, events, .. } = shortest;
            // At once, since a million seeds take hours.
            eprintln!("seed {seed}: {violation}, after {writes:?}\n{wish:?}\n{events:?}{trace}");
        }
    }
    assert!(failed.is_empty(), "seeds by violation: {failed:#?}");
}

/// Without the cluster's number.
fn kind_of(violation: &str) -> String {
    let clusters = random::SITES.into_iter();
    clusters.fold(violation.into(), |text: String, name| {
        text.replace(name, "a member")
    })
}

impl WriteHistory {
    fn random(seed: u64) -> Self {
        let random = &mut fastrand::Rng::with_seed(seed);
        Self {
            seed,
            wish: random::wish(random),
            events: random::events(random),
        }
    }

    /// Gives the first violation, with the writes that came before it.
    fn run(&self, renderings: &mut Renderings) -> Result<(), (Violation, Vec<String>)> {
        let mut world = World::new(self.wish.clone(), self.seed, std::mem::take(renderings));
        let result = self.play(&mut world);
        *renderings = world.renderings;
        result.map_err(|violation| (violation, world.log))
    }

    fn play(&self, world: &mut World) -> Result<(), Violation> {
        world.play(&self.events)?;
        ending::play(world)
    }

    fn trace(&self) -> String {
        let mut world = World::new(self.wish.clone(), self.seed, Renderings::default());
        world.trace = std::env::var_os("TRACE").map(|_| Trace::default());
        assert!(self.play(&mut world).is_err());
        let lines = world.trace.into_iter().flat_map(|trace| trace.lines);
        lines.flat_map(|line| ["\n".into(), line]).collect()
    }

    /// Drops events for as long as the same kind of violation remains.
    fn shrunk(mut self, violation: &str, renderings: &mut Renderings) -> Self {
        loop {
            let length = self.events.len();
            for index in (0..length).rev() {
                let dropped = self.events.remove(index);
                let result = self.run(renderings);
                if !result.is_err_and(|(other, _)| kind_of(&other) == kind_of(violation)) {
                    self.events.insert(index, dropped);
                }
            }
            if self.events.len() == length {
                return self;
            }
        }
    }
}
