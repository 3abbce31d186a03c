//! `local_settings.py`.

pub mod additions;
pub mod pod_spec;
pub mod python;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{exposure, pod::files};
use crate::{
    api::{
        HorizonSpec, Validated,
        horizon::{
            DEFAULT_CACHE_BACKEND, DEFAULT_DOMAIN, Logging, MultiDomain, Session, WebSso,
            owned_settings::SECRET_KEY,
        },
        non_empty,
        references::Purpose,
    },
    meta::{Key, names::short_hash},
};

pub const STATIC_ROOT: &str = "/var/lib/openstack/horizon-static";
const REBUILT_STATIC_ROOT: &str = "/tmp/horizon-static";
pub const CACHE_SESSIONS: &str = "django.contrib.sessions.backends.cache";
pub const KEY_VARIABLE: &str = "HORIZON_SECRET_KEY";

#[derive(Default)]
struct Settings(BTreeMap<String, Value>);

impl Settings {
    fn set(&mut self, name: &str, value: impl serde::Serialize) {
        self.0.insert(name.into(), json!(value));
    }

    fn set_if_given(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.set(name, value);
        }
    }
}

/// The settings that are plain values, by name.
pub fn values(key: &Key, spec: &Validated) -> BTreeMap<String, Value> {
    let mut settings = base(key, spec);
    if let Some(block) = spec.websso.as_ref().filter(|block| block.enabled) {
        websso(spec, block, &mut settings);
    }
    if let Some(block) = spec.multi_domain.as_ref().filter(|block| block.enabled) {
        domains(block, &mut settings);
    }
    if let Some(block) = &spec.session {
        sessions(key, spec, block, &mut settings);
    }
    behind_proxies(spec, &mut settings);
    choices(spec, &mut settings);
    for (name, value) in &spec.extra_config {
        settings.0.insert(name.clone(), value.unpack());
    }
    settings.0.remove(SECRET_KEY);
    settings.0
}

pub fn render(key: &Key, spec: &Validated) -> String {
    let header = format!(
        "# Rendered by horizon-operator. Edit the Horizon, not this file.\n\
         import os\n\nSECRET_KEY = os.environ[\"{KEY_VARIABLE}\"]\n\n"
    );
    let mut parts = vec![header];
    for (name, value) in &values(key, spec) {
        parts.push(format!("{name} = {}\n", python::literal(value)));
    }
    if spec.template_version < 3 {
        parts.push(additions::render(spec));
    }
    parts.concat()
}

/// The image's assets hold URLs that start at /, so under a prefix each pod rebuilds a copy. From
/// template version 3, the pod decides that itself.
pub fn static_root(spec: &Validated) -> &'static str {
    if spec.prefix().is_empty() || spec.template_version >= 3 {
        STATIC_ROOT
    } else {
        REBUILT_STATIC_ROOT
    }
}

fn base(key: &Key, spec: &Validated) -> Settings {
    let mut settings = Settings::default();
    settings.set("ALLOWED_HOSTS", allowed_hosts(key, spec));
    settings.set("CACHES", json!({"default": cache(spec)}));
    settings.set("COMPRESS_OFFLINE", true);
    settings.set("DEBUG", false);
    settings.set("LOGGING", logging(&spec.logging));
    settings.set("OPENSTACK_ENDPOINT_TYPE", "internalURL");
    settings.set("OPENSTACK_KEYSTONE_URL", &spec.keystone_endpoint);
    settings.set(
        "SESSION_ENGINE",
        "django.contrib.sessions.backends.signed_cookies",
    );
    settings.set("STATIC_ROOT", static_root(spec));
    settings.set("WEBROOT", spec.prefix() + "/");
    settings
}

fn behind_proxies(spec: &HorizonSpec, settings: &mut Settings) {
    if spec.gateway.is_some() || spec.ingress.is_some() {
        settings.set(
            "SECURE_PROXY_SSL_HEADER",
            ["HTTP_X_FORWARDED_PROTO", "https"],
        );
    }
    if exposure::is_https_only(spec) {
        settings.set("SESSION_COOKIE_SECURE", true);
        settings.set("CSRF_COOKIE_SECURE", true);
    }
    // For a proxy that rewrites Host. A gateway by itself keeps the base contract's settings.
    if spec.ingress.is_some() || !spec.hostnames.is_empty() {
        settings.set("CSRF_TRUSTED_ORIGINS", exposure::public_origins(spec));
    }
}

fn sessions(key: &Key, spec: &Validated, session: &Session, settings: &mut Settings) {
    if let Some(seconds) = session.timeout_seconds {
        settings.set("SESSION_TIMEOUT", seconds);
    }
    if session.is_in_cache() {
        // Their prefix is not the image's, so they survive a change of it.
        let mut sessions = cache(spec);
        sessions["KEY_PREFIX"] =
            format!("horizon-sessions-{}", short_hash(key.to_string(), 12)).into();
        settings.set(
            "CACHES",
            json!({"default": cache(spec), "sessions": sessions}),
        );
        settings.set("SESSION_ENGINE", CACHE_SESSIONS);
        settings.set("SESSION_CACHE_ALIAS", "sessions");
    }
}

fn allowed_hosts(key: &Key, spec: &Validated) -> Vec<String> {
    let Key { namespace, name } = key;
    let mut hosts = vec![
        exposure::PROBE_HOST.into(),
        name.to_string(),
        format!("{name}.{namespace}"),
        format!("{name}.{namespace}.svc"),
        exposure::service_host(key, spec),
    ];
    let public = exposure::public_hostnames(spec);
    let service_type = spec.service.as_ref().and_then(|it| it.type_.as_deref());
    // The cluster chooses the address, and may change it.
    if spec.template_version >= 3
        && public.is_empty()
        && matches!(service_type, Some("LoadBalancer" | "NodePort"))
    {
        hosts.push("*".into());
    }
    hosts.extend(public);
    hosts
}

fn cache(spec: &Validated) -> Value {
    let backend = spec.cache.backend();
    // Two images, or prefixes, must not share cached pages: these name their compressed assets.
    let prefix = format!(
        "horizon-{}",
        short_hash(spec.image.reference() + &spec.prefix(), 12)
    );
    let mut config =
        json!({"BACKEND": backend, "LOCATION": spec.cache_servers, "KEY_PREFIX": prefix});
    if backend == DEFAULT_CACHE_BACKEND {
        // Without these, a dead or frozen Memcached takes the login page down with it.
        config["OPTIONS"] =
            json!({"connect_timeout": 1, "timeout": 1, "dead_timeout": 5, "ignore_exc": true});
    }
    config
}

fn choices(spec: &Validated, settings: &mut Settings) {
    settings.set_if_given(
        "OPENSTACK_KEYSTONE_DEFAULT_DOMAIN",
        non_empty(&spec.login_domain),
    );
    if spec.ca_bundle_ref.is_some() {
        settings.set("OPENSTACK_SSL_CACERT", files::path(Purpose::CaBundle));
    }
    if !spec.regions.is_empty() {
        settings.set(
            "AVAILABLE_REGIONS",
            spec.regions
                .iter()
                .map(|region| json!([keystone_url(spec, &region.keystone_endpoint), region.name]))
                .collect::<Value>(),
        );
    }
    if let Some(branding) = &spec.branding
        && let Some(theme) = non_empty(&branding.theme)
    {
        settings.set("DEFAULT_THEME", theme);
        settings.set(
            "SELECTABLE_THEMES",
            [[theme, theme, &format!("themes/{theme}")]],
        );
    }
}

fn logging(logging: &Logging) -> Value {
    let levels = logging
        .per_logger_levels
        .iter()
        .map(|(logger, level)| (logger, json!({"level": level})));
    json!({
        "version": 1,
        "disable_existing_loggers": false,
        "formatters": {"default": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "default", "stream": "ext://sys.stderr"}},
        "root": {"handlers": ["console"], "level": logging.root_level()},
        "loggers": levels.collect::<Value>(),
    })
}

/// Horizon adds the version for a password login, but sends a browser to the URL as it is written.
fn keystone_url(spec: &Validated, given: &str) -> String {
    if spec.template_version < 3 || !spec.websso.as_ref().is_some_and(|websso| websso.enabled) {
        return given.into();
    }
    let root = given.trim_end_matches('/');
    format!("{}/v3", root.strip_suffix("/v3").unwrap_or(root))
}

fn websso(spec: &Validated, websso: &WebSso, settings: &mut Settings) {
    settings.set("WEBSSO_ENABLED", true);
    // Horizon would otherwise check the token at whatever Keystone the Referer names.
    settings.set("WEBSSO_USE_HTTP_REFERER", false);
    settings.set(
        "WEBSSO_CHOICES",
        websso
            .choices
            .iter()
            .map(|choice| json!([choice.id, choice.label]))
            .collect::<Value>(),
    );
    if !websso.idp_mapping.is_empty() {
        let mapping = websso
            .idp_mapping
            .iter()
            .map(|(id, idp)| (id, json!([idp.identity_provider, idp.protocol])));
        settings.set("WEBSSO_IDP_MAPPING", mapping.collect::<Value>());
    }
    settings.set_if_given("WEBSSO_INITIAL_CHOICE", non_empty(&websso.initial_choice));
    let endpoint = spec.keystone_endpoint.as_str();
    let needs_a_version = spec.regions.is_empty() && keystone_url(spec, endpoint) != endpoint;
    if let Some(url) = non_empty(&websso.keystone_url).or(needs_a_version.then_some(endpoint)) {
        settings.set("WEBSSO_KEYSTONE_URL", keystone_url(spec, url));
    }
}

fn domains(domains: &MultiDomain, settings: &mut Settings) {
    settings.set("OPENSTACK_KEYSTONE_MULTIDOMAIN_SUPPORT", true);
    settings.set(
        "OPENSTACK_KEYSTONE_DEFAULT_DOMAIN",
        non_empty(&domains.default_domain).unwrap_or(DEFAULT_DOMAIN),
    );
    if domains.domain_dropdown {
        let choices = domains
            .domain_choices
            .iter()
            .map(|choice| json!([choice.name, choice.label]));
        settings.set("OPENSTACK_KEYSTONE_DOMAIN_DROPDOWN", true);
        settings.set(
            "OPENSTACK_KEYSTONE_DOMAIN_CHOICES",
            choices.collect::<Value>(),
        );
    }
}
