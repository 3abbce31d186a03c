//! What the pod's Python package is told beside the settings: the fields of its class `Spec`.

use serde_json::{Value, json};

use crate::{
    api::{
        Validated,
        horizon::Colors,
        non_empty,
        references::{self, Purpose, TLS_KEYS},
    },
    meta::{Key, kinds, names::short_hash},
    render::{
        exposure::{self, METRICS_PORT},
        pod::files,
    },
};

pub fn render(key: &Key, spec: &Validated) -> String {
    let themes = spec.themes.iter().map(|theme| {
        json!({
            "name": theme.name,
            "label": non_empty(&theme.label).unwrap_or(&theme.name),
            "archive": files::path(Purpose::Theme { name: &theme.name }),
        })
    });
    let snippets = spec
        .settings_snippets
        .iter()
        .enumerate()
        .map(|(index, snippet)| {
            json!({
                "path": files::path(Purpose::Snippet { index }),
                "is_secret": snippet.from.kind() == kinds::SECRET,
            })
        });
    let logos = references::files(spec)
        .into_iter()
        .filter_map(|file| match file.purpose {
            Purpose::Logo { name } => Some((name, files::path(file.purpose))),
            _ => None,
        });
    let is_replaced = |setting| spec.extra_config.contains_key(setting);
    let pod_spec = json!({
        "path_prefix": spec.prefix(),
        "plugins": spec.plugins,
        "panels": spec.panels,
        "themes": themes.collect::<Value>(),
        "only_theme": spec.branding.as_ref().and_then(|branding| non_empty(&branding.theme)),
        "colors": spec.colors().into_iter().flat_map(Colors::given).collect::<Value>(),
        "logos": logos.collect::<Value>(),
        "snippets": snippets.collect::<Value>(),
        "secret_setting_formats": secret_setting_formats(spec),
        "horizon_config": spec.horizon_config,
        "policy_files": policy_files(spec),
        "logs_as_json": spec.logging.is_json() && !is_replaced("LOGGING"),
        "cache_tls": cache_tls(spec).filter(|_| !is_replaced("CACHES")),
        "shared_cache_prefix": format!("horizon-shared-{}", short_hash(key.to_string(), 12)),
        "public_origins": exposure::checked_origins(spec),
        "metrics_address": format!(":{METRICS_PORT}"),
        "trusted_proxies": spec.trusted_proxies,
    });
    format!("{pod_spec:#}\n")
}

pub(super) fn secret_setting_formats(spec: &Validated) -> Value {
    let settings = spec.extra_config_from.iter();
    settings
        .map(|setting| (&setting.name, setting.format.as_deref().unwrap_or("text")))
        .collect()
}

pub(super) fn policy_files(spec: &Validated) -> Value {
    let services = spec.policy_files.iter().map(|file| &file.service);
    services
        .map(|service| (service, files::path(Purpose::Policy { service })))
        .collect()
}

fn cache_tls(spec: &Validated) -> Option<Value> {
    let tls = spec.cache.tls.as_ref()?;
    let pair = TLS_KEYS.map(|key| files::path(Purpose::CacheTls { key }));
    Some(json!({
        "ca_file": tls.ca_bundle_ref.as_ref().map(|_| files::path(Purpose::CacheCaBundle)),
        "certificate_and_key": tls.client_certificate.as_ref().map(|_| pair),
    }))
}
