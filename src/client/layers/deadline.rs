//! Gives each request a deadline, of which kube has none, and ends it when its client is closed.

use std::time::Duration;

use http::StatusCode;
use http_body_util::{BodyExt, Full};
use tokio::time::timeout;
use tower::ServiceExt;

use super::{
    middleware::{Next, Request, Response, State},
    request::RequestKind,
};
use crate::meta::{ApiError, Result};

pub const DEADLINE: Duration = Duration::from_secs(15);

/// The deadline covers the body too, unless that is a stream.
pub async fn enforce(state: State, request: Request, next: Next) -> Result<Response> {
    let is_a_stream = matches!(
        RequestKind::of(&request),
        RequestKind::Watch | RequestKind::Log
    );
    let exchange = async {
        let response = next.oneshot(request).await?;
        if is_a_stream {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let bytes = body.collect().await.map_err(kube::Error::Service)?;
        let body = Full::new(bytes.to_bytes()).map_err(|never| match never {});
        Ok(Response::from_parts(head, body.boxed_unsync()))
    };
    let result = match state
        .closed
        .run_until_cancelled(timeout(DEADLINE, exchange))
        .await
    {
        Some(Ok(result)) => result,
        Some(Err(_)) => Err(ApiError::timeout(DEADLINE)),
        None => Err(ApiError::no_answer("the connection was closed")),
    };
    if result
        .as_ref()
        .map_or(true, |it| it.status() == StatusCode::UNAUTHORIZED)
    {
        state.heartbeat_now.notify_one();
    }
    result
}
