//! `/metrics`, `/healthz` and `/readyz`.

use std::sync::Arc;

use axum::{Router, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};

use super::metrics::METRICS;

const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

pub fn metrics() -> Router {
    Router::new().route(
        "/metrics",
        get(|| async { ([(CONTENT_TYPE, PROMETHEUS_TEXT)], METRICS.encode()) }),
    )
}

/// `readiness` gives what the process still waits for.
pub fn health(readiness: impl Fn() -> Result<(), String> + Send + Sync + 'static) -> Router {
    let readiness = Arc::new(readiness);
    let ready = move || async move {
        readiness()
            .map(|()| "ok")
            .map_err(|why| (StatusCode::SERVICE_UNAVAILABLE, why))
    };
    Router::new()
        .route("/healthz", get(|| async { "ok" }))
        .route("/readyz", get(ready))
}
