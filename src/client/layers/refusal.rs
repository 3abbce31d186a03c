//! Makes every refusal a Kubernetes Status whose message is short, and holds none of our secrets.

use std::sync::Arc;

use http::StatusCode;
use http_body_util::{BodyExt, Full, Limited};
use kube::core::Status;
use serde::Deserialize;
use tower::ServiceExt;

use super::{
    middleware::{Body, Next, Request, Response, State},
    request::resource_of,
};
use crate::meta::{Object, Result, kinds, limits};

pub async fn mask(state: State, request: Request, next: Next) -> Result<Response> {
    let is_a_secret = resource_of(request.uri().path()) == kinds::SECRET.plural;
    let secret = is_a_secret.then(|| request.body().clone());
    let (mut head, body) = next.oneshot(request).await?.into_parts();
    if head.status.is_success() {
        return Ok(Response::from_parts(head, body));
    }
    let mut mask = state.mask();
    if let Some(Ok(secret)) = secret.map(|json| serde_json::from_slice::<Object>(&json)) {
        mask.add_all(&Arc::new(secret.secret_data()));
    }
    let mut status = status_in(body).await.unwrap_or_else(|| {
        // A gateway's page may quote the request's headers, so it is only described.
        let message = format!(
            "the answer is {}, with a page that is no Kubernetes Status",
            head.status
        );
        Status::failure(&message, "")
    });
    status.code = head.status.as_u16();
    status.message = mask.quote(&status.message);
    if status.code < 400 {
        // kube would take a redirect for a success.
        head.status = StatusCode::BAD_GATEWAY;
    }
    let json = serde_json::to_vec(&status).map_err(kube::Error::SerdeError)?;
    let body = Full::from(json).map_err(|never| match never {});
    Ok(Response::from_parts(head, body.boxed_unsync()))
}

async fn status_in(body: Body) -> Option<Status> {
    #[derive(Deserialize)]
    struct Typed {
        kind: String,
    }
    let json = Limited::new(body, limits::REFUSAL_BYTES).collect();
    let json = futures::FutureExt::boxed(json).await.ok()?.to_bytes();
    limits::check_weight(&json).ok()?;
    let is_a_status = serde_json::from_slice::<Typed>(&json).ok()?.kind == "Status";
    serde_json::from_slice(&json).ok().filter(|_| is_a_status)
}
