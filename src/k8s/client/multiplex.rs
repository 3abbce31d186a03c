//! One HTTP/2 connection for all requests to a server.
//!
//! hyper's pool has a connection for each host that a request names. A probe names a `Host` of its
//! own, and would so cost a second connection to each cluster, or a handshake each time.

use std::time::Duration;

use http::{Request, Response, Uri, header::HOST};
use hyper::{
    body::Incoming,
    client::conn::http2::{self, SendRequest},
    rt::{Read, Write},
};
use hyper_util::{
    client::legacy::{self, connect::Connection},
    rt::{TokioExecutor, TokioTimer},
};
use kube::client::Body;
use tokio::sync::Mutex;
use tower::{BoxError, Service, ServiceExt};

/// What a server may send ahead of our reading, for one request and for all.
const STREAM_WINDOW: u32 = 512 * 1024;
const CONNECTION_WINDOW: u32 = 2 * 1024 * 1024;
/// Longer than the period of probes, so that a cluster with a dashboard needs none.
const PING_PERIOD: Duration = Duration::from_secs(45);

pub struct Multiplexer<C> {
    connector: C,
    server: Uri,
    /// Held while a connection is opened, so that requests wait for that one.
    channel: Mutex<Option<Channel<C>>>,
}

#[derive(Clone)]
enum Channel<C> {
    Http2(SendRequest<Body>),
    /// A pool, for a server that offers nothing newer.
    Http1(Box<legacy::Client<C, Body>>),
}

impl<C> Multiplexer<C>
where
    C: Service<Uri, Error = BoxError> + Clone + Send + Sync + 'static,
    C::Future: Unpin + Send,
    C::Response: Read + Write + Connection + Unpin + Send,
{
    pub fn new(connector: C, server: Uri) -> Self {
        Self {
            connector,
            server,
            channel: Mutex::default(),
        }
    }

    pub async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        let mut sender = match self.channel().await? {
            Channel::Http2(sender) => sender,
            Channel::Http1(pool) => return Ok(pool.request(request).await?),
        };
        move_host_into_url(&mut request)?;
        let mut failure = match sender.try_send_request(request).await {
            Ok(response) => return Ok(response),
            Err(failure) => failure,
        };
        // It is given back if the server had closed the connection before it was sent.
        if let Some(unsent) = failure.take_message()
            && let Channel::Http2(mut sender) = self.channel().await?
        {
            return Ok(sender.send_request(unsent).await?);
        }
        Err(failure.into_error().into())
    }

    async fn channel(&self) -> Result<Channel<C>, BoxError> {
        let mut channel = self.channel.lock().await;
        channel.take_if(|known| matches!(known, Channel::Http2(sender) if sender.is_closed()));
        if let Some(open) = &*channel {
            return Ok(open.clone());
        }
        // Boxed, so that a request holds no room for it.
        Ok(channel.insert(Box::pin(self.open()).await?).clone())
    }

    async fn open(&self) -> Result<Channel<C>, BoxError> {
        let stream = self.connector.clone().oneshot(self.server.clone()).await?;
        if !stream.connected().is_negotiated_h2() {
            let pool = legacy::Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .build(self.connector.clone());
            return Ok(Channel::Http1(Box::new(pool)));
        }
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .keep_alive_interval(PING_PERIOD)
            .keep_alive_while_idle(true)
            .handshake(stream)
            .await?;
        tokio::spawn(connection);
        Ok(Channel::Http2(sender))
    }
}

/// HTTP/2 has no `Host` header, and takes the name from the URL.
fn move_host_into_url(request: &mut Request<Body>) -> Result<(), BoxError> {
    if let Some(host) = request.headers_mut().remove(HOST) {
        let mut url = request.uri().clone().into_parts();
        url.authority = Some(host.as_bytes().try_into()?);
        *request.uri_mut() = Uri::from_parts(url)?;
    }
    Ok(())
}
