//! The defaulting and the validating webhook of a Horizon.

use std::time::Duration;

use serde_json::json;

use super::review::{Answer, Request};
use crate::{
    api::{
        FieldError, HorizonSpec, defaults,
        field_error::Verdict,
        horizon::{
            spec_patch::{self, SPEC_PATCH},
            stored::effective_spec,
        },
        last_applied, non_empty, validate,
    },
    client::ClusterClient,
    meta::{ApiError, Key, kinds, names},
    registry::{Hub, NameClaim, Unavailable},
};

/// Well within the API server's ten seconds for a webhook.
const LOOKUP_DEADLINE: Duration = Duration::from_secs(3);

pub fn mutate(request: &Request) -> Answer {
    let applied = request.applied_spec();
    if request.keeps_spec() && applied.is_none() {
        return Answer::default();
    }
    let Ok(given) = request.spec() else {
        return Answer::default();
    };
    let mut defaulted = given.clone();
    if let Some(applied) = applied {
        last_applied::restore_nulls(&mut defaulted, &applied);
    }
    if request.keeps_spec() && defaulted == given {
        return Answer::default();
    }
    match defaults::apply(&mut defaulted) {
        Ok(()) => Answer {
            patch: json_patch::diff(&json!({"spec": given}), &json!({"spec": defaulted})),
            ..Answer::default()
        },
        Err(error) => error.into(),
    }
}

pub async fn validate(hub: &Hub, request: &Request) -> Answer {
    let meta = &request.object.meta;
    let old = request.old.as_ref().and_then(|old| {
        let patched = effective_spec(old)
            .ok()
            .and_then(|spec| serde_json::from_value(spec).ok());
        patched.or_else(|| old.spec::<HorizonSpec>().ok())
    });
    let is_unchanged = request.keeps_spec()
        && request
            .old
            .as_ref()
            .is_some_and(|old| old.meta.annotation(SPEC_PATCH) == meta.annotation(SPEC_PATCH));
    let spec = request.spec().and_then(|mut spec| {
        spec_patch::apply(&mut spec, &meta.annotations)?;
        defaults::decode(spec)
    });
    let mut verdict = match spec {
        Ok(spec) => {
            let mut verdict = validate::admission(&meta.name, &spec, old.as_ref());
            if !is_unchanged {
                verdict.warnings.extend(slips(hub, &meta.key(), &spec));
                verdict.warnings.extend(soon_erased(request));
            }
            let tenancy = spec
                .target_cluster()
                .and_then(|cluster| hub.registry.tenancy_problem(cluster, &meta.namespace));
            match tenancy {
                Some(problem) => verdict
                    .warnings
                    .push(format!("nothing will be created: {problem}")),
                None if is_unchanged => {}
                None => check_priority_class(hub, &spec, &mut verdict).await,
            }
            verdict
        }
        Err(error) => error.into(),
    };
    if is_unchanged {
        verdict.errors.clear();
    }
    verdict.into()
}

fn soon_erased(request: &Request) -> Option<String> {
    let owner = request
        .object
        .meta
        .controller()
        .filter(|owner| owner.kind == "ControlPlane")?;
    let added = spec_patch::added_fields(&request.spec().ok()?);
    (!added.is_empty()).then(|| {
        format!(
            "ControlPlane {} will erase {}; the annotation {SPEC_PATCH} keeps such fields",
            owner.name,
            added.join(", ")
        )
    })
}

fn slips(hub: &Hub, key: &Key, spec: &HorizonSpec) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(cluster) = spec.target_cluster() {
        warnings.extend(hub.registry.absence_problem(cluster));
    }
    if spec.gateway.is_some() || spec.ingress.is_some() {
        let placement = spec.placement();
        let mut others = hub.hostnames(|other| other.placement == placement && other.key != *key);
        warnings.extend(others.claim(key, spec));
    }
    warnings
}

async fn check_priority_class(hub: &Hub, spec: &HorizonSpec, verdict: &mut Verdict) {
    const PATH: &str = "spec.deployment.priorityClassName";
    let Some(name) = non_empty(&spec.deployment.priority_class_name) else {
        return;
    };
    let cluster = spec.target_cluster();
    match (has_priority_class(hub, cluster, name).await, cluster) {
        (Ok(true), _) => {}
        (Ok(false), _) => verdict.errors.push(FieldError::not_found(PATH, name)),
        (Err(error), None) => verdict.errors.push(FieldError::internal(
            PATH,
            format!("failed to look up PriorityClass: {error}"),
        )),
        (Err(error), Some(cluster)) => {
            verdict.warnings.push(format!(
                "{PATH}: PriorityClass {name:?} can't be checked on cluster {cluster}: {error}"
            ));
        }
    }
}

async fn has_priority_class(hub: &Hub, target: Option<&str>, name: &str) -> Result<bool, ApiError> {
    // Anything else is no object's name, and must not reach a URL.
    if !names::is_subdomain(name) {
        return Ok(false);
    }
    let (client, key) = (client_for(hub, target)?, Key::cluster_scoped(name));
    let lookup = client.get(kinds::PRIORITY_CLASS, &key);
    match tokio::time::timeout(LOOKUP_DEADLINE, lookup).await {
        Ok(found) => Ok(found?.is_some()),
        Err(_) => Err(ApiError::no_answer("no answer in time")),
    }
}

fn client_for(hub: &Hub, target: Option<&str>) -> Result<ClusterClient, ApiError> {
    let Some(target) = target else {
        return hub.client();
    };
    match hub.registry.session(target) {
        Ok(session) => return Ok(session.client.clone()),
        Err(Unavailable::Because { message, .. }) => return Err(ApiError::no_answer(message)),
        Err(Unavailable::Pending) => {}
    }
    // Another shard's cluster, or one that was only just registered.
    if let Some(secret) = hub.registry.get(target)
        && let Ok(registration) = &secret.registration
        && secret.name_claim == NameClaim::Holder
        && registration.plugin.is_none()
        && hub.registry.policy.admit(registration).is_ok()
    {
        return ClusterClient::standalone(registration.config.clone());
    }
    Err(ApiError::no_answer(
        "its registration has not been read yet",
    ))
}
