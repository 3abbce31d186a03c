//! `status`: the fleet at a glance.

mod report;
pub mod rows;

use std::{sync::Arc, time::Duration};

use anyhow::bail;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tokio::{sync::Notify, time::Instant};

use self::{
    report::StatusReport,
    rows::{FleetRow, HorizonRow},
};
use super::{
    leaders::Leaders,
    lookup,
    output::{self, Format},
    table::Screen,
};
use crate::{
    api::{self, StoredHorizon, validate::likely_mistakes},
    client::{Cache, ClusterClient, ListWatch},
    flags::{self, HubAccess},
    meta::{Object, Scope},
};

/// Changes that come together are shown together.
const REDRAW_GAP: Duration = Duration::from_millis(250);
/// A leader that stops causes no event, so `--watch` asks this often.
const LEADER_PERIOD: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  horizon-operator status -A --failing
  horizon-operator status dashboard -n openstack --watch
  horizon-operator status -A --cluster edge-3 --exit-code")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent flags")]
pub struct Args {
    /// Only this Horizon, or this fleet and its members
    #[arg(value_parser = flags::object_name)]
    name: Option<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Look in this namespace [default: the context's]
    #[arg(short, long, value_parser = flags::scope)]
    namespace: Option<Scope>,
    /// Only Horizons on this target cluster, or on '(hub)'
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Only Horizons and fleets with these labels, such as team=a,tier!=test
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Only those that are not ready, or whose login check fails
    #[arg(long)]
    failing: bool,
    /// Exit 1 if one is not ready or fails its login check, if nothing matches, or if no leader runs
    #[arg(long, conflicts_with = "watch")]
    exit_code: bool,
    /// How to print; with --watch, json is one line for each change
    #[arg(short, long, default_value = "table")]
    output: Format,
    /// Print again whenever something changes
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    hub: HubAccess,
}

/// The hub's Horizons and fleets, kept current.
struct View {
    hub: ClusterClient,
    scope: Scope,
    horizons: Arc<Cache<HorizonRow>>,
    fleets: Arc<Cache<FleetRow>>,
    changed: Arc<Notify>,
}

impl View {
    async fn open(args: &Args) -> anyhow::Result<Self> {
        let (hub, namespace) = args.hub.connect_in(None).await?;
        let scope = match &args.namespace {
            _ if args.all_namespaces => Scope::Cluster,
            Some(given) => given.clone(),
            None => Scope::namespace(&namespace),
        };
        let view = Self {
            hub,
            scope,
            horizons: Cache::new(|horizon: &Object| {
                Some(HorizonRow::of(&StoredHorizon::of(horizon)))
            }),
            fleets: Cache::new(|fleet: &Object| Some(FleetRow::of(fleet))),
            changed: Arc::default(),
        };
        let selector = args.selector.as_deref().unwrap_or_default();
        let source = |kind| ListWatch::new(kind, view.scope.clone()).labelled(selector);
        lookup::follow(
            &view.hub,
            &view.horizons,
            source(api::HORIZON),
            &view.changed,
        )
        .await?;
        lookup::follow(&view.hub, &view.fleets, source(api::FLEET), &view.changed).await?;
        Ok(view)
    }

    fn report(&self, leaders: Leaders) -> StatusReport {
        StatusReport {
            fleets: self.fleets.values(),
            horizons: self.horizons.values(),
            leaders,
        }
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let view = View::open(&args).await?;
    let leaders = Leaders::read(&view.hub).await?;
    if args.watch {
        return keep_printing(&args, &view, leaders).await;
    }
    let mut report = view.report(leaders);
    if let Some(name) = &args.name
        && let known = report.names()
        && !known.contains(name)
    {
        let hint = likely_mistakes::did_you_mean(name, &known);
        bail!(
            "no Horizon and no fleet is named {name}{hint}{}",
            place(&view.scope)
        );
    }
    select(&args, &mut report);
    let verdict = report.verdict();
    output::print(page(&args, &view.scope, &mut report, Screen::of_stdout()))?;
    report.leaders.warn();
    if args.exit_code { verdict } else { Ok(()) }
}

async fn keep_printing(args: &Args, view: &View, mut leaders: Leaders) -> anyhow::Result<()> {
    let redraws = args.output == Format::Table && Screen::of_stdout().is_terminal();
    let mut next_look = Instant::now() + LEADER_PERIOD;
    let mut shown = None;
    let mut hub_warning = String::new();
    loop {
        let mut report = view.report(leaders.clone());
        select(args, &mut report);
        if redraws {
            redraw(args, &view.scope, report, &hub_warning)?;
        } else {
            let page = page(args, &view.scope, &mut report, Screen::of_stdout());
            // A page changes with its ages, which is no reason to append another.
            let facts = Some(json!(report));
            if facts != shown {
                let has_a_gap = args.output == Format::Table && shown.is_some();
                output::print(if has_a_gap { format!("\n{page}") } else { page })?;
                leaders.warn();
                shown = facts;
            }
        }
        let _ = tokio::time::timeout_at(next_look, view.changed.notified()).await;
        tokio::time::sleep(REDRAW_GAP).await;
        if Instant::now() >= next_look {
            match Leaders::read(&view.hub).await {
                Ok(current) => (leaders, hub_warning) = (current, String::new()),
                Err(error) if redraws => hub_warning = output::warnings(&[format!("{error:#}")]),
                Err(error) => output::note(format!("warning: {error:#}")),
            }
            next_look = Instant::now() + LEADER_PERIOD;
        }
    }
}

/// Warnings are part of the screen, since a redraw would wipe them from stderr.
fn redraw(
    args: &Args,
    scope: &Scope,
    mut report: StatusReport,
    hub_warning: &str,
) -> anyhow::Result<()> {
    let below = report.leaders.warnings() + hub_warning;
    let screen = Screen::of_stdout().without(&below);
    output::redraw(&(page(args, scope, &mut report, screen) + &below))
}

fn select(args: &Args, report: &mut StatusReport) {
    if let Some(name) = &args.name {
        report.keep_named(name);
    }
    if let Some(cluster) = &args.cluster {
        report.keep_on(cluster);
    }
}

/// Applies `--failing` last, because "none fails" and "none matches" are different news.
fn page(args: &Args, scope: &Scope, report: &mut StatusReport, screen: Screen) -> String {
    let is_filtered = args.name.is_some() || args.cluster.is_some() || args.selector.is_some();
    let none_matches = report.is_empty();
    if args.failing {
        report.keep_failing();
    }
    match args.output {
        Format::Json if args.watch => format!("{}\n", json!(report)),
        Format::Json => format!("{:#}\n", json!(report)),
        Format::Table if none_matches && is_filtered => {
            format!("Nothing matches{}.\n", place(scope))
        }
        Format::Table if none_matches && *scope != Scope::Cluster => {
            format!("No Horizons{}.\n", place(scope))
        }
        Format::Table if report.is_empty() && !none_matches => "All are ready.\n".into(),
        Format::Table => report.tables(Timestamp::now(), screen, args.watch),
    }
}

fn place(scope: &Scope) -> String {
    match scope {
        Scope::Namespace(namespace) => {
            format!(" in namespace {namespace}; -A shows every namespace")
        }
        Scope::Cluster => String::new(),
    }
}
