//! Leader election on a Lease. Expiry is judged by this process's own monotonic clock, from when
//! it last saw the Lease change, so no two clocks are ever compared.

use std::time::Duration;

use k8s_openapi::{
    api::coordination::v1::LeaseSpec, apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp,
};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::client::{Connection, Fence, Object, Result};
use crate::meta::{Key, kinds};

const LEASE_SECONDS: i32 = 15;
/// The leader stops writing this long after its last renewal, well before the Lease lapses.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_PERIOD: Duration = Duration::from_secs(2);
const POLL_PERIOD: Duration = Duration::from_secs(1);
const ATTEMPT_DEADLINE: Duration = Duration::from_secs(4);

pub struct Lease {
    connection: Connection,
    key: Key,
    identity: String,
    fence: Fence,
    /// The version last seen, and since when.
    observed: (String, Instant),
    leads_until: Instant,
}

impl Lease {
    pub fn new(connection: Connection, key: Key, fence: Fence) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "horizon-operator".into());
        let (identity, now) = (format!("{host}_{:016x}", fastrand::u64(..)), Instant::now());
        fence.allow_until(now);
        Self {
            connection,
            key,
            identity,
            fence,
            observed: (String::new(), now),
            leads_until: now,
        }
    }

    pub async fn acquire(&mut self) {
        tracing::info!(lease = %self.key, identity = self.identity, "waiting to lead");
        while self.attempt().await != Some(true) {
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
            if matches!(
                timeout_at(deadline, renewal).await,
                Err(_) | Ok(Some(false))
            ) {
                return self.fence.allow_until(Instant::now());
            }
        }
    }

    /// Lets a standby lead at once.
    pub async fn release(&mut self) {
        self.fence.allow_until(Instant::now());
        let release = async {
            let held = self.connection.get(kinds::LEASE, &self.key).await?;
            let Some(held) = held
                .filter(|lease| spec_of(lease).holder_identity.as_ref() == Some(&self.identity))
            else {
                return Ok(());
            };
            let patch = json!({"metadata": {"resourceVersion": held.meta.resource_version}, "spec": {"holderIdentity": ""}});
            self.connection
                .merge(kinds::LEASE, &self.key, &patch)
                .await
                .map(drop)
        };
        if !matches!(timeout(ATTEMPT_DEADLINE, release).await, Ok(Ok(()))) {
            tracing::warn!(lease = %self.key, "can't release the Lease; it will lapse");
        }
    }

    /// Whether we lead; `None` if the server didn't say.
    async fn attempt(&mut self) -> Option<bool> {
        let started = Instant::now();
        let leads = timeout(ATTEMPT_DEADLINE, self.take_or_renew()).await.ok()?;
        let leads = leads
            .inspect_err(
                |error| tracing::warn!(lease = %self.key, %error, "can't update the Lease"),
            )
            .ok()?;
        if leads {
            self.leads_until = started + RENEW_DEADLINE;
            self.fence.allow_until(self.leads_until);
        }
        Some(leads)
    }

    async fn take_or_renew(&mut self) -> Result<bool> {
        let stored = self.connection.get(kinds::LEASE, &self.key).await?;
        let version = stored
            .as_ref()
            .map(|lease| lease.meta.resource_version.clone())
            .unwrap_or_default();
        let mut spec = stored.as_ref().map(spec_of).unwrap_or_default();
        let (now, is_ours) = (
            MicroTime(Timestamp::now()),
            spec.holder_identity.as_ref() == Some(&self.identity),
        );
        if stored.is_some() && self.observed.0 != version {
            self.observed = (version.clone(), Instant::now());
        }
        // A Lease that was deleted may still have a leader, who hasn't noticed yet.
        let vanished_under_another =
            stored.is_none() && !self.observed.0.is_empty() && self.leads_until < Instant::now();
        let is_held = spec
            .holder_identity
            .as_ref()
            .is_some_and(|holder| !holder.is_empty())
            || vanished_under_another;
        let duration = Duration::from_secs(
            spec.lease_duration_seconds
                .unwrap_or(LEASE_SECONDS)
                .unsigned_abs()
                .into(),
        );
        if !is_ours {
            if is_held && self.observed.1.elapsed() < duration {
                return Ok(false);
            }
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(
                spec.lease_transitions
                    .map_or(0, |count| count.saturating_add(1)),
            );
        }
        spec.holder_identity = Some(self.identity.clone());
        spec.lease_duration_seconds = Some(LEASE_SECONDS);
        spec.renew_time = Some(now);
        let lease =
            json!({"metadata": {"name": self.key.name, "resourceVersion": version}, "spec": spec});
        match stored {
            Some(_) => {
                self.connection
                    .merge(kinds::LEASE, &self.key, &lease)
                    .await?
            }
            None => {
                self.connection
                    .create(kinds::LEASE, &self.key.scope(), &lease)
                    .await?
            }
        };
        Ok(true)
    }
}

fn spec_of(lease: &Object) -> LeaseSpec {
    lease.spec().unwrap_or_default()
}
