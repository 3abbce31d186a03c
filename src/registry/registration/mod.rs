//! A kubeconfig from the hub, which anybody may have written, as a client configuration.
//!
//! Every message here is fixed text or a name: parsers' own errors quote what they read.

pub mod access;
pub mod argo_config;
pub mod claims;
pub mod labelling;
pub mod namespaces;
pub mod origin;
pub mod policy;
pub mod registered;
pub mod secret_keys;

use std::{collections::BTreeSet, sync::Arc};

use kube::{
    Config,
    config::{AuthInfo, Kubeconfig, KubeconfigError},
};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::plugins::allowed::Request;
use crate::{
    api::non_empty,
    client::{
        Validity,
        config::{
            kubeconfig::{ConfigError, read_as_kubectl, to_config},
            tls,
        },
    },
    meta::{ErrorKind, labels, names::sha256_hex},
};

pub const LABEL: (&str, &str) = ("sigs.k8s.io/multicluster-runtime-kubeconfig", "true");
/// An annotation. Fleets give the cluster no new member, as it is about to be removed.
pub const DRAINING: &str = "horizon.c5c3.io/draining";

pub fn selector() -> String {
    labels::query(&labels::of([LABEL]))
}

pub struct Registration {
    /// Without the kubeconfig's `exec`, which kube would run.
    pub config: Arc<Config>,
    pub plugin: Option<Request>,
    pub validity: Option<Validity>,
    /// Changes exactly when the address or the credential does.
    pub fingerprint: String,
}

impl Registration {
    pub fn of(kubeconfig: Kubeconfig) -> Result<Self, String> {
        let fingerprint = sha256_hex(json!(kubeconfig).to_string());
        let mut config = client_config(kubeconfig)?;
        let plugin = config.auth_info.exec.take().map(Request::of);
        tls::settings(&config).map_err(|error| match error.kind {
            ErrorKind::UnsupportedTls => error.message,
            _ => "a certificate or key is not valid PEM in base64, or the two don't match".into(),
        })?;
        Ok(Self {
            validity: Validity::of(&config.auth_info),
            config: Arc::new(config),
            plugin,
            fingerprint,
        })
    }

    pub fn is_anonymous(&self) -> bool {
        let user = &self.config.auth_info;
        self.plugin.is_none()
            && user.token.is_none()
            && user.username.is_none()
            && user.client_certificate_data.is_none()
    }
}

pub fn single_context(cluster: &Value, user: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "target", "cluster": cluster}],
        "users": [{"name": "target", "user": user}],
        "contexts": [{"name": "target", "context": {"cluster": "target", "user": "target"}}],
        "current-context": "target",
    })
}

fn refusal(field: &str) -> String {
    format!(
        "{field} is refused, since a Secret may not make the operator run a program or read a file; use an inline token or certificate, or a credential plugin"
    )
}

/// Looks at every entry, used or not, before kube acts on any.
fn refuse_programs_and_files(kubeconfig: &Kubeconfig) -> Result<(), String> {
    let mut used = BTreeSet::new();
    for entry in &kubeconfig.auth_infos {
        let Some(user) = &entry.auth_info else {
            continue;
        };
        for (field, is_set) in [
            ("auth-provider", user.auth_provider.is_some()),
            ("tokenFile", user.token_file.is_some()),
            ("client-certificate", user.client_certificate.is_some()),
            ("client-key", user.client_key.is_some()),
        ] {
            if is_set {
                used.insert(field);
            }
        }
    }
    for entry in &kubeconfig.clusters {
        if let Some(cluster) = &entry.cluster
            && cluster.certificate_authority.is_some()
        {
            used.insert("certificate-authority");
        }
    }
    if used.is_empty() {
        Ok(())
    } else {
        Err(refusal(&Vec::from_iter(used).join(", ")))
    }
}

fn client_config(mut kubeconfig: Kubeconfig) -> Result<Config, String> {
    read_as_kubectl(&mut kubeconfig);
    refuse_programs_and_files(&kubeconfig)?;
    let users = kubeconfig.auth_infos.iter_mut();
    for exec in users.filter_map(|entry| entry.auth_info.as_mut()?.exec.as_mut()) {
        // The flag has kube describe the cluster as a plugin expects it.
        exec.provide_cluster_info = true;
    }
    if let [only] = &kubeconfig.contexts[..]
        && non_empty(&kubeconfig.current_context).is_none()
    {
        kubeconfig.current_context = Some(only.name.clone());
    }
    let mut config = to_config(kubeconfig).map_err(|error| match error {
        ConfigError::Kubeconfig(error) => without_content(&error).into(),
        other => other.to_string(),
    })?;
    config.cluster_url =
        without_secrets(&config.cluster_url).ok_or("the kubeconfig's server is not a URL")?;
    check_token(&mut config.auth_info)?;
    if config.root_cert.as_ref().is_some_and(Vec::is_empty) {
        return Err("the certificate-authority-data holds no PEM certificate".into());
    }
    Ok(config)
}

fn without_content(error: &KubeconfigError) -> &'static str {
    match error {
        KubeconfigError::CurrentContextNotSet | KubeconfigError::LoadContext(_) => {
            "the kubeconfig's current-context names none of its contexts"
        }
        KubeconfigError::LoadClusterOfContext(_) => {
            "the kubeconfig's context names none of its clusters"
        }
        KubeconfigError::MissingClusterUrl | KubeconfigError::ParseClusterUrl(_) => {
            "the kubeconfig's server is not a URL"
        }
        KubeconfigError::ParseProxyUrl(_) => {
            "the kubeconfig's proxy-url, or HTTPS_PROXY, is not a URL"
        }
        _ => "the certificate-authority-data is not PEM in base64",
    }
}

/// No request uses a password or a query in the server's URL, and messages show that URL.
fn without_secrets(url: &http::Uri) -> Option<http::Uri> {
    let host_and_port = url.authority()?.as_str().rsplit('@').next()?;
    let parts = http::Uri::builder()
        .scheme(url.scheme()?.clone())
        .authority(host_and_port);
    parts.path_and_query(url.path()).build().ok()
}

fn check_token(user: &mut AuthInfo) -> Result<(), &'static str> {
    let Some(given) = user.token.take() else {
        return Ok(());
    };
    let token = given.expose_secret().trim();
    if !token.chars().all(|c| c.is_ascii_graphic()) {
        return Err("the token holds a blank or a character that is not ASCII");
    }
    if !token.is_empty() {
        user.token = Some(token.into());
    }
    Ok(())
}

#[cfg(test)]
mod tests;
