//! A failed request, in words that are safe to show.

use std::error::Error;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if no answer came.
    pub code: u16,
    pub message: String,
}

impl ApiError {
    pub fn no_answer(message: impl Into<String>) -> Self {
        Self {
            code: 0,
            message: message.into(),
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == 404
    }

    pub fn is_forbidden(&self) -> bool {
        self.code == 403
    }

    pub fn is_missing_namespace(&self) -> bool {
        self.is_not_found() && self.message.starts_with("namespaces ")
    }

    /// Whether the same request may well succeed in a moment. A 401 is so during a rotation.
    pub fn is_transient(&self) -> bool {
        matches!(self.code, 0 | 401 | 409 | 410 | 429 | 500..)
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self {
                code: status.code,
                message: status.message,
            },
            // Its text can quote the response, which may be a Secret.
            kube::Error::SerdeError(_) => {
                Self::no_answer("the answer is not what a Kubernetes API server gives")
            }
            other => Self::no_answer(root_cause(&other)),
        }
    }
}

impl From<kube::core::request::Error> for ApiError {
    fn from(error: kube::core::request::Error) -> Self {
        Self {
            code: 400,
            message: error.to_string(),
        }
    }
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
