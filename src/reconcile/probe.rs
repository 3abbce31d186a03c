//! The login-page probe: direct on the hub, through the API server's service proxy on a target.

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use http::{Request, Response, Uri, header};
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::{Body, Bytes};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use tokio::time::Instant;

use super::{Controller, steps::HEALTH};
use crate::{
    api::{
        conditions::Finding,
        kinds::{self, Key},
    },
    cluster::{
        HUB,
        client::{Connection, root_cause},
        hub::StoredHorizon,
    },
    render::{LOGIN_PATH, PORT, PROBE_HOST},
    runtime::jittered,
};

pub const HEALTHY: &str = "APIHealthy";

const DEADLINE: Duration = Duration::from_secs(10);
const WHILE_HEALTHY: Duration = Duration::from_secs(30);
const WHILE_FAILING: Duration = Duration::from_secs(5);
const MAX_REDIRECTS: usize = 5;
const MAX_BODY_BYTES: usize = 4096;

pub struct Probes {
    results: DashMap<Key, Result<Finding, Instant>>,
    direct: Client<HttpConnector, Empty<Bytes>>,
}

impl Probes {
    pub fn new() -> Self {
        let direct = Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build_http();
        Self { results: DashMap::new(), direct }
    }

    /// The latest result, or how long the first has been awaited. The first call starts the probing.
    pub fn result(
        &self,
        controller: &Arc<Controller>,
        horizon: &StoredHorizon,
        unhurried: bool,
    ) -> Result<Finding, Duration> {
        let queue = controller.lane(&horizon.cluster).probes.clone();
        let result = self.results.entry(horizon.key.clone()).or_insert_with(|| {
            queue.schedule(
                horizon.key.clone(),
                if unhurried { WHILE_HEALTHY.mul_f64(fastrand::f64()) } else { Duration::ZERO },
            );
            Err(Instant::now())
        });
        result.clone().map_err(|asked| asked.elapsed())
    }

    pub fn forget(&self, horizon: &Key) {
        self.results.remove(horizon);
    }
}

/// Probes once, and wakes the Horizon if the result has changed.
pub async fn run(controller: Arc<Controller>, key: Key) -> Option<Duration> {
    let Some(horizon) = controller.hub.horizons.get(&key) else {
        controller.probes.forget(&key);
        return None;
    };
    controller.probes.results.get(&key)?;
    let Ok(session) = controller.session_for(&horizon.cluster, &key) else {
        return Some(jittered(WHILE_FAILING));
    };
    session.connection.traffic.permitted().await;
    let started = Instant::now();
    let (direct, proxy) =
        (Way::direct(&controller.probes.direct, &key), Way::proxy(&session.connection, &key));
    let mut answer = if &*horizon.cluster == HUB {
        direct.get(LOGIN_PATH).await
    } else {
        proxy.get(LOGIN_PATH).await
    };
    // Outside its cluster, the operator reaches the hub's Services as it does a target's.
    if matches!(answer, Err(Miss::NoSuchHost)) && !controller.options.in_cluster {
        answer = proxy.get(LOGIN_PATH).await;
    }
    HEALTH.observe(started);

    let Some(finding) = judge(answer).filter(|_| !session.connection.closed.is_cancelled()) else {
        return Some(jittered(WHILE_FAILING));
    };
    let period = if finding.holds { WHILE_HEALTHY } else { WHILE_FAILING };
    let previous =
        std::mem::replace(&mut *controller.probes.results.get_mut(&key)?, Ok(finding.clone()));
    if previous != Ok(finding) {
        controller.wake(&horizon);
    }
    Some(jittered(period))
}

/// Why no page came.
#[derive(Debug, PartialEq)]
enum Miss {
    NoSuchHost,
    NoEndpoints,
    Timeout,
    Connection(String),
    ProxyRefused(String),
    /// The API server had trouble of its own, which says nothing of the dashboard.
    Inconclusive,
}

fn judge(answer: Result<Response<Bytes>, Miss>) -> Option<Finding> {
    Some(match answer.map(|response| response.status()) {
        Ok(status) if status.is_success() => Finding::yes(HEALTHY, "the login page answers"),
        Ok(status) => Finding::no(
            "APIUnhealthy",
            format!("the login page answers HTTP {status}; see the pods' logs"),
        ),
        Err(Miss::NoSuchHost) => Finding::no(
            "EndpointNotReady",
            "the Service's name doesn't resolve; check the cluster's DNS",
        ),
        Err(Miss::NoEndpoints) => {
            Finding::no("EndpointNotReady", "the Service has no ready endpoint yet")
        }
        Err(Miss::Timeout) => Finding::no(
            "HealthCheckTimeout",
            "the login page gave no answer within 10 s; check the pods and the network to them",
        ),
        Err(Miss::Connection(cause)) => Finding::no(
            "ConnectionFailed",
            format!("can't connect to the pods ({cause}); check them and the network to them"),
        ),
        Err(Miss::ProxyRefused(why)) => Finding::no(
            HEALTH.failure,
            format!("the API server refuses the probe ({why}); grant get on services/proxy"),
        ),
        Err(Miss::Inconclusive) => return None,
    })
}

/// A way to a dashboard's pages. `root` comes before each path.
struct Way<'a> {
    root: String,
    via: Via<'a>,
}

enum Via<'a> {
    Direct(&'a Client<HttpConnector, Empty<Bytes>>),
    Proxy(&'a Connection),
}

impl<'a> Way<'a> {
    fn direct(
        client: &'a Client<HttpConnector, Empty<Bytes>>,
        Key { namespace, name }: &Key,
    ) -> Self {
        Self {
            root: format!("http://{name}.{namespace}.svc.cluster.local:{PORT}"),
            via: Via::Direct(client),
        }
    }

    fn proxy(connection: &'a Connection, Key { namespace, name }: &Key) -> Self {
        Self {
            root: format!("{}/http:{name}:{PORT}/proxy", kinds::SERVICE.path(namespace)),
            via: Via::Proxy(connection),
        }
    }

    async fn get(&self, path: &str) -> Result<Response<Bytes>, Miss> {
        let follow = async {
            let mut response = self.request(path).await?;
            for _ in 0..MAX_REDIRECTS {
                let Some(path) = self.redirect(&response) else { break };
                response = self.request(&path).await?;
            }
            Ok(response)
        };
        tokio::time::timeout(DEADLINE, follow).await.unwrap_or(Err(Miss::Timeout))
    }

    /// Where a redirect leads, if within this dashboard. A pod must not steer our credential.
    fn redirect(&self, response: &Response<Bytes>) -> Option<String> {
        let location = response
            .headers()
            .get(header::LOCATION)
            .filter(|_| response.status().is_redirection())?;
        let (location, root): (Uri, Uri) =
            (location.to_str().ok()?.parse().ok()?, self.root.parse().ok()?);
        let is_same_host =
            location.host().is_none_or(|host| host == root.host().unwrap_or(PROBE_HOST));
        let path =
            location.path_and_query()?.as_str().strip_prefix(root.path().trim_end_matches('/'))?;
        let is_plain = path.starts_with('/')
            && !path.starts_with("//")
            && !location.path().contains(['.', '%']);
        (is_same_host && is_plain).then(|| path.into())
    }

    async fn request(&self, path: &str) -> Result<Response<Bytes>, Miss> {
        let request = Request::get(format!("{}{path}", self.root));
        match self.via {
            Via::Direct(client) => {
                let request = request.body(Empty::new()).map_err(|_| Miss::Inconclusive)?;
                let response =
                    client.request(request).await.map_err(|error| match root_cause(&error) {
                        cause if cause.contains("lookup address") => Miss::NoSuchHost,
                        cause => Miss::Connection(cause),
                    })?;
                Ok(with_short_body(response).await)
            }
            Via::Proxy(connection) => {
                let request = request
                    .header(header::HOST, PROBE_HOST)
                    .extension("probe")
                    .body(kube::client::Body::empty());
                let response =
                    connection.client.send(request.map_err(|_| Miss::Inconclusive)?).await;
                let response = with_short_body(response.map_err(|_| Miss::Inconclusive)?).await;
                proxy_failure(&response).map_or(Ok(response), Err)
            }
        }
    }
}

/// A body over the limit is a page, which we don't read.
async fn with_short_body<B>(response: Response<B>) -> Response<Bytes>
where
    B: Body<Error: std::error::Error + Send + Sync + 'static>,
{
    let (head, body) = response.into_parts();
    let body = Limited::new(body, MAX_BODY_BYTES).collect().await;
    Response::from_parts(head, body.map(|body| body.to_bytes()).unwrap_or_default())
}

/// The API server's own answers are Status objects; the dashboard's are not.
fn proxy_failure(response: &Response<Bytes>) -> Option<Miss> {
    if response.status() == http::StatusCode::TOO_MANY_REQUESTS
        && response.headers().contains_key("x-kubernetes-pf-flowschema-uid")
    {
        return Some(Miss::Inconclusive);
    }
    let status = serde_json::from_slice::<serde_json::Value>(response.body())
        .ok()
        .filter(|body| body["kind"] == "Status")?;
    let message = status["message"].as_str().unwrap_or_default();
    Some(match response.status().as_u16() {
        403 => Miss::ProxyRefused(message.into()),
        code if code == 404 || message.contains("no endpoints") => Miss::NoEndpoints,
        // The rest of the message names a pod's address, which would change the status each time.
        _ if message.contains("trying to reach service") => {
            Miss::Connection(message.rsplit(": ").next().unwrap_or_default().into())
        }
        _ => Miss::Inconclusive,
    })
}

#[cfg(test)]
mod tests;
