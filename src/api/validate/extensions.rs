//! The fields beyond the base contract.

use std::{collections::BTreeMap, net::IpAddr};

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::errors::Errors;
use crate::{
    api::{
        field_error::FieldError,
        horizon::{
            DEFAULT_CACHE_BACKEND, HorizonSpec, SecretSetting, Workload, is_path_prefix,
            owned_settings::SECRET_KEY,
        },
        non_empty,
    },
    meta::names,
};

/// Where the operator mounts things itself.
const RESERVED_FOLDERS: [&str; 3] = [
    "/etc/openstack-dashboard/",
    "/etc/horizon-operator/",
    "/tmp/",
];

pub fn check(spec: &HorizonSpec, errors: &mut Errors) {
    pods(&spec.deployment, errors);
    files(spec, errors);
    secret_settings(spec, errors);
    endpoints(spec, errors);
    access(spec, errors);
    common_metadata(spec, errors);
    if let Some(field) = spec.field_of_version_3()
        && let Some(version @ ..3) = spec.deployment.template_version
    {
        let detail = format!("must be at least 3, or unset, for spec.{field}");
        errors.push(FieldError::invalid(
            "spec.deployment.templateVersion",
            version,
            detail,
        ));
    }
    if spec.login_domain.is_some()
        && let Some(domains) = &spec.multi_domain
        && domains.enabled
    {
        let detail = "can't be set while multiDomain is enabled, which asks for the domain";
        errors.push(FieldError::forbidden("spec.loginDomain", detail));
    }
    if let Some(ingress) = &spec.ingress {
        annotations("spec.ingress.annotations", &ingress.annotations, errors);
    }
    if let Some(service) = &spec.service {
        annotations("spec.service.annotations", &service.annotations, errors);
    }
    if let Some(budget) = &spec.pod_disruption_budget {
        budget_bound("minAvailable", budget.min_available.as_ref(), errors);
        budget_bound("maxUnavailable", budget.max_unavailable.as_ref(), errors);
    }
}

fn endpoints(spec: &HorizonSpec, errors: &mut Errors) {
    for (index, region) in spec.regions.iter().enumerate() {
        let path = format!("spec.regions[{index}]");
        errors.http_url(
            &format!("{path}.keystoneEndpoint"),
            &region.keystone_endpoint,
        );
        if spec.regions[..index].contains(region) {
            errors.push(FieldError::duplicate(format!("{path}.name"), &region.name));
        }
    }
    if let Some(policy) = &spec.network_policy {
        for (index, url) in policy.openstack_apis.iter().enumerate() {
            errors.http_url(&format!("spec.networkPolicy.openStackAPIs[{index}]"), url);
        }
    }
}

fn access(spec: &HorizonSpec, errors: &mut Errors) {
    if let Some(prefix) = &spec.path_prefix {
        if !is_path_prefix(prefix) {
            errors.push(FieldError::invalid(
                "spec.pathPrefix",
                prefix,
                "must be a path of letters, digits and ._~-, such as /dashboard",
            ));
        } else if let Some(gateway) = &spec.gateway
            && non_empty(&gateway.path).is_some()
            && gateway.path().trim_end_matches('/') != prefix.trim_end_matches('/')
        {
            errors.push(FieldError::invalid(
                "spec.gateway.path",
                gateway.path(),
                "must be the same as spec.pathPrefix, or unset",
            ));
        }
    }
    for (index, network) in spec.trusted_proxies.iter().enumerate() {
        if network.parse::<ipnet::IpNet>().is_err() && network.parse::<IpAddr>().is_err() {
            errors.push(FieldError::invalid(
                format!("spec.trustedProxies[{index}]"),
                network,
                "must be an address or a network, such as 10.0.0.0/8",
            ));
        }
    }
    if spec.cache.tls.is_some() && spec.cache.backend() != DEFAULT_CACHE_BACKEND {
        errors.push(FieldError::forbidden(
            "spec.cache.tls",
            "works only with the default backend",
        ));
    }
    if spec.deployment.is_scaled_externally() && spec.autoscaling.is_some() {
        errors.push(FieldError::forbidden(
            "spec.deployment.externalScaling",
            "can't be set beside spec.autoscaling, as two scalers would fight",
        ));
    }
}

fn common_metadata(spec: &HorizonSpec, errors: &mut Errors) {
    labels("spec.commonLabels", &spec.common_labels, errors);
    for key in spec.common_labels.keys() {
        if key
            .split_once('/')
            .is_some_and(|(prefix, _)| prefix.ends_with(".c5c3.io"))
        {
            errors.push(FieldError::forbidden(
                format!("spec.commonLabels[{key}]"),
                "is the operator's",
            ));
        }
    }
    annotations("spec.commonAnnotations", &spec.common_annotations, errors);
}

fn budget_bound(field: &str, bound: Option<&IntOrString>, errors: &mut Errors) {
    if let Some(bound) = bound
        && !is_count_or_percentage(bound)
    {
        let path = format!("spec.podDisruptionBudget.{field}");
        let detail = "must be a count, or a percentage up to 100%";
        errors.push(FieldError::invalid(path, bound, detail));
    }
}

fn is_count_or_percentage(bound: &IntOrString) -> bool {
    match bound {
        IntOrString::Int(count) => *count >= 0,
        IntOrString::String(text) => text
            .strip_suffix('%')
            .and_then(|percent| percent.parse::<u8>().ok())
            .is_some_and(|percent| percent <= 100),
    }
}

fn annotations(path: &str, annotations: &BTreeMap<String, String>, errors: &mut Errors) {
    for key in annotations.keys() {
        errors.each_invalid(path, key, names::label_key_problems(&key.to_lowercase()));
        if key.starts_with("horizon.c5c3.io/") {
            errors.push(FieldError::forbidden(
                format!("{path}[{key}]"),
                "is the operator's",
            ));
        }
    }
}

fn labels(path: &str, labels: &BTreeMap<String, String>, errors: &mut Errors) {
    errors.labels(path, labels);
    for part in ["name", "instance", "managed-by", "component"] {
        let key = format!("app.kubernetes.io/{part}");
        if labels.contains_key(&key) {
            errors.push(FieldError::forbidden(
                format!("{path}[{key}]"),
                "is the operator's",
            ));
        }
    }
}

fn pods(workload: &Workload, errors: &mut Errors) {
    labels("spec.deployment.podLabels", &workload.pod_labels, errors);
    annotations(
        "spec.deployment.podAnnotations",
        &workload.pod_annotations,
        errors,
    );
    errors.unique(
        "spec.deployment.extraEnv",
        "name",
        workload.extra_env.iter().map(|variable| &variable.name),
    );
    for (index, variable) in workload.extra_env.iter().enumerate() {
        if variable.name.starts_with("HORIZON_SECRET_") {
            errors.push(FieldError::forbidden(
                format!("spec.deployment.extraEnv[{index}].name"),
                "HORIZON_SECRET_* is the operator's",
            ));
        }
    }
}

fn files(spec: &HorizonSpec, errors: &mut Errors) {
    errors.unique(
        "spec.policyFiles",
        "service",
        spec.policy_files.iter().map(|file| &file.service),
    );
    errors.unique(
        "spec.imagePullSecrets",
        "name",
        spec.image_pull_secrets.iter().map(|secret| &secret.name),
    );
    errors.unique(
        "spec.extraFiles",
        "path",
        spec.extra_files.iter().map(|file| &file.path),
    );
    for (index, file) in spec.extra_files.iter().enumerate() {
        if let Some(problem) = mount_problem(&file.path) {
            let path = format!("spec.extraFiles[{index}].path");
            errors.push(FieldError::invalid(path, &file.path, problem));
        }
    }
}

fn mount_problem(path: &str) -> Option<&'static str> {
    let is_plain = |part: &str| {
        !["", ".", ".."].contains(&part) && !part.contains(|c: char| c == ':' || c.is_control())
    };
    let parts = path.strip_prefix('/').map(|relative| relative.split('/'));
    if !parts.is_some_and(|mut parts| parts.all(is_plain)) {
        return Some("must be a file's absolute path, without . or ..");
    }
    let overlaps =
        |folder: &str| path.starts_with(folder) || folder.starts_with(&format!("{path}/"));
    if RESERVED_FOLDERS.into_iter().any(overlaps) {
        return Some("must be outside /etc/openstack-dashboard, /etc/horizon-operator and /tmp");
    }
    None
}

fn secret_settings(spec: &HorizonSpec, errors: &mut Errors) {
    errors.unique(
        "spec.extraConfigFrom",
        "name",
        spec.extra_config_from.iter().map(|setting| &setting.name),
    );
    for (index, SecretSetting { name, .. }) in spec.extra_config_from.iter().enumerate() {
        let path = format!("spec.extraConfigFrom[{index}].name");
        if let Some(problem) = names::setting_name_problem(name) {
            errors.push(FieldError::invalid(path, name, problem));
        } else if name == SECRET_KEY || spec.extra_config.contains_key(name) {
            errors.push(FieldError::forbidden(
                path,
                format!("{name} is already set by spec.secretKeyRef or spec.extraConfig"),
            ));
        }
    }
}
