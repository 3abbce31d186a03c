//! How requests travel.

use std::{sync::Arc, time::Duration};

use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ClientBuilder, ConfigExt},
};
use tower::{BoxError, ServiceBuilder, layer::layer_fn};

use super::{
    ApiError, Result,
    meter::{Meter, Traffic},
};

/// What a server may send ahead of our reading, for one request and for all.
const STREAM_WINDOW: u32 = 512 * 1024;
const CONNECTION_WINDOW: u32 = 2 * 1024 * 1024;
const PING_PERIOD: Duration = Duration::from_secs(30);

/// kube's own client: HTTP/1.1, so a connection for each request in flight and for each watch.
pub fn plain(config: &Config, traffic: &Arc<Traffic>) -> Result<Client> {
    let meter = layer_fn(|inner| Meter { inner, traffic: traffic.clone() });
    Ok(ClientBuilder::try_from(config.clone())?.with_layer(&meter).build())
}

/// HTTP/2 where the server offers it, so that all of a cluster's requests share one connection.
pub fn multiplexed(config: &Config, traffic: &Arc<Traffic>) -> Result<Client> {
    // Only kube's client knows every kind of proxy.
    if config.proxy_url.is_some() {
        return plain(config, traffic);
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let mut tls = HttpsConnectorBuilder::new()
        .with_tls_config(config.rustls_client_config()?)
        .https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name
            .try_into()
            .map_err(|_| ApiError::no_answer("tls-server-name is not a host's name"))?;
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let http: legacy::Client<_, Body> = legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .http2_initial_stream_window_size(STREAM_WINDOW)
        .http2_initial_connection_window_size(CONNECTION_WINDOW)
        .http2_keep_alive_interval(PING_PERIOD)
        .http2_keep_alive_while_idle(true)
        .build(tls.enable_all_versions().wrap_connector(tcp));
    let service = ServiceBuilder::new()
        .layer_fn(|inner| Meter { inner, traffic: traffic.clone() })
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, config.default_namespace.clone()))
}
