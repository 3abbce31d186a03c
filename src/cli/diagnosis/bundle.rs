//! `support-bundle`: what a ticket needs, in one file that can be read before it is sent.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use futures::{StreamExt, stream};
use k8s_openapi::jiff::Timestamp;
use kube::api::LogParams;
use serde_json::{Value, json};

use super::{
    describe::{self, Cause},
    pods::{self, Pod},
    site::{Hub, Place, Site},
};
use crate::{
    api::{self, StoredHorizon},
    cli::{leaders::Leaders, output, redaction},
    meta::{Kind, Object, Scope},
    render::labels,
};

/// Each takes requests to its cluster, which may be down.
const MOST_DESCRIBED: usize = 50;
const AT_ONCE: usize = 10;
const LOG_LINES: i64 = 500;
const DEADLINE: Duration = Duration::from_mins(1);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  horizon-operator support-bundle -o bundle.yaml
  horizon-operator support-bundle -n openstack --dashboard-logs -o bundle.yaml")]
#[command(mut_arg("namespace", |arg| arg.help("Only this namespace's Horizons and fleets [default: all]")))]
pub struct Args {
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Add the logs of failing dashboards; these name users, and a plugin may log anything
    #[arg(long)]
    dashboard_logs: bool,
    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let hub = args.place.open().await?;
    let scope = args.place.namespace.as_deref();
    let scope = scope.map_or(Scope::Cluster, Scope::namespace);
    let horizons = list(&hub, api::HORIZON, &scope).await;
    let horizons = horizons.context("-n limits the bundle to one namespace")?;
    let mut failing: Vec<_> = horizons.iter().map(StoredHorizon::of).collect();
    failing.retain(|horizon| Cause::of_horizon(horizon).is_some());
    let described = stream::iter(failing.iter().take(MOST_DESCRIBED))
        .map(|horizon| diagnosis(&hub, horizon, args.dashboard_logs))
        .buffered(AT_ONCE);

    let registry = Scope::namespace(&hub.clusters_namespace);
    let bundle = json!({
        "about": {
            "created": Timestamp::now(),
            "version": env!("CARGO_PKG_VERSION"),
            "kubernetes": part(hub.client.read::<Value>("/version", DEADLINE).await.map_err(Into::into)),
            "leaders": part(Leaders::read(&hub.client).await),
        },
        "diagnoses": described.collect::<Vec<_>>().await,
        "fleets": part(list(&hub, api::FLEET, &scope).await.map(|all| redacted(&all))),
        "horizons": redacted(&horizons),
        "operator": part(operator(&hub.itself()).await),
        "targetClusters": part(list(&hub, api::TARGET_CLUSTER, &registry).await.map(|all| redacted(&all))),
    });
    output::save(&args.output, &output::yaml(&[bundle])?)?;
    output::note(format!(
        "Saved {} Horizons, with a diagnosis of {} of the {} that fail. It holds no Secret, but \
         it names your clusters, hosts and images; read it before you send it.",
        horizons.len(),
        failing.len().min(MOST_DESCRIBED),
        failing.len(),
    ));
    Ok(())
}

/// What can't be read is named in the bundle, and on stderr.
fn part(content: anyhow::Result<impl serde::Serialize>) -> Value {
    match content {
        Ok(content) => json!(content),
        Err(error) => {
            let why = redaction::text(&output::one_line(&format!("{error:#}")));
            output::note(format!("warning: {why}"));
            json!({"missing": why})
        }
    }
}

async fn list(hub: &Hub, kind: Kind, scope: &Scope) -> anyhow::Result<Vec<Object>> {
    let listed = hub.client.list(kind, scope, "").await;
    listed.with_context(|| format!("can't list the hub's {}", kind.plural))
}

fn redacted(objects: &[Object]) -> Value {
    let all = objects.iter().map(Object::json).collect();
    redaction::masked(&[], &all, redaction::Reader::Outsider)
}

async fn diagnosis(hub: &Hub, horizon: &StoredHorizon, with_logs: bool) -> Value {
    let page = describe::horizon(hub, horizon).await;
    let lines: Vec<_> = page.to_string().lines().map(redaction::text).collect();
    let mut diagnosis = json!({"horizon": horizon.key.to_string(), "describe": lines.join("\n")});
    if with_logs {
        diagnosis["pods"] = part(dashboard_logs(hub, horizon).await);
    }
    diagnosis
}

async fn dashboard_logs(hub: &Hub, horizon: &StoredHorizon) -> anyhow::Result<Vec<Value>> {
    let site = hub.site_of(horizon).await?;
    let pods = pods::of_dashboard(&site, &horizon.key).await?;
    Ok(with_logs(&site, &pods).await)
}

async fn operator(hub: &Site) -> anyhow::Result<Vec<Value>> {
    let selector = format!("{}=horizon-operator", labels::NAME);
    let pods = pods::list(hub, &Scope::Cluster, &selector).await?;
    Ok(with_logs(hub, &pods).await)
}

async fn with_logs(site: &Site, pods: &[Pod]) -> Vec<Value> {
    let mut all = Vec::new();
    for pod in pods {
        let cells = Pod::HEADER.iter().zip(pod.cells(Timestamp::now()));
        let mut entry: Value = cells
            .map(|(title, cell)| (title.to_lowercase(), cell))
            .collect();
        if pod.has_started() {
            entry["log"] = part(log(site, pod, false).await);
        }
        if pod.has_restarted() {
            entry["previous log"] = part(log(site, pod, true).await);
        }
        all.push(entry);
    }
    all
}

async fn log(site: &Site, pod: &Pod, previous: bool) -> anyhow::Result<String> {
    let params = LogParams {
        previous,
        tail_lines: Some(LOG_LINES),
        limit_bytes: Some(1 << 20),
        ..LogParams::default()
    };
    let mut lines = Vec::new();
    let reading = pod.read_log(site, params, |line| {
        lines.push(redaction::text(line));
        Ok(())
    });
    tokio::time::timeout(DEADLINE, reading).await??;
    Ok(lines.join("\n"))
}
