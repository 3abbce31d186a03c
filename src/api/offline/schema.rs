//! The API server's checks of a `spec` against its CRD.

use kube::{
    CustomResourceExt,
    core::cel::{CompiledSchema, Validator, compile_schema},
};
use serde_json::Value;

use super::structure::{SchemaErrors, Structure};
use crate::api::{
    crds,
    field_error::{FieldError, Verdict},
};

/// The schema of one kind's `spec`.
pub struct Schema {
    structure: Structure,
    rules: CompiledSchema,
}

/// What an API server would answer to a creation.
pub struct Admitted<T> {
    /// The decoded spec, if it is let in.
    pub spec: Option<T>,
    pub verdict: Verdict,
}

impl Schema {
    pub fn of<K: CustomResourceExt>() -> Self {
        let crd = crds::generate::<K>();
        let spec = &crds::schema_of(&crd)["properties"]["spec"];
        Self {
            structure: Structure::new(spec),
            rules: compile_schema(spec),
        }
    }

    /// Drops nulls and unknown fields, and fills in the schema's defaults. Reports the unknown.
    pub fn normalise(&self, spec: &mut Value) -> Vec<FieldError> {
        self.structure.normalise(spec)
    }

    /// Checks the sizes and the types, then the CEL rules, and then asks the validating webhook.
    /// `errors` are those of the stages before.
    pub fn admit<T>(
        &self,
        spec: &Value,
        mut errors: Vec<FieldError>,
        decode: impl FnOnce(&Value) -> Result<T, FieldError>,
        webhook: impl FnOnce(&T) -> Verdict,
    ) -> Admitted<T> {
        let SchemaErrors {
            errors: structural,
            misshapen,
            oversized,
        } = self.structure.check(spec);
        errors.extend(structural);
        if oversized {
            return Admitted::refused(errors);
        }
        if !misshapen {
            errors.extend(self.broken_rules(spec));
        }
        match decode(spec) {
            Ok(decoded) => {
                let verdict = webhook(&decoded).after(errors);
                Admitted {
                    spec: verdict.errors.is_empty().then_some(decoded),
                    verdict,
                }
            }
            Err(error) if errors.is_empty() => Admitted::refused(vec![error]),
            Err(_) => Admitted::refused(errors),
        }
    }

    fn broken_rules(&self, spec: &Value) -> Vec<FieldError> {
        let Err(broken) = Validator::new().validate_compiled(&self.rules, spec, None) else {
            return Vec::new();
        };
        let errors = broken.into_vec().into_iter().map(|error| {
            let path = format!("spec.{}", error.field_path);
            FieldError::invalid(path.trim_end_matches('.'), "object", error.message)
        });
        errors.collect()
    }
}

impl<T> Admitted<T> {
    fn refused(errors: Vec<FieldError>) -> Self {
        Self {
            spec: None,
            verdict: Verdict {
                errors,
                warnings: Vec::new(),
            },
        }
    }
}
