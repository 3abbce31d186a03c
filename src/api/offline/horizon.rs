//! The verdict on a Horizon.

use std::sync::LazyLock;

use serde_json::Value;

use super::schema::{Admitted, Schema};
use crate::api::{
    defaults,
    field_error::{FieldError, Verdict},
    horizon::{Horizon, HorizonSpec},
    validate,
};

static SCHEMA: LazyLock<Schema> = LazyLock::new(Schema::of::<Horizon>);

/// Turns `spec` into what would be stored.
pub fn admit(name: &str, spec: &mut Value) -> Admitted<HorizonSpec> {
    admit_by(spec, |decoded| validate::admission(name, decoded, None))
}

/// The same, without the validating webhook.
pub fn schema_errors(spec: &mut Value) -> Vec<FieldError> {
    admit_by(spec, |_| Verdict::default()).verdict.errors
}

fn admit_by(
    spec: &mut Value,
    webhook: impl FnOnce(&HorizonSpec) -> Verdict,
) -> Admitted<HorizonSpec> {
    let mut errors = SCHEMA.normalise(spec);
    errors.extend(defaults::apply(spec).err());
    SCHEMA.admit(spec, errors, |spec| defaults::decode(spec.clone()), webhook)
}
