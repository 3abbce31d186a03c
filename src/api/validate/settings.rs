//! The cache, the logs and `extraConfig`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::errors::Errors;
use crate::{
    api::{
        field_error::FieldError,
        horizon::{
            EMPTY_LOGGER_NAME, HorizonSpec, LOG_FORMATS, LOG_LEVELS, Logging, ONE_CACHE_SOURCE,
            owned_settings,
        },
        non_empty,
        packed::Packed,
    },
    meta::names,
};

/// Far below the 200 levels at which Python's parser gives up.
const MAX_NESTING: usize = 32;
/// As JSON. Escaping can make it six times as long, and a ConfigMap holds 1 MiB.
const MAX_EXTRA_CONFIG_BYTES: usize = 128 * 1024;
const MAX_HORIZON_CONFIG_BYTES: usize = 16 * 1024;

pub fn check(spec: &HorizonSpec, errors: &mut Errors) {
    if spec.cache.cluster_ref.is_some() != spec.cache.servers.is_empty() {
        errors.push(FieldError::invalid(
            "spec.cache",
            "object",
            ONE_CACHE_SOURCE,
        ));
    }
    logging(&spec.logging, errors);

    for name in spec.extra_config.keys() {
        let path = format!("spec.extraConfig[{name}]");
        if name.is_empty() {
            errors.push(FieldError::invalid(
                "spec.extraConfig",
                name,
                "extraConfig setting name must not be empty",
            ));
        } else if let Some(problem) = names::setting_name_problem(name) {
            errors.push(FieldError::invalid(
                &path,
                name,
                format!("extraConfig {problem}"),
            ));
        }
    }
    limits(
        "spec.extraConfig",
        &spec.extra_config,
        MAX_EXTRA_CONFIG_BYTES,
        errors,
    );
    limits(
        "spec.horizonConfig",
        &spec.horizon_config,
        MAX_HORIZON_CONFIG_BYTES,
        errors,
    );
}

fn limits(path: &str, values: &BTreeMap<String, Packed>, most_bytes: usize, errors: &mut Errors) {
    for (name, value) in values {
        if nesting(&value.unpack()) > MAX_NESTING {
            let detail = format!("may not nest more than {MAX_NESTING} levels deep");
            errors.push(FieldError::forbidden(format!("{path}[{name}]"), detail));
        }
    }
    if serde_json::to_vec(values).is_ok_and(|json| json.len() > most_bytes) {
        errors.push(FieldError::too_long(path, most_bytes));
    }
}

/// Settings that a typed field manages. A stored Horizon with one still renders.
pub fn check_shadowing(spec: &HorizonSpec, errors: &mut Errors) {
    for name in spec.extra_config.keys() {
        let path = format!("spec.extraConfig[{name}]");
        if name == owned_settings::SECRET_KEY {
            let detail =
                "SECRET_KEY is managed via spec.secretKeyRef and must not be set in extraConfig";
            errors.push(FieldError::forbidden(path, detail));
        } else {
            shadowing(spec, path, name, errors);
        }
    }
    for (index, setting) in spec.extra_config_from.iter().enumerate() {
        let path = format!("spec.extraConfigFrom[{index}].name");
        shadowing(spec, path, &setting.name, errors);
    }
}

fn shadowing(spec: &HorizonSpec, path: String, name: &str, errors: &mut Errors) {
    if let Some(block) = owned_settings::managing_block(spec, name) {
        let detail = format!(
            "{name} is managed via spec.{block} and must not also be set in extraConfig \
             (extraConfig wins the merge, which would silently drop the typed block)"
        );
        errors.push(FieldError::forbidden(path, detail));
    }
}

fn logging(logging: &Logging, errors: &mut Errors) {
    errors.one_of(
        "spec.logging.format",
        non_empty(&logging.format),
        &LOG_FORMATS,
    );
    errors.one_of("spec.logging.level", non_empty(&logging.level), &LOG_LEVELS);
    for (logger, level) in &logging.per_logger_levels {
        if logger.is_empty() {
            errors.push(FieldError::invalid(
                "spec.logging.perLoggerLevels",
                logger,
                EMPTY_LOGGER_NAME,
            ));
        }
        if !LOG_LEVELS.contains(&level.as_str()) {
            let detail = format!("level must be one of {}", LOG_LEVELS.join(", "));
            errors.push(FieldError::invalid(
                format!("spec.logging.perLoggerLevels[{logger}]"),
                level,
                detail,
            ));
        }
    }
}

fn nesting(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(nesting).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(nesting).max().unwrap_or(0),
        _ => 0,
    }
}
