//! `validate` and `render`, which need no cluster.

use std::path::PathBuf;

use anyhow::ensure;
use clap::builder::PossibleValuesParser;
use serde_json::json;

use super::{
    flags,
    manifests::{self, Manifest},
    output,
};
use crate::{
    api::{
        field_error::Verdict,
        horizon::{HorizonSpec, PULL_POLICIES},
        kinds::{self, Key},
        offline::{self, envelope},
    },
    render::{self, Dashboard, Inputs},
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

/// What admission would let in.
#[derive(Default)]
struct Admitted {
    horizons: Vec<(Key, HorizonSpec)>,
    valid: Vec<String>,
    invalid: usize,
}

pub fn validate(args: &ValidateArgs) -> anyhow::Result<()> {
    let admitted = Admitted::from(&args.sources);
    admitted.valid.iter().try_for_each(|manifest| output::print(format!("{manifest}: valid\n")))?;
    admitted.verdict()
}

pub fn render(args: &RenderArgs) -> anyhow::Result<()> {
    let admitted = Admitted::from(&args.input.sources);
    admitted.verdict()?;
    let options = render::Options {
        default_pull_policy: args.default_image_pull_policy.clone(),
        operator_namespace: args.operator_namespace.clone(),
    };
    let dashboards = admitted.horizons.iter().map(|(key, spec)| Dashboard {
        key,
        uid: None,
        spec,
        options: &options,
    });
    let children = || {
        let children =
            dashboards.clone().flat_map(|dashboard| dashboard.children(&Inputs::default()));
        children.map(|child| child.manifest).collect::<Vec<_>>()
    };
    output::print(match args.output {
        Format::Yaml => output::yaml(&children())?,
        Format::Json => {
            format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": children()}))
        }
        Format::Settings => {
            let heading = |key| {
                if admitted.horizons.len() > 1 {
                    format!("# Horizon {key}\n")
                } else {
                    String::new()
                }
            };
            dashboards.map(|dashboard| heading(dashboard.key) + &dashboard.settings()).collect()
        }
    })
}

impl Admitted {
    /// Prints each error and warning.
    fn from(sources: &[PathBuf]) -> Self {
        let mut admitted = Self::default();
        let mut readable = Vec::new();
        for manifest in manifests::read(sources) {
            match manifest {
                Ok(manifest) => readable.push(manifest),
                Err(error) => {
                    output::note(format!("{error:#}"));
                    admitted.invalid += 1;
                }
            }
        }
        for manifest in &readable {
            let Some(verdict) = admitted.admit(manifest) else { continue };
            verdict
                .warnings
                .iter()
                .for_each(|warning| output::note(format!("{manifest}: warning: {warning}")));
            verdict.errors.iter().for_each(|error| output::note(format!("{manifest}: {error}")));
            match verdict.errors.is_empty() {
                true => admitted.valid.push(manifest.to_string()),
                false => admitted.invalid += 1,
            }
        }
        admitted
    }

    /// `None` for another kind.
    fn admit(&mut self, manifest: &Manifest) -> Option<Verdict> {
        let kind = match envelope::kind_of(&manifest.object) {
            Ok(kind) => kind?,
            Err(error) => return Some(error.into()),
        };
        let (key, errors) = envelope::check(&manifest.object);
        let mut spec = manifest
            .object
            .get("spec")
            .filter(|spec| !spec.is_null())
            .cloned()
            .unwrap_or(json!({}));
        let mut verdict = match kind {
            kinds::HORIZON => {
                let (spec, verdict) = offline::admit_horizon(&key.name, &mut spec);
                self.horizons.extend(spec.map(|spec| (key, spec)));
                verdict
            }
            _ => return None,
        };
        verdict.errors.retain(|later| !errors.iter().any(|earlier| earlier.path == later.path));
        verdict.errors.splice(..0, errors);
        Some(verdict)
    }

    fn verdict(&self) -> anyhow::Result<()> {
        ensure!(self.invalid == 0, "{} invalid, {} valid", self.invalid, self.valid.len());
        if self.valid.is_empty() {
            output::note("warning: the input holds no Horizon");
        }
        Ok(())
    }
}
