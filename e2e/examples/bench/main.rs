//! `just bench`: the release binary against real API servers. docs/performance.md has the method.

mod bed;
mod convergence;
mod faults;
mod latency;
mod soak;

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Parser;

use crate::bed::Bed;

#[derive(Parser)]
struct Args {
    /// The parts to run
    #[arg(default_values = ["main", "small", "large"])]
    parts: Vec<Part>,
    /// Runs of the main part, of which each figure is the median
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// How long the soak lasts
    #[arg(long, default_value_t = 30)]
    minutes: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// 1,000 Horizons, and the floor
    Main,
    /// 100 Horizons; then failover, a silent cluster, and unrelated objects
    Small,
    /// 10,000 Horizons
    Large,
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
            println!("| {name} | {:.2} | {} |", percentile(values, 50), runs.join(", "));
        }
    }
}

pub fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100).max(1) - 1]
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    println!(
        "A hub and 10 targets, all on this machine. The 100 clusters are 10 registrations of each target, each with its own credential and namespace. No pod runs."
    );
    for part in &args.parts {
        let mut figures = Figures::default();
        match part {
            Part::Main => {
                let mut concurrency = None;
                for _ in 0..args.runs {
                    let mut run =
                        convergence::measure(Bed::start(10).await?, 1000, &mut figures).await;
                    convergence::settled(&mut run, &mut figures).await;
                    latency::measure(&run, &mut figures).await?;
                    let (seconds, status) = (run.seconds, run.final_status.take());
                    drop(run);
                    let floor = convergence::floor(
                        Bed::start(10).await?,
                        1000,
                        &status,
                        &mut concurrency,
                        &mut figures,
                    )
                    .await;
                    figures.add("time to converge, times the floor", seconds / floor);
                }
                figures.print("1,000 Horizons on 100 clusters");
            }
            Part::Small => {
                let run = convergence::measure(Bed::start(10).await?, 100, &mut figures).await;
                faults::measure(run, &mut figures).await;
                figures.print("100 Horizons on 100 clusters");
            }
            Part::Large => {
                let mut run =
                    convergence::measure(Bed::start(10).await?, 10_000, &mut figures).await;
                convergence::settled(&mut run, &mut figures).await;
                figures.print("10,000 Horizons on 100 clusters");
            }
            Part::Soak => soak::run(Bed::start(2).await?, args.minutes).await,
        }
    }
    Ok(())
}
