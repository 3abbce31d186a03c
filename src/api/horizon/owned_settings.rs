//! The Django settings that the operator renders, and that `extraConfig` can therefore shadow.

use super::HorizonSpec;
use crate::api::{conditions::Finding, reason::Reason};

pub const SECRET_KEY: &str = "SECRET_KEY";

const REPORTED: [&str; 10] = [
    "ALLOWED_HOSTS",
    "CACHES",
    "COMPRESS_OFFLINE",
    "DEBUG",
    "LOGGING",
    "OPENSTACK_KEYSTONE_URL",
    SECRET_KEY,
    "SESSION_ENGINE",
    "STATIC_ROOT",
    "WEBROOT",
];
const WEBSSO: [&str; 6] = [
    "WEBSSO_CHOICES",
    "WEBSSO_ENABLED",
    "WEBSSO_IDP_MAPPING",
    "WEBSSO_INITIAL_CHOICE",
    "WEBSSO_KEYSTONE_URL",
    "WEBSSO_USE_HTTP_REFERER",
];
const MULTI_DOMAIN: [&str; 4] = [
    "OPENSTACK_KEYSTONE_DEFAULT_DOMAIN",
    "OPENSTACK_KEYSTONE_DOMAIN_CHOICES",
    "OPENSTACK_KEYSTONE_DOMAIN_DROPDOWN",
    "OPENSTACK_KEYSTONE_MULTIDOMAIN_SUPPORT",
];

/// The block of `spec` that is present and manages `setting`.
pub fn managing_block(spec: &HorizonSpec, setting: &str) -> Option<&'static str> {
    let (branding, session) = (spec.branding.as_ref(), spec.session.as_ref());
    let block = match setting {
        _ if WEBSSO.contains(&setting) && spec.websso.is_some() => "websso",
        _ if MULTI_DOMAIN.contains(&setting) && spec.multi_domain.is_some() => "multiDomain",
        "OPENSTACK_SSL_CACERT" if spec.ca_bundle_ref.is_some() => "caBundleRef",
        "HORIZON_CONFIG" if !spec.horizon_config.is_empty() => "horizonConfig",
        "POLICY_FILES" if !spec.policy_files.is_empty() => "policyFiles",
        "DEFAULT_THEME" | "SELECTABLE_THEMES" if branding?.theme.is_some() => "branding",
        "AVAILABLE_REGIONS" if !spec.regions.is_empty() => "regions",
        "SESSION_CACHE_ALIAS" | "SESSION_ENGINE" | "SESSION_TIMEOUT" if session.is_some() => {
            "session"
        }
        "WEBROOT" | "STATIC_ROOT" if spec.path_prefix.is_some() => "pathPrefix",
        "CACHES" if spec.cache.tls.is_some() => "cache.tls",
        "CACHES" if session?.is_in_cache() => "session",
        "OPENSTACK_KEYSTONE_DEFAULT_DOMAIN" if spec.login_domain.is_some() => "loginDomain",
        "SECRET_KEY_FALLBACKS" if spec.key_rotation.is_some() => "keyRotation",
        _ => return None,
    };
    Some(block)
}

/// The `ExtraConfigHealthy` condition.
pub fn overrides(spec: &HorizonSpec) -> Finding {
    let is_owned =
        |key: &&str| REPORTED.contains(key) || WEBSSO.contains(key) || MULTI_DOMAIN.contains(key);
    let given = spec
        .extra_config
        .keys()
        .chain(spec.extra_config_from.iter().map(|setting| &setting.name));
    let mut keys: Vec<_> = given.map(String::as_str).filter(is_owned).collect();
    keys.sort_unstable();
    if keys.is_empty() {
        return Finding::yes(
            Reason::NoOwnedKeysOverridden,
            "extraConfig overrides no owned setting",
        );
    }
    let notes = keys.iter().filter_map(|key| match *key {
        "CACHES" => {
            Some(" CACHES loses the image-scoped KEY_PREFIX, so two images may share cached pages.")
        }
        "COMPRESS_OFFLINE" => Some(
            " COMPRESS_OFFLINE must match the image, whose assets were compressed at build time.",
        ),
        SECRET_KEY => Some(" SECRET_KEY is ignored: set spec.secretKeyRef."),
        _ => None,
    });
    let (keys, notes) = (keys.join(", "), notes.collect::<String>());
    Finding::no(
        Reason::OwnedKeysOverridden,
        format!("extraConfig overrides settings that the operator owns: {keys}.{notes}"),
    )
}
