//! How requests travel.

use std::{sync::Arc, time::Duration};

use http::{
    HeaderValue, Request, Response, StatusCode, Uri,
    header::{HOST, USER_AGENT},
};
use http_body_util::BodyExt;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::{client::legacy::connect::HttpConnector, rt::TokioIo};
use kube::{
    Config,
    client::{Body, ClientBuilder, ConfigExt},
};
use rustls::client::Resumption;
use tokio::{net::TcpStream, time::timeout};
use tower::{
    BoxError, ServiceBuilder, ServiceExt, layer::layer_fn, service_fn, util::BoxCloneSyncService,
};

use super::{
    config::tls,
    http2::Download,
    meter::{Meter, Traffic},
    multiplex::Multiplexer,
    open_files,
};
use crate::meta::{ApiError, Result};

const AGENT: &str = concat!("horizon-operator/", env!("CARGO_PKG_VERSION"));
/// Longer than the period of probes, so that a cluster with a dashboard needs none.
const PING_PERIOD: Duration = Duration::from_secs(45);
const HOST_DEADLINE: Duration = Duration::from_secs(5);

/// kube's own `Client` adds a task and 10 KiB of queue to each connection.
pub type Transport = BoxCloneSyncService<Request<Body>, Response<Download>, kube::Error>;

pub fn client(config: &Config, traffic: &Arc<Traffic>) -> Result<Transport> {
    let mut config = config.clone();
    // kube's own retries would hide minutes inside one call.
    config.default_retry = false;
    config
        .headers
        .push((USER_AGENT, HeaderValue::from_static(AGENT)));
    let mut settings = tls::settings(&config)?;
    // Only kube's own client knows every kind of proxy. It speaks HTTP/1.1.
    if config.proxy_url.is_some() {
        let meter = layer_fn(|inner| Meter {
            inner,
            traffic: traffic.clone(),
        });
        let client = ClientBuilder::try_from(config)?.with_layer(&meter).build();
        return Ok(Transport::new(service_fn(move |request| {
            let client = client.clone();
            async move { Ok(client.send(request).await?.map(BodyExt::boxed_unsync)) }
        })));
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let is_target = !traffic.contact.is_hub();
    let tcp = service_fn(move |address| Box::pin(connect(tcp.clone(), address, is_target)));

    // It would take 4 KiB for each cluster, whose one connection lasts as long as its session.
    settings.resumption = Resumption::disabled();
    let mut tls = HttpsConnectorBuilder::new()
        .with_tls_config(settings)
        .https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name
            .try_into()
            .map_err(|_| ApiError::no_answer("tls-server-name is not a host's name"))?;
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let connector = tls.enable_all_versions().wrap_connector(tcp);
    let ping_period = traffic.contact.upkeep_period(PING_PERIOD);
    let multiplexer = Arc::new(Multiplexer::new(
        connector,
        config.cluster_url.clone(),
        ping_period,
    ));
    let http = service_fn(move |request| {
        let multiplexer = multiplexer.clone();
        async move { multiplexer.send(request).await }
    });
    let service = ServiceBuilder::new()
        .map_err(kube::Error::Service)
        .layer_fn(|inner| Meter {
            inner,
            traffic: traffic.clone(),
        })
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .service(http);
    Ok(Transport::new(service))
}

async fn connect(
    tcp: HttpConnector,
    address: Uri,
    is_target: bool,
) -> std::result::Result<TokioIo<TcpStream>, BoxError> {
    if !is_target {
        return Ok(tcp.oneshot(address).await?);
    }
    open_files::check_next()?;
    let stream = tcp.oneshot(address).await?;
    // Others may have been opened while its name was looked up.
    open_files::check(stream.inner())?;
    Ok(stream)
}

/// Whether a request still reaches the API server if it names this `Host`. `None` if that can't be
/// told now. It carries no token, since a proxy that routes by `Host` gives it to somebody else.
pub async fn lets_host_through(
    host: &'static str,
    config: &Config,
    traffic: &Arc<Traffic>,
) -> Option<bool> {
    let mut anonymous = config.clone();
    (
        anonymous.auth_info.token,
        anonymous.auth_info.token_file,
        anonymous.auth_info.username,
    ) = (None, None, None);
    anonymous.auth_info.exec = None;
    let client = client(&anonymous, traffic).ok()?;
    let ask = async |request: http::request::Builder| {
        let request = request.extension("probe").body(Body::empty()).ok()?;
        timeout(HOST_DEADLINE, client.clone().oneshot(request))
            .await
            .ok()?
            .ok()
    };
    let reaches_the_server = async || {
        let answer = ask(Request::get("/version").header(HOST, host)).await;
        // An API server marks every answer with it, a refusal too.
        answer.is_some_and(|answer| answer.headers().contains_key("audit-id"))
    };
    if reaches_the_server().await {
        return Some(true);
    }
    let status = ask(Request::get("/version")).await?.status();
    if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
        return None;
    }
    // The first try may only have been slow, as it had to open the connection.
    Some(reaches_the_server().await)
}
