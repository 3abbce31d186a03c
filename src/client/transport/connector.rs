//! Opens a TLS connection to an API server, directly or through a proxy.

use std::time::Duration;

use http::Uri;
use hyper_rustls::{
    FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream,
};
use hyper_util::{
    client::{
        legacy::connect::{
            HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
        proxy::matcher::Matcher,
    },
    rt::TokioIo,
};
use kube::Config;
use rustls::{ClientConfig, client::Resumption};
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt, util::BoxCloneSyncService};

use crate::{
    client::config::tls,
    meta::{ApiError, Result},
};

/// Longer than the period of probes, so that a cluster with a dashboard needs no ping.
pub const KEEPALIVE_PERIOD: Duration = Duration::from_secs(45);

pub type Connector = HttpsConnector<Dialer>;
/// Gives a stream of bytes to the server. The one to a proxy may have TLS of its own.
type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

pub fn connector(config: &Config) -> Result<Connector> {
    let mut settings = tls::settings(config)?;
    // Resumption takes 4 KiB for each cluster, whose one connection is rarely opened again.
    settings.resumption = Resumption::disabled();
    let dialer = dialer(config, &settings);
    let mut tls = HttpsConnectorBuilder::new()
        .with_tls_config(settings)
        .https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name
            .try_into()
            .map_err(|_| ApiError::no_answer("tls-server-name is not a host's name"))?;
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    Ok(tls.enable_all_versions().wrap_connector(dialer))
}

fn dialer(config: &Config, settings: &ClientConfig) -> Dialer {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE_PERIOD));

    let proxy = config.proxy_url.as_ref().and_then(|url| {
        let matcher = Matcher::builder().all(url.to_string()).build();
        matcher.intercept(&config.cluster_url)
    });
    let Some(proxy) = proxy else {
        return Dialer::new(tcp.map_response(MaybeHttpsStream::Http).map_err(Into::into));
    };
    if proxy
        .uri()
        .scheme_str()
        .is_some_and(|scheme| scheme.starts_with("socks"))
    {
        let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.into(), password.into());
        }
        return Dialer::new(
            socks
                .map_response(MaybeHttpsStream::Http)
                .map_err(Into::into),
        );
    }
    let to_proxy = HttpsConnector::from((tcp, settings.clone()));
    let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy);
    if let Some(login) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    Dialer::new(tunnel.map_err(Into::into))
}
