//! The API server's checks of what surrounds a `spec`.

use serde_json::Value;

use crate::{
    api::{self, API_VERSION, GROUP, field_error::FieldError},
    meta::{Key, Kind, names},
};

const KINDS: &[Kind] = &[api::HORIZON, api::FLEET, api::TARGET_CLUSTER];
const ROOT_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
const METADATA_FIELDS: &str = "annotations creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers \
    generateName generation labels managedFields name namespace ownerReferences resourceVersion selfLink uid";

/// Which of our kinds an object is, if it is meant to be one.
pub fn kind_of(object: &Value) -> Result<Option<Kind>, FieldError> {
    let (api_version, name) = (&object["apiVersion"], &object["kind"]);
    let kind = KINDS.iter().copied().find(|kind| name == kind.name);
    let is_our_group = api_version
        .as_str()
        .is_some_and(|version| version.split('/').next() == Some(GROUP));
    match kind {
        Some(kind) if api_version == API_VERSION => Ok(Some(kind)),
        Some(_)
            if is_our_group
                || !api_version
                    .as_str()
                    .is_some_and(|version| version.contains('/')) =>
        {
            Err(FieldError::unsupported(
                "apiVersion",
                api_version,
                &[API_VERSION],
            ))
        }
        None if is_our_group => Err(FieldError::unsupported(
            "kind",
            name,
            &KINDS.iter().map(|kind| kind.name).collect::<Vec<_>>(),
        )),
        _ => Ok(None),
    }
}

pub fn check(object: &Value) -> (Key, Vec<FieldError>) {
    let metadata = &object["metadata"];
    let fields = |value: &Value| value.as_object().cloned().unwrap_or_default();
    let unknown = fields(object)
        .into_iter()
        .map(|(name, _)| name)
        .filter(|name| !ROOT_FIELDS.contains(&name.as_str()));
    let unknown_metadata = fields(metadata)
        .into_iter()
        .filter(|(name, _)| !METADATA_FIELDS.split(' ').any(|known| known == name));
    let mut errors: Vec<_> = unknown
        .chain(unknown_metadata.map(|(name, _)| format!("metadata.{name}")))
        .map(FieldError::unknown_field)
        .collect();

    for map in ["labels", "annotations"] {
        let path = format!("metadata.{map}");
        if !metadata[map].is_object() && !metadata[map].is_null() {
            errors.push(FieldError::invalid(&path, &metadata[map], "must be a map"));
        }
        for (key, value) in fields(&metadata[map]) {
            let is_label = map == "labels";
            let mut problems = names::label_key_problems(&if is_label {
                key.clone()
            } else {
                key.to_lowercase()
            });
            match value.as_str() {
                Some(text) if is_label => problems.extend(names::label_value_problems(text)),
                None if !value.is_null() => {
                    problems.push(format!("its value {value} is not text; quote it"));
                }
                _ => {}
            }
            errors.extend(
                problems
                    .into_iter()
                    .map(|problem| FieldError::invalid(&path, &key, problem)),
            );
        }
    }

    let text = |field: &str| metadata[field].as_str().filter(|text| !text.is_empty());
    let generated = text("generateName")
        .map(|prefix| format!("{}xxxxx", &prefix[..prefix.floor_char_boundary(58)]));
    let name = text("name")
        .map(String::from)
        .or(generated)
        .unwrap_or_default();
    if name.is_empty() {
        errors.push(FieldError::required(
            "metadata.name",
            "name or generateName is required, as text",
        ));
    } else if !names::is_subdomain(&name) {
        errors.push(FieldError::invalid(
            "metadata.name",
            &name,
            names::SUBDOMAIN_SYNTAX,
        ));
    }
    let namespace = text("namespace").unwrap_or("default");
    if !names::is_dns_label(namespace)
        || !metadata["namespace"].is_string() && !metadata["namespace"].is_null()
    {
        errors.push(FieldError::invalid(
            "metadata.namespace",
            &metadata["namespace"],
            "must be a lowercase RFC 1123 label",
        ));
    }
    (Key::new(namespace, &name), errors)
}
