//! A site's own admission policy, such as Kyverno's: a webhook that answers every request with one patch.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::{background, control_plane::ControlPlane};

/// Serves for as long as this process lasts, and gives the `clientConfig` that reaches it.
pub fn serve(plane: &ControlPlane, json_patch: Value) -> Result<Value> {
    let _context = background().enter();
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    let url = format!("https://{}/", listener.local_addr()?);
    let (listener, tls) = (TcpListener::from_std(listener)?, plane.serving.acceptor()?);
    let patch = BASE64_STANDARD.encode(json_patch.to_string());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (handshake, patch) = (tls.accept(client), patch.clone());
            tokio::spawn(async move {
                let service = service_fn(|request| answer(request, &patch));
                let connection = TokioIo::new(handshake.await?);
                let served = http1::Builder::new().serve_connection(connection, service);
                anyhow::Ok(served.await?)
            });
        }
    });
    Ok(json!({"url": url, "caBundle": BASE64_STANDARD.encode(plane.authority.pem())}))
}

async fn answer(request: Request<Incoming>, patch: &str) -> Result<Response<Full<Bytes>>> {
    let review: Value = serde_json::from_slice(&request.collect().await?.to_bytes())?;
    let response = json!({"uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
    let review =
        json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response});
    Ok(Response::builder()
        .header("Content-Type", "application/json")
        .body(review.to_string().into())?)
}
