//! `diff`: what applying manifests would do to the dashboards. It writes nothing.

mod applier;
mod clusters;
mod dashboard;
mod dry_run;
mod fleet;
mod input;
mod namespace;
mod report;

use std::{collections::BTreeSet, process::ExitCode};

use anyhow::Context;
use serde_json::json;

use self::{clusters::Clusters, input::Namespaces, namespace::Comparison, report::Item};
use super::{
    hub::takeover,
    output::{self, Format},
};
use crate::{
    api,
    flags::{self, HubAccess, Input, Registry},
    meta::Scope,
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  horizon-operator diff -f fleet.yaml\n  kustomize build . | horizon-operator diff -f - -o json"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The namespace of manifests that name none [default: the context's]
    #[arg(short, long, value_parser = flags::object_name)]
    namespace: Option<String>,
    /// How to print
    #[arg(short, long, default_value = "table")]
    output: Format,
    #[command(flatten)]
    registry: Registry,
    #[command(flatten)]
    hub: HubAccess,
}

pub async fn run(args: &Args) -> ExitCode {
    match compare(args).await {
        Ok(differs) => ExitCode::from(u8::from(differs)),
        Err(error) => {
            output::note(format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

async fn compare(args: &Args) -> anyhow::Result<bool> {
    let (hub, usual) = args.hub.connect_in(args.namespace.as_deref()).await?;
    let clusters_namespace = &args.registry.clusters_namespace;
    let defaults = Namespaces {
        usual: &usual,
        is_fixed: args.namespace.is_some(),
        clusters: clusters_namespace,
    };
    let input = input::read(&args.input.sources, &defaults)?;
    let mut clusters = Clusters::compare(&hub, &input, clusters_namespace).await?;
    let mut items = std::mem::take(&mut clusters.items);

    let others = input
        .keys()
        .filter(|(kind, _)| *kind != api::TARGET_CLUSTER);
    let mut namespaces: BTreeSet<_> = others.map(|(_, key)| key.namespace.to_string()).collect();
    if clusters.has_changes() {
        let fleets = hub.list(api::FLEET, &Scope::Cluster, "").await;
        let fleets =
            fleets.context("can't list the fleets that a TargetCluster's change may reach")?;
        namespaces.extend(fleets.into_iter().map(|fleet| fleet.meta.namespace));
    }
    let comparison = Comparison {
        hub: &hub,
        input: &input,
        clusters: &clusters,
        clusters_namespace,
        hub_id: takeover::cluster_id(&hub).await.ok(),
    };
    for namespace in &namespaces {
        items.extend(comparison.items_in(namespace).await?);
    }

    let differs = items.iter().any(Item::differs);
    output::print_before_exit_code(match args.output {
        Format::Table => report::text(&items),
        Format::Json => format!("{:#}\n", json!({"differs": differs, "objects": items})),
    })?;
    Ok(differs)
}
