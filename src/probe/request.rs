//! How a probe gets to a dashboard: directly, or through the API server's service proxy.

use std::{sync::LazyLock, time::Duration};

use http::{Request, Response, Uri, header};
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::{Body, Bytes};
use hyper_util::{
    client::legacy::{self, Client, connect::HttpConnector},
    rt::TokioExecutor,
};

use crate::{
    client::{ClusterClient, PROBE, root_cause},
    meta::{Key, kinds},
    render::exposure::{PORT, PROBE_HOST},
};

const DEADLINE: Duration = Duration::from_secs(10);
const TOKEN_HEADER: &str = "x-horizon-report-token";
const MAX_REDIRECTS: usize = 5;
/// A login page or a report fits. A body that is not read to its end costs its connection.
const MAX_BODY_BYTES: usize = 128 * 1024;

static DIRECT: LazyLock<Client<HttpConnector, Empty<Bytes>>> = LazyLock::new(|| {
    Client::builder(TokioExecutor::new())
        .pool_max_idle_per_host(0)
        .build_http()
});

/// Why no page came.
#[derive(Debug, PartialEq)]
pub enum ProbeError {
    NoSuchHost,
    NoEndpoints,
    Timeout,
    Connection(String),
    ProxyRefused(String),
    /// The API server had trouble of its own, which says nothing of the dashboard.
    Inconclusive,
}

/// Leads to a dashboard's pages. `root` comes before each path.
pub struct Route<'a> {
    pub(super) root: String,
    pub(super) via: Via<'a>,
    pub(super) report_token: Option<&'a str>,
}

pub(super) enum Via<'a> {
    Direct,
    Proxy(&'a ClusterClient),
    /// The same, with the `Host` that a proxy in front of the API server routes by.
    FrontedProxy(&'a ClusterClient),
}

impl<'a> Route<'a> {
    /// The pod's search path completes the name, whatever the cluster's domain is.
    pub fn direct(Key { namespace, name }: &Key) -> Self {
        Self {
            root: format!("http://{name}.{namespace}.svc:{PORT}"),
            via: Via::Direct,
            report_token: None,
        }
    }

    pub fn proxy(client: &'a ClusterClient, scheme: &str, service: &Key) -> Self {
        Self {
            root: format!(
                "{}/{scheme}:{}:{PORT}/proxy",
                kinds::SERVICE.path(&service.scope()),
                service.name
            ),
            via: Via::Proxy(client),
            report_token: None,
        }
    }

    pub fn asking_for_the_report(self, report_token: Option<&'a str>) -> Self {
        Self {
            report_token,
            ..self
        }
    }

    pub fn with_the_server_s_host(self) -> Self {
        match self.via {
            Via::Proxy(client) => Self {
                via: Via::FrontedProxy(client),
                ..self
            },
            _ => self,
        }
    }

    pub async fn get(&self, path: &str) -> Result<Response<Bytes>, ProbeError> {
        let follow = async {
            let mut response = self.request(path).await?;
            for _ in 0..MAX_REDIRECTS {
                let Some(path) = self.redirect(&response) else {
                    break;
                };
                response = self.request(&path).await?;
            }
            Ok(response)
        };
        tokio::time::timeout(DEADLINE, follow)
            .await
            .unwrap_or(Err(ProbeError::Timeout))
    }

    /// Where a redirect leads, if within this dashboard. A pod must not steer our credential.
    pub(super) fn redirect(&self, response: &Response<Bytes>) -> Option<String> {
        if !response.status().is_redirection() {
            return None;
        }
        let location = response.headers().get(header::LOCATION)?;
        let location: Uri = location.to_str().ok()?.parse().ok()?;
        let root: Uri = self.root.parse().ok()?;
        let is_same_host = location
            .host()
            .is_none_or(|host| host == PROBE_HOST || Some(host) == root.host());
        let path = location
            .path_and_query()?
            .as_str()
            .strip_prefix(root.path().trim_end_matches('/'))?;
        let is_plain = path.starts_with('/')
            && !path.starts_with("//")
            && !location.path().contains(['.', '%']);
        (is_same_host && is_plain).then(|| path.into())
    }

    async fn request(&self, path: &str) -> Result<Response<Bytes>, ProbeError> {
        let mut request = Request::get(format!("{}{path}", self.root));
        if !matches!(self.via, Via::FrontedProxy(_)) {
            request = request.header(header::HOST, PROBE_HOST);
        }
        if let Some(token) = self.report_token {
            request = request.header(TOKEN_HEADER, token);
        }
        match self.via {
            Via::Direct => {
                let request = request
                    .body(Empty::new())
                    .map_err(|_| ProbeError::Inconclusive)?;
                let response = DIRECT
                    .request(request)
                    .await
                    .map_err(|error| direct_failure(&error))?;
                Ok(with_short_body(response).await)
            }
            Via::Proxy(client) | Via::FrontedProxy(client) => {
                let request = request.extension(PROBE).body(kube::client::Body::empty());
                let response = client
                    .kube
                    .send(request.map_err(|_| ProbeError::Inconclusive)?)
                    .await;
                let response =
                    with_short_body(response.map_err(|_| ProbeError::Inconclusive)?).await;
                match proxy_failure(&response) {
                    Some(miss) => Err(miss),
                    None => Ok(response),
                }
            }
        }
    }
}

/// The resolver's error has no kind of its own, only its text.
fn direct_failure(error: &legacy::Error) -> ProbeError {
    let cause = root_cause(error);
    if cause.contains("lookup address") {
        ProbeError::NoSuchHost
    } else {
        ProbeError::Connection(cause)
    }
}

/// Only the start of the body is kept.
async fn with_short_body<B>(response: Response<B>) -> Response<Bytes>
where
    B: Body<Data = Bytes, Error: std::error::Error + Send + Sync + 'static> + Unpin,
{
    let (head, body) = response.into_parts();
    let (mut body, mut start) = (Limited::new(body, MAX_BODY_BYTES), Vec::new());
    while let Some(Ok(frame)) = body.frame().await {
        if let Some(chunk) = frame.data_ref() {
            start.extend_from_slice(chunk);
        }
    }
    Response::from_parts(head, start.into())
}

/// The API server's own answers are Status objects; the dashboard's are not.
fn proxy_failure(response: &Response<Bytes>) -> Option<ProbeError> {
    if response.status() == http::StatusCode::TOO_MANY_REQUESTS
        && response
            .headers()
            .contains_key("x-kubernetes-pf-flowschema-uid")
    {
        return Some(ProbeError::Inconclusive);
    }
    let status = serde_json::from_slice::<serde_json::Value>(response.body())
        .ok()
        .filter(|body| body["kind"] == "Status")?;
    let message = status["message"].as_str().unwrap_or_default();
    Some(match response.status().as_u16() {
        403 => ProbeError::ProxyRefused(message.into()),
        code if code == 404 || message.contains("no endpoints") => ProbeError::NoEndpoints,
        // The rest of the message names a pod's address, which would change the status each time.
        _ if message.contains("trying to reach service") => {
            ProbeError::Connection(message.rsplit(": ").next().unwrap_or_default().into())
        }
        _ => ProbeError::Inconclusive,
    })
}
