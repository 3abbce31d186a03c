//! `status`: the fleet at a glance.

mod rows;

use std::{io::IsTerminal, sync::Arc, time::Duration};

use anyhow::Context;

use serde_json::json;
use tokio::sync::Notify;

use self::rows::{FleetRow, HorizonRow};
use super::{
    flags::{self, HubAccess},
    output,
};
use crate::{
    api,
    k8s::{
        cache::Cache,
        client::{Connection, Object},
        watch::{self, Source},
    },
    meta::{Kind, Scope},
};

/// Changes that come together are shown together.
const REDRAW_GAP: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  horizon-operator status -A --watch\n  horizon-operator status -n openstack -o json"
)]
pub struct Args {
    #[command(flatten)]
    hub: HubAccess,
    /// Every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// One namespace [default: the context's]
    #[arg(short, long, value_parser = flags::scope)]
    namespace: Option<Scope>,
    /// With --watch, json is one line for each change
    #[arg(short, long, default_value = "table")]
    output: Format,
    /// Print again whenever something changes
    #[arg(short, long)]
    watch: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

struct View {
    hub: Connection,
    scope: Scope,
    changed: Arc<Notify>,
}

impl View {
    async fn follow<T: Send + Sync + 'static>(
        &self,
        kind: Kind,
        row: fn(&Object) -> Option<T>,
    ) -> anyhow::Result<Arc<Cache<T>>> {
        let cache = Cache::new(row);
        let changed = self.changed.clone();
        cache.want();
        cache.subscribe(move |_| changed.notify_one());
        let (followed, hub) = (cache.clone(), self.hub.clone());
        let source = Source::new(kind, self.scope.clone());
        tokio::spawn(async move { watch::follow(&followed, &hub, &source).await });
        cache
            .listed()
            .await
            .with_context(|| format!("can't list the hub's {}", kind.plural))?;
        Ok(cache)
    }
}

fn rows<T>(cache: &Cache<T>) -> Vec<Arc<T>> {
    cache.all().into_iter().map(|(_, row)| row).collect()
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (hub, namespace) = args.hub.connect_in(None).await?;
    let scope = match &args.namespace {
        _ if args.all_namespaces => Scope::Cluster,
        Some(given) => given.clone(),
        None => Scope::namespace(&namespace),
    };
    let view = View {
        hub,
        scope,
        changed: Arc::default(),
    };
    let horizons = view
        .follow(api::HORIZON, |horizon| Some(HorizonRow::of(horizon)))
        .await?;
    let fleets = view
        .follow(api::FLEET, |fleet| Some(FleetRow::of(fleet)))
        .await?;

    let mut shown = String::new();
    loop {
        let page = page(&args, &view.scope, &rows(&fleets), &rows(&horizons))?;
        if !args.watch {
            return output::print(page);
        }
        if page != shown {
            let separator = match args.output {
                Format::Table if std::io::stdout().is_terminal() => "\x1b[2J\x1b[H",
                Format::Table if !shown.is_empty() => "\n",
                _ => "",
            };
            output::print(format!("{separator}{page}"))?;
            shown = page;
        }
        view.changed.notified().await;
        tokio::time::sleep(REDRAW_GAP).await;
    }
}

fn page(
    args: &Args,
    scope: &Scope,
    fleets: &[Arc<FleetRow>],
    horizons: &[Arc<HorizonRow>],
) -> anyhow::Result<String> {
    if let Format::Json = args.output {
        let report = json!({"fleets": fleets, "horizons": horizons});
        return Ok(if args.watch {
            format!("{report}\n")
        } else {
            format!("{report:#}\n")
        });
    }
    if fleets.is_empty()
        && horizons.is_empty()
        && let Scope::Namespace(namespace) = scope
    {
        return Ok(format!(
            "No Horizons in namespace {namespace}; -A shows every namespace.\n"
        ));
    }
    let header = [
        "NAMESPACE",
        "NAME",
        "CLUSTER",
        "READY",
        "IMAGE",
        "ENDPOINT",
        "REASON",
    ];
    let mut page = output::table(&header, horizons.iter().map(|row| row.cells()))?;
    if !fleets.is_empty() {
        let header = [
            "NAMESPACE",
            "FLEET",
            "UPDATED",
            "READY",
            "WAVE",
            "REASON",
            "MESSAGE",
        ];
        page.push('\n');
        page += &output::table(&header, fleets.iter().map(|row| row.cells()))?;
    }
    Ok(page)
}
