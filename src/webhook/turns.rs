//! Keeps large admission requests from taking all the memory, and from delaying small ones.

use std::time::Duration;

use axum::{
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::StatusCode;
use hyper::body::Body;
use tokio::{sync::Semaphore, time::timeout};

use crate::meta::limits::SMALL_REVIEW_BYTES;

static LARGE: Semaphore = Semaphore::const_new(2);
/// Within the API server's ten seconds for a webhook.
const PATIENCE: Duration = Duration::from_secs(8);

/// A large request is not read before its turn.
pub async fn take_one(request: Request, next: Next) -> Response {
    let size = request.body().size_hint().upper();
    if size.is_some_and(|size| size <= SMALL_REVIEW_BYTES as u64) {
        return next.run(request).await;
    }
    let in_turn = async {
        let _turn = LARGE.acquire().await;
        next.run(request).await
    };
    match timeout(PATIENCE, in_turn).await {
        Ok(response) => response,
        Err(_) => (
            StatusCode::SERVICE_UNAVAILABLE,
            "too many large requests at once; try again",
        )
            .into_response(),
    }
}
