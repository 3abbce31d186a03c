//! Sets how long each watch lasts, and reports one that ends at another time.
//!
//! `watcher` has one timeout for good, and opens a watch again at once and in silence. Only a watch
//! that has ended on time shows that the server has not been restored meanwhile.

use std::{future::ready, sync::LazyLock, time::Duration};

use futures::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use tokio::time::{Instant, sleep};
use tower::{BoxError, ServiceExt};

use super::{
    deadline::DEADLINE,
    middleware::{Next, Request, Response, State},
};
use crate::{
    client::{pace::Pace, retry::jittered},
    meta::Result,
};

/// What to give `watcher`, which then has no timer of its own.
pub const NO_TIMEOUT: u32 = 0;
/// These bound how long a watch that was silently dropped goes unnoticed.
const TIMEOUT: Duration = Duration::from_mins(1);
const SETTLED_TIMEOUT: Duration = Duration::from_mins(8);
const TOLERANCE: Duration = Duration::from_secs(3);

/// Enough for 100 targets that are not settled. A restart with thousands would otherwise renew all
/// their watches twice.
static SHORT_WATCHES: LazyLock<Pace> = LazyLock::new(|| Pace::new(10, TIMEOUT));

#[derive(Debug, thiserror::Error)]
#[error("the watch from version {from_version} did not end on time")]
pub struct Interrupted {
    pub from_version: u64,
}

pub async fn report_interruption(
    state: State,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let is_short =
        !state.cluster.is_target || !state.is_settled() && SHORT_WATCHES.try_book().is_some();
    let timeout = if is_short {
        TIMEOUT
    } else {
        jittered(SETTLED_TIMEOUT)
    };
    let (path, url) = (request.uri().path().to_owned(), request.uri().to_string());
    let from_version = url.rsplit_once("resourceVersion=");
    let from_version = from_version
        .and_then(|(_, it)| it.parse().ok())
        .unwrap_or(0);
    let url = url.replace(
        &format!("timeoutSeconds={NO_TIMEOUT}"),
        &format!("timeoutSeconds={}", timeout.as_secs()),
    );
    *request.uri_mut() = url
        .parse()
        .map_err(|error| kube::Error::HttpError(http::Error::from(error)))?;

    let response = next.oneshot(request).await?;
    if !response.status().is_success() {
        return Ok(response);
    }
    state
        .refused_watches
        .send_if_modified(|paths| paths.remove(&path));
    let opened = Instant::now();
    let ending = stream::once(async move {
        let is_on_time = opened.elapsed().abs_diff(timeout) < TOLERANCE;
        (!is_on_time).then(|| Err(BoxError::from(Interrupted { from_version })))
    });
    Ok(response.map(|body| {
        let chunks = body
            .into_data_stream()
            .take_while(|chunk| ready(chunk.is_ok()))
            .take_until(sleep(timeout + DEADLINE))
            // kube keeps the last chunk until the next comes, and with it a whole buffer of hyper's.
            .flat_map(|chunk| stream::iter([chunk, Ok(Bytes::new())]))
            .chain(ending.filter_map(ready));
        StreamBody::new(chunks.map(|chunk| chunk.map(Frame::data))).boxed_unsync()
    }))
}
