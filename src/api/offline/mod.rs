//! An API server's verdict on a new object, without the server: the same stages in the same order.

pub mod envelope;
mod structure;

use std::sync::LazyLock;

use kube::core::cel::{CompiledSchema, Validator, compile_schema};
use serde_json::Value;

use super::{
    crds, defaults,
    field_error::{FieldError, Verdict},
    horizon::{Horizon, HorizonSpec},
    validate,
};

pub static HORIZON: LazyLock<Schema> = LazyLock::new(|| Schema::of(&crds::generate::<Horizon>()));

/// The schema of one kind's `spec`.
pub struct Schema {
    structure: structure::Structure,
    rules: CompiledSchema,
}

impl Schema {
    pub fn of(crd: &Value) -> Self {
        let spec = &crds::schema_of(crd)["properties"]["spec"];
        Self { structure: structure::Structure::new(spec), rules: compile_schema(spec) }
    }

    /// Drops nulls and unknown fields, and fills in the schema's defaults. Reports the unknown.
    pub fn normalise(&self, spec: &mut Value) -> Vec<FieldError> {
        self.structure.normalise(spec)
    }

    pub fn check(&self, spec: &Value) -> Vec<FieldError> {
        let report = self.structure.check(spec);
        let mut errors = report.errors;
        if !report.misshapen
            && let Err(broken) = Validator::new().validate_compiled(&self.rules, spec, None)
        {
            errors.extend(broken.into_vec().into_iter().map(|error| {
                let path = format!("spec.{}", error.field_path);
                FieldError::invalid(path.trim_end_matches('.'), "object", error.message)
            }));
        }
        errors
    }
}

/// Turns `spec` into what would be stored, and gives it decoded if it would be admitted.
pub fn admit_horizon(name: &str, spec: &mut Value) -> (Option<HorizonSpec>, Verdict) {
    let mut errors = HORIZON.normalise(spec);
    errors.extend(defaults::apply(spec).err());
    errors.extend(HORIZON.check(spec));
    let decoded = match HorizonSpec::from_json(spec) {
        Ok(decoded) => decoded,
        Err(error) if errors.is_empty() => return (None, error.into()),
        Err(_) => return (None, Verdict { errors, warnings: Vec::new() }),
    };
    let mut verdict = validate::admission(name, &decoded, None);
    // Where a webhook rule repeats the schema, users see the schema's message.
    verdict.errors.retain(|later| !errors.iter().any(|earlier| earlier.path == later.path));
    verdict.errors.splice(..0, errors);
    (verdict.errors.is_empty().then_some(decoded), verdict)
}
