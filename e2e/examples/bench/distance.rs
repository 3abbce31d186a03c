//! A gateway that makes one API server look like many distant clusters.
//!
//! Each cluster has a path of its own, and its lists and watches show only its own dashboard.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use e2e::control_plane::ControlPlane;
use http::{Request, Response, Uri, Version, header::HOST};
use http_body_util::{Either, Full};
use hyper::{
    body::{Bytes, Incoming},
    client::conn::http2,
    service::service_fn,
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use parking_lot::Mutex;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
    sync::{mpsc, watch},
    time::{Instant, sleep, sleep_until},
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::serving::LOGIN_PAGE;

pub const ONE_WAY: Duration = Duration::from_millis(150);

/// What all gateways have seen since it was last taken.
#[derive(Default)]
pub struct Tally {
    pub connections: Vec<Instant>,
    /// By cluster.
    pub requests: HashMap<String, usize>,
    pub probed: HashSet<String>,
    pub lists: usize,
}

/// Who answers the probes of the login page.
#[derive(Clone, Copy, PartialEq)]
pub enum Probes {
    ServiceProxy,
    /// Proxying those of 10,000 dashboards takes more than two cores can give.
    Gateway,
}

pub struct Gateway {
    pub url: String,
    /// While this is set, no byte passes.
    pub is_cut: watch::Sender<bool>,
    one_way: Duration,
    probes: Probes,
    server_port: u16,
    acceptor: TlsAcceptor,
    connector: TlsConnector,
    tally: Arc<Mutex<Tally>>,
}

pub fn dashboard_on(cluster: &str) -> String {
    format!("dash-{cluster}")
}

impl Gateway {
    pub fn start(
        plane: &ControlPlane,
        tally: &Arc<Mutex<Tally>>,
        one_way: Duration,
        probes: Probes,
    ) -> Result<Arc<Self>> {
        let mut serving = (**plane.serving.acceptor()?.config()).clone();
        serving.alpn_protocols = vec!["h2".into(), "http/1.1".into()];
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(
            plane.authority.pem().as_bytes(),
        )?)?;
        let mut asking =
            rustls::ClientConfig::builder_with_provider(serving.crypto_provider().clone())
                .with_safe_default_protocol_versions()?
                .with_root_certificates(roots)
                .with_no_client_auth();
        asking.alpn_protocols = vec!["h2".into()];

        let socket = TcpSocket::new_v4()?;
        socket.bind("127.0.0.1:0".parse()?)?;
        let listener = socket.listen(1024)?;
        let gateway = Arc::new(Self {
            url: format!("https://{}", listener.local_addr()?),
            is_cut: watch::Sender::new(false),
            one_way,
            probes,
            server_port: plane.port,
            acceptor: Arc::new(serving).into(),
            connector: Arc::new(asking).into(),
            tally: tally.clone(),
        });
        let server = gateway.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(server.clone().serve(client));
            }
        });
        Ok(gateway)
    }

    async fn serve(self: Arc<Self>, client: TcpStream) -> Result<()> {
        self.tally.lock().connections.push(Instant::now());
        client.set_nodelay(true)?;
        // TCP's own handshake.
        sleep(2 * self.one_way).await;
        let (near, far) = tokio::io::duplex(64 * 1024);
        let ((from_client, to_client), (from_far, to_far)) =
            (client.into_split(), tokio::io::split(near));
        tokio::select! {
            ended = self.carry(from_client, to_far) => ended,
            ended = self.carry(from_far, to_client) => ended,
            ended = self.answer(far) => ended,
        }
    }

    async fn carry(
        &self,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
    ) -> Result<()> {
        let (under_way, mut arrivals) = mpsc::unbounded_channel();
        let read = async move {
            let mut buffer = vec![0; 16 * 1024];
            while let length @ 1.. = from.read(&mut buffer).await? {
                under_way.send((Instant::now() + self.one_way, buffer[..length].to_vec()))?;
            }
            anyhow::Ok(())
        };
        let write = async {
            let mut is_cut = self.is_cut.subscribe();
            while let Some((time, bytes)) = arrivals.recv().await {
                sleep_until(time).await;
                drop(is_cut.wait_for(|is_cut| !is_cut).await?);
                to.write_all(&bytes).await?;
            }
            anyhow::Ok(())
        };
        tokio::try_join!(read, write).map(drop)
    }

    async fn answer(self: &Arc<Self>, client: tokio::io::DuplexStream) -> Result<()> {
        let client = self.acceptor.accept(client).await?;
        let server = TcpStream::connect(("127.0.0.1", self.server_port)).await?;
        server.set_nodelay(true)?;
        let server = self
            .connector
            .connect("localhost".try_into()?, server)
            .await?;
        let (sender, connection) =
            http2::handshake(TokioExecutor::new(), TokioIo::new(server)).await?;
        tokio::spawn(connection);
        let gateway = self.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let is_ours = gateway.probes == Probes::Gateway && is_a_probe(request.uri().path());
            let (mut sender, request) = (sender.clone(), gateway.redirect(request));
            async move {
                if is_ours {
                    let page = Full::new(Bytes::from_static(&LOGIN_PAGE));
                    return Ok(Response::new(Either::Left(page)));
                }
                anyhow::Ok(sender.send_request(request?).await?.map(Either::Right))
            }
        });
        auto::Builder::new(TokioExecutor::new())
            .serve_connection(TokioIo::new(client), service)
            .await
            .map_err(anyhow::Error::from_boxed)
    }

    fn redirect(&self, request: Request<Incoming>) -> Result<Request<Incoming>> {
        let (mut head, body) = request.into_parts();
        let (cluster, path) = head.uri.path()[1..].split_once('/').context("no cluster")?;
        let mut tally = self.tally.lock();
        *tally.requests.entry(cluster.into()).or_default() += 1;
        if is_a_probe(path) {
            tally.probed.insert(cluster.into());
        }
        let query = head.uri.query().unwrap_or_default();
        tally.lists += usize::from(query.contains("limit=") && !query.contains("watch="));
        drop(tally);
        let host = match head.headers.remove(HOST) {
            Some(host) => host.to_str()?.to_owned(),
            None => head.uri.authority().context("no host")?.to_string(),
        };
        head.uri = format!("https://{host}/{path}?{}", narrowed(&head.uri, cluster)).parse()?;
        head.version = Version::HTTP_2;
        Ok(Request::from_parts(head, body))
    }
}

fn is_a_probe(path: &str) -> bool {
    path.contains("/proxy/")
}

/// The query, but a list or a watch selects the cluster's own dashboard.
fn narrowed(url: &Uri, cluster: &str) -> String {
    let query = url::form_urlencoded::parse(url.query().unwrap_or_default().as_bytes());
    let mut pairs: HashMap<String, String> = query.into_owned().collect();
    if pairs.contains_key("limit") || pairs.contains_key("watch") {
        let selector = pairs.entry("labelSelector".into()).or_default();
        let own = format!(
            "{selector},openstack.c5c3.io/owner-name={}",
            dashboard_on(cluster)
        );
        *selector = own.trim_start_matches(',').into();
    }
    url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs)
        .finish()
}
