//! A failed request, in words that are safe to show.

use std::time::Duration;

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
    /// One answer is past its limit, which a smaller page of a list may not be.
    AnswerTooLarge,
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

    /// Silence is the same cause, however long a request has waited.
    pub fn has_the_same_cause(&self, other: &Self) -> bool {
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
                | ErrorKind::AnswerTooLarge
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timeouts_of_any_length_have_the_same_cause() {
        let silence = |seconds| ApiError::timeout(Duration::from_secs(seconds));
        let refused = ApiError::no_answer("connection refused");
        for (known, new, is_the_same) in [
            (silence(8), silence(5), true),
            (refused.clone(), refused.clone(), true),
            (silence(8), refused.clone(), false),
            (refused, silence(5), false),
        ] {
            assert_eq!(
                known.has_the_same_cause(&new),
                is_the_same,
                "{known}; {new}"
            );
        }
    }
}
