//! What `report.py` says of an old dashboard.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, anyhow, ensure};
use k8s_openapi::ByteString;
use serde::Deserialize;
use serde_json::Value;

use crate::cli::manifests;

const FORMAT: u64 = 1;
const MAX_FILE_MIB: u64 = 64;
const NO_REPORT: &str = "it is no report of `horizon-operator migrate script`, or is cut short";
/// The one key of what stands for a value that JSON can't hold.
const PYTHON: &str = "$python";

pub type Settings = BTreeMap<String, Value>;

#[derive(Deserialize)]
pub struct Report {
    /// Those that differ from Horizon's defaults, and a few others.
    pub settings: Settings,
    /// Of the same.
    pub defaults: Settings,
    pub horizon_config: Settings,
    /// The settings with a label that followed the user's language.
    pub translated: Vec<String>,
    /// The settings with a path that exists on the old machine.
    pub naming_files: Vec<String>,
    pub plugins: Vec<Plugin>,
    pub removed_panels: Vec<Panel>,
    pub other_enabled_files: Vec<String>,
    pub themes: Vec<Theme>,
    pub logos: BTreeMap<String, ByteString>,
    /// By the type of the service.
    pub policies: BTreeMap<String, ByteString>,
    pub other_policy_files: Vec<String>,
    pub ca_bundle: Option<ByteString>,
}

#[derive(Deserialize)]
pub struct Plugin {
    pub module: String,
    /// Its enabled files that the site doesn't use.
    pub left_out: Vec<String>,
}

#[derive(Deserialize)]
pub struct Panel {
    pub dashboard: String,
    pub panel: String,
}

#[derive(Deserialize)]
pub struct Theme {
    pub name: String,
    pub label: String,
    /// `None` if its folder is missing.
    pub archive: Option<ByteString>,
}

impl Report {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let name = path.display();
        let mut documents = match manifests::read_file(path, MAX_FILE_MIB) {
            Err(error) if error.root_cause().is::<std::io::Error>() => return Err(error),
            read => read.context(NO_REPORT)?,
        };
        ensure!(
            documents.len() < 2,
            "{name}: it holds more than one document; give each report a file"
        );
        let json = documents.pop().map(|it| it.object).unwrap_or_default();
        let format = json["horizon_site_report"].as_u64();
        let format = format.with_context(|| format!("{name}: {NO_REPORT}"))?;
        ensure!(
            format == FORMAT,
            "{name}: another release's script has made it; run this one's"
        );
        // The decoder's own words may quote a secret.
        serde_path_to_error::deserialize(json)
            .map_err(|error| anyhow!("{name}: {NO_REPORT} (at {})", error.path()))
    }
}

/// The first part of a value that JSON can't hold, in words.
pub fn python_in(value: &Value) -> Option<&str> {
    match value {
        Value::Array(items) => items.iter().find_map(python_in),
        Value::Object(fields) => match fields.get(PYTHON) {
            Some(what) => what.as_str(),
            None => fields.values().find_map(python_in),
        },
        _ => None,
    }
}

/// As Python has it, so the text "False" is true.
pub fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(it) => *it,
        Value::Number(it) => it.as_f64() != Some(0.0),
        Value::String(it) => !it.is_empty(),
        Value::Array(it) => !it.is_empty(),
        Value::Object(it) => !it.is_empty(),
    }
}
