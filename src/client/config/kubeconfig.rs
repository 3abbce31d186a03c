//! Where kubectl reads a kubeconfig more kindly than kube does.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use kube::{
    Config,
    config::{Kubeconfig, KubeconfigError},
};
use secrecy::{ExposeSecret, SecretString};

/// An empty field is an unset one, and base64 may be wrapped at 76 columns.
pub fn read_as_kubectl(kubeconfig: &mut Kubeconfig) {
    for entry in &mut kubeconfig.contexts {
        if let Some(context) = &mut entry.context {
            unset_if_empty([&mut context.namespace, &mut context.user]);
        }
    }
    for entry in &mut kubeconfig.clusters {
        if let Some(cluster) = &mut entry.cluster {
            cluster.certificate_authority_data =
                unwrapped(cluster.certificate_authority_data.as_deref());
            unset_if_no_file([&mut cluster.certificate_authority]);
            unset_if_empty([&mut cluster.proxy_url, &mut cluster.tls_server_name]);
        }
    }
    for entry in &mut kubeconfig.auth_infos {
        if let Some(user) = &mut entry.auth_info {
            let key = user
                .client_key_data
                .as_ref()
                .map(SecretString::expose_secret);
            user.client_key_data = unwrapped(key).map(Into::into);
            user.client_certificate_data = unwrapped(user.client_certificate_data.as_deref());
            user.token.take_if(|token| token.expose_secret().is_empty());
            unset_if_empty([&mut user.username, &mut user.impersonate]);
            unset_if_no_file([
                &mut user.token_file,
                &mut user.client_certificate,
                &mut user.client_key,
            ]);
        }
    }
}

fn unset_if_empty<const N: usize>(fields: [&mut Option<String>; N]) {
    for field in fields {
        field.take_if(|text| text.is_empty());
    }
}

/// When kube reads a file, it makes an empty path into that file's folder.
fn unset_if_no_file<const N: usize>(paths: [&mut Option<String>; N]) {
    for path in paths {
        path.take_if(|text| text.is_empty() || text.ends_with('/'));
    }
}

fn unwrapped(base64: Option<&str>) -> Option<String> {
    let joined: String = base64?.split_whitespace().collect();
    Some(joined).filter(|joined| !joined.is_empty())
}

/// The files that `$KUBECONFIG` lists, less those that are missing, or else `~/.kube/config`.
pub fn read_default() -> Result<Kubeconfig, KubeconfigError> {
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let paths: Vec<_> = std::env::split_paths(&listed)
        .filter(|path| path.exists())
        .collect();
    if paths.is_empty() {
        return Kubeconfig::read();
    }
    paths
        .iter()
        .try_fold(Kubeconfig::default(), |merged, path| {
            merged.merge(Kubeconfig::read_from(path)?)
        })
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Kubeconfig(#[from] KubeconfigError),
    #[error("the server's URL must start with https://")]
    ServerScheme,
    #[error("the proxy-url must start with http://, https:// or socks5://")]
    ProxyScheme,
}

/// The configuration of the current context.
pub fn to_config(kubeconfig: Kubeconfig) -> Result<Config, ConfigError> {
    let own_proxy = proxy_url_of(&kubeconfig).is_some();
    let mut config = Config::try_from(kubeconfig)?;
    // kube takes an address without a scheme, and panics at the first request.
    if !has_scheme(&config.cluster_url, &["https", "http"]) {
        return Err(ConfigError::ServerScheme);
    }
    match &config.proxy_url {
        Some(url) if own_proxy && !has_scheme(url, &["http", "https", "socks5", "socks5h"]) => {
            return Err(ConfigError::ProxyScheme);
        }
        // kube has taken this one from HTTPS_PROXY.
        Some(_) if !own_proxy && !is_proxied(&config.cluster_url, &Matcher::from_env()) => {
            config.proxy_url = None;
        }
        _ => {}
    }
    Ok(config)
}

fn proxy_url_of(kubeconfig: &Kubeconfig) -> Option<&String> {
    let current = kubeconfig.current_context.as_ref()?;
    let context = kubeconfig.contexts.iter().find(|it| it.name == *current)?;
    let name = &context.context.as_ref()?.cluster;
    let cluster = kubeconfig.clusters.iter().find(|it| it.name == *name)?;
    cluster.cluster.as_ref()?.proxy_url.as_ref()
}

/// kubectl sends nothing for this machine to a proxy.
fn is_proxied(server: &Uri, variables: &Matcher) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    !is_loopback && variables.intercept(server).is_some()
}

fn has_scheme(url: &Uri, known: &[&str]) -> bool {
    url.scheme_str()
        .is_some_and(|scheme| known.contains(&scheme))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        for (no_proxy, server, expected) in [
            ("", "https://api.site.test", true),
            ("site.test", "https://api.site.test:6443", false),
            (".site.test", "https://api.site.test", false),
            ("site.test", "https://api.other-site.test", true),
            ("a.test,,10.0.0.0/8,", "https://10.1.2.3", false),
            ("a.test,,10.0.0.0/8,", "https://b.test", true),
            ("*", "https://b.test", false),
            ("", "https://127.0.0.1:6443", false),
            ("", "https://[::1]:6443", false),
            ("", "https://localhost", false),
        ] {
            let variables = Matcher::builder().https("proxy.test:3128").no(no_proxy);
            let found = is_proxied(&server.parse().unwrap(), &variables.build());
            assert_eq!(found, expected, "{server} with NO_PROXY={no_proxy}");
        }
    }
}
