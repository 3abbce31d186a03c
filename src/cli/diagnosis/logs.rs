//! `logs`: the logs of all of a dashboard's pods.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::ensure;
use futures::{StreamExt, stream::FuturesUnordered};
use k8s_openapi::jiff::Timestamp;
use kube::api::LogParams;

use super::{
    pods::{self, Pod},
    site::{Place, Site},
};
use crate::{cli::output, flags, meta::Key};

/// How often `--follow` looks for pods that are new, or have restarted.
const LOOK_PERIOD: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  horizon-operator logs dashboard-edge-1 -n openstack --tail 50
  horizon-operator logs dashboard-edge-1 -n openstack --previous")]
pub struct Args {
    /// The Horizon
    #[arg(value_parser = flags::object_name)]
    name: String,
    /// Keep printing, also from pods that start later
    #[arg(short, long)]
    follow: bool,
    /// Print what each container wrote before its last restart
    #[arg(short, long, conflicts_with = "follow")]
    previous: bool,
    /// Start this many lines before the end of each log [default: all]
    #[arg(long, value_name = "N")]
    tail: Option<u32>,
    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let hub = args.place.open().await?;
    let horizon = hub.horizon(&args.name).await?;
    let site = hub.site_of(&horizon).await?;
    let params = LogParams {
        follow: args.follow,
        previous: args.previous,
        tail_lines: args.tail.map(Into::into),
        ..LogParams::default()
    };
    let mut pods = pods::of_dashboard(&site, &horizon.key).await?;
    if args.follow {
        return follow(&site, &horizon.key, &params).await;
    }
    let (has_log, verb): (fn(&Pod) -> bool, _) = if args.previous {
        (Pod::has_restarted, "restarted")
    } else {
        (Pod::has_started, "started")
    };
    pods.retain(has_log);
    ensure!(
        !pods.is_empty(),
        "no pod of Horizon {} has {verb}; `horizon-operator describe horizon` shows them",
        horizon.key
    );

    // One node that is down must not hide the logs on the others.
    let mut failures = 0;
    for pod in &pods {
        if let Err(error) = print_log(&site, pod, params.clone()).await {
            warn_unless_fatal(error)?;
            failures += 1;
        }
    }
    ensure!(
        failures == 0,
        "{failures} of {} logs could not be read",
        pods.len()
    );
    Ok(())
}

async fn print_log(site: &Site, pod: &Pod, params: LogParams) -> anyhow::Result<()> {
    let print = |line: &str| output::print(format!("[{}] {line}\n", pod.key.name));
    pod.read_log(site, params, print).await
}

fn warn_unless_fatal(error: anyhow::Error) -> anyhow::Result<()> {
    if error.is::<output::ReaderLeft>() {
        return Err(error);
    }
    output::note(output::one_line(&format!("warning: {error:#}")));
    Ok(())
}

async fn follow(site: &Site, horizon: &Key, first: &LogParams) -> anyhow::Result<()> {
    let mut logs = FuturesUnordered::new();
    let mut open = BTreeSet::new();
    let mut ended_at = BTreeMap::new();
    let mut looks = tokio::time::interval(LOOK_PERIOD);
    looks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            Some((pod, outcome)) = logs.next() => {
                open.remove(&pod);
                ended_at.insert(pod, Timestamp::now());
                Result::or_else(outcome, warn_unless_fatal)?;
                continue;
            }
            _ = looks.tick() => {}
        }
        let pods = pods::of_dashboard(site, horizon).await;
        for pod in pods.or_else(|error| warn_unless_fatal(error).map(|()| Vec::new()))? {
            let since_time = ended_at.get(&pod.key).copied();
            let has_news = pod.is_running() || pod.has_started() && since_time.is_none();
            if has_news && open.insert(pod.key.clone()) {
                let params = LogParams {
                    since_time,
                    tail_lines: first.tail_lines.filter(|_| since_time.is_none()),
                    ..first.clone()
                };
                logs.push(async move { (pod.key.clone(), print_log(site, &pod, params).await) });
            }
        }
    }
}
