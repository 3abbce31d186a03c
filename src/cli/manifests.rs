//! Users' manifests, read as kubectl reads them.

use std::{
    collections::BTreeSet,
    fmt::{self, Display},
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde_json::Value;

use super::{folders, output};
use crate::meta::limits::Weight;

const MAX_FILE_MIB: u64 = 32;
const MAX_NESTING: usize = 100;
/// Of one file. A decoded value takes many times the room of its text, so its size bounds too little.
const MAX_VALUES: usize = 4_000_000;
const MAX_JSON_OBJECTS: usize = 500_000;
/// Documents, or the items of Lists.
const MAX_MANIFESTS: usize = 100_000;

pub struct Manifest {
    /// The file, the document and, in a List, the item.
    pub origin: String,
    pub object: Value,
}

impl Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |value: &Value| value.as_str().unwrap_or("?").escape_debug().to_string();
        write!(
            f,
            "{}: {} {}",
            self.origin,
            text(&self.object["kind"]),
            text(&self.object["metadata"]["name"])
        )
    }
}

#[derive(Default)]
pub struct Found {
    /// A file that can't be read gives an error in its place.
    pub manifests: Vec<anyhow::Result<Manifest>>,
    /// The files in folders that are plainly no whole manifests.
    pub passed_over: usize,
}

impl Found {
    fn add(&mut self, file: anyhow::Result<Vec<Manifest>>) {
        match file {
            Ok(manifests) => self.manifests.extend(manifests.into_iter().map(Ok)),
            Err(error) => self.manifests.push(Err(error)),
        }
    }

    fn add_folder(&mut self, folder: &Path) {
        let (mut files, mut patches) = (Vec::new(), BTreeSet::new());
        for file in folders::files(folder) {
            match file {
                Ok(file) if folders::is_a_helm_template(&file) => self.passed_over += 1,
                Ok(file) => {
                    let content = read_file(&file, MAX_FILE_MIB);
                    for manifest in content.iter().flatten() {
                        patches.extend(folders::patches_named_by(&file, &manifest.object));
                    }
                    files.push((file, content));
                }
                Err(error) => self.add(Err(error)),
            }
        }
        for (file, content) in files {
            let is_a_patch = file.canonicalize().is_ok_and(|it| patches.contains(&it));
            match content {
                _ if is_a_patch => self.passed_over += 1,
                Err(_) if !folders::may_be_ours(&file) => self.passed_over += 1,
                Err(error) => self.add(Err(error)),
                Ok(mut manifests) => {
                    let count = manifests.len();
                    manifests.retain(|it| !folders::is_another_program_s(&it.object));
                    self.passed_over += usize::from(manifests.len() < count);
                    self.add(Ok(manifests));
                }
            }
        }
    }

    pub fn note_passed_over(&self) {
        let files = match self.passed_over {
            0 => return,
            1 => "1 file".into(),
            count => format!("{count} files"),
        };
        output::note(format!(
            "note: passed over {files} of Helm, kustomize or other programs"
        ));
    }
}

/// Every object of every source. A file that is named by itself must hold only objects.
pub fn read(sources: &[PathBuf]) -> Found {
    let mut found = Found::default();
    for source in sources {
        if source.is_dir() {
            found.add_folder(source);
        } else {
            found.add(read_file(source, MAX_FILE_MIB));
        }
    }
    found
}

pub fn read_file(path: &Path, max_mib: u64) -> anyhow::Result<Vec<Manifest>> {
    if path == Path::new("-") {
        return read_from("stdin", std::io::stdin(), max_mib).context("stdin");
    }
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| name.clone())?;
    read_from(&name, file, max_mib).context(name)
}

fn read_from(name: &str, reader: impl Read, max_mib: u64) -> anyhow::Result<Vec<Manifest>> {
    let (mut bytes, max_bytes) = (Vec::new(), max_mib * 1024 * 1024);
    reader.take(max_bytes + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= max_bytes,
        "larger than the limit of {max_mib} MiB"
    );
    let mut manifests = Vec::new();
    for (index, document) in documents(&bytes)?.into_iter().enumerate() {
        let origin = format!("{name}: document {}", index + 1);
        flatten(origin, document, &mut manifests)?;
    }
    Ok(manifests)
}

fn documents(mut bytes: &[u8]) -> anyhow::Result<Vec<Value>> {
    let Weight {
        objects, values, ..
    } = Weight::of(bytes);
    ensure!(
        objects <= MAX_JSON_OBJECTS && values <= MAX_VALUES,
        "it holds more than the limit of {MAX_JSON_OBJECTS} JSON objects or {MAX_VALUES} values"
    );
    // JSON objects may simply follow one another, as jq prints them. That is not YAML.
    let stream = serde_json::Deserializer::from_slice(bytes).into_iter();
    if let Ok(objects) = stream.take(MAX_MANIFESTS + 1).collect() {
        return Ok(objects);
    }
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_NESTING,
            max_documents: MAX_MANIFESTS,
            max_nodes: MAX_VALUES,
            max_events: 2 * MAX_VALUES,
        },
    };
    Ok(serde_saphyr::read_with_options(&mut bytes, options).collect::<Result<_, _>>()?)
}

fn flatten(origin: String, mut object: Value, manifests: &mut Vec<Manifest>) -> anyhow::Result<()> {
    let is_list = object["kind"]
        .as_str()
        .is_some_and(|kind| kind.ends_with("List"));
    if is_list && let Some(Value::Array(items)) = object.get_mut("items") {
        for (index, item) in items.drain(..).enumerate() {
            flatten(format!("{origin}, item {}", index + 1), item, manifests)?;
        }
    } else {
        ensure!(
            manifests.len() < MAX_MANIFESTS,
            "it holds more than the limit of {MAX_MANIFESTS} manifests"
        );
        manifests.push(Manifest { origin, object });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_of_many_tiny_values_is_refused_though_its_size_is_allowed() {
        let list = |item: &str, count| format!("[{}0]", item.repeat(count));
        for (text, limit) in [
            (list("0,", MAX_VALUES), "values"),
            (list(r#"{"a":0},"#, MAX_JSON_OBJECTS + 1), "JSON objects"),
            ("0 ".repeat(MAX_MANIFESTS + 1), "manifests"),
            (
                format!(
                    r#"{{"kind": "List", "items": {}}}"#,
                    list("0,", MAX_MANIFESTS)
                ),
                "manifests",
            ),
        ] {
            let refusal = read_from("file", text.as_bytes(), MAX_FILE_MIB)
                .err()
                .expect(limit);
            assert!(refusal.to_string().contains(limit), "{refusal}");
        }
    }
}
