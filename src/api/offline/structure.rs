//! The OpenAPI keywords that our CRDs use, with the API server's messages.

use dashmap::DashMap;
use regex::Regex;
use serde_json::{Map, Value};

use crate::api::field_error::FieldError;

pub struct Structure {
    root: Value,
    patterns: DashMap<String, Option<Regex>>,
}

#[derive(Default)]
pub struct SchemaErrors {
    pub errors: Vec<FieldError>,
    /// A field is missing or of the wrong type, so CEL rules can't be evaluated.
    pub misshapen: bool,
    /// A list, a map or a text is past its limit, so the rules could take any time.
    pub oversized: bool,
}

impl Structure {
    pub fn new(schema: &Value) -> Self {
        Self {
            root: schema.clone(),
            patterns: DashMap::new(),
        }
    }

    pub fn normalise(&self, spec: &mut Value) -> Vec<FieldError> {
        let mut unknown = Vec::new();
        round_whole_floats(spec);
        normalise(&self.root, "spec", spec, &mut unknown);
        unknown
    }

    pub fn check(&self, spec: &Value) -> SchemaErrors {
        let mut report = SchemaErrors::default();
        self.check_value(&self.root, "spec", spec, &mut report);
        report
    }

    fn check_value(&self, schema: &Value, path: &str, value: &Value, report: &mut SchemaErrors) {
        if let Some(error) = wrong_type(schema, path, value) {
            report.misshapen = true;
            report.errors.push(error);
            return;
        }
        if let Some(supported) = schema["enum"].as_array()
            && !supported.contains(value)
        {
            report
                .errors
                .push(FieldError::unsupported(path, value, supported));
        }
        match value {
            Value::String(text) => self.check_text(schema, path, text, report),
            Value::Number(_) => report.errors.extend(check_number(schema, path, value)),
            Value::Array(items) => {
                if report.is_too_many(&schema["maxItems"], path, items.len()) {
                    return;
                }
                for (index, item) in items.iter().enumerate() {
                    self.check_value(&schema["items"], &format!("{path}[{index}]"), item, report);
                }
            }
            Value::Object(fields) => self.check_fields(schema, path, fields, report),
            Value::Bool(_) | Value::Null => {}
        }
    }

    fn check_fields(
        &self,
        schema: &Value,
        path: &str,
        fields: &Map<String, Value>,
        report: &mut SchemaErrors,
    ) {
        if report.is_too_many(&schema["maxProperties"], path, fields.len()) {
            return;
        }
        let required = schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        for name in required.filter(|name| !fields.contains_key(*name)) {
            report.misshapen = true;
            report
                .errors
                .push(FieldError::required(format!("{path}.{name}"), ""));
        }
        for (name, value) in fields {
            if let Some(schema) = field_schema(schema, name) {
                self.check_value(schema, &format!("{path}.{name}"), value, report);
            }
        }
    }

    fn check_text(&self, schema: &Value, path: &str, text: &str, report: &mut SchemaErrors) {
        let length = text.chars().count() as u64;
        if let Some(most) = schema["maxLength"].as_u64()
            && length > most
        {
            report.oversized = true;
            report.errors.push(FieldError::too_long(path, most));
        } else if let Some(least) = schema["minLength"].as_u64()
            && length < least
        {
            let detail = format!("{path} in body should be at least {least} chars long");
            report.errors.push(FieldError::invalid(path, text, detail));
        } else if let Some(pattern) = schema["pattern"].as_str()
            && !self.matches(pattern, text)
        {
            let detail = format!("{path} in body should match '{pattern}'");
            report.errors.push(FieldError::invalid(path, text, detail));
        }
    }

    fn matches(&self, pattern: &str, text: &str) -> bool {
        let compiled = self
            .patterns
            .entry(pattern.into())
            .or_insert_with(|| Regex::new(pattern).ok());
        compiled.as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

impl SchemaErrors {
    fn is_too_many(&mut self, most: &Value, path: &str, count: usize) -> bool {
        let Some(most) = most.as_u64().filter(|most| count as u64 > *most) else {
            return false;
        };
        self.oversized = true;
        self.errors.push(FieldError::too_many(path, count, most));
        true
    }
}

/// Kubernetes stores 3.0 as 3.
fn round_whole_floats(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(round_whole_floats),
        Value::Object(fields) => fields.values_mut().for_each(round_whole_floats),
        Value::Number(number) if number.is_f64() => {
            if let Some(float) = number.as_f64()
                && float.fract() == 0.0
                && float.abs() < 9e15
            {
                #[expect(clippy::cast_possible_truncation, reason = "it is whole, and in range")]
                let whole = float as i64;
                *value = whole.into();
            }
        }
        _ => {}
    }
}

fn field_schema<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema["properties"]
        .get(name)
        .or(schema.get("additionalProperties"))
}

fn normalise(schema: &Value, path: &str, value: &mut Value, unknown: &mut Vec<FieldError>) {
    if schema["x-kubernetes-preserve-unknown-fields"] == true {
        return;
    }
    match value {
        Value::Object(fields) if schema["type"] == "object" => {
            fields.retain(|name, value| {
                let path = format!("{path}.{name}");
                let Some(schema) = field_schema(schema, name) else {
                    unknown.push(FieldError::unknown_field(path));
                    return false;
                };
                normalise(schema, &path, value, unknown);
                !value.is_null() || schema["nullable"] == true
            });
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = field.get("default") {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                normalise(&schema["items"], &format!("{path}[{index}]"), item, unknown);
            }
        }
        _ => {}
    }
}

fn wrong_type(schema: &Value, path: &str, value: &Value) -> Option<FieldError> {
    let actual = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_i64() => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let expected = if schema["x-kubernetes-int-or-string"] == true {
        "integer,string"
    } else {
        schema["type"].as_str()?
    };
    if expected.split(',').any(|expected| expected == actual) {
        return None;
    }
    let hint = if expected.contains("string") && (value.is_number() || value.is_boolean()) {
        format!("; YAML did not read this as text, so quote it, as in \"{value}\"")
    } else {
        String::new()
    };
    let detail = format!("{path} in body must be of type {expected}: \"{actual}\"{hint}");
    Some(FieldError::invalid(path, actual, detail))
}

fn check_number(schema: &Value, path: &str, value: &Value) -> Option<FieldError> {
    let number = value.as_i64()?;
    let demand = match (schema["minimum"].as_i64(), schema["maximum"].as_i64()) {
        (Some(least), _) if number < least => format!("should be greater than or equal to {least}"),
        (_, Some(most)) if number > most => format!("should be less than or equal to {most}"),
        _ if schema["format"] == "int32" && i32::try_from(number).is_err() => {
            "must be of type int32".into()
        }
        _ => return None,
    };
    Some(FieldError::invalid(
        path,
        number,
        format!("{path} in body {demand}"),
    ))
}
