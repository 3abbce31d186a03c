//! The network connections to one API server: one HTTP/2 connection, until its streams are used up.
//!
//! hyper's own pool never opens a second HTTP/2 connection to a host, so watches could starve every
//! other request. It also keeps a connection for each `Host`, and a probe names another.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures::FutureExt;
use http::{Request, Response, Uri, header::HOST};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper::{
    body::{Bytes, Incoming},
    client::conn::http2,
};
use hyper_util::{
    client::legacy::{self, connect::Connection},
    rt::{TokioExecutor, TokioTimer},
};
use tokio::sync::{Mutex, SemaphorePermit};
use tower::{BoxError, Service};

use super::{
    connector::{Connector, KEEPALIVE_PERIOD},
    open_files::{self, OutOfFiles},
};

/// What a server may send ahead of our reading, for one request and for all.
const STREAM_WINDOW: u32 = 512 * 1024;
const CONNECTION_WINDOW: u32 = 2 * 1024 * 1024;
const PING_DEADLINE: Duration = Duration::from_secs(20);
/// Until the server has named its own limit.
const DEFAULT_MAX_STREAMS: usize = 100;
const ATTEMPTS: usize = 5;

pub type Body = UnsyncBoxBody<Bytes, BoxError>;

pub struct Pool {
    connector: Connector,
    server: Uri,
    is_target: bool,
    max_streams: Arc<AtomicUsize>,
    /// Locked while a connection is opened, so that other requests wait for that one.
    senders: Mutex<Vec<Sender>>,
}

#[derive(Clone)]
enum Sender {
    /// Each open stream holds a clone, so the count of references is the count of streams.
    Http2(Arc<http2::SendRequest<Full<Bytes>>>),
    /// hyper's pool, for a server that offers nothing newer.
    Http1(Arc<legacy::Client<Connector, Full<Bytes>>>),
}

impl Pool {
    pub fn new(connector: Connector, server: Uri, is_target: bool) -> Self {
        Self {
            connector,
            server,
            is_target,
            max_streams: Arc::new(DEFAULT_MAX_STREAMS.into()),
            senders: Mutex::default(),
        }
    }

    pub async fn send(&self, request: Request<Full<Bytes>>) -> Result<Response<Body>, BoxError> {
        let mut attempt = 1;
        loop {
            let request = request.clone();
            let stream = match self.free_sender().await? {
                Sender::Http2(stream) => stream,
                Sender::Http1(client) => {
                    let file = self.open_file()?;
                    return Ok(holding(file, client.request(request).await?));
                }
            };
            let mut sender = http2::SendRequest::clone(&stream);
            match sender.send_request(for_http2(request)?).await {
                Err(error) if was_not_processed(&error) && attempt < ATTEMPTS => attempt += 1,
                response => return Ok(holding(stream, response?)),
            }
            // The streams that are open on this connection run to their end.
            let is_it = |it: &Sender| matches!(it, Sender::Http2(it) if Arc::ptr_eq(it, &stream));
            self.senders.lock().await.retain(|sender| !is_it(sender));
        }
    }

    async fn free_sender(&self) -> Result<Sender, BoxError> {
        let mut senders = self.senders.lock().await;
        senders.retain(|sender| !matches!(sender, Sender::Http2(it) if it.is_closed()));
        let max_streams = self.max_streams.load(Ordering::Relaxed).max(1);
        let free = senders.iter().find(|sender| match sender {
            Sender::Http2(sender) => Arc::strong_count(sender) <= max_streams,
            Sender::Http1(_) => true,
        });
        if let Some(sender) = free {
            return Ok(sender.clone());
        }
        let sender = self.connect(max_streams).await?;
        senders.push(sender.clone());
        Ok(sender)
    }

    async fn connect(&self, max_streams: usize) -> Result<Sender, BoxError> {
        let file = self.open_file()?;
        let stream = self.connector.clone().call(self.server.clone()).await?;
        if !stream.connected().is_negotiated_h2() {
            let client = legacy::Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_max_idle_per_host(2)
                .build(self.connector.clone());
            return Ok(Sender::Http1(Arc::new(client)));
        }
        let (sender, mut connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(KEEPALIVE_PERIOD)
            .keep_alive_timeout(PING_DEADLINE)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .initial_max_send_streams(max_streams)
            // The table would fill up with audit ids, none of which comes twice.
            .header_table_size(0)
            .handshake(stream)
            .await?;
        let max_streams = self.max_streams.clone();
        tokio::spawn(poll_fn(move |context| {
            let _ = &file;
            max_streams.store(connection.current_max_send_streams(), Ordering::Relaxed);
            connection.poll_unpin(context)
        }));
        Ok(Sender::Http2(Arc::new(sender)))
    }

    fn open_file(&self) -> Result<Option<SemaphorePermit<'static>>, OutOfFiles> {
        self.is_target.then(open_files::permit).transpose()
    }
}

/// HTTP/2 has no `Host` header, and takes the name from the URL.
fn for_http2<B>(mut request: Request<B>) -> Result<Request<B>, BoxError> {
    if let Some(host) = request.headers_mut().remove(HOST) {
        let mut url = request.uri().clone().into_parts();
        url.authority = Some(host.as_bytes().try_into()?);
        *request.uri_mut() = Uri::from_parts(url)?;
    }
    Ok(request)
}

/// Whether the request was never sent, or the server says that it has not begun on it, by a
/// graceful GOAWAY or by REFUSED_STREAM. hyper shows those two only in its error's text.
fn was_not_processed(error: &hyper::Error) -> bool {
    let cause = std::error::Error::source(error).map(ToString::to_string);
    let cause = cause.unwrap_or_default();
    error.is_canceled()
        || cause.starts_with("connection error received: not a result of an error")
        || cause.starts_with("stream error received: refused stream")
}

/// Keeps `guard` until the response's body is dropped.
fn holding(guard: impl Send + 'static, response: Response<Incoming>) -> Response<Body> {
    response.map(|body| {
        let body = body.map_err(move |error| {
            let _ = &guard;
            BoxError::from(error)
        });
        body.boxed_unsync()
    })
}
