//! Only the leader writes, and only so much at a time.

use tower::ServiceExt;

use super::{
    middleware::{Next, Request, Response, State},
    request::is_a_change,
};
use crate::meta::{ApiError, Result};

pub async fn limit_concurrency(state: State, request: Request, next: Next) -> Result<Response> {
    let mut permits = Vec::new();
    if request.uri().path().ends_with("/status") {
        permits.push(state.status_writes.acquire().await);
    }
    if is_a_change(&request) {
        permits.push(state.writes.acquire().await);
    }
    next.oneshot(request).await
}

pub async fn require_lease(state: State, request: Request, next: Next) -> Result<Response> {
    if !state.fence.allows_writes() {
        return Err(ApiError::no_answer("this replica is not the leader"));
    }
    next.oneshot(request).await
}
