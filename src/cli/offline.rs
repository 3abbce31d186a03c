//! `validate` and `render`, which need no cluster.

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use clap::builder::PossibleValuesParser;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    flags,
    manifests::{self, Manifest},
    output,
};
use crate::{
    api::{
        self,
        field_error::{self, FieldError, Verdict},
        fleet::{FleetSpec, selects},
        horizon::{HorizonSpec, PULL_POLICIES},
        member,
        offline::{self, envelope},
        validate::Validated,
    },
    clusters::registration::{LABEL, NAMESPACES_KEY, Namespaces},
    meta::{Key, Labels, kinds},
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

/// A registration Secret or a TargetCluster of the input. Its credential is not needed.
struct Cluster {
    name: String,
    labels: Labels,
    namespaces: Option<Vec<u8>>,
}

impl Cluster {
    fn of(object: &Value) -> Option<Self> {
        let labels = Labels::deserialize(&object["metadata"]["labels"]).unwrap_or_default();
        let is_registration = object["kind"] == kinds::SECRET.name
            && labels.get(LABEL.0).is_some_and(|value| value == LABEL.1);
        let name = object["metadata"]["name"]
            .as_str()
            .filter(|_| is_registration || object["kind"] == api::TARGET_CLUSTER.name)?;
        let stored = object["data"][NAMESPACES_KEY]
            .as_str()
            .map(|text| BASE64_STANDARD.decode(text).unwrap_or_default());
        let namespaces = object["stringData"][NAMESPACES_KEY]
            .as_str()
            .map(Into::into)
            .or(stored);
        Some(Self {
            name: name.into(),
            labels,
            namespaces,
        })
    }

    fn admits(&self, namespace: &str) -> bool {
        self.namespaces.as_ref().is_none_or(|list| {
            Namespaces::parse(list).is_ok_and(|allowed| allowed.contains(namespace))
        })
    }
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
    admitted
        .valid
        .iter()
        .try_for_each(|manifest| output::print(format!("{manifest}: valid\n")))?;
    admitted.verdict()
}

pub fn render(args: &RenderArgs) -> anyhow::Result<()> {
    let admitted = Admitted::from(&args.input.sources);
    admitted.verdict()?;
    let options = render::Options {
        default_pull_policy: args.default_image_pull_policy.clone(),
        operator_namespace: args.operator_namespace.clone(),
    };
    let mut dashboards = Vec::new();
    for (key, spec) in &admitted.horizons {
        let spec = Validated::new(&key.name, spec)
            .map_err(|errors| anyhow!(field_error::summary(&errors)))?;
        dashboards.push(Dashboard::new(key, spec, &options));
    }
    let children = || {
        let children = dashboards.iter().flat_map(table::children);
        children.map(|child| child.manifest).collect::<Vec<_>>()
    };
    output::print(match args.output {
        Format::Yaml => output::yaml(&children())?,
        Format::Json => {
            format!(
                "{:#}\n",
                json!({"apiVersion": "v1", "kind": "List", "items": children()})
            )
        }
        Format::Settings => {
            let heading = |key| {
                if admitted.horizons.len() > 1 {
                    format!("# Horizon {key}\n")
                } else {
                    String::new()
                }
            };
            dashboards
                .iter()
                .map(|dashboard| heading(dashboard.key) + &dashboard.settings)
                .collect()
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
        let clusters: Vec<_> = readable
            .iter()
            .filter_map(|manifest| Cluster::of(&manifest.object))
            .collect();
        for manifest in &readable {
            let Some(verdict) = admitted.admit(manifest, &clusters) else {
                continue;
            };
            verdict
                .warnings
                .iter()
                .for_each(|warning| output::note(format!("{manifest}: warning: {warning}")));
            verdict
                .errors
                .iter()
                .for_each(|error| output::note(format!("{manifest}: {error}")));
            match verdict.errors.is_empty() {
                true => admitted.valid.push(manifest.to_string()),
                false => admitted.invalid += 1,
            }
        }
        admitted
    }

    /// `None` for another kind.
    fn admit(&mut self, manifest: &Manifest, clusters: &[Cluster]) -> Option<Verdict> {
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
        let verdict = match kind {
            api::HORIZON => {
                let (spec, verdict) = offline::admit_horizon(&key.name, &mut spec);
                self.horizons.extend(spec.map(|spec| (key, spec)));
                verdict
            }
            api::FLEET => {
                let (spec, mut verdict) = offline::admit_fleet(&mut spec);
                spec.iter()
                    .for_each(|spec| self.admit_members(&key, spec, clusters, &mut verdict));
                verdict
            }
            _ => return None,
        };
        Some(verdict.after(errors))
    }

    fn admit_members(
        &mut self,
        fleet: &Key,
        spec: &FleetSpec,
        clusters: &[Cluster],
        verdict: &mut Verdict,
    ) {
        let is_selected = |cluster: &&Cluster| {
            selects(&spec.cluster_selector, &cluster.labels) && cluster.admits(&fleet.namespace)
        };
        if !clusters.iter().any(|cluster| is_selected(&cluster)) {
            verdict.warnings.push(
                "no registration in the input matches, so no member is checked or rendered".into(),
            );
        }
        let revision = spec.revision();
        for cluster in clusters.iter().filter(is_selected) {
            let name = member::name(&fleet.name, &cluster.name);
            let (admitted, errors) =
                match member::spec(&revision, &name, &cluster.name, &cluster.labels) {
                    Ok(mut spec) => {
                        let (admitted, verdict) = offline::admit_horizon(&name, &mut spec);
                        (admitted, verdict.errors)
                    }
                    Err(problem) => (None, vec![FieldError::invalid("spec", "object", problem)]),
                };
            let of_member = |error: FieldError| FieldError {
                path: format!("member {name}: {}", error.path),
                ..error
            };
            verdict.errors.extend(errors.into_iter().map(of_member));
            self.horizons
                .extend(admitted.map(|spec| (fleet.sibling(&name), spec)));
        }
    }

    fn verdict(&self) -> anyhow::Result<()> {
        ensure!(
            self.invalid == 0,
            "{} invalid, {} valid",
            self.invalid,
            self.valid.len()
        );
        if self.valid.is_empty() {
            output::note("warning: the input holds no Horizon and no HorizonFleet");
        }
        Ok(())
    }
}
