//! The verdict on a Horizon.

use std::sync::LazyLock;

use serde_json::Value;

use super::schema::{Admitted, Schema};
use crate::api::{
    defaults,
    horizon::{Horizon, HorizonSpec},
    validate,
};

static SCHEMA: LazyLock<Schema> = LazyLock::new(Schema::of::<Horizon>);

/// Turns `spec` into what would be stored.
pub fn admit(name: &str, spec: &mut Value) -> Admitted<HorizonSpec> {
    let mut errors = SCHEMA.normalise(spec);
    errors.extend(defaults::apply(spec).err());
    SCHEMA.admit(
        spec,
        errors,
        |spec| defaults::decode(spec.clone()),
        |decoded| validate::admission(name, decoded, None),
    )
}
