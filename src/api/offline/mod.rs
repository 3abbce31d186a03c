//! An API server's verdict on a new object, without the server: the same stages in the same order.

pub mod envelope;
mod structure;

use std::sync::LazyLock;

use kube::core::cel::{CompiledSchema, Validator, compile_schema};
use serde_json::Value;

use super::{
    crds, defaults,
    field_error::{FieldError, Verdict},
    fleet::{FleetSpec, HorizonFleet},
    horizon::{Horizon, HorizonSpec},
    validate,
};

static FLEET: LazyLock<Schema> = LazyLock::new(|| Schema::of(&crds::generate::<HorizonFleet>()));
static HORIZON: LazyLock<Schema> = LazyLock::new(|| Schema::of(&crds::generate::<Horizon>()));

/// The schema of one kind's `spec`.
struct Schema {
    structure: structure::Structure,
    rules: CompiledSchema,
}

impl Schema {
    fn of(crd: &Value) -> Self {
        let spec = &crds::schema_of(crd)["properties"]["spec"];
        Self {
            structure: structure::Structure::new(spec),
            rules: compile_schema(spec),
        }
    }

    /// Drops nulls and unknown fields, and fills in the schema's defaults. Reports the unknown.
    fn normalise(&self, spec: &mut Value) -> Vec<FieldError> {
        self.structure.normalise(spec)
    }

    fn check(&self, spec: &Value) -> Vec<FieldError> {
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
    conclude(errors, defaults::decode(spec.clone()), |decoded| {
        validate::admission(name, decoded, None)
    })
}

pub fn admit_fleet(spec: &mut Value) -> (Option<FleetSpec>, Verdict) {
    let mut errors = FLEET.normalise(spec);
    errors.extend(FLEET.check(spec));
    conclude(
        errors,
        FleetSpec::from_json(spec),
        validate::fleet::admission,
    )
}

/// Adds the validating webhook's verdict to the errors so far.
fn conclude<T>(
    errors: Vec<FieldError>,
    decoded: Result<T, FieldError>,
    webhook: impl FnOnce(&T) -> Verdict,
) -> (Option<T>, Verdict) {
    match decoded {
        Ok(decoded) => {
            let verdict = webhook(&decoded).after(errors);
            (verdict.errors.is_empty().then_some(decoded), verdict)
        }
        Err(error) if errors.is_empty() => (None, error.into()),
        Err(_) => (None, Verdict::default().after(errors)),
    }
}
