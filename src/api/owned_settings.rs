//! The Django settings that the operator renders, and that `extraConfig` can therefore shadow.

use super::{conditions::Finding, horizon::HorizonSpec, reason::Reason};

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
    let blocks: &[(&str, bool, &[&str])] = &[
        ("websso", spec.websso.is_some(), &WEBSSO),
        ("multiDomain", spec.multi_domain.is_some(), &MULTI_DOMAIN),
        (
            "caBundleRef",
            spec.ca_bundle_ref.is_some(),
            &["OPENSTACK_SSL_CACERT"],
        ),
        (
            "horizonConfig",
            !spec.horizon_config.is_empty(),
            &["HORIZON_CONFIG"],
        ),
        (
            "policyFiles",
            !spec.policy_files.is_empty(),
            &["POLICY_FILES"],
        ),
        (
            "branding",
            spec.branding
                .as_ref()
                .is_some_and(|branding| branding.theme.is_some()),
            &["DEFAULT_THEME", "SELECTABLE_THEMES"],
        ),
        ("regions", !spec.regions.is_empty(), &["AVAILABLE_REGIONS"]),
        (
            "session",
            spec.session.is_some(),
            &["SESSION_CACHE_ALIAS", "SESSION_ENGINE", "SESSION_TIMEOUT"],
        ),
        (
            "session",
            spec.session
                .as_ref()
                .is_some_and(|session| session.is_in_cache()),
            &["CACHES"],
        ),
        (
            "loginDomain",
            spec.login_domain.is_some(),
            &["OPENSTACK_KEYSTONE_DEFAULT_DOMAIN"],
        ),
        (
            "keyRotation",
            spec.key_rotation.is_some(),
            &["SECRET_KEY_FALLBACKS"],
        ),
    ];
    let managing = blocks
        .iter()
        .find(|(_, present, settings)| *present && settings.contains(&setting));
    managing.map(|(block, ..)| *block)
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
