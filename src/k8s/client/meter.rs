//! The layer that sees every request of a connection, watches included.

use std::{
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures::future::BoxFuture;
use http::{Method, Request, Response, StatusCode, header::RETRY_AFTER};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};
use tower::Service;

use crate::telemetry::metrics::RequestSeries;

const LONGEST_RETRY_AFTER: u64 = 60;

/// What requests have shown of a cluster. It outlives any one connection.
pub struct Traffic {
    series: Option<RequestSeries>,
    throttled_until: Mutex<Instant>,
    /// A request got no answer, so the heartbeat should look now.
    pub suspect: Notify,
}

impl Traffic {
    pub fn new(cluster: Option<&str>) -> Arc<Self> {
        let throttled_until = Mutex::new(Instant::now());
        Arc::new(Self {
            series: cluster.map(RequestSeries::new),
            throttled_until,
            suspect: Notify::new(),
        })
    }

    /// Waits out the last 429.
    pub async fn permitted(&self) {
        let until = *self.throttled_until.lock();
        if until > Instant::now() {
            tokio::time::sleep_until(until).await;
        }
    }

    fn throttle<B>(&self, response: &Response<B>) {
        let seconds = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        let wait = Duration::from_secs(seconds.unwrap_or(1).min(LONGEST_RETRY_AFTER));
        *self.throttled_until.lock() = Instant::now() + wait;
    }
}

pub struct Meter<S> {
    pub inner: S,
    pub traffic: Arc<Traffic>,
}

/// Counts a request when it ends, also if a deadline ends it.
struct Pending {
    traffic: Arc<Traffic>,
    kind: &'static str,
    started: Instant,
    code: Option<u16>,
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(series) = &self.traffic.series {
            series.observe(self.kind, self.code, self.started.elapsed());
        }
    }
}

impl<S, In, Out> Service<Request<In>> for Meter<S>
where
    S: Service<Request<In>, Response = Response<Out>, Future: Send + 'static>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        let kind = match request.extensions().get::<&str>() {
            Some(&"probe") => "probe",
            Some(verb) if verb.starts_with("watch") => "watch",
            _ if request.method() == Method::GET => "read",
            _ => "write",
        };
        let pending = Pending {
            traffic: self.traffic.clone(),
            kind,
            started: Instant::now(),
            code: None,
        };
        let response = self.inner.call(request);
        Box::pin(async move {
            let mut pending = pending;
            let response = response.await?;
            pending.code = Some(response.status().as_u16());
            // A probe's answer is the dashboard's, and says nothing of the API server.
            if response.status() == StatusCode::TOO_MANY_REQUESTS && kind != "probe" {
                pending.traffic.throttle(&response);
            }
            Ok(response)
        })
    }
}
