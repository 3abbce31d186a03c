//! The rules of a HorizonFleet, but for those of its members' specs, which are in `offline`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde_json::json;

use super::errors::Errors;
use crate::{
    api::{
        field_error::{FieldError, Verdict},
        fleet::{FleetSpec, LAST_WAVE, MemberMetadata, Wave, placeholders},
    },
    meta::{
        limits::{FLEET_WORK, Weight},
        names,
    },
};

/// Each member holds it twice: as it is, and as the record of what the fleet has set.
const MAX_METADATA_BYTES: usize = 16 * 1024;
const OUR_PREFIX: &str = "horizon.c5c3.io/";

/// What stops a fleet from choosing its clusters and their order, or from labelling its members.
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
        let path = format!("spec.rollout.waves[{index}]");
        selector(&path, &wave.cluster_selector, &mut errors);
        gates(&path, wave, &mut errors);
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
    if rollout.max_failures(1).is_none() {
        let detail = "must be a count of at least 0, or a percentage from 0% to 100%";
        errors.push(FieldError::invalid(
            "spec.rollout.maxFailures",
            &rollout.max_failures,
            detail,
        ));
    }
    if rollout.require_keystone == Some(true) && spec.template.spec["keystoneCheck"] != true {
        errors.push(FieldError::required(
            "spec.template.spec.keystoneCheck",
            "must be true for spec.rollout.requireKeystone",
        ));
    }
    if rollout.require_login == Some(true) && spec.template.spec["loginCheck"].is_null() {
        errors.push(FieldError::required(
            "spec.template.spec.loginCheck",
            "must be set for spec.rollout.requireLogin",
        ));
    }
    metadata(&spec.template.metadata, &mut errors);
    errors.0.extend(too_much_work(spec));
    errors.0
}

pub fn too_much_work(spec: &FleetSpec) -> Option<FieldError> {
    let template = spec.template.spec.to_string();
    let patches = spec.overrides.iter().map(|entry| entry.patch.json());
    let values: usize = patches
        .chain([template.as_str()])
        .map(|json| Weight::of(json.as_bytes()).values)
        .sum();
    (values * spec.overrides.len() > FLEET_WORK).then(|| {
        let detail = format!("the fleet's {values} values times its {} overrides are more than {FLEET_WORK}; use fewer overrides, or move large settings into a Secret", spec.overrides.len());
        FieldError::forbidden("spec.overrides", detail)
    })
}

/// A schedule that the `stored` fleet has too keeps its meaning, and gets a warning.
pub fn misleading_windows(spec: &FleetSpec, stored: Option<&FleetSpec>) -> Verdict {
    const DETAIL: &str = "opens on those days of the month and also on every such weekday; make one of \
                          the two fields *, and write the first Tuesday of a month as 2#1";
    let stored_waves = stored.iter().flat_map(|stored| &stored.rollout.waves);
    let stored: Vec<_> = stored_waves
        .filter_map(|wave| Some(&wave.window.as_ref()?.schedule))
        .collect();
    let mut verdict = Verdict::default();
    for (index, wave) in spec.rollout.waves.iter().enumerate() {
        if let Some(window) = &wave.window
            && window
                .calendar("")
                .is_ok_and(|calendar| calendar.has_two_kinds_of_days())
        {
            let path = format!("spec.rollout.waves[{index}].window.schedule");
            if stored.contains(&&window.schedule) {
                verdict.warnings.push(format!("{path} {DETAIL}"));
            } else {
                verdict
                    .errors
                    .push(FieldError::invalid(path, &window.schedule, DETAIL));
            }
        }
    }
    verdict
}

fn gates(path: &str, wave: &Wave, errors: &mut Errors) {
    if let Some(window) = &wave.window
        && let Err(error) = window.calendar(&format!("{path}.window"))
    {
        errors.push(error);
    }
    // Format version 1 took any name, so a wave without these may keep one.
    let has_gate = wave.needs_approval() || wave.window.is_some();
    if has_gate && let Some(problem) = wave_name_problem(&wave.name) {
        errors.push(FieldError::invalid(
            format!("{path}.name"),
            &wave.name,
            problem,
        ));
    }
}

/// A decision on a wave is an annotation that ends with the wave's name.
pub fn wave_name_problem(name: &str) -> Option<&'static str> {
    if name == LAST_WAVE {
        Some("is the name of the wave of all other clusters")
    } else if !names::label_value_problems(name).is_empty() {
        Some(
            "must be letters, digits, '-', '_' and '.', and start and end with a letter or a digit",
        )
    } else {
        None
    }
}

fn metadata(metadata: &MemberMetadata, errors: &mut Errors) {
    const PATH: &str = "spec.template.metadata";
    if json!(metadata).to_string().len() > MAX_METADATA_BYTES {
        return errors.push(FieldError::too_long(PATH, MAX_METADATA_BYTES));
    }
    for (field, entries) in [
        ("labels", &metadata.labels),
        ("annotations", &metadata.annotations),
    ] {
        for (key, value) in entries {
            let path = format!("{PATH}.{field}[{key}]");
            errors.each_invalid(&path, key, names::label_key_problems(key));
            if key.starts_with(OUR_PREFIX) {
                errors.push(FieldError::forbidden(
                    &path,
                    "its prefix is the operator's own",
                ));
            }
            let problems = match placeholders::expand(value, &mut |_| Some("x".into())) {
                Ok(sample) if field == "labels" => names::label_value_problems(&sample),
                Ok(_) => Vec::new(),
                Err(error) => vec![error.to_string()],
            };
            errors.each_invalid(&path, value, problems);
        }
    }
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
