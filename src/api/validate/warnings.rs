//! Values with which a dashboard starts but doesn't work.

use serde_json::Value;

use crate::api::{
    horizon::{CREDENTIALS_CHOICE, HorizonSpec},
    non_empty,
};

pub fn collect(spec: &HorizonSpec) -> Vec<String> {
    let mut warnings = Vec::new();
    if !spec
        .keystone_endpoint
        .trim_end_matches('/')
        .ends_with("/v3")
    {
        warnings.push(
            "spec.keystoneEndpoint does not end in /v3; Horizon adds it for password logins only"
                .into(),
        );
    }
    if let Some(websso) = spec.websso.as_ref().filter(|websso| websso.enabled) {
        if non_empty(&websso.keystone_url).is_some_and(|url| !url.ends_with("/v3")) {
            warnings.push("spec.websso.keystoneURL is used as written, so it needs to end in /v3, with no slash".into());
        }
        let ids = websso.choices.iter().map(|choice| &choice.id);
        for id in
            ids.filter(|id| *id != CREDENTIALS_CHOICE && !websso.idp_mapping.contains_key(*id))
        {
            warnings.push(format!(
                "spec.websso.choices: {id:?} has no idpMapping, so Horizon takes it as a protocol name; \
                 only \"credentials\" is a password login"
            ));
        }
    }
    if spec.network_policy.as_ref().is_some_and(|policy| {
        policy.openstack_apis.is_empty() && policy.additional_egress.is_empty()
    }) {
        warnings.push("spec.networkPolicy lets the pods reach only Keystone's port; list the other APIs in openStackAPIs".into());
    }
    if spec.uwsgi.request_timeout_seconds.is_some() && spec.uwsgi.threads() > 1 {
        warnings.push("spec.uwsgi.requestTimeoutSeconds is not dependable with threads: any other request resets a process's one timer".into());
    }
    if spec.checks_keystone()
        && spec.network_policy.is_some()
        && (spec.target_cluster().is_some() || spec.tls.is_some())
    {
        warnings.push("spec.keystoneCheck is read through the API server's proxy, which spec.networkPolicy may keep out".into());
    }
    for (name, value) in &spec.extra_config {
        let effect = match name.as_str() {
            "DEBUG" if value != false => "shows the settings to anyone; use spec.logging.debug",
            "WEBROOT" if value != "/" => {
                "breaks the login page, as the image's assets were compressed for /"
            }
            "HORIZON_CONFIG" => {
                "replaces Horizon's whole dictionary, which breaks the page after login; use spec.horizonConfig"
            }
            "ALLOWED_HOSTS" if !allows_probes(value) => {
                "loses localhost, so the pods' probes get 400"
            }
            _ => continue,
        };
        warnings.push(format!("spec.extraConfig[{name}] {effect}"));
    }
    warnings
}

fn allows_probes(hosts: &Value) -> bool {
    let mut hosts = hosts
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    hosts.any(|host| ["localhost", ".localhost", "*"].contains(&host))
}
