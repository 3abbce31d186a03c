//! Values with which a dashboard starts but doesn't work.

use serde_json::Value;

use crate::api::{
    horizon::{CREDENTIALS_CHOICE, HorizonSpec, WebSso, is_path_prefix},
    non_empty,
};

const KEYSTONE_VERSION: &str =
    "spec.keystoneEndpoint does not end in /v3; Horizon adds it for password logins only";
const SSO_KEYSTONE_VERSION: &str =
    "spec.websso.keystoneURL is used as written, so it needs to end in /v3, with no slash";
const ONLY_KEYSTONE: &str = "spec.networkPolicy lets the pods reach only Keystone's port; list the \
    other APIs in openStackAPIs";
const SHARED_TIMER: &str = "spec.uwsgi.requestTimeoutSeconds is not dependable with threads: any \
    other request resets a process's one timer";
const PROXY_KEPT_OUT: &str = "spec.keystoneCheck is read through the API server's proxy, which \
    spec.networkPolicy may keep out";

const ODD_PATH: &str = "spec.gateway.path has characters that Horizon can't serve under, so it serves / and the route won't work";
const MATERIAL_LOGO: &str =
    "spec.branding.logo is not shown by the material theme, which draws its own; splashLogo is";
const NO_FORM: &str =
    "spec.loginCheck needs the login form, which WEBSSO_DEFAULT_REDIRECT takes away";

pub fn collect(spec: &HorizonSpec) -> Vec<String> {
    let mut warnings = Vec::new();
    // Later templates complete these URLs themselves.
    if matches!(spec.deployment.template_version, Some(..3)) {
        keystone_versions(spec, &mut warnings);
    }
    if let Some(websso) = &spec.websso
        && websso.enabled
    {
        single_sign_on(websso, &mut warnings);
    }
    if let Some(policy) = &spec.network_policy
        && policy.openstack_apis.is_empty()
        && policy.additional_egress.is_empty()
    {
        warnings.push(ONLY_KEYSTONE.into());
    }
    if spec.uwsgi.request_timeout_seconds.is_some() && spec.uwsgi.threads() > 1 {
        warnings.push(SHARED_TIMER.into());
    }
    if spec.checks_keystone() && spec.may_keep_probes_out() {
        warnings.push(PROXY_KEPT_OUT.into());
    }
    if spec
        .gateway
        .as_ref()
        .is_some_and(|gateway| !is_path_prefix(&gateway.path()))
    {
        warnings.push(ODD_PATH.into());
    }
    if let Some(branding) = &spec.branding
        && branding.logo.is_some()
        && branding.theme.as_deref() == Some("material")
    {
        warnings.push(MATERIAL_LOGO.into());
    }
    if spec.login_check.is_some()
        && spec
            .extra_config
            .get("WEBSSO_DEFAULT_REDIRECT")
            .is_some_and(|value| value.json() == "true")
    {
        warnings.push(NO_FORM.into());
    }
    for (name, value) in &spec.extra_config {
        if let Some(effect) = harmful_effect(name, &value.unpack()) {
            warnings.push(format!("spec.extraConfig[{name}] {effect}"));
        }
    }
    warnings
}

fn keystone_versions(spec: &HorizonSpec, warnings: &mut Vec<String>) {
    let keystone = spec.keystone_endpoint.trim_end_matches('/');
    if !keystone.ends_with("/v3") {
        warnings.push(KEYSTONE_VERSION.into());
    }
    if let Some(websso) = &spec.websso
        && websso.enabled
        && non_empty(&websso.keystone_url).is_some_and(|url| !url.ends_with("/v3"))
    {
        warnings.push(SSO_KEYSTONE_VERSION.into());
    }
}

fn single_sign_on(websso: &WebSso, warnings: &mut Vec<String>) {
    for choice in &websso.choices {
        let id = &choice.id;
        if id != CREDENTIALS_CHOICE && !websso.idp_mapping.contains_key(id) {
            warnings.push(format!(
                "spec.websso.choices: {id:?} has no idpMapping, so Horizon takes it as a protocol name; \
                 only \"credentials\" is a password login"
            ));
        }
    }
}

fn harmful_effect(setting: &str, value: &Value) -> Option<&'static str> {
    let effect = match setting {
        "DEBUG" if value != false => "shows the settings to anyone; use spec.logging.debug",
        "WEBROOT" if value != "/" => {
            "breaks the login page, as the image's assets were compressed for /; use spec.pathPrefix"
        }
        "HORIZON_CONFIG" => {
            "replaces Horizon's whole dictionary, which breaks the page after login; use spec.horizonConfig"
        }
        "ALLOWED_HOSTS" if !allows_probes(value) => "loses localhost, so the pods' probes get 400",
        _ => return None,
    };
    Some(effect)
}

fn allows_probes(hosts: &Value) -> bool {
    let mut hosts = hosts
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    hosts.any(|host| ["localhost", ".localhost", "*"].contains(&host))
}
