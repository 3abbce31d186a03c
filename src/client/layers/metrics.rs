//! Counts each request, and notes when the cluster last answered or was written to.

use tokio::time::Instant;
use tower::ServiceExt;

use super::{
    middleware::{Next, Request, Response, State},
    request::{RequestKind, is_a_change},
};
use crate::meta::Result;

pub async fn record(state: State, request: Request, next: Next) -> Result<Response> {
    if is_a_change(&request) {
        *state.last_write.lock() = Instant::now();
    }
    let mut measurement = Measurement {
        state: &state,
        kind: RequestKind::of(&request),
        started: Instant::now(),
        code: None,
    };
    let response = next.oneshot(request).await?;
    measurement.code = Some(response.status().as_u16());
    if response.status().is_success() {
        *state.last_success.lock() = Instant::now();
    }
    Ok(response)
}

/// Counts a request when it is dropped, and so also if a deadline ends it.
struct Measurement<'a> {
    state: &'a State,
    kind: RequestKind,
    started: Instant,
    code: Option<u16>,
}

impl Drop for Measurement<'_> {
    fn drop(&mut self) {
        let kind = match self.kind {
            RequestKind::Read | RequestKind::Log => "read",
            RequestKind::Write => "write",
            RequestKind::Watch => "watch",
            RequestKind::Probe => "probe",
        };
        if let Some(series) = &self.state.cluster.series {
            series.observe(kind, self.code, self.started.elapsed());
        }
    }
}
