//! What a command hides of what it prints, because it may be a secret. Pure.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::api::horizon::spec_patch::SPEC_PATCH;

pub const HIDDEN: &str = "(hidden)";
/// The root of the paths of Django's settings.
pub const SETTINGS: &str = "settings";
/// Below these, users choose the names and the values.
const FREE_FORM: [&str; 7] = [
    "extraConfig",
    "horizonConfig",
    "annotations",
    "podAnnotations",
    "commonAnnotations",
    "values",
    SETTINGS,
];
/// Django's error pages hide a setting by most of the same words.
const SECRET_WORDS: [&str; 11] = [
    "API",
    "AUTH",
    "CREDENTIAL",
    "DSN",
    "KEY",
    "PASS",
    "PRIVATE",
    "SALT",
    "SECRET",
    "SIGNATURE",
    "TOKEN",
];
const HARMLESS_WORDS: [&str; 2] = ["KEYSTONE", "KEY_PREFIX"];
/// So many letters and digits in a row, with some of each, are no word.
const SHORTEST_TOKEN: usize = 16;

/// A URL's user and password, or its query.
static URL_SECRETS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?<user>://)\S*(?<at>@)|(?<query>\?)\S*=\S*").ok());
/// Keystone's and Kubernetes' tokens, and whatever follows a word such as "password".
static SECRETS_IN_TEXT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r#"(?ix)
        gAAAAA[\w=-]{20,} | eyJ[\w-]{10,}\.[\w.-]+
        | (?<name>(?:password|passwd|secret_key|secret|token|sessionid|authorization)\\?["']?\s*[:=]).*"#;
    Regex::new(pattern).ok()
});

#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// May read the objects, and needs to see what changes in them.
    Administrator,
    /// Gets a support bundle, and so no free-form value at all.
    Outsider,
}

pub fn text(line: &str) -> String {
    match &*SECRETS_IN_TEXT {
        Some(pattern) => without_url_secrets(&pattern.replace_all(line, "${name}***")),
        None => HIDDEN.into(),
    }
}

fn without_url_secrets(text: &str) -> String {
    match &*URL_SECRETS {
        Some(pattern) => pattern.replace_all(text, "${user}${query}***${at}").into(),
        None => HIDDEN.into(),
    }
}

/// The value at `path` of an object, as `reader` may see it.
pub fn masked(path: &[String], value: &Value, reader: Reader) -> Value {
    let inner = |name: &str, value: &Value| masked(&[path, &[name.into()]].concat(), value, reader);
    let chosen_names = chosen_names(path);
    let is_free_form = !chosen_names.is_empty();
    match value {
        Value::Null | Value::Bool(_) => value.clone(),
        _ if is_free_form && reader == Reader::Outsider => HIDDEN.into(),
        _ if is_never_shown(path) || chosen_names.iter().any(|name| sounds_secret(name)) => {
            HIDDEN.into()
        }
        Value::Number(_) => value.clone(),
        Value::String(content) if is_free_form && holds_a_token(content) => HIDDEN.into(),
        Value::String(content) if is_free_form => text(content).into(),
        Value::String(content) => without_url_secrets(content).into(),
        Value::Array(items) => items.iter().map(|item| inner("[]", item)).collect(),
        Value::Object(fields) => {
            let shown = fields.iter().filter(|(name, _)| *name != "managedFields");
            shown
                .map(|(name, field)| (name.clone(), inner(name, field)))
                .collect()
        }
    }
}

/// Whether users choose the name at the end of this path, and what it means.
pub fn is_free_form(path: &[String]) -> bool {
    !chosen_names(path).is_empty()
}

/// The end of the path, from where users choose it.
fn chosen_names(path: &[String]) -> &[String] {
    // A selector's `values` are a list, and no map.
    let is_root =
        |pair: &[String]| FREE_FORM.contains(&pair[0].as_str()) && !pair[1].starts_with('[');
    let root = path.windows(2).position(is_root);
    root.map_or(&[], |root| &path[root + 1..])
}

fn is_never_shown(path: &[String]) -> bool {
    let is_variable =
        matches!(path, [.., list, _, field] if list == "extraEnv" && field == "value");
    // The spec patch may hold a whole extraConfig.
    let is_patch = path.last().is_some_and(|name| name == SPEC_PATCH);
    is_variable || is_patch
}

fn sounds_secret(name: &str) -> bool {
    let mut name = name.to_uppercase();
    for word in HARMLESS_WORDS {
        name = name.replace(word, "");
    }
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn holds_a_token(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        run.len() >= SHORTEST_TOKEN
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(|c: char| c.is_ascii_alphabetic())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_keeps_its_names_and_loses_every_free_form_value() {
        let spec = json!({
            "extraConfig": {"INNOCENT": {"nested": "hush"}, "PIN": 7734, "DEBUG": false},
            "deployment": {"extraEnv": [{"name": "TZ", "value": "hush"}], "replicas": 3},
            "keystoneEndpoint": "https://admin:hush@keystone/v3?key=hush",
            "secretKeyRef": {"name": "key"},
            "matchExpressions": [{"values": ["canary"]}],
        });
        let fleet = json!({
            "metadata": {"annotations": {"last-applied-configuration": spec.to_string()}},
            "spec": {"overrides": [{"patch": spec}], "values": {"url": "hush"}},
            "status": {"lastGood": {"template": {"spec": spec}}},
        });
        let shown = masked(&[], &fleet, Reader::Outsider).to_string();
        assert!(
            !shown.contains("hush") && !shown.contains("7734"),
            "{shown}"
        );
        for kept in [
            "INNOCENT",
            r#""DEBUG":false"#,
            r#""replicas":3"#,
            "keystone/v3",
            "canary",
            r#""key""#,
        ] {
            assert!(shown.contains(kept), "{kept}");
        }
    }

    #[test]
    fn a_line_loses_tokens_and_passwords() {
        for (line, expected) in [
            ("GET /auth/login/ => 200", "GET /auth/login/ => 200"),
            ("got gAAAAABlongFernetToken_0123456789 back", "got *** back"),
            ("as eyJhbGciOiJSUzI1NiJ9.eyJzdWIi.c2ln now", "as *** now"),
            (r#"{"password": "a b", "x": 1}"#, r#"{"password":***"#),
            ("X-Auth-Token: abc", "X-Auth-Token:***"),
            ("at redis://user:hush@cache/0", "at redis://***@cache/0"),
        ] {
            assert_eq!(text(line), expected);
        }
    }
}
