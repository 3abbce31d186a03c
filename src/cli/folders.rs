//! Which of a folder's files are manifests. A team's repository also has kustomize's and Helm's
//! files, and its programs' own.

use std::{
    collections::BTreeSet,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use serde_json::Value;
use walkdir::WalkDir;

use crate::api::offline::envelope;

/// So much of a file that doesn't parse is searched for a sign that it is ours.
const SEARCHED_BYTES: u64 = 32 << 20;
/// Dashboards read Secrets and ConfigMaps, so a broken one is not passed over either.
const SIGNS: [&str; 5] = [
    "c5c3.io/",
    "keystoneEndpoint",
    "kind: Horizon",
    "kind: Secret",
    "kind: ConfigMap",
];

pub fn files(folder: &Path) -> Vec<anyhow::Result<PathBuf>> {
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(is_visible) {
        match entry {
            Ok(entry) if may_be_a_manifest(entry.path()) => files.push(Ok(entry.into_path())),
            Ok(_) => {}
            Err(error) => files.push(Err(error.into())),
        }
    }
    files
}

fn may_be_a_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    matches!(extension.to_str(), Some("yaml" | "yml" | "json")) && !path.is_dir()
}

pub fn is_a_helm_template(file: &Path) -> bool {
    let is_of_a_chart = |folder: &Path| {
        folder.ends_with("templates") && folder.with_file_name("Chart.yaml").is_file()
    };
    file.ancestors().any(is_of_a_chart)
}

/// Of a file that doesn't parse. One that can't be opened might be ours.
pub fn may_be_ours(file: &Path) -> bool {
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|file| file.take(SEARCHED_BYTES).read_to_end(&mut bytes));
    // That makes UTF-16 searchable too.
    bytes.retain(|byte| *byte != 0);
    let text = String::from_utf8_lossy(&bytes);
    read.is_err() || SIGNS.iter().any(|sign| text.contains(sign))
}

/// Whether a document is no Kubernetes object, and no Horizon or fleet that has lost its head either.
pub fn is_another_program_s(document: &Value) -> bool {
    let spec = &document["spec"];
    let has_our_fields = [spec, &spec["template"]["spec"]]
        .iter()
        .any(|it| it.get("keystoneEndpoint").is_some());
    envelope::lacks_only_a_type(document) && !has_our_fields
}

/// The files that a kustomization takes as patches. Each holds only a part of an object.
pub fn patches_named_by(file: &Path, document: &Value) -> BTreeSet<PathBuf> {
    let mut patches = BTreeSet::new();
    if file.file_stem().is_some_and(|stem| stem == "kustomization") {
        let lists = ["patches", "patchesStrategicMerge"].map(|list| document[list].as_array());
        for entry in lists.into_iter().flatten().flatten() {
            let name = entry.as_str().or(entry["path"].as_str());
            patches.extend(name.and_then(|name| file.parent()?.join(name).canonicalize().ok()));
        }
    }
    patches
}
