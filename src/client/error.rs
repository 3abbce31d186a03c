//! A failed request, in words that are safe to show. This is the one place that tells errors apart.

use std::{error::Error, time::Duration};

use kube::core::Status;

use super::open_files::OutOfFiles;
use crate::meta::Mask;

pub type Result<T> = std::result::Result<T, ApiError>;

const TIMED_OUT: &str = "no answer within";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The connection failed or timed out, or what answered is no API server.
    NoAnswer,
    /// The server's certificate fails the TLS check, or the server refuses ours.
    Untrusted,
    /// A certificate or a key is of a sort that rustls can't use. The message has the remedy.
    UnsupportedTls,
    /// A credential plugin has failed, so no request was sent.
    NoCredential,
    Unauthorized,
    Forbidden,
    NotFound,
    /// The namespace that the object should go into does not exist.
    NamespaceMissing,
    /// The object exists already, or is no longer at the version that the request names.
    Conflict,
    /// The version that a list or a watch names is too old.
    Expired,
    Throttled,
    Invalid,
    /// Invalid because the request changes a field that can't be changed.
    Immutable,
    /// The server's schema lacks a field of the manifest.
    UnknownField,
    ServerError,
    /// The server has sent more than `meta::limits` allow.
    Excessive,
    /// The operator may open no more connections.
    OutOfFiles,
    /// Any other refusal, such as that of a request that is too large.
    Refused,
}

impl ApiError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    pub fn no_answer(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NoAnswer, message)
    }

    pub fn timeout(deadline: Duration) -> Self {
        Self::no_answer(format!("{TIMED_OUT} {} s", deadline.as_secs()))
    }

    /// In fixed words, so that a status is the same whether or not the request was sent.
    pub fn throttled() -> Self {
        Self::new(
            ErrorKind::Throttled,
            "the API server answers 429 Too Many Requests",
        )
    }

    pub(super) fn no_api_server() -> Self {
        Self::no_answer("the answer is not what a Kubernetes API server gives")
    }

    pub(super) fn of_status(status: Status) -> Self {
        match kind_of(&status) {
            ErrorKind::Throttled => Self::throttled(),
            kind => Self::new(kind, status.message),
        }
    }

    /// A gateway's page may quote the request's headers, so it is only described.
    pub(super) fn of_page(code: http::StatusCode) -> Self {
        let message = format!("the answer is {code}, with a page that is no Kubernetes Status");
        Self::of_status(Status::failure(&message, "").with_code(code.as_u16()))
    }

    pub(super) fn quoted(self, mask: &Mask) -> Self {
        Self::new(self.kind, mask.quote(&self.message))
    }

    /// Silence is the same news however long a request has waited.
    pub fn is_the_same_news(&self, other: &Self) -> bool {
        self == other || self.is_timeout() && other.is_timeout()
    }

    fn is_timeout(&self) -> bool {
        self.kind == ErrorKind::NoAnswer && self.message.starts_with(TIMED_OUT)
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self.kind, ErrorKind::NotFound | ErrorKind::NamespaceMissing)
    }

    pub fn is_forbidden(&self) -> bool {
        self.kind == ErrorKind::Forbidden
    }

    pub fn is_unanswered(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::NoAnswer
                | ErrorKind::Untrusted
                | ErrorKind::UnsupportedTls
                | ErrorKind::Excessive
                | ErrorKind::OutOfFiles
        )
    }

    /// Whether the cluster itself may be lost, and not just this request.
    pub fn suggests_outage(&self) -> bool {
        self.is_unanswered() || self.kind == ErrorKind::Unauthorized
    }

    /// Whether the same request may well succeed in a moment. A 401 is so during a rotation.
    pub fn is_transient(&self) -> bool {
        self.suggests_outage()
            || matches!(
                self.kind,
                ErrorKind::Conflict
                    | ErrorKind::Expired
                    | ErrorKind::Throttled
                    | ErrorKind::ServerError
            )
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::of_status(*status),
            // Its text can quote the response, which may be a Secret.
            kube::Error::SerdeError(_) => Self::no_api_server(),
            other if caused_by::<OutOfFiles>(&other).is_some() => {
                Self::new(ErrorKind::OutOfFiles, root_cause(&other))
            }
            other => tls_failure(&other).unwrap_or_else(|| Self::no_answer(root_cause(&other))),
        }
    }
}

impl From<kube::core::request::Error> for ApiError {
    fn from(error: kube::core::request::Error) -> Self {
        Self::new(ErrorKind::Invalid, error.to_string())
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

fn caused_by<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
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
    fn another_deadline_is_no_news_but_another_cause_is() {
        let silence = |seconds| ApiError::timeout(Duration::from_secs(seconds));
        let refused = ApiError::no_answer("connection refused");
        for (known, new, is_the_same) in [
            (silence(8), silence(5), true),
            (refused.clone(), refused.clone(), true),
            (silence(8), refused.clone(), false),
            (refused, silence(5), false),
        ] {
            assert_eq!(known.is_the_same_news(&new), is_the_same, "{known}; {new}");
        }
    }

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
