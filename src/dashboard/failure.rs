//! A step that failed and is tried again, as opposed to one that waits for a change.

use std::fmt::Display;

use crate::{
    api::Reason,
    meta::{ApiError, ErrorKind},
};

#[derive(Clone, Debug)]
pub struct Failure {
    /// In place of the step's usual reason.
    pub reason: Option<Reason>,
    pub message: String,
    /// Tried again a few times before any status shows it.
    pub is_transient: bool,
}

impl Failure {
    pub fn lasting(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            reason: Some(reason),
            message: message.into(),
            is_transient: false,
        }
    }

    pub fn transient(message: String) -> Self {
        Self {
            reason: None,
            message,
            is_transient: true,
        }
    }

    /// `action` is what could not be done, as in "apply Service a/b".
    pub fn of_request(action: impl Display, error: &ApiError) -> Self {
        let remedy = match error.kind {
            ErrorKind::NamespaceMissing => {
                "create the namespace on the cluster that runs the dashboard"
            }
            ErrorKind::Forbidden => {
                "grant the permission (on a target, `horizon-operator cluster join` does) or lift \
                 the policy that refuses it"
            }
            ErrorKind::Invalid | ErrorKind::Immutable => "correct the Horizon's spec",
            _ => "the operator keeps trying",
        };
        Self {
            reason: (error.kind == ErrorKind::NamespaceMissing)
                .then_some(Reason::TargetNamespaceMissing),
            message: format!("can't {action}: {error}; {remedy}"),
            is_transient: error.is_transient(),
        }
    }
}
