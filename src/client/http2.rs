//! An HTTP/2 connection. hyper's client adds two tasks and 13 KiB to each, and we hold thousands.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::ready,
    time::Duration,
};

use futures::stream;
use h2::{
    Ping, PingPong, RecvStream,
    client::{Builder, SendRequest},
};
use http::{
    Request, Response, Uri,
    header::{CONTENT_LENGTH, HOST},
};
use http_body_util::{BodyExt, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Bytes, Frame};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    runtime::Handle,
    task::spawn_blocking,
    time::{sleep, timeout},
};
use tower::BoxError;

/// What a server may send ahead of our reading, for one request and for all.
const STREAM_WINDOW: u32 = 512 * 1024;
const CONNECTION_WINDOW: u32 = 2 * 1024 * 1024;
const MOST_HEADER_BYTES: u32 = 16 * 1024;
/// Until the server has named its own limit.
const MOST_STREAMS_AT_FIRST: usize = 100;

const PING_DEADLINE: Duration = Duration::from_secs(20);

pub type Download = UnsyncBoxBody<Bytes, kube::Error>;

/// The connection closes when the last clone, and the last response, are dropped.
#[derive(Clone)]
pub struct Http2 {
    sender: SendRequest<Bytes>,
    has_answered: Arc<AtomicBool>,
}

impl Http2 {
    pub async fn over(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        ping_period: Duration,
    ) -> Result<Self, BoxError> {
        let handshake = Builder::new()
            .enable_push(false)
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .initial_max_send_streams(MOST_STREAMS_AT_FIRST)
            .max_header_list_size(MOST_HEADER_BYTES)
            // It would fill up with audit ids, none of which comes twice.
            .header_table_size(0)
            .handshake(stream);
        // It makes a 16 KiB buffer, of which only the start is ever used. In another thread's heap the
        // rest is never touched, and so takes no memory. It only sends a greeting, and awaits no answer.
        let (sender, mut connection) =
            spawn_blocking(|| Handle::current().block_on(handshake)).await??;
        let has_answered = Arc::new(AtomicBool::new(false));
        let silence = until_silent(connection.ping_pong(), ping_period, has_answered.clone());
        // Boxed, or the task would hold room for each twice.
        tokio::spawn(futures::future::select(
            Box::pin(connection),
            Box::pin(silence),
        ));
        Ok(Self {
            sender,
            has_answered,
        })
    }

    pub async fn is_open(&self) -> bool {
        self.sender.clone().ready().await.is_ok()
    }

    pub async fn send(mut self, request: Request<Bytes>) -> Result<Response<Download>, BoxError> {
        let (head, body) = for_http2(request)?;
        let (response, mut upload) = self.sender.send_request(head, body.is_empty())?;
        if !body.is_empty() {
            upload.send_data(body, true)?;
        }
        let response = response.await?;
        self.has_answered.store(true, Ordering::Relaxed);
        Ok(response.map(download))
    }
}

/// HTTP/2 has no `Host` header, and takes the name from the URL.
fn for_http2(request: Request<Bytes>) -> Result<(Request<()>, Bytes), BoxError> {
    let (mut head, body) = request.into_parts();
    if let Some(host) = head.headers.remove(HOST) {
        let mut url = head.uri.into_parts();
        url.authority = Some(host.as_bytes().try_into()?);
        head.uri = Uri::from_parts(url)?;
    }
    if !body.is_empty() {
        head.headers.insert(CONTENT_LENGTH, body.len().into());
    }
    Ok((Request::from_parts(head, ()), body))
}

fn download(mut body: RecvStream) -> Download {
    let frames = stream::poll_fn(move |context| {
        let chunk = ready!(body.poll_data(context));
        if let Some(Ok(chunk)) = &chunk {
            // It fails only for more bytes than have come.
            let _ = body.flow_control().release_capacity(chunk.len());
        }
        chunk.map(|chunk| chunk.map(Frame::data)).into()
    });
    StreamBody::new(frames)
        .map_err(|error| kube::Error::Service(error.into()))
        .boxed_unsync()
}

/// Nothing else would end a connection that a firewall has forgotten, and that holds only watches.
async fn until_silent(pings: Option<PingPong>, period: Duration, has_answered: Arc<AtomicBool>) {
    let Some(mut pings) = pings else { return };
    loop {
        sleep(period).await;
        if has_answered.swap(false, Ordering::Relaxed) {
            continue;
        }
        let pong = timeout(PING_DEADLINE, pings.ping(Ping::opaque())).await;
        if !matches!(pong, Ok(Ok(_))) {
            return;
        }
    }
}
