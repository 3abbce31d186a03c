//! Takes out of a support bundle whatever may be a secret. Pure.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::cli::changes::{self, HIDDEN};

/// Users choose the names below these, so no name tells which value is a secret.
const FREE_FORM: [&str; 5] = [
    "extraConfig",
    "horizonConfig",
    "annotations",
    "podAnnotations",
    "values",
];

/// Keystone's and Kubernetes' tokens, and whatever follows a word such as "password".
static SECRETS_IN_TEXT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r#"(?ix)
        gAAAAA[\w=-]{20,} | eyJ[\w-]{10,}\.[\w.-]+
        | (?<name>(?:password|passwd|secret_key|secret|token|sessionid|authorization)\\?["']?\s*[:=]).*"#;
    Regex::new(pattern).ok()
});

pub fn text(line: &str) -> String {
    match &*SECRETS_IN_TEXT {
        Some(pattern) => changes::without_url_secrets(&pattern.replace_all(line, "${name}***")),
        None => HIDDEN.into(),
    }
}

pub fn object(value: &mut Value) {
    match value {
        Value::String(content) => *content = changes::without_url_secrets(content),
        Value::Array(items) => items.iter_mut().for_each(object),
        Value::Object(fields) => {
            fields.remove("managedFields");
            for (name, field) in fields {
                match field {
                    Value::Object(chosen) if FREE_FORM.contains(&name.as_str()) => {
                        chosen.values_mut().for_each(hide);
                    }
                    Value::Array(variables) if name == "extraEnv" => {
                        let values = variables.iter_mut().filter_map(|it| it.get_mut("value"));
                        values.for_each(hide);
                    }
                    _ => object(field),
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn hide(value: &mut Value) {
    if !value.is_boolean() {
        *value = HIDDEN.into();
    }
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
        });
        let mut fleet = json!({
            "metadata": {"annotations": {"last-applied-configuration": spec.to_string()}},
            "spec": {"overrides": [{"patch": spec}], "values": {"url": "hush"}},
            "status": {"lastGood": {"template": {"spec": spec}}},
        });
        object(&mut fleet);
        let shown = fleet.to_string();
        assert!(
            !shown.contains("hush") && !shown.contains("7734"),
            "{shown}"
        );
        for kept in [
            "INNOCENT",
            r#""DEBUG":false"#,
            r#""replicas":3"#,
            "keystone/v3",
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
