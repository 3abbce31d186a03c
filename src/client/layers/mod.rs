//! What the operator needs of every request, as the tower layers of a `kube::Client`.

mod credential;
mod deadline;
mod limits;
mod metrics;
mod middleware;
mod refusal;
mod request;
mod throttle;
pub mod watch;
mod writes;

use std::sync::Arc;

use futures::FutureExt;
use http::{HeaderValue, header::USER_AGENT};
use http_body_util::Full;
use hyper::body::Bytes;
use kube::client::ConfigExt;
use tower::{ServiceBuilder, ServiceExt, service_fn};

pub use self::request::PROBE;
use self::{
    middleware::{Next, Request, State, from_fn},
    request::RequestKind::{Log, Probe, Read, Watch, Write},
};
use super::transport::{connector::connector, pool::Pool};
use crate::meta::{ApiError, Result};

const AGENT: &str = concat!("horizon-operator/", env!("CARGO_PKG_VERSION"));

pub fn client(state: &State) -> Result<kube::Client> {
    let stack = ServiceBuilder::new()
        .layer(from_fn(state, &[Write], writes::limit_concurrency))
        .layer(from_fn(
            state,
            &[Read, Write, Watch],
            throttle::obey_retry_after,
        ))
        .layer(from_fn(state, &[Write], writes::require_lease))
        .layer(from_fn(
            state,
            &[Read, Write, Watch, Log],
            deadline::enforce,
        ))
        .layer(from_fn(state, &[Read, Write, Watch, Log], refusal::mask))
        .layer(from_fn(state, &[Read, Write, Watch], limits::enforce))
        .layer(from_fn(state, &[Watch], watch::report_interruption))
        .layer(from_fn(
            state,
            &[Read, Write, Watch, Log, Probe],
            metrics::record,
        ))
        .service(authenticated_transport(state)?);
    // The layers may have to send a request again, so they take its body whole.
    let service = service_fn(move |request: http::Request<kube::client::Body>| {
        let stack = stack.clone();
        async move {
            let (head, body) = request.into_parts();
            let request = Request::from_parts(head, body.collect_bytes().await?);
            stack.oneshot(request).await
        }
    });
    Ok(kube::Client::new(service, &state.config.default_namespace))
}

fn authenticated_transport(state: &State) -> Result<Next> {
    let config = &state.config;
    let server = config.cluster_url.clone();
    let pool = Arc::new(Pool::new(
        connector(config)?,
        server,
        state.cluster.is_target,
    ));
    let state = state.clone();
    let transport = service_fn(move |mut request: http::Request<Full<Bytes>>| {
        credential::use_renewed_token(&state, request.headers_mut());
        let agent = HeaderValue::from_static(AGENT);
        request.headers_mut().insert(USER_AGENT, agent);
        let pool = pool.clone();
        async move { pool.send(request).await }.boxed()
    });
    let service = ServiceBuilder::new()
        .map_err(|error| ApiError::from(kube::Error::Service(error)))
        .map_request(|request: Request| request.map(Full::new))
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .service(transport);
    Ok(Next::new(service))
}
