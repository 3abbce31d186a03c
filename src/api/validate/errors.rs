//! The checks that many fields share.

use std::collections::{BTreeMap, BTreeSet};

use url::Url;

use crate::{api::field_error::FieldError, meta::names};

/// The violations so far.
#[derive(Default)]
pub struct Errors(pub Vec<FieldError>);

impl Errors {
    pub fn push(&mut self, error: FieldError) {
        self.0.push(error);
    }

    pub fn not_empty(&mut self, path: &str, value: &str, detail: &str) {
        if value.is_empty() {
            self.push(FieldError::required(path, detail));
        }
    }

    pub fn one_of(&mut self, path: &str, value: Option<&str>, supported: &[&str]) {
        if let Some(value) = value.filter(|value| !supported.contains(value)) {
            self.push(FieldError::unsupported(path, value, supported));
        }
    }

    pub fn at_least(
        &mut self,
        parent: &str,
        field: &str,
        value: Option<impl Into<i64>>,
        least: i64,
    ) {
        if let Some(value) = value.map(Into::into).filter(|value| *value < least) {
            let detail = format!("{field} must be at least {least}");
            self.push(FieldError::invalid(
                format!("{parent}.{field}"),
                value,
                detail,
            ));
        }
    }

    pub fn unique<'a>(
        &mut self,
        list: &str,
        field: &str,
        values: impl Iterator<Item = &'a String>,
    ) {
        let mut seen = BTreeSet::new();
        for (index, value) in values.enumerate().filter(|(_, value)| !seen.insert(*value)) {
            self.push(FieldError::duplicate(
                format!("{list}[{index}].{field}"),
                value,
            ));
        }
    }

    pub fn each_invalid(&mut self, path: &str, value: &str, problems: Vec<String>) {
        self.0.extend(
            problems
                .into_iter()
                .map(|problem| FieldError::invalid(path, value, problem)),
        );
    }

    pub fn labels(&mut self, path: &str, labels: &BTreeMap<String, String>) {
        for (key, value) in labels {
            self.each_invalid(path, key, names::label_key_problems(key));
            self.each_invalid(
                &format!("{path}[{key}]"),
                value,
                names::label_value_problems(value),
            );
        }
    }

    pub fn http_url(&mut self, path: &str, text: &str) {
        // The parser forgives blanks and extra slashes that Python's would not.
        let problem = match Url::parse(text) {
            _ if text.contains(|c: char| c.is_control() || c == ' ') => {
                "must be a valid URL: it holds a space or a control character".into()
            }
            Err(url::ParseError::EmptyHost) => "URL must include a host".into(),
            Err(url::ParseError::RelativeUrlWithoutBase) => "scheme must be http or https".into(),
            Err(error) => format!("must be a valid URL: {error}"),
            Ok(url) if !["http", "https"].contains(&url.scheme()) => {
                "scheme must be http or https".into()
            }
            Ok(_)
                if text
                    .split_once("://")
                    .is_none_or(|(_, rest)| rest.starts_with(['/', '\\'])) =>
            {
                "URL must include a host".into()
            }
            Ok(_) => return,
        };
        self.push(FieldError::invalid(path, text, problem));
    }
}
