//! The webhook that puts a name under each decision on a fleet's rollout.

use serde_json::json;

use super::{
    authors,
    review::{Answer, Request},
};
use crate::{
    api::{
        self, FieldError, FleetSpec, FleetStatus,
        decision::{Action, DecisionSpec},
        field_error::Verdict,
        fleet::{
            controls::{self, SIGNATURES},
            second_person::{AUTHORS, Authors},
        },
        validate::likely_mistakes,
    },
    client::ClusterClient,
    meta::{Labels, Object, names},
};

/// A new RolloutDecision gets its sender's name.
pub async fn sign_object(hub: &ClusterClient, request: &Request) -> Answer {
    let given: DecisionSpec = match request.object.spec() {
        Ok(spec) => spec,
        Err(error) => return FieldError::forbidden("spec", error).into(),
    };
    let key = request.object.meta.key().sibling(&given.fleet);
    // Anything else is no object's name, and must not reach a URL.
    let fleet = if names::is_subdomain(&given.fleet) {
        hub.get(api::FLEET, &key).await
    } else {
        Ok(None)
    };
    let problem = match fleet {
        Ok(Some(fleet)) => objection(&fleet, &given, &request.user),
        Ok(None) => Some(FieldError::not_found("spec.fleet", &given.fleet)),
        Err(error) => Some(FieldError::internal("spec.fleet", error)),
    };
    if let Some(problem) = problem {
        return problem.into();
    }
    let document =
        |by: Option<&String>| json!({"spec": by.map_or(json!({}), |by| json!({"by": by}))});
    Answer {
        patch: json_patch::diff(&document(given.by.as_ref()), &document(Some(&request.user))),
        ..Answer::default()
    }
}

/// The fleet's controller would ignore such a decision. A refusal tells its sender why.
fn objection(fleet: &Object, decision: &DecisionSpec, user: &str) -> Option<FieldError> {
    let status: FleetStatus = fleet.status().unwrap_or_default();
    let signatures = if decision.action == Action::Lift {
        Some(
            &status
                .pending_lift
                .as_ref()
                .filter(|it| it.token == decision.token)?
                .signatures,
        )
    } else {
        let spec: FleetSpec = fleet.spec().ok()?;
        let Some(wave) = spec.rollout.wave(&decision.wave) else {
            return Some(no_such_wave("spec.wave".into(), &decision.wave, &spec));
        };
        if !wave.needs_second_person() {
            return None;
        }
        let pending = status.pending_approval(&wave.name);
        pending.and_then(|it| it.signatures.as_ref())
    };
    let authors = Authors::of(&fleet.meta.annotations, fleet.meta.generation);
    let needed = signatures.map_or(authors.approvals_needed(false), |it| it.needed);
    (needed == 1 && authors.names.contains(user)).then(|| {
        let detail = format!(
            "{user} has made this change, so a second person must decide: anybody but {}",
            authors.listed()
        );
        FieldError::forbidden("spec.by", detail)
    })
}

/// A fleet gets the names of those who set its decisions' annotations, and of its authors.
pub fn sign(request: &Request) -> Answer {
    let given = &request.object.meta.annotations;
    let none = Labels::new();
    let before = request
        .old
        .as_ref()
        .map_or(&none, |old| &old.meta.annotations);
    // A patch can add an annotation only to an object that has some.
    let document = |annotations: &Labels| {
        if annotations.is_empty() {
            json!({"metadata": {}})
        } else {
            json!({"metadata": {"annotations": annotations}})
        }
    };
    let mut verdict = Verdict::default();
    // A new fleet may come from a backup, with decisions on waves that it no longer has.
    if request.old.is_some()
        && let Ok(spec) = request.object.spec()
    {
        verdict.errors = misplaced(&spec, before, given);
    }
    let mut stored = signed(before, given, &request.user);
    stored.remove(AUTHORS);
    if let Some(authors) = authors::after(request.old.as_ref(), &request.object, &request.user) {
        stored.insert(AUTHORS.into(), json!(authors).to_string());
    }
    Answer {
        verdict,
        patch: json_patch::diff(&document(given), &document(&stored)),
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

/// The new decisions that would count for nothing.
fn misplaced(spec: &FleetSpec, before: &Labels, given: &Labels) -> Vec<FieldError> {
    let mut errors = Vec::new();
    for (name, value) in given {
        let Some(wave) = controls::decided_wave(name).filter(|_| before.get(name) != Some(value))
        else {
            continue;
        };
        let path = format!("metadata.annotations[{name}]");
        match spec.rollout.wave(wave) {
            None => errors.push(no_such_wave(path, wave, spec)),
            Some(found) if found.needs_second_person() => errors.push(FieldError::forbidden(
                path,
                "the wave has requireSecondPerson, so use `horizon-operator rollout approve` or \
                 `skip`, or create a RolloutDecision",
            )),
            Some(_) => {}
        }
    }
    errors
}

fn no_such_wave(path: String, wave: &str, spec: &FleetSpec) -> FieldError {
    let names = spec.rollout.waves.iter().map(|wave| &wave.name);
    let nearest = likely_mistakes::did_you_mean(wave, names);
    FieldError::forbidden(
        path,
        format!("spec.rollout.waves has no wave {wave}{nearest}"),
    )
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
