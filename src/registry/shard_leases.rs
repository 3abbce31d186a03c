//! Which shards are running, by their Leases. Without its shard, a Horizon's status is only what was
//! last seen.

use std::{sync::Arc, time::Duration};

use dashmap::DashSet;
use k8s_openapi::{api::coordination::v1::LeaseSpec, jiff::Timestamp};
use tokio::time::{Instant, sleep};

use super::{connection::cluster::ClusterConnection, shard::Shard};
use crate::{
    api::{Health, Reason, fleet::health::Cause},
    client::{
        Cache, ListWatch,
        lease::{self, LEASE_SECONDS},
    },
    meta::{Labels, Object, Result, Scope, kinds},
};

/// On a Lease: the `--shard-selector` of its holder.
pub const SELECTOR: &str = "horizon.c5c3.io/shard-selector";
const LEASE: Duration = Duration::from_secs(LEASE_SECONDS as u64);
const CHECK_PERIOD: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct ShardLease {
    shard: Shard,
    pub is_running: bool,
    /// By its holder's clock.
    pub renewed_at: Option<Timestamp>,
}

impl ShardLease {
    /// `was_renewed` if that has just been seen, which counts whatever the clocks say.
    pub fn of(lease: &Object, was_renewed: bool, now: Timestamp) -> Self {
        let spec: LeaseSpec = lease.spec().unwrap_or_default();
        let is_held = spec.holder_identity.is_some_and(|it| !it.is_empty());
        let renewed_at = spec.renew_time.map(|time| time.0);
        let is_fresh =
            renewed_at.is_some_and(|at| now.duration_since(at).as_secs() < LEASE_SECONDS.into());
        let selector = lease.meta.annotation(SELECTOR).unwrap_or_default();
        Self {
            shard: selector.parse().unwrap_or_default(),
            is_running: is_held && (is_fresh || was_renewed),
            renewed_at,
        }
    }
}

/// The health of every Horizon on the cluster with these labels, if no shard runs for it.
pub fn without_a_shard(leases: &[ShardLease], labels: &Labels) -> Option<Health> {
    let its_own = || leases.iter().filter(|lease| lease.shard.owns(labels));
    if its_own().any(|lease| lease.is_running) {
        return None;
    }
    let message = if its_own().next().is_some() {
        "the operator's shard for its cluster has stopped; start it again"
    } else {
        "no shard of the operator holds a Lease for its cluster; check the registration's labels \
         against each --shard-selector"
    };
    Some(Health::Unknown(Cause {
        reason: Reason::NotReconciled.to_string(),
        message: message.into(),
        since: its_own().filter_map(|lease| lease.renewed_at).max(),
    }))
}

/// Follows the Leases of the operator's own namespace.
#[derive(Clone)]
pub struct ShardLeases(Arc<Cache<(ShardLease, Instant)>>);

impl ShardLeases {
    pub fn follow(hub: &ClusterConnection, namespace: &str) -> Self {
        let known = DashSet::new();
        let cache = Cache::new(move |lease| {
            let was_renewed = !known.insert(lease.meta.uid.clone());
            let lease = ShardLease::of(lease, was_renewed, Timestamp::now());
            Some((lease, Instant::now()))
        });
        let source = ListWatch::new(kinds::LEASE, Scope::namespace(namespace));
        hub.follow(&cache, source.labelled(lease::LABEL));
        Self(cache)
    }

    /// A Lease lapses by this process's own clock, from when it was last seen to change.
    pub async fn read(&self) -> Result<Vec<ShardLease>> {
        self.0.listed().await?;
        let all = self.0.values().into_iter().map(|seen| ShardLease {
            is_running: seen.0.is_running && seen.1.elapsed() < LEASE,
            ..seen.0.clone()
        });
        Ok(all.collect())
    }

    /// Calls `listener` whenever a shard has started or stopped. Never returns.
    pub async fn on_change(self, listener: impl Fn()) {
        let mut before = None;
        loop {
            let leases = self.read().await.ok();
            let running = leases.map(|all| all.iter().map(|it| it.is_running).collect::<Vec<_>>());
            if running != before {
                before = running;
                listener();
            }
            sleep(CHECK_PERIOD).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{fixtures::object, meta::labels};

    #[test]
    fn a_cluster_is_reconciled_while_a_shard_that_selects_it_holds_its_lease() {
        let now = "2026-01-01T12:00:00Z".parse().unwrap();
        let lease = |selector: &str, holder: &str| {
            let spec =
                json!({"holderIdentity": holder, "renewTime": "2026-01-01T11:59:59.000000Z"});
            let lease = json!({"metadata": {"annotations": {SELECTOR: selector}}, "spec": spec});
            ShardLease::of(&object(&lease), false, now)
        };
        let leases = [
            lease("!shard", "a"),
            lease("shard=east", "b"),
            lease("shard=west", ""),
        ];
        for (shard, expected) in [
            ("east", "running"),
            ("west", "has stopped"),
            ("north", "no shard"),
        ] {
            let health = without_a_shard(&leases, &labels::of([("shard", shard)]));
            let found = health.map_or("running".into(), |it| it.cause().unwrap().message.clone());
            assert!(found.contains(expected), "{shard}: {found}");
        }
    }
}
