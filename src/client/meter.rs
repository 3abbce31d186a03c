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

use super::{
    contact::Contact,
    throttle::{Throttles, Turn, is_a_change, resource_of},
};
use crate::{
    meta::{self, ApiError, allowance::Allowance, limits::TARGET_BYTES},
    telemetry::metrics::RequestSeries,
};

/// What requests have shown of a cluster. It outlives any one connection.
pub struct Traffic {
    series: Option<RequestSeries>,
    throttles: Mutex<Throttles>,
    /// A request got no answer, so the heartbeat should look now.
    pub suspect: Notify,
    pub contact: Contact,
    /// The hub is trusted with any amount of memory.
    pub(super) allowance: Arc<Allowance>,
}

impl Traffic {
    pub fn new(cluster: Option<&str>, is_target: bool) -> Arc<Self> {
        Arc::new(Self {
            series: cluster.map(RequestSeries::new),
            throttles: Mutex::default(),
            suspect: Notify::new(),
            contact: Contact::new(is_target),
            allowance: Allowance::new(if is_target { TARGET_BYTES } else { usize::MAX }),
        })
    }

    /// `None` for a standalone connection.
    pub fn cluster(&self) -> Option<&str> {
        Some(&self.series.as_ref()?.cluster)
    }

    /// Waits out a short throttling of the resource, and fails during a long one.
    pub(super) async fn admit(&self, resource: &str) -> meta::Result<()> {
        let turn = self.throttles.lock().turn(resource, Instant::now());
        match turn {
            Turn::Now => {}
            Turn::Soon(at) => tokio::time::sleep_until(at).await,
            Turn::Late(_) => return Err(ApiError::throttled()),
        }
        Ok(())
    }

    /// Waits out any throttling of the resource.
    pub async fn wait_for(&self, resource: &str) {
        let turn = self.throttles.lock().turn(resource, Instant::now());
        if let Turn::Soon(at) | Turn::Late(at) = turn {
            tokio::time::sleep_until(at).await;
        }
    }

    /// The resources that the server keeps answering with 429.
    pub fn throttled(&self) -> Vec<String> {
        self.throttles.lock().lasting(Instant::now())
    }

    fn note<B>(&self, resource: &str, response: &Response<B>) {
        let mut throttles = self.throttles.lock();
        if response.status() != StatusCode::TOO_MANY_REQUESTS {
            return throttles.served(resource, Instant::now());
        }
        let seconds = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        throttles.refused(
            resource,
            Duration::from_secs(seconds.unwrap_or(1)),
            Instant::now(),
        );
    }
}

#[derive(Clone)]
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
        if is_a_change(&request) {
            self.traffic.contact.note_a_change();
        }
        let resource = resource_of(request.uri().path()).to_owned();
        let response = self.inner.call(request);
        Box::pin(async move {
            let mut pending = pending;
            let response = response.await?;
            pending.code = Some(response.status().as_u16());
            if response.status().is_success() {
                pending.traffic.contact.note_an_answer();
            }
            // A probe's answer is the dashboard's, and says nothing of the API server.
            if kind != "probe" {
                pending.traffic.note(&resource, &response);
            }
            Ok(response)
        })
    }
}
