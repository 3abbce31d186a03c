//! `validate` and `render`, which need no cluster.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::builder::PossibleValuesParser;
use serde_json::{Value, json};

use super::{check::Checked, flags, output};
use crate::{
    api::{field_error, horizon::PULL_POLICIES, validate::Validated},
    render::{self, Dashboard, table},
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  horizon-operator validate -f manifests/\n  kustomize build . | horizon-operator validate -f -"
)]
pub struct ValidateArgs {
    /// A file, a folder (read recursively), or - for stdin; may be repeated
    #[arg(short = 'f', long = "filename", required = true, num_args = 1.., value_name = "FILE|DIR|-")]
    sources: Vec<PathBuf>,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  horizon-operator render -f horizon.yaml -o settings")]
pub struct RenderArgs {
    #[command(flatten)]
    input: ValidateArgs,
    /// The children as YAML or as a JSON List, or just local_settings.py
    #[arg(short, long, default_value = "yaml")]
    output: Format,
    /// As for `run`
    #[arg(long, value_name = "POLICY", value_parser = PossibleValuesParser::new(PULL_POLICIES))]
    default_image_pull_policy: Option<String>,
    /// The operator's namespace, which a NetworkPolicy admits
    #[arg(long, value_name = "NAMESPACE", value_parser = flags::namespace)]
    operator_namespace: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
    Settings,
}

pub fn validate(args: &ValidateArgs) -> anyhow::Result<()> {
    let checked = Checked::from(&args.sources);
    for manifest in &checked.valid {
        output::print(format!("{manifest}: valid\n"))?;
    }
    checked.verdict()
}

pub fn render(args: &RenderArgs) -> anyhow::Result<()> {
    let checked = Checked::from(&args.input.sources);
    checked.verdict()?;
    let options = render::Options {
        default_pull_policy: args.default_image_pull_policy.clone(),
        operator_namespace: args.operator_namespace.clone(),
    };
    let mut dashboards = Vec::new();
    for (key, spec) in &checked.horizons {
        let spec = Validated::new(&key.name, spec)
            .map_err(|errors| anyhow!(field_error::summary(&errors)))?;
        dashboards.push(Dashboard::new(key, spec, &options));
    }
    output::print(match args.output {
        Format::Yaml => output::yaml(&manifests(&dashboards))?,
        Format::Json => {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": manifests(&dashboards)});
            format!("{list:#}\n")
        }
        Format::Settings => settings(&dashboards),
    })
}

fn manifests(dashboards: &[Dashboard]) -> Vec<Value> {
    let children = dashboards.iter().flat_map(table::children);
    children.map(|child| child.manifest).collect()
}

fn settings(dashboards: &[Dashboard]) -> String {
    if let [only] = dashboards {
        return only.settings.clone();
    }
    let headed = dashboards
        .iter()
        .map(|dashboard| format!("# Horizon {}\n{}", dashboard.key, dashboard.settings));
    headed.collect::<Vec<_>>().concat()
}
