//! A Kubernetes Event, before it is recorded.

use std::fmt::Display;

use super::values::bounded;

pub const WARNING: &str = "Warning";

/// Something that happened. It is plain data until it is given to `Events`.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub type_: &'static str,
    pub reason: String,
    pub message: String,
}

impl Event {
    pub fn normal(reason: impl Display, message: impl Into<String>) -> Self {
        Self {
            type_: "Normal",
            reason: reason.to_string(),
            message: bounded(message.into()),
        }
    }

    pub fn warning(reason: impl Display, message: impl Into<String>) -> Self {
        Self {
            type_: WARNING,
            ..Self::normal(reason, message)
        }
    }
}
