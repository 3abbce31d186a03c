//! The rules of a HorizonFleet's selectors and waves. Those of its template are in `offline`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;

use super::errors::Errors;
use crate::api::{field_error::FieldError, fleet::FleetSpec};

/// What stops a fleet from choosing its clusters and their order.
pub fn plannable(spec: &FleetSpec) -> Vec<FieldError> {
    let mut errors = Errors::default();
    selector("spec", &spec.cluster_selector, &mut errors);
    for (index, entry) in spec.overrides.iter().enumerate() {
        selector(
            &format!("spec.overrides[{index}]"),
            &entry.cluster_selector,
            &mut errors,
        );
    }
    let rollout = &spec.rollout;
    for (index, wave) in rollout.waves.iter().enumerate() {
        selector(
            &format!("spec.rollout.waves[{index}]"),
            &wave.cluster_selector,
            &mut errors,
        );
    }
    errors.unique(
        "spec.rollout.waves",
        "name",
        rollout.waves.iter().map(|wave| &wave.name),
    );
    if rollout.max_unavailable(1).is_none() {
        let detail = "must be a count of at least 1, or a percentage from 1% to 100%";
        errors.push(FieldError::invalid(
            "spec.rollout.maxUnavailable",
            &rollout.max_unavailable,
            detail,
        ));
    }
    if rollout.require_keystone == Some(true) && spec.template.spec["keystoneCheck"] != true {
        errors.push(FieldError::required(
            "spec.template.spec.keystoneCheck",
            "must be true for spec.rollout.requireKeystone",
        ));
    }
    errors.0
}

fn selector(parent: &str, selector: &LabelSelector, errors: &mut Errors) {
    let path = format!("{parent}.clusterSelector");
    if let Some(labels) = &selector.match_labels {
        errors.labels(&format!("{path}.matchLabels"), labels);
    }
    let is_vacuous = selector.match_expressions.iter().flatten().any(|term| {
        term.operator.ends_with("In") && term.values.as_ref().is_none_or(Vec::is_empty)
    });
    if is_vacuous || Selector::try_from(selector.clone()).is_err() {
        let detail = "each operator must be In or NotIn with values, or Exists or DoesNotExist";
        errors.push(FieldError::invalid(
            format!("{path}.matchExpressions"),
            &selector.match_expressions,
            detail,
        ));
    }
}
