//! The names of other objects.

use super::errors::Errors;
use crate::api::{
    horizon::{HorizonSpec, STORE_KINDS},
    non_empty,
};

pub fn check(spec: &HorizonSpec, errors: &mut Errors) {
    let detail = "secretKeyRef.name must be set (the Django SECRET_KEY Secret)";
    errors.not_empty("spec.secretKeyRef.name", &spec.secret_key_ref.name, detail);
    if let Some(store) = &spec.secret_store_ref {
        errors.not_empty(
            "spec.secretStoreRef.name",
            &store.name,
            "store name must be set",
        );
        errors.one_of(
            "spec.secretStoreRef.kind",
            non_empty(&store.kind),
            &STORE_KINDS,
        );
    }
    if let Some(target) = spec.target_cluster() {
        errors.not_empty(
            "spec.targetClusterRef.name",
            target,
            "target cluster name must be set",
        );
    }
    if let Some(gateway) = &spec.gateway {
        for (field, value) in [
            ("hostname", &gateway.hostname),
            ("parentRef.name", &gateway.parent_ref.name),
        ] {
            let detail = format!("{field} must be set when spec.gateway is configured");
            errors.not_empty(&format!("spec.gateway.{field}"), value, &detail);
        }
    }
}
