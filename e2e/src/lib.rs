//! The test bed: real etcd and kube-apiserver processes on loopback, and the real operator binary.
//!
//! Starting things gives errors that say what is missing. The conveniences for tests panic.

#![expect(
    clippy::missing_errors_doc,
    clippy::missing_panics_doc,
    clippy::must_use_candidate,
    clippy::return_self_not_must_use,
    reason = "only the tests and the examples call this, and any failure ends them"
)]
#![expect(clippy::needless_pass_by_value, reason = "tests pass `json!` literals")]

pub mod api;
pub mod browser;
pub mod chart;
pub mod cobaltcore;
pub mod control_plane;
pub mod egress;
pub mod every_field;
pub mod fault_proxy;
pub mod forgery;
pub mod gateways;
pub mod inventory;
pub mod mutating_webhook;
pub mod node;
pub mod operator;
pub mod pki;
pub mod plugin;
pub mod pods;
pub mod pool;
pub mod process;
pub mod third_party;
pub mod tools;
pub mod wait;
pub mod world;

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// For servers that outlive the runtime of any one test.
pub fn background() -> &'static tokio::runtime::Runtime {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> =
        LazyLock::new(|| tokio::runtime::Runtime::new().expect("a runtime for the test bed"));
    &RUNTIME
}

/// Every document of a YAML text.
pub fn documents(yaml: &str) -> Vec<serde_json::Value> {
    serde_saphyr::read(&mut yaml.as_bytes())
        .collect::<Result<_, _>>()
        .expect("valid YAML")
}

/// `base` with a JSON merge patch applied.
pub fn merged(mut base: serde_json::Value, patch: serde_json::Value) -> serde_json::Value {
    json_patch::merge(&mut base, &patch);
    base
}

/// The items of a JSON array; none if it is anything else.
pub fn items(list: &serde_json::Value) -> &[serde_json::Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a JSON string; empty if it is anything else.
pub fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
