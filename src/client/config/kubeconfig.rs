//! Where kubectl reads a kubeconfig more kindly than kube does.

use kube::{Config, config::Kubeconfig};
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

/// kube takes an address without a scheme, and panics at the first request.
pub fn check_addresses(config: &Config) -> Result<(), &'static str> {
    let has_scheme = |url: &http::Uri, known: &[&str]| {
        url.scheme_str()
            .is_some_and(|scheme| known.contains(&scheme))
    };
    if !has_scheme(&config.cluster_url, &["https", "http"]) {
        return Err("the server's URL must start with https://");
    }
    if let Some(url) = &config.proxy_url
        && !has_scheme(url, &["http", "https", "socks5", "socks5h"])
    {
        return Err("the proxy-url must start with http://, https:// or socks5://");
    }
    Ok(())
}
