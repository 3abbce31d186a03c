//! The verdict on a HorizonFleet, whose template and overrides must give valid Horizons.

use std::sync::LazyLock;

use serde_json::Value;

use super::{
    horizon,
    schema::{Admitted, Schema},
};
use crate::api::{
    field_error::{FieldError, Verdict},
    fleet::{FleetSpec, HorizonFleet, placeholders},
    validate,
};

static SCHEMA: LazyLock<Schema> = LazyLock::new(Schema::of::<HorizonFleet>);

/// Stands for each placeholder. A rule that fails on it may pass on a real value.
const SAMPLE: &str = "placeholder0";
/// An object holds 1.5 MiB, which the template and the overrides share with the fleet's status.
const MAX_REVISION_BYTES: usize = 1024 * 1024;

/// Turns `spec` into what would be stored, in place of `stored` if there is one.
pub fn admit(spec: &mut Value, stored: Option<&FleetSpec>) -> Admitted<FleetSpec> {
    let errors = SCHEMA.normalise(spec);
    SCHEMA.admit(spec, errors, FleetSpec::from_json, |spec| {
        webhook(spec, stored)
    })
}

/// The validating webhook's verdict.
pub fn webhook(spec: &FleetSpec, stored: Option<&FleetSpec>) -> Verdict {
    if spec.blueprint().bytes > MAX_REVISION_BYTES {
        return FieldError::too_long("spec", MAX_REVISION_BYTES).into();
    }
    if let Some(error) = validate::fleet::too_much_work(spec) {
        return error.into();
    }
    let mut verdict = as_member("spec.template.spec", spec.template.spec.clone());
    if verdict.errors.is_empty() {
        verdict.errors = override_errors(spec);
    }
    verdict.errors.extend(validate::fleet::plannable(spec));
    let windows = validate::fleet::misleading_windows(spec, stored);
    verdict.errors.extend(windows.errors);
    verdict.warnings.extend(windows.warnings);
    for (index, wave) in spec.rollout.waves.iter().enumerate() {
        if let Some(problem) = validate::fleet::wave_name_problem(&wave.name)
            && verdict.errors.is_empty()
        {
            verdict.warnings.push(format!(
                "spec.rollout.waves[{index}].name {problem}, or the wave can't be skipped"
            ));
        }
    }
    verdict
}

/// Each override must be valid on the template, either alone or after those before it.
fn override_errors(spec: &FleetSpec) -> Vec<FieldError> {
    let mut errors = Vec::new();
    let mut stacked = spec.template.spec.clone();
    for (index, entry) in spec.overrides.iter().enumerate() {
        let path = format!("spec.overrides[{index}].patch");
        let mut alone = spec.template.spec.clone();
        entry.apply_to(&mut alone);
        entry.apply_to(&mut stacked);
        let when_alone = as_member(&path, alone).errors;
        if !when_alone.is_empty() && !as_member(&path, stacked.clone()).errors.is_empty() {
            errors.extend(when_alone);
        }
    }
    errors
}

fn as_member(path: &str, mut spec: Value) -> Verdict {
    if spec.get("targetClusterRef").is_some() {
        let path = format!("{path}.targetClusterRef");
        return FieldError::forbidden(path, "the fleet sets it for each member").into();
    }
    if let Err(problem) = placeholders::substitute(&mut spec, &mut |_| Some(SAMPLE.into())) {
        return FieldError::invalid(path, "object", problem).into();
    }
    let mut verdict = horizon::admit(SAMPLE, &mut spec).verdict;
    // A spread selector's message always names the member, so it is never excused.
    verdict
        .errors
        .retain(|error| !error.message.contains(SAMPLE) || error.path.contains("topologySpread"));
    for error in &mut verdict.errors {
        let in_fleet = error.path.replacen("spec", path, 1);
        error.message = error
            .message
            .replace(SAMPLE, "${member.name}")
            .replace(&error.path, &in_fleet);
        error.path = in_fleet;
    }
    verdict
}
