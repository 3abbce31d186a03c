//! The probes of each dashboard. They run on their own, spread over time and bounded for each
//! cluster, and wake a Horizon only when a result changes.

mod way;

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use http::Response;
use hyper::body::Bytes;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use tokio::time::Instant;

use self::way::{DirectClient, Miss, Way};
use super::{Controller, steps::HEALTH};
use crate::{
    api::{conditions::Finding, reason::Reason},
    clusters::{HUB, hub::StoredHorizon},
    k8s::jittered,
    meta::Key,
    render::exposure::{KEYSTONE_CHECK_PATH, LOGIN_PATH},
};

const WHILE_HEALTHY: Duration = Duration::from_secs(30);
const WHILE_FAILING: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Check {
    LoginPage,
    Keystone,
}

struct Probe {
    /// Also tells an answer to this probe from a late one to an earlier.
    asked: Instant,
    finding: Option<Finding>,
    /// The first probe was put off to a random time.
    unhurried: bool,
}

pub struct Probes {
    running: DashMap<(Key, Check), Probe>,
    direct: DirectClient,
}

impl Probes {
    pub fn new() -> Self {
        let direct = Client::builder(TokioExecutor::new())
            .pool_max_idle_per_host(0)
            .build_http();
        Self {
            running: DashMap::new(),
            direct,
        }
    }

    /// The latest result, or how long the first has been awaited. The first call starts the probing.
    pub fn result(
        &self,
        controller: &Arc<Controller>,
        horizon: &StoredHorizon,
        check: Check,
        unhurried: bool,
    ) -> Result<Finding, Duration> {
        let (queue, key) = (
            controller.lane(&horizon.cluster).probes.clone(),
            (horizon.key.clone(), check),
        );
        let start = || {
            let delay = if unhurried {
                WHILE_HEALTHY.mul_f64(fastrand::f64())
            } else {
                Duration::ZERO
            };
            queue.schedule(key.clone(), delay);
            Probe {
                asked: Instant::now(),
                finding: None,
                unhurried,
            }
        };
        let mut probe = self.running.entry(key.clone()).or_insert_with(start);
        // An edit since then has made a rollout wait for the result.
        if probe.unhurried && !unhurried && probe.finding.is_none() {
            *probe = start();
        }
        probe.finding.clone().ok_or(probe.asked.elapsed())
    }

    pub fn stop(&self, horizon: &Key, check: Check) {
        self.running.remove(&(horizon.clone(), check));
    }

    pub fn forget(&self, horizon: &Key) {
        [Check::LoginPage, Check::Keystone]
            .into_iter()
            .for_each(|check| self.stop(horizon, check));
    }
}

pub async fn run(controller: Arc<Controller>, key: Key, check: Check) -> Option<Duration> {
    let Some(horizon) = controller.hub.horizons.get(&key) else {
        controller.probes.forget(&key);
        return None;
    };
    let asked = controller.probes.running.get(&(key.clone(), check))?.asked;
    let Ok(session) = controller.session_for(&horizon.cluster, &key) else {
        return Some(jittered(WHILE_FAILING));
    };
    session.connection.traffic.permitted().await;

    let started = Instant::now();
    // A pod's own certificate is for its public name, which only the proxy doesn't mind.
    let has_tls = horizon.spec.as_ref().is_ok_and(|spec| spec.tls.is_some());
    let proxy = Way::proxy(
        &session.connection,
        if has_tls { "https" } else { "http" },
        &key,
    );
    let path = if check == Check::Keystone {
        KEYSTONE_CHECK_PATH
    } else {
        LOGIN_PATH
    };
    let is_direct = &*horizon.cluster == HUB && !has_tls;
    let mut answer = if is_direct {
        Way::direct(&controller.probes.direct, &key).get(path).await
    } else {
        proxy.get(path).await
    };
    // Outside its cluster, the operator reaches the hub's Services as it does a target's.
    if matches!(answer, Err(Miss::NoSuchHost)) && !controller.options.in_cluster {
        answer = proxy.get(path).await;
    }
    HEALTH.observe(started);

    let finding = if check == Check::Keystone {
        judge_keystone(answer)
    } else {
        judge(answer)
    };
    let Some(finding) = finding.filter(|_| !session.connection.closed.is_cancelled()) else {
        return Some(jittered(WHILE_FAILING));
    };
    let period = if finding.holds {
        WHILE_HEALTHY
    } else {
        WHILE_FAILING
    };
    let previous = controller
        .probes
        .running
        .get_mut(&(key, check))
        .filter(|probe| probe.asked == asked)?
        .finding
        .replace(finding.clone());
    if previous != Some(finding) {
        controller.wake(&horizon);
    }
    Some(jittered(period))
}

fn judge(answer: Result<Response<Bytes>, Miss>) -> Option<Finding> {
    Some(match answer.map(|response| response.status()) {
        Ok(status) if status.is_success() => {
            Finding::yes(Reason::APIHealthy, "the login page answers")
        }
        Ok(status) => Finding::no(
            Reason::APIUnhealthy,
            format!("the login page answers HTTP {status}; see the pods' logs"),
        ),
        Err(Miss::NoSuchHost) => Finding::no(
            Reason::EndpointNotReady,
            "the Service's name doesn't resolve; check the cluster's DNS",
        ),
        Err(Miss::NoEndpoints) => Finding::no(
            Reason::EndpointNotReady,
            "the Service has no ready endpoint yet",
        ),
        Err(Miss::Timeout) => Finding::no(
            Reason::HealthCheckTimeout,
            "the login page gave no answer within 10 s; check the pods and the network to them",
        ),
        Err(Miss::Connection(cause)) => Finding::no(
            Reason::ConnectionFailed,
            format!("can't connect to the pods ({cause}); check them and the network to them"),
        ),
        Err(Miss::ProxyRefused(why)) => Finding::no(
            HEALTH.failure,
            format!("the API server refuses the probe ({why}); grant get on services/proxy"),
        ),
        Err(Miss::Inconclusive) => return None,
    })
}

/// The words are those of `render/snippets/keystone_check.py`.
fn judge_keystone(answer: Result<Response<Bytes>, Miss>) -> Option<Finding> {
    Some(match answer.as_ref().map(|response| &response.body()[..]) {
        Ok(b"ok") => Finding::yes(Reason::KeystoneAnswers, "a pod reaches Keystone"),
        Ok(b"untrusted") => Finding::no(
            Reason::KeystoneUntrusted,
            "the pods don't trust Keystone's certificate; set spec.caBundleRef",
        ),
        Ok(b"unreachable") => Finding::no(
            Reason::KeystoneUnreachable,
            "the pods can't connect to spec.keystoneEndpoint; check it, and any NetworkPolicy",
        ),
        Ok(b"foreign") => Finding::no(
            Reason::NotKeystone,
            "what answers at spec.keystoneEndpoint is not Keystone's API; check the URL",
        ),
        Ok(_) => Finding::no(
            Reason::KeystoneCheckFailed,
            "the pods don't serve the check; see their logs",
        ),
        Err(_) => Finding::no(
            Reason::KeystoneCheckFailed,
            format!("the pods can't be asked: {}", judge(answer)?.message),
        ),
    })
}

#[cfg(test)]
mod tests;
