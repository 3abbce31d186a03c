//! What a broken or hostile server sends in place of an API server's answer.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use futures::{StreamExt, stream};
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame};
use serde_json::json;

use crate::fault_proxy::Body;

const CHUNK_BYTES: usize = 64 * 1024;
/// More than the operator's memory, and yet an end.
const ENDLESS_MIB: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Forgery {
    EndlessAnswer,
    EndlessEvent,
    /// Each page of a list has one more large object, and leads to another.
    EndlessPages,
    /// A 502 of 200 MiB.
    HugePage,
    /// A gateway's 502 that quotes the request's headers.
    EchoingPage,
    /// A webhook's refusal that quotes the request's headers and its body.
    EchoingStatus,
    /// The rules review of a cluster whose authorizer is a webhook.
    IncompleteRules,
}

impl Forgery {
    pub fn answers(self, request: &Request<Bytes>) -> bool {
        let query = request.uri().query().unwrap_or_default();
        match self {
            Self::EndlessEvent => query.contains("watch=true"),
            Self::EndlessPages => query.contains("limit="),
            Self::IncompleteRules => request.uri().path().ends_with("rulesreviews"),
            Self::EchoingStatus => request.method() == Method::PATCH,
            Self::EndlessAnswer | Self::HugePage | Self::EchoingPage => true,
        }
    }

    pub fn answer(self, request: &Request<Bytes>) -> Result<Response<Body>> {
        let whole = |text: String| Full::from(text).boxed_unsync();
        let credential = format!("{:?}", request.headers().get("authorization"));
        let (code, body) = match self {
            Self::EndlessAnswer | Self::EndlessEvent => (200, filler(ENDLESS_MIB)),
            Self::EndlessPages => (200, whole(page())),
            Self::IncompleteRules => {
                let status =
                    json!({"incomplete": true, "resourceRules": [], "nonResourceRules": []});
                (
                    201,
                    whole(json!({"metadata": {}, "status": status}).to_string()),
                )
            }
            Self::HugePage => (502, filler(200)),
            Self::EchoingPage => (
                502,
                whole(format!("<html>Bad gateway: {credential}</html>")),
            ),
            Self::EchoingStatus => {
                let sent: serde_json::Value = serde_json::from_slice(request.body())?;
                let data: String = sent["data"].to_string().chars().take(200).collect();
                let message = format!("denied {data} of {credential}");
                (
                    403,
                    whole(json!({"kind": "Status", "code": 403, "message": message}).to_string()),
                )
            }
        };
        Ok(Response::builder().status(code).body(body)?)
    }
}

fn filler(mebibytes: usize) -> Body {
    let chunk = Bytes::from(vec![b' '; CHUNK_BYTES]);
    let chunks = stream::repeat(chunk).take(mebibytes * 1024 * 1024 / CHUNK_BYTES);
    StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk)))).boxed_unsync()
}

fn page() -> String {
    static PAGES: AtomicU64 = AtomicU64::new(0);
    let name = format!(
        "{}{}",
        PAGES.fetch_add(1, Ordering::Relaxed),
        "n".repeat(4 * CHUNK_BYTES)
    );
    format!(
        r#"{{"metadata": {{"continue": "more"}}, "items": [{{"metadata": {{"name": "{name}"}}}}]}}"#
    )
}
