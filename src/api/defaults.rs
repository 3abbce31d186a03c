//! The defaults that admission stores. They work on raw JSON, so that nothing else changes and
//! a value of the wrong type is left for the schema to refuse.

use serde_json::{Map, Value, json};

use super::{
    field_error::FieldError,
    horizon::{
        CREDENTIALS_CHOICE, DEFAULT_CACHE_BACKEND, DEFAULT_DOMAIN, DEFAULT_LOG_FORMAT,
        DEFAULT_LOG_LEVEL, DEFAULT_REPLICAS, DEFAULT_SECRET_KEY, HorizonSpec, MAX_SSO_CHOICES,
    },
};

type Fields = Map<String, Value>;

/// A spec with its defaults, whether or not it has met the webhook.
pub fn decode(mut spec: Value) -> Result<HorizonSpec, FieldError> {
    apply(&mut spec)?;
    let mut spec: HorizonSpec =
        serde_path_to_error::deserialize(spec).map_err(|error| FieldError::undecodable(&error))?;
    spec.image.take_version_from_repository();
    Ok(spec)
}

pub fn apply(spec: &mut Value) -> Result<(), FieldError> {
    let Some(spec) = spec.as_object_mut() else {
        return Ok(());
    };
    for block in ["deployment", "logging"] {
        fill(spec, block, json!({}));
    }
    if let Some(deployment) = block(spec, "deployment") {
        fill(deployment, "replicas", DEFAULT_REPLICAS);
    }
    if let Some(logging) = block(spec, "logging") {
        fill(logging, "format", DEFAULT_LOG_FORMAT);
        fill(logging, "level", DEFAULT_LOG_LEVEL);
        fill(logging, "debug", false);
    }
    if let Some(cache) = block(spec, "cache") {
        fill(cache, "backend", DEFAULT_CACHE_BACKEND);
    }
    if let Some(reference) = block(spec, "secretKeyRef") {
        fill(reference, "key", DEFAULT_SECRET_KEY);
    }
    if let Some(domains) = enabled_block(spec, "multiDomain") {
        fill(domains, "defaultDomain", DEFAULT_DOMAIN);
    }
    if let Some(websso) = enabled_block(spec, "websso") {
        keep_password_login(websso)?;
    }
    Ok(())
}

/// Without a credentials choice, local accounts could not log in.
fn keep_password_login(websso: &mut Fields) -> Result<(), FieldError> {
    let choices = websso.get_mut("choices").and_then(Value::as_array_mut);
    let Some(choices) = choices.filter(|choices| !choices.is_empty()) else {
        return Ok(());
    };
    if !choices
        .iter()
        .any(|choice| choice["id"] == CREDENTIALS_CHOICE)
    {
        if choices.len() >= MAX_SSO_CHOICES {
            return Err(FieldError::invalid(
                "spec.websso.choices",
                choices.len(),
                "must have at most 16 entries when no choice carries id \"credentials\": the \
                 local-credentials fallback is prepended, which would grow the list past the 17-item bound",
            ));
        }
        choices.insert(
            0,
            json!({"id": CREDENTIALS_CHOICE, "label": "Keystone Credentials"}),
        );
    }
    fill(websso, "initialChoice", CREDENTIALS_CHOICE);
    Ok(())
}

fn block<'a>(spec: &'a mut Fields, name: &str) -> Option<&'a mut Fields> {
    spec.get_mut(name)?.as_object_mut()
}

fn enabled_block<'a>(spec: &'a mut Fields, name: &str) -> Option<&'a mut Fields> {
    block(spec, name).filter(|block| block.get("enabled") == Some(&Value::Bool(true)))
}

fn fill(fields: &mut Fields, name: &str, default: impl Into<Value>) {
    let default = default.into();
    let is_unset = |value: &Value| value.is_null() || default.is_string() && value == "";
    if fields.get(name).is_none_or(is_unset) {
        fields.insert(name.into(), default);
    }
}
