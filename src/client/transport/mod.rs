//! How requests travel.

mod connector;
pub mod open_files;
mod pool;

use std::{sync::Arc, time::Duration};

use http::{
    HeaderValue, Request, Response, StatusCode,
    header::{HOST, USER_AGENT},
};
use http_body_util::{BodyExt, combinators::UnsyncBoxBody};
use kube::{
    Config,
    client::{Body, ConfigExt},
};
use tokio::time::timeout;
use tower::{ServiceBuilder, ServiceExt, service_fn, util::BoxCloneSyncService};

use self::pool::Pool;
use super::meter::{Meter, Traffic};
use crate::meta::Result;

pub type Download = UnsyncBoxBody<hyper::body::Bytes, kube::Error>;

const AGENT: &str = concat!("horizon-operator/", env!("CARGO_PKG_VERSION"));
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
    let connector = connector::connector(&config)?;
    let pool = Arc::new(Pool::new(
        connector,
        config.cluster_url.clone(),
        !traffic.contact.is_hub(),
    ));
    let http = service_fn(move |request: Request<Body>| {
        let pool = pool.clone();
        async move {
            let (head, body) = request.into_parts();
            let request = Request::from_parts(head, body.collect_bytes().await?);
            let response = pool.send(request).await?;
            Ok(response.map(|body| body.map_err(kube::Error::Service).boxed_unsync()))
        }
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
