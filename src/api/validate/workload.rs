//! The image, and the pods' number, size and shutdown.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::errors::Errors;
use crate::api::{
    field_error::FieldError,
    horizon::{HorizonSpec, TAG_OR_DIGEST, Workload},
    non_empty,
    quantity::Amount,
};

pub fn check(spec: &HorizonSpec, errors: &mut Errors) {
    let (image, workload) = (&spec.image, &spec.deployment);
    if non_empty(&image.tag).is_some() == non_empty(&image.digest).is_some() {
        errors.push(FieldError::invalid("spec.image", "object", TAG_OR_DIGEST));
    }
    // The count may be an HPA's lower bound, which can't be 0.
    let fewest = i64::from(
        spec.autoscaling
            .as_ref()
            .is_some_and(|scaling| scaling.min_replicas.is_none()),
    );
    errors.at_least("spec.deployment", "replicas", workload.replicas, fewest);
    shutdown(workload, errors);
    resources(workload, errors);
    if let Some(strategy) = &workload.strategy
        && strategy.type_.as_deref() == Some("Recreate")
        && let Some(rolling_update) = &strategy.rolling_update
    {
        errors.push(FieldError::invalid(
            "spec.deployment.strategy.rollingUpdate",
            rolling_update,
            "rollingUpdate must not be set when strategy.type is Recreate",
        ));
    }
}

fn shutdown(workload: &Workload, errors: &mut Errors) {
    let (grace, pre_stop) = (workload.grace_seconds(), workload.pre_stop_seconds());
    errors.at_least(
        "spec.deployment",
        "terminationGracePeriodSeconds",
        Some(grace),
        10,
    );
    let path = "spec.deployment.preStopSleepSeconds";
    if pre_stop < 0 {
        errors.push(FieldError::invalid(
            path,
            pre_stop,
            "preStopSleepSeconds must be non-negative",
        ));
    }
    if pre_stop >= grace {
        let detail = format!(
            "preStopSleepSeconds ({pre_stop}) must be strictly less than terminationGracePeriodSeconds ({grace})"
        );
        errors.push(FieldError::invalid(path, pre_stop, detail));
    }
}

fn resources(workload: &Workload, errors: &mut Errors) {
    for (map, amounts) in [
        ("requests", &workload.resources.requests),
        ("limits", &workload.resources.limits),
    ] {
        for (resource, amount) in amounts.iter().flatten() {
            let path = format!("spec.deployment.resources.{map}.{resource}");
            if Amount::parse(amount).is_none() {
                errors.push(FieldError::invalid(
                    path,
                    amount,
                    "must be a quantity, such as 500m or 1Gi",
                ));
            } else if let Some(limit) = workload.limit(resource)
                && exceeds(amount, limit)
            {
                let detail = format!("{resource} request must not exceed limit ({})", limit.0);
                errors.push(FieldError::invalid(path, amount, detail));
            }
        }
    }
}

pub fn exceeds(left: &Quantity, right: &Quantity) -> bool {
    match (Amount::parse(left), Amount::parse(right)) {
        (Some(left), Some(right)) => left.nanos > right.nanos,
        _ => false,
    }
}
