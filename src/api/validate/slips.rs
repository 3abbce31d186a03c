//! Slips in Django settings, which Horizon takes without a word.

use std::{collections::BTreeMap, sync::LazyLock};

use serde_json::Value;
use url::Url;

use crate::api::horizon::HorizonSpec;

/// The type of each, by name.
static KNOWN: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("known_settings.txt").lines().skip(1);
    lines.filter_map(|line| line.split_once(' ')).collect()
});

/// A name that is further from every known one is taken for a site's or a plugin's own.
const MOST_EDITS: usize = 2;
/// In a shorter name, two edits make another word.
const LONG_NAME_BYTES: usize = 12;
/// A name that ends in one of these holds a secret.
const SECRET_ENDINGS: [&str; 14] = [
    "ACCESS_KEY",
    "API_KEY",
    "APIKEY",
    "CREDENTIALS",
    "DSN",
    "PASS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PRIVATE_KEY",
    "SECRET",
    "SECRET_KEY",
    "SECRET_KEY_FALLBACKS",
    "TOKEN",
];

pub fn is_known(setting: &str) -> bool {
    KNOWN.contains_key(setting)
}

pub fn collect(spec: &HorizonSpec) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut warn = |path: String, slip: Option<String>| {
        warnings.extend(slip.map(|slip| format!("{path} {slip}")));
    };
    for (name, value) in &spec.extra_config {
        let (path, value) = (format!("spec.extraConfig[{name}]"), value.unpack());
        warn(path.clone(), misspelling(name));
        warn(
            path.clone(),
            wrong_type(name, &value).or_else(|| quoted_false(&value)),
        );
        warn(path, in_the_open(name, &value, "spec.extraConfigFrom"));
    }
    for (index, setting) in spec.extra_config_from.iter().enumerate() {
        let path = format!("spec.extraConfigFrom[{index}]");
        warn(path.clone(), misspelling(&setting.name));
        if setting.format.as_deref() != Some("json") {
            let slip = wrong_type(&setting.name, &"".into());
            warn(path, slip.map(|slip| slip + "; set format: json"));
        }
    }
    for (name, value) in &spec.horizon_config {
        let (path, value) = (format!("spec.horizonConfig[{name}]"), value.unpack());
        warn(path.clone(), quoted_false(&value));
        warn(
            path,
            in_the_open(name, &value, "a Secret of spec.settingsSnippets"),
        );
    }
    warnings
}

fn misspelling(name: &str) -> Option<String> {
    if is_known(name) {
        return None;
    }
    let upper = name.to_uppercase();
    let most = if name.len() < LONG_NAME_BYTES {
        1
    } else {
        MOST_EDITS
    };
    let candidates = KNOWN
        .keys()
        .filter(|known| known.len().abs_diff(upper.len()) <= most);
    let (edits, nearest) = candidates
        .map(|known| (strsim::osa_distance(&upper, known), known))
        .min()?;
    (edits <= most).then(|| format!("is no setting of Horizon's (did you mean {nearest}?)"))
}

fn wrong_type(name: &str, value: &Value) -> Option<String> {
    let expected = *KNOWN.get(name)?;
    let given = match (value, expected) {
        (Value::Null, _)
        | (_, "any")
        | (Value::Bool(_) | Value::Number(_), "boolean" | "number") => return None,
        (Value::String(_), "boolean") => {
            return Some(
                "is text, and Horizon expects true or false; any text counts as true".into(),
            );
        }
        (Value::String(_), _) => "text",
        (Value::Bool(_), _) => "a boolean",
        (Value::Number(_), _) => "a number",
        (Value::Array(_), _) => "a list",
        (Value::Object(_), _) => "a dictionary",
    };
    (!given.ends_with(expected)).then(|| format!("is {given}, and Horizon expects a {expected}"))
}

fn quoted_false(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if text.eq_ignore_ascii_case("false") => Some(format!(
            "has the text {text:?}, which counts as true; write false without quotes"
        )),
        Value::Object(fields) => fields.values().find_map(quoted_false),
        _ => None,
    }
}

fn in_the_open(name: &str, value: &Value, better_place: &str) -> Option<String> {
    holds_a_secret(name, value).then(|| {
        format!("seems to hold a secret, which goes into a ConfigMap as it is; move it to {better_place}")
    })
}

/// Whether there is text under a name such as PASSWORD, or a URL with a password.
pub fn holds_a_secret(name: &str, value: &Value) -> bool {
    let name = format!("_{}", name.to_uppercase().replace('-', "_"));
    let is_of_a_secret = SECRET_ENDINGS
        .iter()
        .any(|it| name.ends_with(&format!("_{it}")));
    let inner_name = |key: &'_ str| {
        if is_of_a_secret {
            name.clone()
        } else {
            key.to_owned()
        }
    };
    match value {
        Value::String(text) if is_of_a_secret => !text.is_empty(),
        Value::String(text) => Url::parse(text).is_ok_and(|url| url.password().is_some()),
        Value::Array(items) => items.iter().any(|item| holds_a_secret(&name, item)),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, it)| holds_a_secret(&inner_name(key), it)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{api::defaults, fixtures::spec_json};

    #[test]
    fn a_slip_is_named_and_a_site_s_own_setting_is_left_alone() {
        let setting = |name: &str, value| json!({"extraConfig": {name: value}});
        let from = |name: &str| json!({"extraConfigFrom": [{"name": name, "secretKeyRef": {"name": "a", "key": "b"}}]});
        for (spec, expected) in [
            (
                setting("SESION_TIMEOUT", json!(60)),
                "did you mean SESSION_TIMEOUT?",
            ),
            (
                setting("session_timeout", json!(60)),
                "did you mean SESSION_TIMEOUT?",
            ),
            (
                from("EMAIL_HOST_PASWORD"),
                "did you mean EMAIL_HOST_PASSWORD?",
            ),
            (
                setting("SHOW_OPENRC_FILE", json!("False")),
                "any text counts as true",
            ),
            (from("SHOW_OPENRC_FILE"), "set format: json"),
            (
                setting(
                    "OPENSTACK_NEUTRON_NETWORK",
                    json!({"enable_router": "False"}),
                ),
                "counts as true",
            ),
            (
                setting("API_RESULT_LIMIT", json!("500")),
                "is text, and Horizon expects a number",
            ),
            (
                setting("CSRF_TRUSTED_ORIGINS", json!("https://a")),
                "expects a list",
            ),
            (
                setting("EMAIL_HOST_PASSWORD", json!("hush")),
                "spec.extraConfigFrom",
            ),
            (
                setting("OURS", json!({"db": {"password": "hush"}})),
                "a secret",
            ),
            (
                setting("OURS", json!(["amqp://user:hush@broker"])),
                "a secret",
            ),
            (
                json!({"horizonConfig": {"map_api_key": "hush"}}),
                "spec.settingsSnippets",
            ),
            (setting("SESSION_TIMEOUT", json!(60)), ""),
            (setting("OUR_BANNER", json!("Hello")), ""),
            (setting("EMAIL_HOST_PASSWORD", json!("")), ""),
            (
                setting(
                    "OPENSTACK_HYPERVISOR_FEATURES",
                    json!({"can_set_password": true}),
                ),
                "",
            ),
            (
                setting("OPENSTACK_HEAT_STACK", json!({"enable_user_pass": false})),
                "",
            ),
            (
                json!({"horizonConfig": {"password_autocomplete": "off"}}),
                "",
            ),
        ] {
            let found = collect(&defaults::decode(spec_json(spec.clone())).unwrap());
            assert_eq!(
                found.len(),
                usize::from(!expected.is_empty()),
                "{spec}: {found:?}"
            );
            let found = found.concat();
            assert!(
                found.contains(expected) && !found.contains("hush"),
                "{spec}: {found}"
            );
        }
    }
}
