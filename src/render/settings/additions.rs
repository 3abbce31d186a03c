//! Before template version 3, the settings that no literal can give: fixed Python functions, called
//! with literal arguments. Each function's imports are its own, and all are defined after the settings, so no setting
//! can shadow any of it.

use serde_json::{Map, Value, json};

use super::{pod_spec, python};
use crate::{
    api::{Validated, references::Purpose},
    render::{exposure::KEYSTONE_CHECK_PATH, pod::files},
};

/// The keys that the pods accept during a rotation, but don't sign with.
pub const NEXT_KEY_VARIABLE: &str = "HORIZON_SECRET_KEY_NEXT";
pub const PREVIOUS_KEY_VARIABLE: &str = "HORIZON_SECRET_KEY_PREVIOUS";

pub fn render(spec: &Validated) -> String {
    let mut calls = Vec::new();
    if spec.logging.is_json() && !spec.extra_config.contains_key("LOGGING") {
        calls.push(call(
            include_str!("../snippets/json_logs.py"),
            "_log_as_json",
            "LOGGING",
        ));
    }
    let extensions = extensions(spec);
    if !extensions.is_empty() {
        let argument = python::literal(&extensions.into());
        calls.push(call(
            include_str!("../snippets/extend.py"),
            "_extend",
            &argument,
        ));
    }
    if !spec.panels.is_empty() {
        let argument = python::literal(&json!(spec.panels));
        calls.push(call(
            include_str!("../snippets/panels.py"),
            "_switch_panels",
            &argument,
        ));
    }
    if spec.key_rotation.is_some() {
        let argument = python::literal(&json!([NEXT_KEY_VARIABLE, PREVIOUS_KEY_VARIABLE]));
        calls.push(call(
            include_str!("../snippets/fallback_keys.py"),
            "_accept_keys",
            &argument,
        ));
    }
    if spec.checks_keystone() {
        let argument = python::string(&(spec.prefix() + KEYSTONE_CHECK_PATH));
        calls.push(call(
            include_str!("../snippets/keystone_check.py"),
            "_serve_keystone_check",
            &argument,
        ));
    }
    if !spec.trusted_proxies.is_empty() {
        let argument = python::literal(&json!(spec.trusted_proxies));
        calls.push(call(
            include_str!("../snippets/client_address.py"),
            "_find_clients",
            &argument,
        ));
    }
    if let Some(tls) = &spec.cache.tls
        && !spec.extra_config.contains_key("CACHES")
    {
        let ca_file = tls
            .ca_bundle_ref
            .as_ref()
            .map(|_| files::path(Purpose::CacheCaBundle));
        calls.push(call(
            include_str!("../snippets/cache_tls.py"),
            "_encrypt_caches",
            &python::literal(&json!(ca_file)),
        ));
    }
    if !spec.extra_config_from.is_empty() {
        let argument = python::literal(&pod_spec::secret_setting_formats(spec));
        calls.push(call(
            include_str!("../snippets/secret_settings.py"),
            "_read_secret_settings",
            &argument,
        ));
    }
    calls.concat()
}

fn call(definition: &str, function: &str, argument: &str) -> String {
    format!("\n\n{definition}\n\n{function}({argument})\n")
}

/// Entries to add to dictionaries of Horizon's own, by the dictionary's name.
fn extensions(spec: &Validated) -> Map<String, Value> {
    let mut extensions = Map::new();
    if !spec.horizon_config.is_empty() {
        extensions.insert("HORIZON_CONFIG".into(), json!(spec.horizon_config));
    }
    if !spec.policy_files.is_empty() {
        extensions.insert("POLICY_FILES".into(), pod_spec::policy_files(spec));
    }
    extensions
}
