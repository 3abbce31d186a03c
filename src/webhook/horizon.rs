//! The defaulting and the validating webhook of a Horizon.

use std::time::Duration;

use serde_json::json;

use super::review::{Answer, Request};
use crate::{
    api::{
        defaults,
        field_error::{FieldError, Verdict},
        horizon::HorizonSpec,
        non_empty, validate,
    },
    clusters::{hub::Hub, registry::Unavailable},
    k8s::client::{ApiError, Connection},
    meta::{Key, kinds, names},
};

/// Well within the API server's ten seconds for a webhook.
const LOOKUP_DEADLINE: Duration = Duration::from_secs(3);

pub fn mutate(request: &Request) -> Answer {
    let Some(given) = request.spec().ok().filter(|_| !request.keeps_spec()) else {
        return Answer::default();
    };
    let mut defaulted = given.clone();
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
    let old = request
        .old
        .as_ref()
        .and_then(|old| old.spec::<HorizonSpec>().ok());
    let mut verdict = match request.spec().and_then(defaults::decode) {
        Ok(spec) => {
            let mut verdict = validate::admission(&meta.name, &spec, old.as_ref());
            let tenancy = spec
                .target_cluster()
                .and_then(|cluster| hub.registry.tenancy_problem(cluster, &meta.namespace));
            match tenancy {
                Some(problem) => verdict
                    .warnings
                    .push(format!("nothing will be created: {problem}")),
                None if request.keeps_spec() => {}
                None => check_priority_class(hub, &spec, &mut verdict).await,
            }
            verdict
        }
        Err(error) => error.into(),
    };
    if request.keeps_spec() {
        verdict.errors.clear();
    }
    verdict.into()
}

async fn check_priority_class(hub: &Hub, spec: &HorizonSpec, verdict: &mut Verdict) {
    const PATH: &str = "spec.deployment.priorityClassName";
    let Some(name) = non_empty(&spec.deployment.priority_class_name) else {
        return;
    };
    let exists = async {
        // Anything else is no object's name, and must not reach a URL.
        if !names::is_subdomain(name) {
            return Ok(false);
        }
        let connection = connection_to(hub, spec.target_cluster())?;
        Ok(connection
            .get(kinds::PRIORITY_CLASS, &Key::cluster_scoped(name))
            .await?
            .is_some())
    };
    let exists = tokio::time::timeout(LOOKUP_DEADLINE, exists).await;
    match (
        exists.unwrap_or_else(|_| Err(ApiError::no_answer("no answer in time"))),
        spec.target_cluster(),
    ) {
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

fn connection_to(hub: &Hub, target: Option<&str>) -> Result<Connection, ApiError> {
    let Some(target) = target else {
        return hub.connection();
    };
    match (
        hub.registry.session(target),
        hub.registry.get(target).as_deref(),
    ) {
        (Ok(session), _) => Ok(session.connection.clone()),
        (Err(Unavailable::Because { message, .. }), _) => Err(ApiError::no_answer(message)),
        // Another shard's cluster, or one that was only just registered.
        (Err(Unavailable::Pending), Some(secret))
            if let Ok(registration) = &secret.registration =>
        {
            Connection::standalone(registration.config.clone())
        }
        (Err(Unavailable::Pending), _) => Err(ApiError::no_answer(
            "its registration has not been read yet",
        )),
    }
}
