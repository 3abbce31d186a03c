//! `migrate convert`: from the reports of old dashboards to manifests. It needs no cluster.

mod fields;
mod files;
mod fleet;
mod report;
mod rest;
mod site;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use k8s_openapi::ByteString;
use serde_json::{Value, json};

use self::{
    report::Report,
    site::{ANY_NAME, Heading, Holder, Naming, Site},
};
use crate::{
    api::{self, field_error, horizon::Image, offline},
    cli::output,
    flags,
    meta::{Kind, kinds, names},
};

#[derive(clap::Args)]
pub struct Args {
    /// A report, or - for stdin. Several give a fleet, in which each file's name is its site's
    #[arg(short = 'f', long = "filename", required = true, num_args = 1.., value_name = "FILE|-")]
    reports: Vec<PathBuf>,
    /// The new dashboard's image
    #[arg(long, value_name = "REPOSITORY:TAG")]
    image: String,
    /// The name of the Horizon or the fleet, with which its Secrets' and ConfigMaps' names start
    #[arg(long, default_value = "horizon", value_parser = flags::object_name)]
    name: String,
    /// The namespace to write into the manifests [default: none]
    #[arg(short, long, value_parser = flags::namespace)]
    namespace: Option<String>,
}

struct Conversion {
    /// The Horizon or the fleet comes last.
    manifests: Vec<Value>,
    notes: String,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut reports = BTreeMap::new();
    for path in &args.reports {
        let name = site_name(path);
        ensure!(
            args.reports.len() == 1 || names::is_dns_label(&name) && !reports.contains_key(&name),
            "{}: each site is named by its file, so give it a name of its own, of letters, digits and dashes",
            path.display()
        );
        reports.insert(name, Report::read(path)?);
    }
    let conversion = convert(&reports, args)?;
    conversion.notes.lines().for_each(output::note);
    output::print(output::yaml(&conversion.manifests)?)
}

fn site_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.to_lowercase().replace(['.', '_'], "-")
}

fn convert(reports: &BTreeMap<String, Report>, args: &Args) -> anyhow::Result<Conversion> {
    let is_a_fleet = reports.len() > 1;
    let differing = is_a_fleet
        .then(|| differing_roles(reports, args))
        .transpose()?;
    let sites = convert_each(reports, args, differing.as_ref())?;

    let mut holders = BTreeMap::new();
    for site in &sites {
        holders.extend(
            site.holders
                .iter()
                .map(|(role, it)| (site.naming.of(role), it)),
        );
    }
    let manifest = |kind: Kind, name: &str, mut body: Value| {
        let metadata = json!({"name": name, "namespace": args.namespace});
        let head = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata});
        json_patch::merge(&mut body, &head);
        body
    };
    let mut manifests: Vec<_> = holders
        .iter()
        .map(|(name, it)| manifest(it.kind, name, content(it)))
        .collect();

    let (kind, spec, verdict) = if let [only] = &sites[..] {
        let verdict = offline::horizon::admit(&args.name, &mut only.spec.clone()).verdict;
        (api::HORIZON, only.spec.clone(), verdict)
    } else {
        let spec = fleet::spec(
            &sites
                .iter()
                .map(|it| (it.naming.site, &it.spec))
                .collect::<Vec<_>>(),
        );
        let verdict = offline::fleet::admit(&mut spec.clone(), None).verdict;
        (api::FLEET, spec, verdict)
    };
    ensure!(
        verdict.errors.is_empty(),
        "the {kind} would be invalid: {}",
        field_error::summary(&verdict.errors)
    );
    manifests.push(manifest(kind, &args.name, json!({"spec": spec})));
    let notes: Vec<_> = sites.iter().map(|site| notes(site, is_a_fleet)).collect();
    Ok(Conversion {
        manifests,
        notes: notes.join("\n"),
    })
}

fn convert_each<'a>(
    reports: &'a BTreeMap<String, Report>,
    args: &'a Args,
    differing: Option<&'a BTreeSet<String>>,
) -> anyhow::Result<Vec<Site<'a>>> {
    let mut image = Image {
        repository: args.image.clone(),
        tag: None,
        digest: None,
        pull_policy: None,
    };
    image.take_version_from_repository();
    ensure!(
        image.tag.is_some() || image.digest.is_some(),
        "--image needs a tag or a digest, as in REPOSITORY:TAG"
    );

    let mut sites = Vec::new();
    for (name, report) in reports {
        let mut site = Site {
            report,
            naming: Naming {
                horizon: &args.name,
                site: name,
                differing,
            },
            left: report.settings.clone(),
            spec: json!({}),
            holders: BTreeMap::new(),
            notes: BTreeSet::new(),
        };
        fields::required(&mut site, &json!(image)).with_context(|| format!("site {name}"))?;
        fields::optional(&mut site);
        files::carry(&mut site);
        rest::carry(&mut site);
        for warning in offline::horizon::admit(ANY_NAME, &mut site.spec.clone())
            .verdict
            .warnings
        {
            site.note(Heading::ToDo, "Admission warns", warning);
        }
        if differing.is_some() {
            let text = format!(
                "run `horizon-operator cluster label CLUSTER {}={name}` for its cluster",
                fleet::SITE_LABEL
            );
            site.note(Heading::ToDo, "The fleet", text);
        }
        sites.push(site);
    }
    Ok(sites)
}

/// The sites share each object that is the same for all, which shows only once they are converted.
fn differing_roles(
    reports: &BTreeMap<String, Report>,
    args: &Args,
) -> anyhow::Result<BTreeSet<String>> {
    let none = BTreeSet::new();
    let sites = convert_each(reports, args, Some(&none))?;
    let (mut first, mut differing) = (BTreeMap::new(), BTreeSet::new());
    for (role, holder) in sites.iter().flat_map(|site| &site.holders) {
        if *first.entry(role).or_insert(holder) != holder {
            differing.insert(role.clone());
        }
    }
    Ok(differing)
}

/// Text stays readable in a ConfigMap. A Secret's is encoded, so that no tool substitutes in it.
fn content(holder: &Holder) -> Value {
    let mut body = json!({});
    for (key, bytes) in &holder.data {
        let (field, value) = match str::from_utf8(bytes) {
            _ if holder.kind == kinds::SECRET => ("data", json!(ByteString(bytes.clone()))),
            Ok(text) => ("data", text.into()),
            Err(_) => ("binaryData", json!(ByteString(bytes.clone()))),
        };
        body[field][key] = value;
    }
    body
}

fn notes(site: &Site, is_one_of_several: bool) -> String {
    let (mut lines, mut last) = (Vec::new(), None);
    lines.extend(is_one_of_several.then(|| format!("Site {}", site.naming.site)));
    for note in &site.notes {
        if last.replace(note.heading) != Some(note.heading) {
            lines.push(format!("{}:", note.heading));
        }
        lines.push(format!(
            "  {}",
            output::one_line(&format!("{}: {}", note.subject, note.text))
        ));
    }
    lines.join("\n") + "\n"
}
