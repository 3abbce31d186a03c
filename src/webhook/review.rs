//! The AdmissionReview envelope.

use axum::{Json, body::Bytes};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::StatusCode;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    api::{
        GROUP,
        deletion::FLEET_FINALIZER,
        field_error::{self, FieldError, Verdict},
        last_applied::{self, LAST_APPLIED},
    },
    meta::{Object, limits},
    telemetry::metrics::{METRICS, labels},
};

/// Errors, and warnings. An answer must not be many times the size of its request.
const MOST_REPORTED: usize = 100;

#[derive(Deserialize)]
struct Review {
    request: Envelope,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    uid: String,
    kind: kube::core::GroupVersionKind,
    object: Option<Object>,
    old_object: Option<Object>,
    #[serde(default)]
    user_info: UserInfo,
    #[serde(default)]
    options: Value,
    #[serde(default)]
    dry_run: bool,
}

/// The creation, update or deletion of an object that is not being deleted yet.
pub struct Request {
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
) -> Result<Json<Value>, (StatusCode, String)> {
    let started = Instant::now();
    let count = |result| {
        METRICS
            .admissions
            .get_or_create(&labels([("webhook", webhook), ("result", result)]))
            .inc()
    };
    let Review { request } = serde_json::from_slice(&body).map_err(|error| {
        count("malformed");
        (
            StatusCode::BAD_REQUEST,
            format!("not an AdmissionReview: {error}"),
        )
    })?;
    let (object, old) = match request.object {
        Some(object) => (Some(object), request.old_object),
        None => (request.old_object, None),
    };
    let object = object.filter(|object| object.meta.deletion_timestamp.is_none());
    let name = object
        .as_ref()
        .map(|object| object.meta.name.clone())
        .unwrap_or_default();
    let Answer { mut verdict, patch } = match object {
        Some(object) => {
            decide(Request {
                object,
                old,
                user: request.user_info.username.unwrap_or_default(),
                is_dry_run: request.dry_run,
                options: request.options,
            })
            .await
        }
        None => Answer::default(),
    };

    verdict.errors.truncate(MOST_REPORTED);
    verdict.warnings.truncate(MOST_REPORTED);
    let is_allowed = verdict.errors.is_empty();
    let mut response =
        json!({"uid": request.uid, "allowed": is_allowed, "warnings": verdict.warnings});
    if !is_allowed {
        response["status"] = refusal(&request.kind.kind, &name, &verdict.errors);
    } else if !patch.is_empty() {
        response["patchType"] = "JSONPatch".into();
        response["patch"] = BASE64_STANDARD.encode(json!(patch).to_string()).into();
    }
    count(if is_allowed { "allowed" } else { "denied" });
    let seconds = started.elapsed().as_secs_f64();
    METRICS.admission_duration.observe(seconds);
    Ok(Json(json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "response": response,
    })))
}

fn refusal(kind: &str, name: &str, errors: &[FieldError]) -> Value {
    let causes = errors.iter().map(
        |error| json!({"reason": error.reason, "field": error.path, "message": error.message}),
    );
    json!({
        "status": "Failure",
        "code": 422,
        "reason": "Invalid",
        "message": format!("{kind}.{GROUP} {name:?} is invalid: {}", field_error::summary(errors)),
        "details": {"name": name, "group": GROUP, "kind": kind, "causes": causes.collect::<Value>()},
    })
}
