//! A TLS proxy in front of one API server, which can be told to misbehave. It speaks HTTP/2, as an
//! API server does.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::Result;
use futures::StreamExt;
use http::{Request, Response, Version, header::HOST};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};

use crate::{api, background, control_plane::ControlPlane, forgery::Forgery};

pub type Body = UnsyncBoxBody<Bytes, Infallible>;

#[derive(Clone, Default)]
pub struct Faults {
    /// Connections are accepted, but no byte moves.
    pub frozen: bool,
    /// A status code, and the share of requests that get it.
    pub failing: Option<(u16, f64)>,
    /// In seconds, of those refusals; at least 1.
    pub retry_after: u32,
    /// Requests are taken, and never answered.
    pub hanging: bool,
    /// Watches stay open, but lose their events.
    pub deaf: bool,
    /// Raising one of these hits what is open at that moment.
    pub half_openings: u64,
    pub expiries: u64,
    pub deafenings: u64,
    /// Watches end as if their time was up.
    pub endings: u64,
    pub forgery: Option<Forgery>,
    /// The paths of the requests that `failing`, `forgery`, `hanging` and `deaf` apply to contain this.
    pub only: &'static str,
}

#[derive(Clone)]
pub struct FaultProxy {
    pub url: String,
    faults: Arc<watch::Sender<Faults>>,
    paths: Arc<Mutex<Vec<String>>>,
    http1_requests: Arc<AtomicUsize>,
    hung: Arc<AtomicUsize>,
    /// Each request that hangs holds a clone of the inner one.
    hanging_now: Arc<Mutex<Arc<()>>>,
    most_hung: Arc<AtomicUsize>,
    upstream: Arc<Mutex<kube::Client>>,
    prefix: &'static str,
}

impl FaultProxy {
    /// It serves the API under `prefix`, and passes credentials through.
    pub fn start(plane: &ControlPlane, prefix: &'static str) -> Result<Self> {
        Self::listen(plane, prefix, None, plane.serving.http2_acceptor()?)
    }

    /// As a gateway that offers only HTTP/1.1.
    pub fn without_http2(plane: &ControlPlane) -> Result<Self> {
        Self::listen(plane, "", None, plane.serving.acceptor()?)
    }

    /// It only moves bytes, so a client speaks HTTP/2 with the server. It can freeze and half-open.
    pub fn tunnel(plane: &ControlPlane) -> Result<Self> {
        Self::listen(plane, "", Some(plane.port), plane.serving.acceptor()?)
    }

    fn listen(
        plane: &ControlPlane,
        prefix: &'static str,
        tunnel_to: Option<u16>,
        tls: tokio_rustls::TlsAcceptor,
    ) -> Result<Self> {
        let _context = background().enter();
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let proxy = Self {
            url: format!("https://{}{prefix}", listener.local_addr()?),
            faults: Arc::new(watch::Sender::new(Faults::default())),
            paths: Arc::default(),
            http1_requests: Arc::default(),
            hung: Arc::default(),
            hanging_now: Arc::default(),
            most_hung: Arc::default(),
            upstream: Arc::new(Mutex::new(api::client(
                &plane.kubeconfig(&plane.url(), json!({})),
            ))),
            prefix,
        };
        let (listener, server) = (TcpListener::from_std(listener)?, proxy.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                match tunnel_to {
                    Some(port) => tokio::spawn(server.clone().relay(client, port)),
                    None => tokio::spawn(server.clone().serve(client, tls.clone())),
                };
            }
        });
        Ok(proxy)
    }

    pub fn set(&self, change: impl FnOnce(&mut Faults)) {
        self.faults.send_modify(change);
    }

    /// As a load balancer changes its backend: no connection of a client's fails.
    pub fn switch_to(&self, plane: &ControlPlane, url: &str) {
        let _context = background().enter();
        *self.upstream.lock() = api::client(&plane.kubeconfig(url, json!({})));
        self.set(|faults| faults.endings += 1);
    }

    pub fn heal(&self) {
        self.set(|faults| {
            faults.frozen = false;
            faults.failing = None;
            faults.hanging = false;
            faults.deaf = false;
            faults.forgery = None;
        });
    }

    pub fn requests(&self) -> usize {
        self.paths.lock().len()
    }

    /// The path and the query of each request so far that has all of `parts`.
    pub fn requests_with(&self, parts: &[&str]) -> Vec<String> {
        let mut paths = self.paths.lock().clone();
        paths.retain(|path| parts.iter().all(|part| path.contains(part)));
        paths
    }

    pub fn http1_requests(&self) -> usize {
        self.http1_requests.load(Ordering::SeqCst)
    }

    pub fn most_hung_at_once(&self) -> usize {
        self.most_hung.load(Ordering::SeqCst)
    }

    pub fn hung_requests(&self) -> usize {
        self.hung.load(Ordering::SeqCst)
    }

    async fn serve(self, client: TcpStream, tls: tokio_rustls::TlsAcceptor) -> Result<()> {
        client.set_nodelay(true)?;
        let (near, far) = tokio::io::duplex(1 << 16);
        let ((from_client, to_client), (from_server, to_server)) =
            (client.into_split(), tokio::io::split(near));
        let born = self.faults.borrow().half_openings;
        let server = async {
            let service = hyper::service::service_fn(|request| self.clone().forward(request));
            hyper_util::server::conn::auto::Builder::new(TokioExecutor::new())
                .serve_connection(TokioIo::new(tls.accept(far).await?), service)
                .await
                .map_err(anyhow::Error::from_boxed)?;
            anyhow::Ok(())
        };
        let answers = async { tokio::join!(server, self.pump(from_server, to_client, born)).1 };
        tokio::select! {
            ended = self.pump(from_client, to_server, born) => ended,
            ended = answers => ended,
        }
    }

    async fn relay(self, client: TcpStream, port: u16) -> Result<()> {
        let born = self.faults.borrow().half_openings;
        let (from_client, to_client) = client.into_split();
        let (from_server, to_server) = TcpStream::connect(("127.0.0.1", port)).await?.into_split();
        tokio::select! {
            ended = self.pump(from_client, to_server, born) => ended,
            ended = self.pump(from_server, to_client, born) => ended,
        }
    }

    /// What is sent into a frozen connection is lost if its sender gives up first.
    async fn pump(
        &self,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
        born: u64,
    ) -> Result<()> {
        let (mut faults, mut held) = (self.faults.subscribe(), Vec::new());
        let flows = |faults: &Faults| !faults.frozen && faults.half_openings == born;
        loop {
            if flows(&faults.borrow_and_update()) {
                to.write_all(&std::mem::take(&mut held)).await?;
            }
            held.reserve(1 << 14);
            tokio::select! {
                biased;
                read = from.read_buf(&mut held) => if read? == 0 { return Ok(()) },
                changed = faults.changed() => changed?,
            }
        }
    }

    async fn forward(self, request: Request<Incoming>) -> Result<Response<Body>> {
        let (mut head, body) = request.into_parts();
        self.http1_requests
            .fetch_add((head.version != Version::HTTP_2).into(), Ordering::SeqCst);
        if let Some(host) = head.uri.authority() {
            head.headers.insert(HOST, host.as_str().parse()?);
        }
        head.version = Version::HTTP_11;
        let path = head
            .uri
            .path_and_query()
            .map(ToString::to_string)
            .unwrap_or_default();
        let Some(path) = path.strip_prefix(self.prefix).map(String::from) else {
            return refusal(404, 1);
        };
        self.paths.lock().push(path.clone());
        let faults = self.faults.borrow().clone();
        if let Some((code, _)) = faults
            .failing
            .filter(|(_, share)| path.contains(faults.only) && fastrand::f64() < *share)
        {
            return refusal(code, faults.retry_after.max(1));
        }
        if faults.hanging && path.contains(faults.only) {
            self.hung.fetch_add(1, Ordering::SeqCst);
            let hanging = self.hanging_now.lock().clone();
            self.most_hung
                .fetch_max(Arc::strong_count(&hanging) - 1, Ordering::SeqCst);
            self.faults
                .subscribe()
                .wait_for(|faults| !faults.hanging)
                .await?;
        }
        head.uri = path.parse()?;
        let request = Request::from_parts(head, body.collect().await?.to_bytes());
        if let Some(forgery) = faults
            .forgery
            .filter(|it| path.contains(faults.only) && it.answers(&request))
        {
            return forgery.answer(&request);
        }
        let upstream = self.upstream.lock().clone();
        let (head, body) = upstream.send(request.map(Into::into)).await?.into_parts();
        let chunks = body
            .into_data_stream()
            .take_while(|chunk| std::future::ready(chunk.is_ok()))
            .filter_map(async |chunk| chunk.ok());
        let chunks = if path.contains("watch=true") {
            self.disturb(chunks.boxed(), faults, path).boxed()
        } else {
            chunks.boxed()
        };
        Ok(Response::from_parts(
            head,
            StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk)))).boxed_unsync(),
        ))
    }

    fn disturb(
        &self,
        events: futures::stream::BoxStream<'static, Bytes>,
        born: Faults,
        path: String,
    ) -> impl futures::Stream<Item = Bytes> + use<> {
        let (mut expiry, hearing) = (self.faults.subscribe(), self.faults.subscribe());
        let (
            expired,
            Faults {
                expiries,
                deafenings,
                endings,
                ..
            },
        ) = (self.faults.subscribe(), born);
        let hears = move |faults: &Faults| {
            !(faults.deaf && path.contains(faults.only)) && faults.deafenings == deafenings
        };
        let gone = json!({"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired", "message": "too old"}});
        let farewell = futures::stream::once(async move {
            (expired.borrow().expiries != expiries).then(|| format!("{gone}\n").into())
        });
        events
            .filter(move |_| std::future::ready(hears(&hearing.borrow())))
            .take_until(async move {
                drop(
                    expiry
                        .wait_for(|faults| (faults.expiries, faults.endings) != (expiries, endings))
                        .await,
                );
            })
            .chain(farewell.filter_map(std::future::ready))
    }
}

fn refusal(code: u16, retry_after: u32) -> Result<Response<Body>> {
    let status = json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": format!("injected {code}")});
    Ok(Response::builder()
        .status(code)
        .header("Retry-After", retry_after)
        .body(Full::from(status.to_string()).boxed_unsync())?)
}
