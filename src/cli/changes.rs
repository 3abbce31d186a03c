//! The fields in which two objects differ, without any value that may be a secret. Pure.

use std::{
    collections::BTreeSet,
    fmt::{self, Display},
};

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    output,
    redaction::{HIDDEN, Reader, is_free_form, masked},
};

/// A side that lacks the field is `null`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub path: String,
    pub old: Value,
    pub new: Value,
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |value: &Value| match value {
            Value::Null => "(unset)".into(),
            _ if value == HIDDEN => HIDDEN.into(),
            _ => value.to_string(),
        };
        let line = format!("{}: {} -> {}", self.path, side(&self.old), side(&self.new));
        f.write_str(&output::one_line(&line))
    }
}

pub fn between(old: &Value, new: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    compare(&mut Vec::new(), old, new, &mut changes);
    changes
}

fn compare(path: &mut Vec<String>, old: &Value, new: &Value, changes: &mut Vec<Change>) {
    if old == new {
        return;
    }
    let (old_parts, new_parts) = (parts(old), parts(new));
    if old_parts.is_empty() && new_parts.is_empty() || is_leaf(old) || is_leaf(new) {
        changes.push(Change {
            path: path.join(".").replace(".[", "["),
            old: masked(path, old, Reader::Administrator),
            new: masked(path, new, Reader::Administrator),
        });
        return;
    }
    let names: BTreeSet<_> = old_parts.iter().chain(&new_parts).collect();
    let has_other_fields = names
        .iter()
        .any(|name| !is_empty(name.of(old)) || !is_empty(name.of(new)));
    let comes_or_goes = (old.is_null() || new.is_null()) && has_other_fields;
    let before = changes.len();
    for name in names {
        let (old, new) = (name.of(old), name.of(new));
        path.push(name.to_string());
        if !(is_empty(old) && is_empty(new) && says_nothing(path, comes_or_goes)) {
            compare(path, old, new, changes);
        }
        path.pop();
    }
    // A block may switch something on just by being there.
    if changes.len() == before && old.is_null() != new.is_null() {
        let bare = |side: &Value| {
            if side.is_null() {
                Value::Null
            } else {
                json!({})
            }
        };
        compare(path, &bare(old), &bare(new), changes);
    }
}

fn is_empty(value: &Value) -> bool {
    !is_leaf(value) && parts(value).is_empty()
}

/// Whether an empty map or list at `path` is as good as none. Within a block that comes or goes it
/// is a default, but an empty selector selects everything, and a setting may mean anything.
fn says_nothing(path: &[String], block_comes_or_goes: bool) -> bool {
    let name = path.last().map_or("", String::as_str);
    let is_metadata = ["labels", "annotations"].contains(&name);
    (is_metadata || block_comes_or_goes && !name.ends_with("Selector")) && !is_free_form(path)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    Field(&'a str),
    Item(usize),
}

impl Part<'_> {
    fn of<'v>(&self, whole: &'v Value) -> &'v Value {
        match self {
            Self::Field(name) => &whole[name],
            Self::Item(index) => &whole[index],
        }
    }
}

impl Display for Part<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => f.write_str(name),
            Self::Item(index) => write!(f, "[{index}]"),
        }
    }
}

fn parts(value: &Value) -> Vec<Part<'_>> {
    match value {
        Value::Object(fields) => fields.keys().map(|name| Part::Field(name)).collect(),
        Value::Array(items) => (0..items.len()).map(Part::Item).collect(),
        _ => Vec::new(),
    }
}

/// A list of plain values reads best as a whole.
fn is_leaf(value: &Value) -> bool {
    match value {
        Value::Null | Value::Object(_) => false,
        Value::Array(items) => !items.is_empty() && !items.iter().any(Value::is_object),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::horizon::spec_patch::SPEC_PATCH;

    fn lines(old: &Value, new: &Value) -> String {
        let lines: Vec<_> = between(old, new).iter().map(Change::to_string).collect();
        lines.join("; ")
    }

    #[test]
    fn each_difference_is_one_line_with_its_path() {
        for (old, new, expected) in [
            (json!({"a": 1}), json!({"a": 1}), ""),
            (
                json!({"a": {"b": 1, "c": 2}}),
                json!({"a": {"b": "1", "c": 2}}),
                r#"a.b: 1 -> "1""#,
            ),
            (json!({}), json!({"a": {"b": true}}), "a.b: (unset) -> true"),
            (json!({"a": {}}), json!({}), "a: {} -> (unset)"),
            (json!({"a": {}}), json!({"a": {"labels": {}}}), ""),
            (
                json!({}),
                json!({"a": {"b": 1, "c": {}, "d": [], "podSelector": {}}}),
                "a.b: (unset) -> 1; a.podSelector: (unset) -> {}",
            ),
            (
                json!({"a": {"b": 1, "c": {}}}),
                json!({}),
                "a.b: 1 -> (unset)",
            ),
            (json!({}), json!({"a": {"labels": {}}}), "a: (unset) -> {}"),
            (
                json!({"a": {"b": 1}}),
                json!({"a": {"b": 2, "c": []}}),
                "a.b: 1 -> 2; a.c: (unset) -> []",
            ),
            (
                json!({}),
                json!({"extraConfig": {"A": 1, "B": []}}),
                "extraConfig.A: (unset) -> 1; extraConfig.B: (unset) -> []",
            ),
            (json!({"a": [1]}), json!({"a": [1, 2]}), "a: [1] -> [1,2]"),
            (
                json!({"a": [{"b": 1}]}),
                json!({"a": [{"b": 1}, {"b": 2}]}),
                "a[1].b: (unset) -> 2",
            ),
            (
                json!({"a": {"b": 1}}),
                json!({"a": 1}),
                r#"a: {"b":1} -> 1"#,
            ),
            (
                json!({}),
                json!({"a\n\u{1b}b": "\n"}),
                r#"a  b: (unset) -> "\n""#,
            ),
        ] {
            assert_eq!(lines(&old, &new), expected);
        }
    }

    #[test]
    fn no_secret_is_shown() {
        for new in [
            json!({"extraConfig": {"EMAIL_HOST_PASSWORD": "hunter2"}}),
            json!({"extraConfig": {"DATABASES": {"default": {"password": "hunter2"}}}}),
            json!({"overrides": [{"patch": {"extraConfig": {"API_KEYS": ["hunter2"]}}}]}),
            json!({"settings": {"KEYSTONE_SECRET": {"of": "hunter2"}}}),
            json!({"template": {"spec": {"horizonConfig": {"chat_token": "hunter2"}}}}),
            json!({"horizonConfig": {"chat": "xoxb-0hunter2A1b2C3d4E5f6"}}),
            json!({"extraConfig": {"DB": "host=db password=hunter2"}}),
            json!({"commonAnnotations": {"vault/token": "hunter2"}}),
            json!({"spec": {"values": {"mailPassword": "hunter2"}}}),
            json!({"settings": {"NESTED": [[{"token": "hunter2"}]]}}),
            json!({"deployment": {"extraEnv": [{"name": "X", "value": "hunter2"}]}}),
            json!({"deployment": {"podAnnotations": {"vault/token": "hunter2"}}}),
            json!({"metadata": {"annotations": {SPEC_PATCH: "extraConfig: {A: hunter2}"}}}),
            json!({"cache": {"servers": ["redis://me:a@hunter2@cache:6379"]}}),
            json!({"extraConfig": {"HOOK": "https://chat/x?sig=hunter2&a=b"}}),
        ] {
            for shown in [
                lines(&json!({}), &new),
                lines(&new, &json!({})),
                lines(&json!(1), &new),
            ] {
                assert!(!shown.is_empty() && !shown.contains("hunter2"), "{shown}");
            }
        }
    }

    #[test]
    fn what_only_sounds_like_a_secret_is_shown() {
        for new in [
            json!({"secretKeyRef": {"name": "plain"}}),
            json!({"settings": {"OPENSTACK_KEYSTONE_URL": "https://me:pw@plain/v3"}}),
            json!({"settings": {"CACHES": {"KEY_PREFIX": "plain"}}}),
        ] {
            assert!(lines(&json!({}), &new).contains("plain"), "{new}");
        }
    }
}
