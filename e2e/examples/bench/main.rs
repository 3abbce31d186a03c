//! `just bench`: the image's binary against real API servers. docs/performance.md has the method.

#![expect(clippy::float_cmp, reason = "metrics give whole counts as floats")]

mod bed;
mod convergence;
mod distance;
mod faults;
mod floor;
mod latency;
mod many;
mod many_bed;
mod serving;
mod soak;
mod usage;
mod wide;
mod wide_bed;

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use clap::Parser;

use crate::{
    bed::Bed,
    floor::{Floor, Manner},
    many_bed::Shape,
};

const TARGETS: usize = 10;

#[derive(Parser)]
struct Args {
    /// The parts to run
    #[arg(default_values = ["main", "small", "medium", "large", "wide", "many", "step", "files"])]
    parts: Vec<Part>,
    /// Runs of the main part, of which each figure is the median
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// The floor's concurrency [default: the best of five]
    #[arg(long)]
    floor_concurrency: Option<usize>,
    /// Leave the floor out
    #[arg(long)]
    no_floor: bool,
    /// Measure nothing but the convergence
    #[arg(long)]
    converge_only: bool,
    /// How long the soak lasts
    #[arg(long, default_value_t = 30)]
    minutes: u64,
    /// The sizes of the fleet in the parts wide and step
    #[arg(long, value_delimiter = ',', default_values = ["350", "3500"])]
    members: Vec<usize>,
    /// The number of fleets in the part many. There are ten registrations for each
    #[arg(long, default_value_t = 100)]
    fleets: usize,
    /// How long the parts wide and many are measured at rest; at 3,500, watches come round in half an hour
    #[arg(long, default_value_t = 30)]
    settled_minutes: u64,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// 1,000 Horizons; then latency and admission
    Main,
    /// 100 Horizons; then failover, a silent cluster, and unrelated objects
    Small,
    /// 500 Horizons on 50 clusters, until they have settled
    Medium,
    /// 10,000 Horizons, until they have converged
    Large,
    /// One fleet with a member on each of thousands of distant clusters
    Wide,
    /// Many fleets of 100 members that all change at once, on busy clusters
    Many,
    /// One member's change in a rollout with maxUnavailable: 1
    Step,
    /// Large files on their way to distant clusters
    Files,
    Soak,
}

/// Each figure's value in each run.
#[derive(Default)]
pub struct Figures(BTreeMap<String, Vec<f64>>);

impl Figures {
    pub fn add(&mut self, name: &str, value: f64) {
        eprintln!("  {name}: {value:.2}");
        self.0.entry(name.into()).or_default().push(value);
    }

    fn print(self, title: &str) {
        println!("\n{title}\n\n| figure | median | runs |\n|---|---|---|");
        for (name, values) in self.0 {
            let runs: Vec<_> = values.iter().map(|value| format!("{value:.2}")).collect();
            println!(
                "| {name} | {:.2} | {} |",
                percentile(values, 50),
                runs.join(", ")
            );
        }
    }
}

pub fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100).max(1) - 1]
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut args = Args::parse();
    println!(
        "A hub and 10 targets, all on this machine. Each cluster is one of many registrations of a target. No pod runs."
    );
    for part in args.parts.clone() {
        let (count, runs) = match part {
            Part::Main => (1000, args.runs),
            Part::Small => (100, 1),
            Part::Large => (10_000, 1),
            Part::Medium => {
                let mut figures = Figures::default();
                let run =
                    convergence::measure(Bed::start(TARGETS / 2).await?, 500, &mut figures).await;
                serving::at_rest(&run, &serving::start(&run).await, &mut figures).await;
                figures.print("500 Horizons on 50 clusters");
                continue;
            }
            Part::Wide => {
                for &members in &args.members {
                    let (mut figures, settled) = (
                        Figures::default(),
                        Duration::from_mins(args.settled_minutes),
                    );
                    wide::measure(Bed::start(TARGETS).await?, members, settled, &mut figures)
                        .await?;
                    figures.print(&format!("A fleet on {members} distant clusters"));
                }
                continue;
            }
            Part::Many => {
                let shape = Shape {
                    registrations: (10 * args.fleets).max(100),
                    fleets: args.fleets,
                    members: 100,
                    one_way: Duration::ZERO,
                };
                let (mut figures, settled) = (
                    Figures::default(),
                    Duration::from_mins(args.settled_minutes),
                );
                many::measure(Bed::start(TARGETS).await?, shape, settled, &mut figures).await?;
                figures.print(&format!(
                    "{} fleets of 100 on {} clusters",
                    shape.fleets, shape.registrations
                ));
                continue;
            }
            Part::Step => {
                for &members in &args.members {
                    let mut figures = Figures::default();
                    many::measure_a_step(Bed::start(TARGETS).await?, members, &mut figures).await?;
                    figures.print(&format!("One step in a fleet of {members}"));
                }
                continue;
            }
            Part::Files => {
                let mut figures = Figures::default();
                many::measure_large_files(Bed::start(TARGETS).await?, &mut figures).await?;
                figures.print("12 files of 900 KB on 40 distant clusters");
                continue;
            }
            Part::Soak => {
                soak::run(Bed::start(2).await?, args.minutes).await;
                continue;
            }
        };
        let mut figures = Figures::default();
        for _ in 0..runs {
            run_once(part, count, &mut args, &mut figures).await?;
        }
        figures.print(&format!("{count} Horizons on 100 clusters"));
    }
    Ok(())
}

async fn run_once(part: Part, count: usize, args: &mut Args, figures: &mut Figures) -> Result<()> {
    let mut run = convergence::measure(Bed::start(TARGETS).await?, count, figures).await;
    let (seconds, floor) = (run.seconds, Floor::new(run.final_status.take()));
    // Probing 10,000 dashboards takes more of the API servers than two cores can give.
    if !args.converge_only && part != Part::Large {
        let page = serving::start(&run).await;
        serving::at_rest(&run, &page, figures).await;
        serving::restart(&mut run, &page, figures).await;
        serving::reconnect(&run, &page, figures).await;
        if part == Part::Main {
            latency::measure(&run, figures).await?;
        } else {
            faults::measure(&mut run, figures).await;
        }
    }
    drop(run);
    if args.no_floor {
        return Ok(());
    }
    let at_once = match args.floor_concurrency {
        Some(known) => known,
        None => *args
            .floor_concurrency
            .insert(floor.best_concurrency(Bed::start(TARGETS).await?).await),
    };
    let manners = if part == Part::Main {
        &[Manner::Creates, Manner::Applies][..]
    } else {
        &[Manner::Creates]
    };
    for manner in manners {
        let bare = floor
            .measure(Bed::start(TARGETS).await?, *manner, count, at_once, figures)
            .await;
        figures.add(
            &format!("converge: time, times the {manner}"),
            seconds / bare,
        );
    }
    Ok(())
}
