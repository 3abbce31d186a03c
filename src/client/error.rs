//! Turns kube's errors into an `ApiError`. This is the one place that tells them apart.

use std::error::Error;

use kube::{core::Status, runtime::watcher};

use super::transport::open_files::OutOfFiles;
use crate::meta::{ApiError, ErrorKind};

impl ApiError {
    pub(super) fn no_api_server() -> Self {
        Self::no_answer("the answer is not what a Kubernetes API server gives")
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        if let Some(from_a_layer) = caused_by::<Self>(&error) {
            return from_a_layer.clone();
        }
        match error {
            kube::Error::Api(status) => match kind_of(&status) {
                ErrorKind::Throttled => Self::throttled(),
                kind => Self::new(kind, status.message),
            },
            kube::Error::BuildRequest(error) => Self::new(ErrorKind::Invalid, error.to_string()),
            kube::Error::SerdeError(_) | kube::Error::FromUtf8(_) => Self::no_api_server(),
            other if caused_by::<OutOfFiles>(&other).is_some() => {
                Self::new(ErrorKind::OutOfFiles, root_cause(&other))
            }
            other => tls_failure(&other).unwrap_or_else(|| Self::no_answer(root_cause(&other))),
        }
    }
}

impl From<watcher::Error> for ApiError {
    fn from(error: watcher::Error) -> Self {
        match error {
            watcher::Error::InitialListFailed(error)
            | watcher::Error::WatchStartFailed(error)
            | watcher::Error::WatchFailed(error) => error.into(),
            watcher::Error::WatchError(status) => kube::Error::Api(status).into(),
            watcher::Error::NoResourceVersion => Self::no_api_server(),
        }
    }
}

/// A parser's own error could quote the answer, which may be a Secret.
impl From<serde_json::Error> for ApiError {
    fn from(_: serde_json::Error) -> Self {
        Self::no_api_server()
    }
}

fn kind_of(status: &Status) -> ErrorKind {
    let details = status.details.as_ref();
    let is_about_a_namespace = details.is_some_and(|details| details.kind == "namespaces");
    // Kubernetes has no reason for this, only a fixed wording.
    let is_about_immutability = details.is_some_and(|details| {
        details
            .causes
            .iter()
            .any(|cause| cause.message.contains("field is immutable"))
    });
    match status.code {
        401 => ErrorKind::Unauthorized,
        403 => ErrorKind::Forbidden,
        404 if is_about_a_namespace => ErrorKind::NamespaceMissing,
        404 => ErrorKind::NotFound,
        409 => ErrorKind::Conflict,
        410 => ErrorKind::Expired,
        422 if is_about_immutability => ErrorKind::Immutable,
        400 | 422 => ErrorKind::Invalid,
        429 => ErrorKind::Throttled,
        500 if status.message.contains("field not declared in schema") => ErrorKind::UnknownField,
        500.. => ErrorKind::ServerError,
        _ => ErrorKind::Refused,
    }
}

fn tls_failure(error: &kube::Error) -> Option<ApiError> {
    use rustls::{AlertDescription as Alert, Error as Tls};
    match caused_by::<Tls>(error)? {
        Tls::AlertReceived(Alert::HandshakeFailure) => Some(ApiError::new(
            ErrorKind::UnsupportedTls,
            "the server shares no TLS algorithm with the operator, as when its key is P-521; give it a \
             certificate with P-256, P-384, Ed25519 or RSA",
        )),
        Tls::InvalidCertificate(_)
        | Tls::AlertReceived(
            Alert::BadCertificate
            | Alert::CertificateExpired
            | Alert::CertificateRequired
            | Alert::UnknownCA,
        ) => Some(ApiError::new(ErrorKind::Untrusted, root_cause(error))),
        _ => None,
    }
}

pub fn caused_by<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    if let Some(cause) = error.downcast_ref() {
        return Some(cause);
    }
    // An `io::Error` leaves the error that it wraps out of its chain of sources.
    match error
        .downcast_ref::<std::io::Error>()
        .and_then(std::io::Error::get_ref)
    {
        Some(wrapped) => caused_by(wrapped),
        None => caused_by(error.source()?),
    }
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_status_is_told_by_its_code_and_details_and_never_by_its_message() {
        let immutable = json!({"causes": [{"message": "Forbidden: field is immutable when `immutable` is set"}]});
        for (code, details, expected) in [
            (
                404,
                json!({"kind": "namespaces"}),
                ErrorKind::NamespaceMissing,
            ),
            (404, json!({"kind": "services"}), ErrorKind::NotFound),
            (422, immutable, ErrorKind::Immutable),
            (422, json!({}), ErrorKind::Invalid),
            (413, json!({}), ErrorKind::Refused),
            (503, json!({}), ErrorKind::ServerError),
        ] {
            let message = "namespaces certificate field is immutable";
            let status = json!({"code": code, "details": details, "message": message});
            assert_eq!(kind_of(&serde_json::from_value(status).unwrap()), expected);
        }
    }
}
