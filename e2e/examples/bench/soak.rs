//! Churn for a bounded time, to show that nothing piles up.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use e2e::world::horizon;
use serde_json::json;

use crate::{
    bed::{Bed, mebibytes, name},
    convergence::register,
};

const POPULATION: usize = 100;
const PACE: Duration = Duration::from_secs(1);

/// Each second, one Horizon of a new name comes, one is edited and the oldest goes. Each minute,
/// one cluster gets a new credential.
pub async fn run(bed: Bed, minutes: u64) {
    let operator = bed.operator(0).await;
    register(&bed, &operator).await;
    let (mut living, mut next, started) = (VecDeque::new(), 0, Instant::now());
    let mut pace = tokio::time::interval(PACE);
    println!("\n| minute | Horizons made | MiB | tasks | descriptors |\n|---|---|---|---|---|");
    for (site, minute) in (1..).zip(1..=minutes) {
        bed.join(bed.site(site));
        while started.elapsed().as_secs() < minute * 60 {
            while living.len() <= POPULATION {
                let site = bed.site(next);
                site.hub
                    .apply(&horizon(&name(next), &site.name, json!({})))
                    .await;
                living.push_back(next);
                next += 1;
            }
            let edited = living[fastrand::usize(..living.len())];
            bed.site(edited)
                .hub
                .edit(&name(edited), json!({"extraConfig": {"EDIT": next}}))
                .await;
            if let Some(oldest) = living.pop_front() {
                bed.site(oldest).hub.delete("Horizon", &name(oldest)).await;
            }
            pace.tick().await;
        }
        let (tasks, descriptors) = (
            operator.metric("horizon_operator_tasks", &[]).await,
            operator.metric("process_open_fds", &[]).await,
        );
        println!(
            "| {minute} | {next} | {:.1} | {tasks} | {descriptors} |",
            mebibytes(&operator).await
        );
    }
}
