//! Where the pods may run.

use k8s_openapi::api::core::v1::{Toleration, TopologySpreadConstraint};

use super::errors::Errors;
use crate::{
    api::{field_error::FieldError, horizon::Workload, non_empty},
    meta::{labels, names},
};

pub fn check(name: &str, workload: &Workload, errors: &mut Errors) {
    errors.labels("spec.deployment.nodeSelector", &workload.node_selector);
    for (index, entry) in workload.tolerations.iter().enumerate() {
        let path = format!("spec.deployment.tolerations[{index}]");
        toleration(&path, entry, errors);
    }
    let constraints = workload.topology_spread_constraints.iter().flatten();
    for (index, entry) in constraints.enumerate() {
        let path = format!("spec.deployment.topologySpreadConstraints[{index}].labelSelector");
        spread(&path, name, entry, errors);
    }
}

fn toleration(path: &str, toleration: &Toleration, errors: &mut Errors) {
    let at = |field: &str| format!("{path}.{field}");
    let operator = non_empty(&toleration.operator);
    let value = toleration.value.as_deref().unwrap_or_default();
    let effect = non_empty(&toleration.effect);

    match non_empty(&toleration.key) {
        Some(key) => errors.each_invalid(&at("key"), key, names::label_key_problems(key)),
        None if operator != Some("Exists") => errors.push(FieldError::invalid(
            at("operator"),
            operator.unwrap_or_default(),
            "operator must be Exists when `key` is empty, which means \"match all values and all keys\"",
        )),
        None => {}
    }
    match operator {
        None | Some("Equal") => {
            errors.each_invalid(&at("value"), value, names::label_value_problems(value));
        }
        Some("Exists") if !value.is_empty() => {
            errors.push(FieldError::invalid(
                at("operator"),
                value,
                "value must be empty when `operator` is 'Exists'",
            ));
        }
        Some("Lt" | "Gt") if value.parse::<i64>().is_err() => {
            let detail = "value must be an integer when `operator` is 'Lt' or 'Gt'";
            errors.push(FieldError::invalid(at("value"), value, detail));
        }
        _ => errors.one_of(&at("operator"), operator, &["Equal", "Exists", "Lt", "Gt"]),
    }
    if toleration.toleration_seconds.is_some() && effect != Some("NoExecute") {
        let detail = "effect must be 'NoExecute' when `tolerationSeconds` is set";
        errors.push(FieldError::invalid(
            at("effect"),
            effect.unwrap_or_default(),
            detail,
        ));
    }
    errors.one_of(
        &at("effect"),
        effect,
        &["NoSchedule", "PreferNoSchedule", "NoExecute"],
    );
}

fn spread(path: &str, name: &str, constraint: &TopologySpreadConstraint, errors: &mut Errors) {
    let Some(selector) = &constraint.label_selector else {
        let detail = "labelSelector is required on each TopologySpreadConstraint";
        errors.push(FieldError::required(path, detail));
        return;
    };
    let expected = labels::of([
        ("app.kubernetes.io/instance", name),
        ("app.kubernetes.io/name", "horizon"),
    ]);
    if selector.match_labels.as_ref() != Some(&expected) {
        let detail = format!(
            "labelSelector.matchLabels must equal the Deployment selector labels \
             map[app.kubernetes.io/instance:{name} app.kubernetes.io/name:horizon]"
        );
        errors.push(FieldError::invalid(path, &selector.match_labels, detail));
    }
    if let Some(expressions) = &selector.match_expressions
        && !expressions.is_empty()
    {
        errors.push(FieldError::invalid(
            format!("{path}.matchExpressions"),
            expressions,
            "matchExpressions are not allowed; labelSelector must use matchLabels only",
        ));
    }
}
