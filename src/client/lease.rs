//! Leader election on a Lease. Expiry is judged by this process's own monotonic clock, from when
//! it last saw the Lease change, so no two clocks are ever compared.

use std::time::Duration;

use k8s_openapi::{
    api::coordination::v1::{self, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{
    Api, ResourceExt,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{cluster_client::ClusterClient, state::Fence};
use crate::meta::{Key, Labels, Result, labels};

/// By this, commands find the Leases, in whichever namespace the operator runs.
pub const LABEL: &str = "horizon.c5c3.io/leader";
pub const LEASE_SECONDS: i32 = 15;
/// The leader stops writing this long after its last renewal, well before the Lease lapses.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
pub const RENEW_PERIOD: Duration = Duration::from_secs(2);
const POLL_PERIOD: Duration = Duration::from_secs(1);
const ATTEMPT_DEADLINE: Duration = Duration::from_secs(4);

pub struct Lease {
    client: ClusterClient,
    key: Key,
    annotations: Labels,
    identity: String,
    fence: Fence,
    /// The version that was last seen, and since when.
    seen_version: Option<String>,
    seen_since: Instant,
    leads_until: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Leader {
    We,
    Another,
    /// The server didn't say.
    Unknown,
}

impl Lease {
    pub fn new(client: ClusterClient, key: Key, annotations: Labels, fence: Fence) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "horizon-operator".into());
        let identity = format!("{host}_{:016x}", fastrand::u64(..));
        let now = Instant::now();
        fence.allow_until(now);
        Self {
            client,
            key,
            annotations,
            identity,
            fence,
            seen_version: None,
            seen_since: now,
            leads_until: now,
        }
    }

    pub async fn acquire(&mut self) {
        tracing::info!(lease = %self.key, identity = self.identity, "waiting to lead");
        while self.attempt().await != Leader::We {
            sleep(POLL_PERIOD).await;
        }
        tracing::info!(lease = %self.key, "leading");
    }

    /// Returns when leadership is lost.
    pub async fn hold(&mut self) {
        loop {
            let deadline = self.leads_until;
            let renewal = async {
                sleep(RENEW_PERIOD).await;
                self.attempt().await
            };
            let leader = timeout_at(deadline, renewal).await;
            if matches!(leader, Err(_) | Ok(Leader::Another)) {
                self.fence.allow_until(Instant::now());
                return;
            }
        }
    }

    /// Lets a standby lead at once.
    pub async fn release(&mut self) {
        self.fence.allow_until(Instant::now());
        if !matches!(timeout(ATTEMPT_DEADLINE, self.vacate()).await, Ok(Ok(()))) {
            tracing::warn!(lease = %self.key, "can't release the Lease; it will lapse");
        }
    }

    fn api(&self) -> Api<v1::Lease> {
        Api::namespaced(self.client.kube.clone(), &self.key.namespace)
    }

    async fn vacate(&self) -> Result<()> {
        if let Some(lease) = self.api().get_opt(&self.key.name).await?
            && lease.spec.as_ref().is_some_and(|spec| self.is_ours(spec))
        {
            let patch = Patch::Merge(json!({
                "metadata": {"resourceVersion": lease.resource_version()},
                "spec": {"holderIdentity": ""},
            }));
            self.api()
                .patch(&self.key.name, &PatchParams::default(), &patch)
                .await?;
        }
        Ok(())
    }

    async fn attempt(&mut self) -> Leader {
        let started = Instant::now();
        let leader = match timeout(ATTEMPT_DEADLINE, self.take_or_renew()).await {
            Ok(Ok(leader)) => leader,
            Ok(Err(error)) => {
                tracing::warn!(lease = %self.key, %error, "can't update the Lease");
                Leader::Unknown
            }
            Err(_) => {
                // An open connection may have gone silent, while a new one would work.
                if let Ok(fresh) = ClusterClient::standalone(self.client.state.config.clone()) {
                    self.client = fresh;
                }
                Leader::Unknown
            }
        };
        if leader == Leader::We {
            self.leads_until = started + RENEW_DEADLINE;
            self.fence.allow_until(self.leads_until);
        }
        leader
    }

    async fn take_or_renew(&mut self) -> Result<Leader> {
        let (api, name) = (self.api(), self.key.name.to_string());
        let stored = api.get_opt(&name).await?;
        let version = stored.as_ref().and_then(ResourceExt::resource_version);
        if version.is_some() && self.seen_version != version {
            self.seen_version.clone_from(&version);
            self.seen_since = Instant::now();
        }
        let mut spec = stored
            .as_ref()
            .and_then(|it| it.spec.clone())
            .unwrap_or_default();
        let now = MicroTime(Timestamp::now());
        if !self.is_ours(&spec) {
            // A Lease that was deleted may still have a leader, who hasn't noticed yet.
            let vanished_under_another = stored.is_none()
                && self.seen_version.is_some()
                && self.leads_until < Instant::now();
            let has_holder = !spec
                .holder_identity
                .as_deref()
                .unwrap_or_default()
                .is_empty();
            if (has_holder || vanished_under_another) && !self.has_lapsed(&spec) {
                return Ok(Leader::Another);
            }
            let transitions = spec.lease_transitions.unwrap_or(-1).saturating_add(1);
            spec.lease_transitions = Some(transitions);
            spec.acquire_time = Some(now.clone());
        }
        spec.holder_identity = Some(self.identity.clone());
        spec.lease_duration_seconds = Some(LEASE_SECONDS);
        spec.renew_time = Some(now);

        let lease = v1::Lease {
            metadata: ObjectMeta {
                name: Some(name.clone()),
                labels: Some(labels::of([(LABEL, "true")])),
                annotations: Some(self.annotations.clone()),
                resource_version: version,
                ..ObjectMeta::default()
            },
            spec: Some(spec),
        };
        match stored {
            Some(_) => {
                api.patch(&name, &PatchParams::default(), &Patch::Merge(lease))
                    .await?
            }
            None => api.create(&PostParams::default(), &lease).await?,
        };
        Ok(Leader::We)
    }

    fn is_ours(&self, spec: &LeaseSpec) -> bool {
        spec.holder_identity.as_ref() == Some(&self.identity)
    }

    fn has_lapsed(&self, spec: &LeaseSpec) -> bool {
        let seconds = spec.lease_duration_seconds.unwrap_or(LEASE_SECONDS);
        self.seen_since.elapsed() >= Duration::from_secs(seconds.unsigned_abs().into())
    }
}
