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
        for (index, value) in values.enumerate() {
            if !seen.insert(value) {
                let path = format!("{list}[{index}].{field}");
                self.push(FieldError::duplicate(path, value));
            }
        }
    }

    pub fn each_invalid(&mut self, path: &str, value: &str, problems: Vec<String>) {
        for problem in problems {
            self.push(FieldError::invalid(path, value, problem));
        }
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
        if let Some(problem) = url_problem(text) {
            self.push(FieldError::invalid(path, text, problem));
        }
    }
}

fn url_problem(text: &str) -> Option<String> {
    const NO_HOST: &str = "URL must include a host";
    const WRONG_SCHEME: &str = "scheme must be http or https";

    // The parser forgives blanks and extra slashes that Python's would not.
    if text.contains(|c: char| c.is_control() || c == ' ') {
        return Some("must be a valid URL: it holds a space or a control character".into());
    }
    let has_two_slashes = text
        .split_once("://")
        .is_some_and(|(_, rest)| !rest.starts_with(['/', '\\']));
    match Url::parse(text) {
        Err(url::ParseError::EmptyHost) => Some(NO_HOST.into()),
        Err(url::ParseError::RelativeUrlWithoutBase) => Some(WRONG_SCHEME.into()),
        Err(error) => Some(format!("must be a valid URL: {error}")),
        Ok(url) if !["http", "https"].contains(&url.scheme()) => Some(WRONG_SCHEME.into()),
        Ok(_) if !has_two_slashes => Some(NO_HOST.into()),
        Ok(_) => None,
    }
}
