//! The API server's checks of what surrounds a `spec`.

use serde_json::Value;

use crate::{
    api::{self, API_VERSION, GROUP, field_error::FieldError},
    meta::{Key, Kind, names},
};

const KINDS: [Kind; 3] = [api::HORIZON, api::FLEET, api::TARGET_CLUSTER];
const ROOT_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
const METADATA_FIELDS: &str = "annotations creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers \
    generateName generation labels managedFields name namespace ownerReferences resourceVersion selfLink uid";
const UNKNOWN_DOCUMENT: &str = "every document needs it, as text";
/// The API server keeps this much of `generateName`, and adds five characters.
const MAX_PREFIX_BYTES: usize = 58;

/// Which of our kinds an object is, if it is meant to be one.
pub fn kind_of(object: &Value) -> Result<Option<Kind>, FieldError> {
    let (api_version, name) = (&object["apiVersion"], &object["kind"]);
    let version = api_version.as_str().unwrap_or_default();
    let is_our_group = version.split('/').next() == Some(GROUP);
    let is_another_group = !is_our_group && version.contains('/');
    match KINDS.into_iter().find(|kind| name == kind.name) {
        Some(kind) if version == API_VERSION => Ok(Some(kind)),
        Some(_) if !is_another_group => Err(FieldError::unsupported(
            "apiVersion",
            api_version,
            &[API_VERSION],
        )),
        None if name == api::DECISION.name => Ok(None),
        None if is_our_group => Err(FieldError::unsupported(
            "kind",
            name,
            &KINDS.map(|kind| kind.name),
        )),
        _ if object.is_null() => Ok(None),
        _ if text(name).is_none() => Err(FieldError::required("kind", UNKNOWN_DOCUMENT)),
        _ if version.is_empty() => Err(FieldError::required("apiVersion", UNKNOWN_DOCUMENT)),
        _ => Ok(None),
    }
}

/// Whether it has no kind or no API version, and what it has of them is not ours.
pub fn lacks_only_a_type(object: &Value) -> bool {
    kind_of(object).is_err_and(|error| error.message.contains(UNKNOWN_DOCUMENT))
}

pub fn check(object: &Value) -> (Key, Vec<FieldError>) {
    let metadata = &object["metadata"];
    let mut errors = Vec::new();
    for (name, _) in fields(object) {
        if !ROOT_FIELDS.contains(&name.as_str()) {
            errors.push(FieldError::unknown_field(name));
        }
    }
    for (name, _) in fields(metadata) {
        if !METADATA_FIELDS.split(' ').any(|known| known == name) {
            errors.push(FieldError::unknown_field(format!("metadata.{name}")));
        }
    }
    check_map(metadata, "labels", label_problems, &mut errors);
    check_map(metadata, "annotations", annotation_problems, &mut errors);
    let name = name(metadata, &mut errors);
    (Key::new(namespace(metadata, &mut errors), &name), errors)
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn check_map(
    metadata: &Value,
    field: &str,
    problems_of: fn(&str, &str) -> Vec<String>,
    errors: &mut Vec<FieldError>,
) {
    let (map, path) = (&metadata[field], format!("metadata.{field}"));
    if !map.is_object() && !map.is_null() {
        errors.push(FieldError::invalid(&path, map, "must be a map"));
    }
    for (key, value) in fields(map) {
        let mut problems = problems_of(key, value.as_str().unwrap_or_default());
        if !value.is_string() && !value.is_null() {
            problems.push(format!("its value {value} is not text; quote it"));
        }
        for problem in problems {
            errors.push(FieldError::invalid(&path, key, problem));
        }
    }
}

fn label_problems(key: &str, value: &str) -> Vec<String> {
    [
        names::label_key_problems(key),
        names::label_value_problems(value),
    ]
    .concat()
}

fn annotation_problems(key: &str, _value: &str) -> Vec<String> {
    names::label_key_problems(&key.to_lowercase())
}

fn name(metadata: &Value, errors: &mut Vec<FieldError>) -> String {
    let name = if let Some(name) = text(&metadata["name"]) {
        name.into()
    } else if let Some(prefix) = text(&metadata["generateName"]) {
        format!(
            "{}xxxxx",
            &prefix[..prefix.floor_char_boundary(MAX_PREFIX_BYTES)]
        )
    } else {
        let detail = "name or generateName is required, as text";
        errors.push(FieldError::required("metadata.name", detail));
        return String::new();
    };
    if !names::is_subdomain(&name) {
        errors.push(FieldError::invalid(
            "metadata.name",
            &name,
            names::SUBDOMAIN_SYNTAX,
        ));
    }
    name
}

fn namespace<'a>(metadata: &'a Value, errors: &mut Vec<FieldError>) -> &'a str {
    let given = &metadata["namespace"];
    let namespace = text(given).unwrap_or("default");
    let is_text = given.is_string() || given.is_null();
    if !is_text || !names::is_dns_label(namespace) {
        let detail = "must be a lowercase RFC 1123 label";
        errors.push(FieldError::invalid("metadata.namespace", given, detail));
    }
    namespace
}
