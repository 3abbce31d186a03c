//! One HTTP/2 connection for all requests to a server.
//!
//! hyper's pool has a connection for each host that a request names. A probe names a `Host` of its
//! own, and would so cost a second connection to each cluster, or a handshake each time.

use std::time::Duration;

use http::{Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::rt::{Read, Write};
use hyper_util::{
    client::legacy::{self, connect::Connection},
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use kube::client::Body;
use tokio::sync::Mutex;
use tower::{BoxError, Service, ServiceExt};

use super::http2::{Download, Http2};

pub struct Multiplexer<C> {
    connector: C,
    server: Uri,
    ping_period: Duration,
    /// Held while a connection is opened, so that requests wait for that one.
    channel: Mutex<Option<Channel<C>>>,
}

#[derive(Clone)]
enum Channel<C> {
    Http2(Http2),
    /// A pool, for a server that offers nothing newer.
    Http1(Box<legacy::Client<C, Body>>),
}

impl<C> Multiplexer<C>
where
    C: Service<Uri, Error = BoxError> + Clone + Send + Sync + 'static,
    C::Future: Unpin + Send,
    C::Response: Read + Write + Connection + Unpin + Send,
{
    pub fn new(connector: C, server: Uri, ping_period: Duration) -> Self {
        Self {
            connector,
            server,
            ping_period,
            channel: Mutex::default(),
        }
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<Download>, BoxError> {
        match self.channel().await? {
            Channel::Http2(connection) => {
                let (head, body) = request.into_parts();
                let request = Request::from_parts(head, body.collect_bytes().await?);
                connection.send(request).await
            }
            Channel::Http1(pool) => {
                let response = pool.request(request).await?;
                Ok(response.map(|body| body.map_err(kube::Error::HyperError).boxed_unsync()))
            }
        }
    }

    async fn channel(&self) -> Result<Channel<C>, BoxError> {
        let mut channel = self.channel.lock().await;
        if let Some(Channel::Http2(connection)) = &*channel
            && !connection.is_open().await
        {
            *channel = None;
        }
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
        Ok(Channel::Http2(
            Http2::over(TokioIo::new(stream), self.ping_period).await?,
        ))
    }
}
