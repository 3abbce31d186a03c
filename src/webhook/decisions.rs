//! The webhook that puts a name under each decision on a fleet's rollout.

use serde_json::json;

use super::review::{Answer, Request};
use crate::{
    api::{
        FieldError, FleetSpec,
        field_error::Verdict,
        fleet::controls::{self, SIGNATURES},
        validate::likely_mistakes,
    },
    meta::Labels,
};

pub fn sign(request: &Request) -> Answer {
    let given = &request.object.meta.annotations;
    let none = Labels::new();
    let before = request
        .old
        .as_ref()
        .map_or(&none, |old| &old.meta.annotations);
    let document = |annotations: &Labels| json!({"metadata": {"annotations": annotations}});
    let mut verdict = Verdict::default();
    // A new fleet may come from a backup, with decisions on waves that it no longer has.
    if request.old.is_some()
        && let Ok(spec) = request.object.spec()
    {
        verdict.errors = unknown_waves(&spec, before, given);
    }
    Answer {
        verdict,
        patch: json_patch::diff(
            &document(given),
            &document(&signed(before, given, &request.user)),
        ),
    }
}

/// Whoever sets a decision signs it. What the request itself says of signatures counts for nothing.
fn signed(before: &Labels, given: &Labels, user: &str) -> Labels {
    let mut earlier = controls::signatures(before);
    let mut signatures = Labels::new();
    for (name, value) in given {
        if !controls::is_decision(name) {
            continue;
        }
        if before.get(name) == Some(value) {
            signatures.extend(earlier.remove_entry(name));
        } else {
            signatures.insert(name.clone(), user.into());
        }
    }
    let mut annotations = given.clone();
    annotations.remove(SIGNATURES);
    if !signatures.is_empty() {
        annotations.insert(SIGNATURES.into(), json!(signatures).to_string());
    }
    annotations
}

fn unknown_waves(spec: &FleetSpec, before: &Labels, given: &Labels) -> Vec<FieldError> {
    let mut errors = Vec::new();
    for (name, value) in given {
        if let Some(wave) = controls::decided_wave(name)
            && before.get(name) != Some(value)
            && spec.rollout.wave_named(wave).is_none()
        {
            let nearest = likely_mistakes::did_you_mean(
                wave,
                spec.rollout.waves.iter().map(|wave| &wave.name),
            );
            let detail = format!("spec.rollout.waves has no wave {wave}{nearest}");
            errors.push(FieldError::forbidden(
                format!("metadata.annotations[{name}]"),
                detail,
            ));
        }
    }
    errors
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meta::labels;

    #[test]
    fn only_whoever_sets_a_decision_signs_it() {
        const EUROPE: &str = "approve.horizon.c5c3.io/europe";
        let annotations = |token: &str, signer: &str| {
            let mut all = labels::of([("other", "x")]);
            all.extend((!token.is_empty()).then(|| (EUROPE.into(), token.into())));
            all.extend(
                (!signer.is_empty())
                    .then(|| (SIGNATURES.into(), json!({EUROPE: signer}).to_string())),
            );
            all
        };
        for (case, before, given, signer) in [
            ("new", ("", ""), ("1", ""), "sender"),
            (
                "new, under another's name",
                ("", ""),
                ("1", "boss"),
                "sender",
            ),
            ("changed", ("1", "first"), ("2", "first"), "sender"),
            ("untouched", ("1", "first"), ("1", "first"), "first"),
            (
                "the name is changed",
                ("1", "first"),
                ("1", "boss"),
                "first",
            ),
            ("the name is wiped", ("1", "first"), ("1", ""), "first"),
            ("from before the webhook", ("1", ""), ("1", "boss"), ""),
            ("taken back", ("1", "first"), ("", "first"), ""),
        ] {
            let stored = signed(
                &annotations(before.0, before.1),
                &annotations(given.0, given.1),
                "sender",
            );
            assert_eq!(stored, annotations(given.0, signer), "{case}");
        }
    }
}
