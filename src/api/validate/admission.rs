//! What admission demands beyond a valid spec. A stored Horizon keeps running without it.

use super::{errors::Errors, release, scaling, settings, validated::Validated, warnings};
use crate::api::{
    field_error::{FieldError, Verdict},
    horizon::{HorizonSpec, NO_INGRESS_SOURCE},
};

/// The validating webhook's verdict, but for what needs a cluster. `old` is set on an update.
pub fn admission(name: &str, spec: &HorizonSpec, old: Option<&HorizonSpec>) -> Verdict {
    let mut errors = Errors(Validated::new(name, spec).err().unwrap_or_default());
    let mut warnings = warnings::collect(spec);
    warnings.extend(release::check(
        &spec.image,
        old.map(|old| &old.image),
        &mut errors,
    ));
    settings::check_shadowing(spec, &mut errors);
    scaling::check_reachable(spec, &mut errors);
    if let Some(policy) = &spec.network_policy
        && policy.ingress.is_empty()
    {
        errors.push(FieldError::required(
            "spec.networkPolicy.ingress",
            NO_INGRESS_SOURCE,
        ));
    }
    if let Some(old) = old
        && let Some(error) = moved(old.target_cluster(), spec.target_cluster())
    {
        errors.push(error);
    }
    Verdict {
        errors: errors.0,
        warnings,
    }
}

fn moved(from: Option<&str>, to: Option<&str>) -> Option<FieldError> {
    match (from, to) {
        _ if from == to => None,
        (Some(_), Some(name)) => Some(FieldError::invalid(
            "spec.targetClusterRef.name",
            name,
            "targetClusterRef is immutable (the children already exist on the previously named cluster)",
        )),
        _ => Some(FieldError::invalid(
            "spec.targetClusterRef",
            to,
            "targetClusterRef is immutable (adding or removing it after creation is not permitted)",
        )),
    }
}
