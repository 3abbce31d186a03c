//! Refusals, in the forms that Kubernetes gives its own.

use std::{
    collections::HashSet,
    fmt::{self, Display},
};

use serde::Serialize;
use serde_json::json;

#[derive(Clone, Debug, PartialEq)]
pub struct FieldError {
    pub path: String,
    /// The `reason` of a Status cause.
    pub reason: &'static str,
    pub message: String,
}

impl FieldError {
    fn new(path: impl Into<String>, reason: &'static str, message: String) -> Self {
        Self {
            path: path.into(),
            reason,
            message,
        }
    }

    pub fn invalid(path: impl Into<String>, value: impl Serialize, detail: impl Display) -> Self {
        Self::new(
            path,
            "FieldValueInvalid",
            format!("Invalid value: {}: {detail}", json!(value)),
        )
    }

    pub fn required(path: impl Into<String>, detail: &str) -> Self {
        let separator = if detail.is_empty() { "" } else { ": " };
        Self::new(
            path,
            "FieldValueRequired",
            format!("Required value{separator}{detail}"),
        )
    }

    pub fn forbidden(path: impl Into<String>, detail: impl Display) -> Self {
        Self::new(path, "FieldValueForbidden", format!("Forbidden: {detail}"))
    }

    pub fn duplicate(path: impl Into<String>, value: impl Serialize) -> Self {
        Self::new(
            path,
            "FieldValueDuplicate",
            format!("Duplicate value: {}", json!(value)),
        )
    }

    pub fn unsupported(
        path: impl Into<String>,
        value: impl Serialize,
        supported: &[impl Serialize],
    ) -> Self {
        let supported: Vec<_> = supported
            .iter()
            .map(|value| json!(value).to_string())
            .collect();
        let message = format!(
            "Unsupported value: {}: supported values: {}",
            json!(value),
            supported.join(", ")
        );
        Self::new(path, "FieldValueNotSupported", message)
    }

    pub fn too_long(path: impl Into<String>, bytes: impl Display) -> Self {
        Self::new(
            path,
            "FieldValueTooLong",
            format!("Too long: may not be more than {bytes} bytes"),
        )
    }

    pub fn too_many(path: impl Into<String>, count: usize, most: impl Display) -> Self {
        Self::new(
            path,
            "FieldValueTooMany",
            format!("Too many: {count}: must have at most {most} items"),
        )
    }

    pub fn not_found(path: impl Into<String>, name: &str) -> Self {
        Self::new(
            path,
            "FieldValueNotFound",
            format!("Not found: {}", json!(name)),
        )
    }

    pub fn internal(path: impl Into<String>, detail: impl Display) -> Self {
        Self::new(path, "InternalError", format!("Internal error: {detail}"))
    }

    pub fn unknown_field(path: impl Into<String>) -> Self {
        let path = path.into();
        let message = format!("unknown field {}", json!(path));
        Self::new(path, "FieldValueInvalid", message)
    }

    /// A spec that doesn't fit its type.
    pub fn undecodable(error: &serde_path_to_error::Error<serde_json::Error>) -> Self {
        let path = format!("spec.{}", error.path());
        Self::new(
            path.trim_end_matches('.'),
            "FieldValueInvalid",
            format!("Invalid value: {}", error.inner()),
        )
    }
}

impl Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

/// One error as it is, several in brackets.
pub fn summary(errors: &[FieldError]) -> String {
    let texts: Vec<_> = errors.iter().map(ToString::to_string).collect();
    match texts.as_slice() {
        [only] => only.clone(),
        several => format!("[{}]", several.join(", ")),
    }
}

/// What admission answers.
#[derive(Debug, Default)]
pub struct Verdict {
    pub errors: Vec<FieldError>,
    pub warnings: Vec<String>,
}

impl Verdict {
    /// Puts an earlier stage's errors first. Where two stages fault one field, users see the earlier.
    pub fn after(mut self, earlier: Vec<FieldError>) -> Self {
        let faulted: HashSet<_> = earlier.iter().map(|error| &error.path).collect();
        self.errors.retain(|later| !faulted.contains(&later.path));
        self.errors.splice(..0, earlier);
        self
    }
}

impl From<FieldError> for Verdict {
    fn from(error: FieldError) -> Self {
        Self {
            errors: vec![error],
            warnings: Vec::new(),
        }
    }
}
