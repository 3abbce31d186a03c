//! What admission demands beyond a valid spec. A stored Horizon keeps running without it.

use std::net::Ipv4Addr;

use super::{errors::Errors, release, scaling, settings, slips, validated::Validated, warnings};
use crate::{
    api::{
        field_error::{FieldError, Verdict},
        horizon::{HorizonSpec, NO_INGRESS_SOURCE},
    },
    meta::names,
};

/// The validating webhook's verdict, but for what needs a cluster. `old` is set on an update.
pub fn admission(name: &str, spec: &HorizonSpec, old: Option<&HorizonSpec>) -> Verdict {
    let mut errors = Errors(Validated::new(name, spec).err().unwrap_or_default());
    let mut warnings = warnings::collect(spec);
    warnings.extend(slips::collect(spec));
    warnings.extend(release::check(
        &spec.image,
        old.map(|old| &old.image),
        &mut errors,
    ));
    settings::check_shadowing(spec, &mut errors);
    scaling::check_reachable(spec, &mut errors);
    errors.0.extend(unusable_hostname(spec, old));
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

/// A stored one stays, as it may work through the site's own settings.
fn unusable_hostname(spec: &HorizonSpec, old: Option<&HorizonSpec>) -> Option<FieldError> {
    let hostname = &spec.gateway.as_ref()?.hostname;
    if hostname.is_empty()
        || old
            .and_then(|old| old.gateway.as_ref())
            .is_some_and(|old| old.hostname == *hostname)
    {
        return None;
    }
    let (name, is_wildcard) = hostname
        .strip_prefix("*.")
        .map_or((hostname.as_str(), false), |rest| (rest, true));
    let problem = if !names::is_subdomain(name) || name.parse::<Ipv4Addr>().is_ok() {
        "must be a DNS name in lower case, without a port or a scheme, as the Gateway API takes no other"
    } else if is_wildcard && !spec.extra_config.contains_key("ALLOWED_HOSTS") {
        "can't be a wildcard, which Django would refuse; list the names in spec.hostnames, or set ALLOWED_HOSTS in spec.extraConfig"
    } else {
        return None;
    };
    Some(FieldError::invalid(
        "spec.gateway.hostname",
        hostname,
        problem,
    ))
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
