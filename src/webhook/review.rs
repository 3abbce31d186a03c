//! The AdmissionReview envelope.

use axum::{Json, body::Bytes};
use http::StatusCode;
use kube::core::{
    DynamicObject, Status,
    admission::{AdmissionRequest, AdmissionResponse, AdmissionReview},
    response::{StatusCause, StatusDetails},
};
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    api::{
        FieldError, GROUP,
        deletion::FLEET_FINALIZER,
        field_error::{self, Verdict},
        last_applied::{self, LAST_APPLIED},
    },
    client::RawObject,
    meta::{Object, limits},
    telemetry::metrics::{METRICS, labels},
};

/// Errors, and warnings. An answer must not be many times the size of its request.
const MOST_REPORTED: usize = 100;

/// The creation, update or deletion of an object that is not being deleted yet.
pub struct Request {
    /// The name of the object's kind.
    pub kind: String,
    /// As it would be stored, or the one that would be deleted.
    pub object: Object,
    pub old: Option<Object>,
    /// As the API server authenticated them.
    pub user: String,
    pub is_dry_run: bool,
    /// Those of the creation, the update or the deletion.
    options: Value,
}

impl Request {
    /// Such an update, like a finalizer's removal, is never changed or refused.
    pub fn keeps_spec(&self) -> bool {
        self.old
            .as_ref()
            .is_some_and(|old| old.raw("spec") == self.object.raw("spec"))
    }

    /// Only a fleet that has been stored before is created with the operator's finalizer.
    pub fn restores_a_fleet(&self) -> bool {
        let mut finalizers = self.object.meta.finalizers.iter();
        self.old.is_none() && finalizers.any(|name| name == FLEET_FINALIZER)
    }

    /// The spec of the manifest, if this request applies one client-side. A restore brings the
    /// annotation along, but applies nothing.
    pub fn applied_spec(&self) -> Option<Value> {
        let manager = self.options["fieldManager"].as_str().unwrap_or_default();
        let is_an_applier =
            manager.ends_with("client-side-apply") || manager == "argocd-controller";
        let applied = self.object.meta.annotation(LAST_APPLIED);
        let has_another_manifest = self
            .old
            .as_ref()
            .is_some_and(|old| old.meta.annotation(LAST_APPLIED) != applied);
        if !is_an_applier && !has_another_manifest {
            return None;
        }
        let mut manifest = last_applied::manifest(&self.object.meta.annotations)?;
        Some(manifest.get_mut("spec")?.take())
    }

    /// Whether a deletion leaves the dependents, as `--cascade=orphan` asks.
    pub fn orphans(&self) -> bool {
        self.options["propagationPolicy"] == "Orphan" || self.options["orphanDependents"] == true
    }

    pub fn spec(&self) -> Result<Value, FieldError> {
        let raw = self
            .object
            .raw("spec")
            .ok_or_else(|| FieldError::required("spec", ""))?;
        limits::check_weight(raw.as_bytes())
            .map_err(|error| FieldError::forbidden("spec", error))?;
        serde_json::from_str(raw).map_err(|_| FieldError::forbidden("spec", "is nested too deeply"))
    }
}

#[derive(Default)]
pub struct Answer {
    pub verdict: Verdict,
    pub patch: json_patch::Patch,
}

impl<V: Into<Verdict>> From<V> for Answer {
    fn from(verdict: V) -> Self {
        Self {
            verdict: verdict.into(),
            patch: json_patch::Patch::default(),
        }
    }
}

pub async fn answer(
    webhook: &str,
    body: Bytes,
    decide: impl AsyncFnOnce(Request) -> Answer,
) -> Result<Json<AdmissionReview<DynamicObject>>, (StatusCode, String)> {
    let started = Instant::now();
    let count = |result| {
        METRICS
            .admissions
            .get_or_create(&labels([("webhook", webhook), ("result", result)]))
            .inc()
    };
    let malformed = |error: &dyn std::error::Error| {
        count("malformed");
        (
            StatusCode::BAD_REQUEST,
            format!("not an AdmissionReview: {error}"),
        )
    };
    let review: AdmissionReview<RawObject> =
        serde_json::from_slice(&body).map_err(|error| malformed(&error))?;
    let request: AdmissionRequest<_> = review.try_into().map_err(|error| malformed(&error))?;
    let mut response = AdmissionResponse::from(&request);
    let decode = |raw: Option<RawObject>| {
        let object = raw.map(|raw| serde_json::from_str::<Object>(raw.json.get()));
        object.transpose().map_err(|error| malformed(&error))
    };
    let (object, old) = match (decode(request.object)?, decode(request.old_object)?) {
        (None, deleted) => (deleted, None),
        new_and_old => new_and_old,
    };
    let object = object.filter(|object| object.meta.deletion_timestamp.is_none());
    let name = object
        .as_ref()
        .map(|object| object.meta.name.clone())
        .unwrap_or_default();
    let Answer { mut verdict, patch } = match object {
        Some(object) => {
            decide(Request {
                kind: request.kind.kind.clone(),
                object,
                old,
                user: request.user_info.username.unwrap_or_default(),
                is_dry_run: request.dry_run,
                options: request.options.unwrap_or_default().0,
            })
            .await
        }
        None => Answer::default(),
    };

    verdict.errors.truncate(MOST_REPORTED);
    verdict.warnings.truncate(MOST_REPORTED);
    response.warnings = Some(verdict.warnings);
    response.allowed = verdict.errors.is_empty();
    if !response.allowed {
        response.result = refusal(&request.kind.kind, &name, &verdict.errors);
    } else if !patch.is_empty() {
        response = response
            .with_patch(patch)
            .map_err(|error| malformed(&error))?;
    }
    count(if response.allowed {
        "allowed"
    } else {
        "denied"
    });
    METRICS
        .admission_duration
        .observe(started.elapsed().as_secs_f64());
    Ok(Json(response.into_review()))
}

fn refusal(kind: &str, name: &str, errors: &[FieldError]) -> Status {
    let causes = errors.iter().map(|error| StatusCause {
        reason: error.reason.into(),
        field: error.path.clone(),
        message: error.message.clone(),
    });
    let details = StatusDetails {
        name: name.into(),
        group: GROUP.into(),
        kind: kind.into(),
        causes: causes.collect(),
        uid: String::new(),
        retry_after_seconds: 0,
    };
    let message = format!(
        "{kind}.{GROUP} {name:?} is invalid: {}",
        field_error::summary(errors)
    );
    Status::failure(&message, "Invalid")
        .with_code(422)
        .with_details(details)
}
