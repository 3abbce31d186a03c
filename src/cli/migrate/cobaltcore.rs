//! `migrate --check`: reads a hub that the CobaltCore operator runs, and changes nothing.

use std::{fmt::Write, process::ExitCode};

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use futures::{StreamExt, stream};
use serde_json::json;

use super::forecast::{Forecast, Found, Pods};
use crate::{
    api::{self, HorizonSpec, StoredHorizon, horizon::PULL_POLICIES, references},
    cli::{
        diagnosis::site::{Hub, Place},
        output::{self, Format},
    },
    client::ClusterClient,
    flags,
    meta::{Scope, kinds, names},
    render::{self, labels, table::CHILD_KINDS},
};

const AT_ONCE: usize = 16;

#[derive(clap::Args)]
#[group(id = "CobaltCore")]
pub struct Args {
    /// Say what taking over from the CobaltCore operator would do; exits 1 if anything blocks it
    #[arg(long, required = true)]
    check: bool,
    /// The chart's defaultImagePullPolicy, if you will set one
    #[arg(long, value_name = "POLICY", value_parser = PossibleValuesParser::new(PULL_POLICIES))]
    default_image_pull_policy: Option<String>,
    /// The namespace of the Helm release
    #[arg(long, default_value = "horizon-system", value_name = "NAMESPACE", value_parser = flags::object_name)]
    operator_namespace: String,
    /// How to print
    #[arg(short, long, default_value = "table", value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The cluster serves no TargetClusters yet, so it doesn't pass for a hub.
    let client = ClusterClient::standalone(args.place.hub.config()?)?;
    let hub = args.place.through(client, String::new())?;
    let scope = args
        .place
        .namespace
        .as_deref()
        .map_or(Scope::Cluster, Scope::namespace);
    let horizons = hub.client.list(api::HORIZON, &scope, "").await;
    let horizons = horizons.context("can't list the Horizons; check --kubeconfig and --context")?;

    let options = render::Options {
        default_pull_policy: args.default_image_pull_policy,
        operator_namespace: Some(args.operator_namespace),
    };
    let forecasts = stream::iter(&horizons).map(async |object| {
        let horizon = StoredHorizon::of(object);
        let found = match &horizon.spec {
            Ok(spec) => look(&hub, &horizon, spec).await,
            Err(_) => Ok(Found::default()),
        };
        Forecast::of(
            &horizon,
            found.map_err(|error| format!("{error:#}")),
            &options,
        )
    });
    let forecasts: Vec<_> = forecasts.buffered(AT_ONCE).collect().await;
    output::print_before_exit_code(match args.output {
        Format::Table => text(&forecasts)?,
        Format::Json => format!("{:#}\n", json!({"items": forecasts})),
    })?;
    let is_blocked = forecasts.iter().any(|one| !one.blockers.is_empty());
    Ok(u8::from(is_blocked).into())
}

/// With no more rights than the CobaltCore operator has on a target.
async fn look(hub: &Hub, horizon: &StoredHorizon, spec: &HorizonSpec) -> anyhow::Result<Found> {
    let (site, key) = (hub.site_of(horizon).await?, &horizon.key);
    let mut found = Found::default();
    for row in CHILD_KINDS.iter().filter(|row| row.is_wanted_by(spec)) {
        let child = site.client.get(row.kind, key).await;
        let child =
            child.map_err(|error| site.failure(&format!("read {} {key}", row.kind), &error))?;
        found.children.extend(child.map(|child| (row.kind, child)));
    }
    let scope = key.scope();
    let settings = site
        .client
        .list(kinds::CONFIG_MAP, &scope, labels::CONFIG_BASE)
        .await;
    let settings = settings.map_err(|error| site.failure("list the ConfigMaps", &error))?;
    found.settings = settings.into_iter().map(|it| it.meta.name).collect();

    let entry = references::secret_key(spec);
    ensure!(
        names::is_subdomain(&entry.object.name),
        "its key's Secret has no valid name"
    );
    let secret = site
        .client
        .get(kinds::SECRET, &key.sibling(&entry.object.name))
        .await;
    let secret = secret.map_err(|error| site.failure(&format!("read {}", entry.object), &error))?;
    found.key = secret.map(|secret| secret.secret_data());
    Ok(found)
}

fn text(forecasts: &[Forecast]) -> anyhow::Result<String> {
    let mut page = String::new();
    for one in forecasts {
        writeln!(
            page,
            "{}/{} on {}",
            one.namespace,
            one.name,
            output::one_line(&one.cluster)
        )?;
        let takeover = one.takeover.iter().map(ToString::to_string).collect();
        for (title, lines) in [
            ("Blocked", one.blockers.clone()),
            ("Pods", vec![one.pods_in_words()]),
            ("Takeover", takeover),
            ("Next roll", one.next_roll_in_words()),
            ("Warning", one.warnings.clone()),
        ] {
            for (index, line) in lines.iter().enumerate() {
                let title = if index == 0 {
                    format!("{title}:")
                } else {
                    String::new()
                };
                writeln!(page, "  {title:<11}{}", output::one_line(line))?;
            }
        }
        page.push('\n');
    }
    let count = |is_it: fn(&Forecast) -> bool| forecasts.iter().filter(|one| is_it(one)).count();
    writeln!(
        page,
        "Horizons: {}. Blocked: {}. Restarting at the swap: {}.",
        forecasts.len(),
        count(|one| !one.blockers.is_empty()),
        count(|one| one.pods == Pods::Restart),
    )?;
    Ok(page)
}
