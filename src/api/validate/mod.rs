//! The rules of a Horizon beyond its schema. Every violation is reported, not just the first.

pub mod fleet;
mod login;
mod production;
mod release;
mod scaling;
mod scheduling;
mod settings;
mod warnings;
mod workload;

use std::collections::{BTreeMap, BTreeSet};

use url::Url;

use super::{
    field_error::{FieldError, Verdict},
    horizon::*,
    non_empty,
};
use crate::meta::names;

/// What stops a Horizon from being rendered, whether or not it met the webhook.
pub fn renderable(name: &str, spec: &HorizonSpec) -> Vec<FieldError> {
    let mut errors = Errors::default();
    if !names::is_service_name(name) {
        errors.push(FieldError::invalid(
            "metadata.name",
            name,
            "must be a DNS label, since it names the Service: at most 63 lower-case letters, digits \
             or '-', starting with a letter and not ending with '-'",
        ));
    }
    references(spec, &mut errors);
    workload::check(spec, &mut errors);
    scheduling::check(name, &spec.deployment, &mut errors);
    scaling::check(spec, &mut errors);
    settings::check(spec, &mut errors);
    login::check(spec, &mut errors);
    production::check(spec, &mut errors);
    errors.0
}

/// The validating webhook's verdict, but for what needs a cluster. `old` is set on an update.
pub fn admission(name: &str, spec: &HorizonSpec, old: Option<&HorizonSpec>) -> Verdict {
    let mut errors = Errors(renderable(name, spec));
    let mut warnings = warnings::collect(spec);
    warnings.extend(release::check(
        &spec.image,
        old.map(|old| &old.image),
        &mut errors,
    ));
    settings::check_shadowing(spec, &mut errors);
    scaling::check_reachable(spec, &mut errors);
    if spec
        .network_policy
        .as_ref()
        .is_some_and(|policy| policy.ingress.is_empty())
    {
        errors.push(FieldError::required(
            "spec.networkPolicy.ingress",
            NO_INGRESS_SOURCE,
        ));
    }
    errors
        .0
        .extend(old.and_then(|old| moved(old.target_cluster(), spec.target_cluster())));
    Verdict {
        errors: errors.0,
        warnings,
    }
}

fn moved(from: Option<&str>, to: Option<&str>) -> Option<FieldError> {
    match (from, to) {
        _ if from == to => None,
        (Some(_), Some(name)) => Some(FieldError::invalid(
            "spec.targetClusterRef.name",
            name,
            "targetClusterRef is immutable (the children already exist on the previously named cluster)",
        )),
        _ => Some(FieldError::invalid(
            "spec.targetClusterRef",
            to,
            "targetClusterRef is immutable (adding or removing it after creation is not permitted)",
        )),
    }
}

fn references(spec: &HorizonSpec, errors: &mut Errors) {
    let detail = "secretKeyRef.name must be set (the Django SECRET_KEY Secret)";
    errors.not_empty("spec.secretKeyRef.name", &spec.secret_key_ref.name, detail);
    if let Some(store) = &spec.secret_store_ref {
        errors.not_empty(
            "spec.secretStoreRef.name",
            &store.name,
            "store name must be set",
        );
        errors.one_of(
            "spec.secretStoreRef.kind",
            non_empty(&store.kind),
            &STORE_KINDS,
        );
    }
    if let Some(target) = spec.target_cluster() {
        errors.not_empty(
            "spec.targetClusterRef.name",
            target,
            "target cluster name must be set",
        );
    }
    if let Some(gateway) = &spec.gateway {
        for (field, value) in [
            ("hostname", &gateway.hostname),
            ("parentRef.name", &gateway.parent_ref.name),
        ] {
            let detail = format!("{field} must be set when spec.gateway is configured");
            errors.not_empty(&format!("spec.gateway.{field}"), value, &detail);
        }
    }
}

/// The violations so far, and the checks that many fields share.
#[derive(Default)]
struct Errors(Vec<FieldError>);

impl Errors {
    fn push(&mut self, error: FieldError) {
        self.0.push(error);
    }

    fn not_empty(&mut self, path: &str, value: &str, detail: &str) {
        if value.is_empty() {
            self.push(FieldError::required(path, detail));
        }
    }

    fn one_of(&mut self, path: &str, value: Option<&str>, supported: &[&str]) {
        if let Some(value) = value.filter(|value| !supported.contains(value)) {
            self.push(FieldError::unsupported(path, value, supported));
        }
    }

    fn at_least(&mut self, parent: &str, field: &str, value: Option<impl Into<i64>>, least: i64) {
        if let Some(value) = value.map(Into::into).filter(|value| *value < least) {
            let detail = format!("{field} must be at least {least}");
            self.push(FieldError::invalid(
                format!("{parent}.{field}"),
                value,
                detail,
            ));
        }
    }

    fn unique<'a>(&mut self, list: &str, field: &str, values: impl Iterator<Item = &'a String>) {
        let mut seen = BTreeSet::new();
        for (index, value) in values.enumerate().filter(|(_, value)| !seen.insert(*value)) {
            self.push(FieldError::duplicate(
                format!("{list}[{index}].{field}"),
                value,
            ));
        }
    }

    fn each_invalid(&mut self, path: &str, value: &str, problems: Vec<String>) {
        self.0.extend(
            problems
                .into_iter()
                .map(|problem| FieldError::invalid(path, value, problem)),
        );
    }

    fn labels(&mut self, path: &str, labels: &BTreeMap<String, String>) {
        for (key, value) in labels {
            self.each_invalid(path, key, names::label_key_problems(key));
            self.each_invalid(
                &format!("{path}[{key}]"),
                value,
                names::label_value_problems(value),
            );
        }
    }

    fn http_url(&mut self, path: &str, text: &str) {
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

#[cfg(test)]
mod tests;
