//! `logs`: the logs of all pods of a dashboard, or of a fleet.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{Context, ensure};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, FuturesUnordered},
};
use k8s_openapi::jiff::Timestamp;
use kube::api::LogParams;

use super::{
    describe::Cause,
    pods::{self, Pod},
    site::{Hub, Place, Site},
};
use crate::{
    api::{self, StoredHorizon},
    cli::{lookup, output},
    flags,
    meta::Key,
};

/// How often `--follow` looks for pods that are new, or have restarted.
const LOOK_PERIOD: Duration = Duration::from_secs(2);
/// Each takes a connection to its cluster.
const MOST_MEMBERS: usize = 50;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  horizon-operator logs dashboard-edge-1 -n openstack --tail 50
  horizon-operator logs dashboard-edge-1 -n openstack --previous
  horizon-operator logs dashboard -n openstack --failing --since 10m")]
pub struct Args {
    /// A Horizon, or else a fleet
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
    /// Print only what is newer than this, such as 90s or 2h
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    since: Option<Duration>,
    /// Only the fleet's member on this cluster; may be repeated
    #[arg(long = "cluster", value_name = "CLUSTER", value_parser = flags::object_name)]
    clusters: Vec<String>,
    /// Only the fleet's members that have something wrong with them
    #[arg(long)]
    failing: bool,
    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let hub = args.place.open().await?;
    let params = LogParams {
        follow: args.follow,
        previous: args.previous,
        tail_lines: args.tail.map(Into::into),
        since_seconds: args.since.map(|since| since.as_secs().cast_signed()),
        ..LogParams::default()
    };
    let key = hub.key(&args.name);
    let is_fleet = lookup::find(&hub.client, api::HORIZON, &key)
        .await?
        .is_none()
        && lookup::find(&hub.client, api::FLEET, &key).await?.is_some();
    if !is_fleet {
        let horizon = hub.horizon(&args.name).await?;
        ensure!(
            args.clusters.is_empty() && !args.failing,
            "{key} is a Horizon; --cluster and --failing choose among a fleet's members"
        );
        return print_logs(&hub, &horizon, &params).await;
    }

    // One cluster that is down must not hide the logs on the others.
    let members = members(&hub, &args).await?;
    let reads = stream::iter(&members).map(async |member| {
        let read = print_logs(&hub, member, &params).await;
        let read = read.with_context(|| format!("on {}", member.placement));
        let has_failed = read.is_err();
        read.or_else(warn_unless_fatal).map(|()| has_failed)
    });
    let at_once = if args.follow { MOST_MEMBERS } else { 1 };
    let outcomes: Vec<_> = reads.buffer_unordered(at_once).try_collect().await?;
    let failures = outcomes
        .into_iter()
        .filter(|has_failed| *has_failed)
        .count();
    ensure!(
        failures == 0,
        "the logs of {failures} of {} members could not be read",
        members.len()
    );
    Ok(())
}

/// Of the fleet that `args` name.
async fn members(hub: &Hub, args: &Args) -> anyhow::Result<Vec<StoredHorizon>> {
    let mut members = lookup::members(&hub.client, &hub.key(&args.name)).await?;
    for cluster in &args.clusters {
        lookup::member_on(&members, cluster)?;
    }
    members.retain(|member| {
        let is_named = args
            .clusters
            .iter()
            .any(|it| it == member.placement.label());
        (is_named || args.clusters.is_empty())
            && (!args.failing || Cause::of_horizon(member).is_some())
    });
    ensure!(
        !members.is_empty(),
        "fleet {} has no such member",
        args.name
    );
    ensure!(
        members.len() <= MOST_MEMBERS,
        "that is {} members, and logs are read from at most {MOST_MEMBERS}; choose with --cluster or --failing",
        members.len()
    );
    Ok(members)
}

async fn print_logs(hub: &Hub, horizon: &StoredHorizon, params: &LogParams) -> anyhow::Result<()> {
    let site = hub.site_of(horizon).await?;
    let mut pods = pods::of_dashboard(&site, &horizon.key).await?;
    if params.follow {
        return follow(&site, &horizon.key, params).await;
    }
    let (has_log, verb): (fn(&Pod) -> bool, _) = if params.previous {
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
                    since_seconds: first.since_seconds.filter(|_| since_time.is_none()),
                    tail_lines: first.tail_lines.filter(|_| since_time.is_none()),
                    ..first.clone()
                };
                logs.push(async move { (pod.key.clone(), print_log(site, &pod, params).await) });
            }
        }
    }
}
