//! `status`: the fleet at a glance.

use std::{io::IsTerminal, sync::Arc, time::Duration};

use anyhow::Context;
use serde::Serialize;
use serde_json::json;
use tokio::sync::Notify;

use super::{
    flags::{self, HubAccess},
    output,
};
use crate::{
    api::{self, conditions::READY, fleet::FleetStatus, reason::Reason},
    clusters::stored::StoredHorizon,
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

#[derive(Serialize)]
struct HorizonRow {
    namespace: String,
    name: String,
    /// Null on the hub.
    cluster: Option<String>,
    ready: bool,
    image: String,
    endpoint: Option<String>,
    reason: Option<String>,
    message: Option<String>,
}

impl HorizonRow {
    fn of(object: &Object) -> Self {
        let StoredHorizon {
            key,
            placement,
            spec,
            status,
            generation,
            is_deleting,
            ..
        } = StoredHorizon::of(object);
        let is_current = status.observed_generation == Some(generation);
        let failing = status.conditions.first_failing().filter(|_| is_current);
        let reason = match failing {
            Some(condition) => Some(condition.reason.clone()),
            None if is_deleting => Some(Reason::Deleting.to_string()),
            None if !is_current => Some(Reason::NotObservedYet.to_string()),
            None => None,
        };
        Self {
            namespace: key.namespace.to_string(),
            name: key.name.to_string(),
            cluster: placement.target_name().map(Into::into),
            ready: is_current && status.conditions.is_true(READY),
            image: spec.map(|spec| spec.image.reference()).unwrap_or_default(),
            reason,
            message: failing.map(|condition| condition.message.clone()),
            endpoint: status.endpoint,
        }
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.namespace.clone(),
            self.name.clone(),
            self.cluster.clone().unwrap_or("(hub)".into()),
            if self.ready { "True" } else { "False" }.into(),
            self.image.clone(),
            self.endpoint.clone().unwrap_or_default(),
            self.reason.clone().unwrap_or_default(),
        ]
    }
}

#[derive(Serialize)]
struct FleetRow {
    namespace: String,
    name: String,
    desired: i64,
    updated: i64,
    ready: i64,
    wave: Option<String>,
    reason: String,
    message: String,
}

impl FleetRow {
    fn of(object: &Object) -> Self {
        let meta = object.meta.clone();
        let status: FleetStatus = object.status().unwrap_or_default();
        let ready = status
            .conditions
            .get(READY)
            .filter(|_| status.observed_generation == Some(meta.generation));
        Self {
            namespace: meta.namespace,
            name: meta.name,
            desired: status.desired_members.unwrap_or(0),
            updated: status.updated_members.unwrap_or(0),
            ready: status.ready_members.unwrap_or(0),
            reason: ready.map_or(Reason::NotObservedYet.to_string(), |ready| {
                ready.reason.clone()
            }),
            message: ready.map(|ready| ready.message.clone()).unwrap_or_default(),
            wave: status.current_wave,
        }
    }

    fn cells(&self) -> Vec<String> {
        let [updated, ready] =
            [self.updated, self.ready].map(|count| format!("{count}/{}", self.desired));
        let wave = self.wave.clone().unwrap_or_default();
        vec![
            self.namespace.clone(),
            self.name.clone(),
            updated,
            ready,
            wave,
            self.reason.clone(),
            self.message.clone(),
        ]
    }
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
