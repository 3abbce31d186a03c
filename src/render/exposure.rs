//! The port, the paths and the names under which a dashboard is reached.

use crate::{
    api::{HorizonSpec, Reference, Validated, non_empty},
    meta::Key,
};

pub const PORT: u16 = 8080;
/// From template version 3. No Service leads to it.
pub const METRICS_PORT: u16 = 9180;
pub const LOGIN_PATH: &str = "/auth/login/";
pub const STATIC_PROBE_PATH: &str = "/static/dashboard/img/favicon.ico";
/// Before template version 3, whose pods send a report.
pub const KEYSTONE_CHECK_PATH: &str = "/horizon-operator/keystone";
/// The `Host` of every probe. Django refuses a pod's or an API server's address.
pub const PROBE_HOST: &str = "localhost";

pub fn pod_scheme(spec: &HorizonSpec) -> &'static str {
    if spec.tls.is_some() { "https" } else { "http" }
}

pub fn service_host(Key { namespace, name }: &Key, spec: &HorizonSpec) -> String {
    let domain = non_empty(&spec.cluster_domain).unwrap_or("cluster.local");
    format!("{name}.{namespace}.svc.{domain}")
}

/// The URL that the status gives.
pub fn endpoint(key: &Key, spec: &HorizonSpec, template_version: i32) -> String {
    format!(
        "{}{}/",
        origin(key, spec),
        spec.path_prefix(template_version)
    )
}

pub(super) fn routed_path(spec: &Validated) -> String {
    format!("/{}", spec.prefix().trim_start_matches('/'))
}

pub(super) fn origin(key: &Key, spec: &HorizonSpec) -> String {
    let public = public_origins(spec).into_iter().next();
    public.unwrap_or_else(|| format!("{}://{}:{PORT}", pod_scheme(spec), service_host(key, spec)))
}

/// `first`, then `spec.hostnames`, each once.
pub(super) fn hostnames(spec: &HorizonSpec, first: &[&String]) -> Vec<String> {
    let mut distinct = Vec::new();
    for hostname in first.iter().copied().chain(&spec.hostnames) {
        if !distinct.contains(hostname) {
            distinct.push(hostname.clone());
        }
    }
    distinct
}

pub(super) fn public_hostnames(spec: &HorizonSpec) -> Vec<String> {
    let mut first = Vec::new();
    first.extend(spec.gateway.as_ref().map(|gateway| &gateway.hostname));
    first.extend(spec.ingress.as_ref().map(|ingress| &ingress.hostname));
    hostnames(spec, &first)
}

/// What a browser sends as Origin, the main one first.
pub(super) fn public_origins(spec: &HorizonSpec) -> Vec<String> {
    let mut origins = Vec::new();
    if let Some(gateway) = &spec.gateway {
        for host in hostnames(spec, &[&gateway.hostname]) {
            origins.push(format!("https://{host}"));
        }
    }
    if let Some(ingress) = &spec.ingress {
        let scheme = if ingress.tls.is_some() {
            "https"
        } else {
            "http"
        };
        for host in hostnames(spec, &[&ingress.hostname]) {
            origins.push(format!("{scheme}://{host}"));
        }
    }
    if origins.is_empty() {
        for host in hostnames(spec, &[]) {
            origins.push(format!("{}://{host}:{PORT}", pod_scheme(spec)));
        }
    }
    origins
}

/// Those that an Ingress, a route or a balancer serves, and that a pod can ask for.
pub fn checked_origins(spec: &HorizonSpec) -> Vec<String> {
    let service_type = spec.service.as_ref().and_then(|it| it.type_.as_deref());
    let is_public =
        spec.gateway.is_some() || spec.ingress.is_some() || service_type == Some("LoadBalancer");
    let mut origins = public_origins(spec);
    origins.retain(|origin| is_public && !origin.contains('*'));
    origins
}

/// Whether every public way in is HTTPS, so that cookies may be `Secure`.
pub(super) fn is_https_only(spec: &HorizonSpec) -> bool {
    match &spec.ingress {
        Some(ingress) => ingress.tls.is_some(),
        None => spec.gateway.is_some() || spec.tls.is_some(),
    }
}

/// Each Secret with a server's certificate, and the names under which browsers get that.
pub fn certificates(spec: &HorizonSpec) -> Vec<(Reference, Vec<String>)> {
    let mut all = Vec::new();
    if let Some(ingress) = &spec.ingress
        && let Some(tls) = &ingress.tls
    {
        let names = hostnames(spec, &[&ingress.hostname]);
        all.push((Reference::secret(&tls.secret_name), names));
    }
    if let Some(tls) = &spec.tls {
        let is_behind_a_proxy = spec.ingress.is_some() || spec.gateway.is_some();
        let names = if is_behind_a_proxy {
            Vec::new()
        } else {
            hostnames(spec, &[])
        };
        all.push((Reference::secret(&tls.secret_name), names));
    }
    all
}
