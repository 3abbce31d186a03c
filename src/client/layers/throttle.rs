//! Obeys a 429 for the one resource that got it. kube's own retries would hide minutes in one call.

use std::time::Duration;

use http::{StatusCode, header::RETRY_AFTER};
use tokio::time::{Instant, sleep_until};
use tower::ServiceExt;

use super::{
    middleware::{Next, Request, Response, State},
    request::resource_of,
};
use crate::{
    client::throttles::Admission,
    meta::{ApiError, Result},
};

const ATTEMPTS: usize = 3;

pub async fn obey_retry_after(state: State, request: Request, next: Next) -> Result<Response> {
    let (resource, throttles) = (resource_of(request.uri().path()), &state.cluster.throttles);
    for _ in 0..ATTEMPTS {
        let admission = throttles.lock().admit(resource, Instant::now());
        match admission {
            Admission::Now => {}
            Admission::After(time) => sleep_until(time).await,
            Admission::Refused => break,
        }
        let response = next.clone().oneshot(request.clone()).await?;
        if response.status() != StatusCode::TOO_MANY_REQUESTS {
            throttles.lock().served(resource, Instant::now());
            return Ok(response);
        }
        let header = response.headers().get(RETRY_AFTER);
        let seconds = header.and_then(|value| value.to_str().ok()?.parse().ok());
        let retry_after = Duration::from_secs(seconds.unwrap_or(1));
        throttles
            .lock()
            .refused(resource, retry_after, Instant::now());
    }
    Err(ApiError::throttled())
}
