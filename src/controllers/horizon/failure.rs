//! A step that failed, as opposed to one that waits.

use std::fmt::Display;

use crate::{
    api::reason::Reason,
    k8s::client::{ApiError, ErrorKind},
};

#[derive(Debug)]
pub struct Failure {
    /// In place of the step's usual reason.
    pub reason: Option<Reason>,
    pub message: String,
    /// Tried again a few times before any status shows it.
    pub transient: bool,
}

impl Failure {
    pub fn lasting(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            reason: Some(reason),
            message: message.into(),
            transient: false,
        }
    }

    /// `action` is what could not be done, as in "apply Service a/b".
    pub fn of_request(action: impl Display, error: &ApiError) -> Self {
        let (reason, remedy) = match error.kind {
            ErrorKind::NamespaceMissing => (
                Some(Reason::TargetNamespaceMissing),
                "create the namespace on the cluster that runs the dashboard",
            ),
            ErrorKind::Forbidden => (
                None,
                "grant the permission (on a target, `horizon-operator cluster join` does) or lift the policy that refuses it",
            ),
            ErrorKind::Invalid | ErrorKind::Immutable => (None, "correct the Horizon's spec"),
            _ => (None, "the operator keeps trying"),
        };
        Self {
            reason,
            message: format!("can't {action}: {error}; {remedy}"),
            transient: error.is_transient(),
        }
    }

    pub fn is_foreign_object(&self) -> bool {
        matches!(
            self.reason,
            Some(Reason::ObjectNotOwned | Reason::OwnedByAnotherHub)
        )
    }
}
