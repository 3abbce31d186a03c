//! The rules of a HorizonFleet.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde_json::Value;

use super::errors::Errors;
use crate::api::{
    field_error::{FieldError, Verdict},
    fleet::FleetSpec,
    member::{self, Variable},
    offline,
};

/// Stands for each placeholder. A rule that fails on it may pass on a real value.
const SAMPLE: &str = "placeholder0";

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

/// The template must be valid by itself, and each override on it, alone or after those before it.
pub fn admission(spec: &FleetSpec) -> Verdict {
    let template = &spec.template.spec;
    let mut verdict = as_member("spec.template.spec", template.clone());
    let is_sound = verdict.errors.is_empty();
    let mut stacked = template.clone();
    for (index, entry) in spec.overrides.iter().enumerate().filter(|_| is_sound) {
        let (path, mut alone) = (format!("spec.overrides[{index}].patch"), template.clone());
        json_patch::merge(&mut alone, &entry.patch);
        json_patch::merge(&mut stacked, &entry.patch);
        let errors = as_member(&path, alone).errors;
        if !errors.is_empty() && !as_member(&path, stacked.clone()).errors.is_empty() {
            verdict.errors.extend(errors);
        }
    }
    verdict.errors.extend(plannable(spec));
    verdict
}

fn as_member(path: &str, mut spec: Value) -> Verdict {
    if spec.get("targetClusterRef").is_some() {
        return FieldError::forbidden(
            format!("{path}.targetClusterRef"),
            "the fleet sets it for each member",
        )
        .into();
    }
    if let Err(problem) = member::substitute(&mut spec, &|_: Variable<'_>| Ok(SAMPLE.into())) {
        return FieldError::invalid(path, "object", problem).into();
    }
    let (_, mut verdict) = offline::admit_horizon(SAMPLE, &mut spec);
    // A spread selector's message always names the member, so it is never excused.
    verdict
        .errors
        .retain(|error| !error.message.contains(SAMPLE) || error.path.contains("topologySpread"));
    for error in &mut verdict.errors {
        error.message = error
            .message
            .replace(SAMPLE, "${member.name}")
            .replace(&error.path, &error.path.replacen("spec", path, 1));
        error.path = error.path.replacen("spec", path, 1);
    }
    verdict
}

fn selector(parent: &str, selector: &LabelSelector, errors: &mut Errors) {
    let path = format!("{parent}.clusterSelector");
    selector
        .match_labels
        .iter()
        .for_each(|labels| errors.labels(&format!("{path}.matchLabels"), labels));
    let lacks_values = |operator: &str, values: &Option<Vec<_>>| {
        operator.ends_with("In") && values.as_ref().is_none_or(Vec::is_empty)
    };
    let is_vacuous = selector
        .match_expressions
        .iter()
        .flatten()
        .any(|term| lacks_values(&term.operator, &term.values));
    if is_vacuous || Selector::try_from(selector.clone()).is_err() {
        let detail = "each operator must be In or NotIn with values, or Exists or DoesNotExist";
        errors.push(FieldError::invalid(
            format!("{path}.matchExpressions"),
            &selector.match_expressions,
            detail,
        ));
    }
}
