//! `validate` and `render`, which need no cluster.

use anyhow::anyhow;
use clap::builder::PossibleValuesParser;
use serde_json::{Value, json};

use super::{
    check::{Answer, Checked},
    output,
};
use crate::{
    api::{Validated, field_error, horizon::PULL_POLICIES},
    flags::{self, Input},
    render::{self, Dashboard, table},
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  horizon-operator validate -f manifests/\n  kustomize build . | horizon-operator validate -f - -o json"
)]
pub struct ValidateArgs {
    #[command(flatten)]
    input: Input,
    /// A line for each manifest and fault, or one JSON object
    #[arg(short, long, default_value = "text")]
    output: ValidateFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ValidateFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  horizon-operator render -f horizon.yaml -o settings")]
pub struct RenderArgs {
    #[command(flatten)]
    input: Input,
    /// The children as YAML or as a JSON List, or just local_settings.py
    #[arg(short, long, default_value = "yaml")]
    output: RenderFormat,
    /// As for `run`
    #[arg(long, value_name = "POLICY", value_parser = PossibleValuesParser::new(PULL_POLICIES))]
    default_image_pull_policy: Option<String>,
    /// The operator's namespace, which a NetworkPolicy admits
    #[arg(long, value_name = "NAMESPACE", value_parser = flags::namespace)]
    operator_namespace: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RenderFormat {
    Yaml,
    Json,
    Settings,
}

pub fn validate(args: &ValidateArgs) -> anyhow::Result<()> {
    let checked = Checked::from(&args.input.sources);
    match args.output {
        ValidateFormat::Text => {
            checked.complain();
            for answer in checked.answers.iter().filter(|it| it.is_valid()) {
                output::print(format!("{}: valid\n", answer.manifest))?;
            }
        }
        ValidateFormat::Json => {
            let report = json!({
                "valid": checked.unreadable.is_empty() && checked.answers.iter().all(Answer::is_valid),
                "manifests": checked.answers.iter().map(as_json).collect::<Vec<_>>(),
                "unreadable": checked.unreadable,
                "passedOver": checked.passed_over,
            });
            output::print(format!("{report:#}\n"))?;
        }
    }
    checked.verdict()
}

fn as_json(answer: &Answer) -> Value {
    let Answer { manifest, verdict } = answer;
    let errors = verdict.errors.iter().map(
        |error| json!({"field": error.path, "reason": error.reason, "message": error.message}),
    );
    json!({
        "source": manifest.origin,
        "kind": manifest.object["kind"].as_str(),
        "namespace": manifest.object["metadata"]["namespace"].as_str(),
        "name": manifest.object["metadata"]["name"].as_str(),
        "valid": answer.is_valid(),
        "errors": errors.collect::<Vec<_>>(),
        "warnings": verdict.warnings,
    })
}

pub fn render(args: &RenderArgs) -> anyhow::Result<()> {
    let checked = Checked::from(&args.input.sources);
    checked.complain();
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
        RenderFormat::Yaml => output::yaml(&manifests(&dashboards))?,
        RenderFormat::Json => {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": manifests(&dashboards)});
            format!("{list:#}\n")
        }
        RenderFormat::Settings => settings(&dashboards),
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
