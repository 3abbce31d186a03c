//! Horizontal and vertical autoscaling.

use k8s_openapi::api::autoscaling::v2::HPAScalingRules;

use super::{errors::Errors, workload::exceeds};
use crate::api::{
    field_error::FieldError,
    horizon::{
        Autoscaling, HorizonSpec, MIN_ABOVE_MAX, NO_SCALING_TARGET, ScalingTarget, UPDATE_MODES,
        VPA_BESIDE_HPA, VerticalAutoscaling, Workload,
    },
    quantity::Amount,
};

const HORIZONTAL: &str = "spec.autoscaling";
const VERTICAL: &str = "spec.deployment.verticalAutoscaling";

pub fn check(spec: &HorizonSpec, errors: &mut Errors) {
    if let Some(scaling) = &spec.autoscaling {
        bounds(scaling, spec.deployment.replicas(), errors);
        for target in scaling.targets() {
            errors.at_least(HORIZONTAL, target.field, Some(target.percent), 1);
            positive_request(&spec.deployment, &target, errors);
        }
        if let Some(behavior) = &scaling.behavior {
            if let Some(rules) = &behavior.scale_up {
                scaling_rules("spec.autoscaling.behavior.scaleUp", rules, errors);
            }
            if let Some(rules) = &behavior.scale_down {
                scaling_rules("spec.autoscaling.behavior.scaleDown", rules, errors);
            }
        }
    }
    if let Some(scaling) = &spec.deployment.vertical_autoscaling {
        if spec.autoscaling.is_some() {
            errors.push(FieldError::forbidden(VERTICAL, VPA_BESIDE_HPA));
        }
        vertical(scaling, errors);
    }
}

fn bounds(scaling: &Autoscaling, replicas: i32, errors: &mut Errors) {
    let max = scaling.max_replicas;
    errors.at_least(HORIZONTAL, "minReplicas", scaling.min_replicas, 1);
    errors.at_least(HORIZONTAL, "maxReplicas", Some(max), 1);
    match scaling.min_replicas {
        Some(min) if min > max => errors.push(FieldError::invalid(
            "spec.autoscaling.minReplicas",
            min,
            MIN_ABOVE_MAX,
        )),
        None if max < replicas => {
            let detail = format!(
                "maxReplicas must be >= spec.deployment.replicas ({replicas}) when minReplicas is not set, \
                 because minReplicas defaults to spec.deployment.replicas"
            );
            errors.push(FieldError::invalid(
                "spec.autoscaling.maxReplicas",
                max,
                detail,
            ));
        }
        _ => {}
    }
    if scaling.targets().next().is_none() {
        errors.push(FieldError::required(HORIZONTAL, NO_SCALING_TARGET));
    }
}

fn scaling_rules(path: &str, rules: &HPAScalingRules, errors: &mut Errors) {
    errors.one_of(
        &format!("{path}.selectPolicy"),
        rules.select_policy.as_deref(),
        &["Max", "Min", "Disabled"],
    );
    if let Some(window) = rules.stabilization_window_seconds
        && !(0..=3600).contains(&window)
    {
        let detail = "stabilizationWindowSeconds must be between 0 and 3600";
        errors.push(FieldError::invalid(
            format!("{path}.stabilizationWindowSeconds"),
            window,
            detail,
        ));
    }
    for (index, policy) in rules.policies.iter().flatten().enumerate() {
        let at = |field: &str| format!("{path}.policies[{index}].{field}");
        errors.one_of(&at("type"), Some(&policy.type_), &["Pods", "Percent"]);
        if policy.value <= 0 {
            errors.push(FieldError::invalid(
                at("value"),
                policy.value,
                "value must be greater than zero",
            ));
        }
        if !(1..=1800).contains(&policy.period_seconds) {
            let detail = "periodSeconds must be between 1 and 1800";
            errors.push(FieldError::invalid(
                at("periodSeconds"),
                policy.period_seconds,
                detail,
            ));
        }
    }
    if let Some(tolerance) = &rules.tolerance
        && Amount::parse(tolerance).is_some_and(|amount| amount.nanos < 0)
    {
        errors.push(FieldError::invalid(
            format!("{path}.tolerance"),
            tolerance,
            "tolerance must not be negative",
        ));
    }
}

fn positive_request(workload: &Workload, target: &ScalingTarget, errors: &mut Errors) {
    let ScalingTarget {
        resource, field, ..
    } = target;
    let (what, amount, why) = match (workload.request(resource), workload.limit(resource)) {
        (Some(request), _) => ("request", request, ""),
        (None, Some(limit)) => (
            "limit",
            limit,
            "without a request the API server copies the limit into the request, and ",
        ),
        (None, None) => return,
    };
    if Amount::parse(amount).is_some_and(|amount| amount.nanos <= 0) {
        let detail = format!(
            "{resource} {what} must be greater than zero while {field} is set: {why}the \
             HorizontalPodAutoscaler divides the pods' usage by the sum of their containers' requests"
        );
        errors.push(FieldError::invalid(
            format!("spec.deployment.resources.{what}s.{resource}"),
            amount,
            detail,
        ));
    }
}

/// A target above what the limit allows would never scale out.
pub fn check_reachable(spec: &HorizonSpec, errors: &mut Errors) {
    let Some(scaling) = &spec.autoscaling else {
        return;
    };
    for target in scaling.targets() {
        let ScalingTarget {
            resource,
            field,
            percent,
        } = target;
        if let Some(ceiling) = utilization_ceiling(&spec.deployment, resource)
            && i128::from(percent) > ceiling.max(100)
        {
            let detail = format!(
                "{field} {percent} can never be reached: no container of the API pod can use more than \
                 {ceiling}% of its {resource} request, because its {resource} limit caps it there; set a \
                 {resource} limit above the request, or a target of at most {ceiling}"
            );
            errors.push(FieldError::invalid(
                format!("{HORIZONTAL}.{field}"),
                percent,
                detail,
            ));
        }
    }
}

fn utilization_ceiling(workload: &Workload, resource: &str) -> Option<i128> {
    let millis = |quantity| Amount::parse(quantity)?.millis();
    match (workload.request(resource), workload.limit(resource)) {
        (None, None) => (resource == "memory").then_some(100),
        (Some(_), None) => None,
        (None, Some(_)) => Some(100),
        (Some(request), Some(limit)) => {
            Some(100 * millis(limit)? / millis(request).filter(|millis| *millis > 0)?)
        }
    }
}

fn vertical(scaling: &VerticalAutoscaling, errors: &mut Errors) {
    errors.one_of(
        &format!("{VERTICAL}.updateMode"),
        Some(&scaling.update_mode),
        &UPDATE_MODES,
    );
    errors.at_least(VERTICAL, "minReplicas", scaling.min_replicas, 1);
    for (field, bounds) in [
        ("minAllowed", &scaling.min_allowed),
        ("maxAllowed", &scaling.max_allowed),
    ] {
        for resource in bounds.keys() {
            if resource != "cpu" && resource != "memory" {
                let detail = format!("{field} may only name cpu and memory");
                errors.push(FieldError::invalid(
                    format!("{VERTICAL}.{field}"),
                    resource,
                    detail,
                ));
            }
        }
    }
    for (resource, min) in &scaling.min_allowed {
        if let Some(max) = scaling.max_allowed.get(resource)
            && exceeds(min, max)
        {
            let detail = format!("must not exceed maxAllowed ({})", max.0);
            errors.push(FieldError::invalid(
                format!("{VERTICAL}.minAllowed[{resource}]"),
                min,
                detail,
            ));
        }
    }
}
