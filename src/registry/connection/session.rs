//! One unbroken stretch of contact with a cluster, and the heartbeat that ends it.
//!
//! A watch can't tell that its peer is dead, so the first heartbeat without an answer closes every
//! connection of the session. The next session lists everything anew.

use std::{collections::BTreeSet, sync::atomic::AtomicU64, time::Duration};

use futures::future::OptionFuture;
use k8s_openapi::apimachinery::pkg::{apis::meta::v1::APIGroupList, version::Info};
use parking_lot::RwLock;
use tokio::time::{Instant, sleep, timeout};

use super::{heartbeat::HeartbeatInterval, limiter::Limiter};
use crate::{
    client::{ClusterClient, cache::watches::Watches, in_step},
    meta::{ApiError, ErrorKind, Key, Kind, Object, Result, Scope, kinds},
    registry::identity,
};

const HEARTBEAT_DEADLINE: Duration = Duration::from_secs(8);
const CONNECT_DEADLINE: Duration = Duration::from_secs(5);
/// The least time between heartbeats, however many requests fail.
const HEARTBEAT_GAP: Duration = Duration::from_millis(500);
/// A server that answers with errors gets this many tries.
const TOLERATED_REFUSALS: u32 = 3;
/// A standby may become the leader at any time.
const LONGEST_PAUSE: Duration = Duration::from_secs(35);
const MOST_ID_CHARS: usize = 64;

#[derive(Clone, Copy)]
pub enum WatchScope {
    ClusterWide,
    /// For a credential, or an operator, that is limited to some namespaces.
    PerNamespace,
}

pub struct Session {
    pub client: ClusterClient,
    pub cluster_id: String,
    pub version: String,
    pub watches: Watches,
    /// Counts the times that a child there may have been left without a Horizon.
    pub signs_of_unclaimed: AtomicU64,
    /// The API versions of those `kinds::OPTIONAL` that the cluster serves.
    served: RwLock<BTreeSet<&'static str>>,
    watch_scope: WatchScope,
}

impl Session {
    pub async fn open(
        client: ClusterClient,
        limiter: Option<&Limiter>,
        url: &str,
        watch_scope: WatchScope,
    ) -> Result<Self> {
        let served = served_apis(&client, CONNECT_DEADLINE).await?;
        let _permit = OptionFuture::from(limiter.map(Limiter::permit)).await;
        let version: Info = client.read("/version", CONNECT_DEADLINE).await?;
        let kube_system: Result<Object> = client
            .read("/api/v1/namespaces/kube-system", CONNECT_DEADLINE)
            .await;
        let cluster_id = match kube_system {
            Ok(namespace) => namespace.meta.uid,
            Err(error) if error.is_forbidden() => identity::from_url(url),
            Err(error) => return Err(error),
        };
        let mask = client.state.mask();
        let short = |text: &str| mask.quote(text).chars().take(MOST_ID_CHARS).collect();
        Ok(Self {
            watches: Watches::new(client.clone()),
            client,
            signs_of_unclaimed: AtomicU64::new(0),
            cluster_id: short(&cluster_id),
            version: short(&version.git_version),
            served: RwLock::new(served),
            watch_scope,
        })
    }

    pub fn serves(&self, kind: Kind) -> bool {
        !kinds::OPTIONAL.contains(&kind) || self.served.read().contains(kind.api_version)
    }

    /// What to watch in order to see `key`.
    pub fn scope_around(&self, key: &Key) -> Scope {
        match self.watch_scope {
            WatchScope::ClusterWide => Scope::Cluster,
            WatchScope::PerNamespace => key.scope(),
        }
    }

    async fn wait_for_the_next_heartbeat(&self) {
        let (last, state) = (Instant::now(), &self.client.state);
        let mut interval = HeartbeatInterval::of(state);
        loop {
            let due_in = interval.due_in(last.elapsed(), state.last_success.lock().elapsed());
            if due_in.is_zero() {
                return;
            }
            // The jitter lets clusters that were connected together drift apart.
            let pause = due_in.min(LONGEST_PAUSE) + HEARTBEAT_GAP.mul_f64(fastrand::f64());
            if timeout(in_step(pause), state.heartbeat_now.notified())
                .await
                .is_ok()
            {
                return;
            }
            if interval != HeartbeatInterval::Short {
                interval = HeartbeatInterval::of(state);
            }
        }
    }

    /// Returns when the cluster is lost. A heartbeat is a discovery, so new APIs are noticed too.
    pub async fn heartbeat(&self, on_new_apis: impl Fn()) -> ApiError {
        let mut refusals = 0;
        loop {
            sleep(HEARTBEAT_GAP).await;
            if refusals == 0 {
                self.wait_for_the_next_heartbeat().await;
            }
            if let Some(error) = self.client.state.fatal_error.get() {
                return error.clone();
            }
            match Box::pin(served_apis(&self.client, HEARTBEAT_DEADLINE)).await {
                Ok(served) => {
                    refusals = 0;
                    if std::mem::replace(&mut *self.served.write(), served.clone()) != served {
                        on_new_apis();
                    }
                }
                Err(error) if error.kind == ErrorKind::Throttled => {}
                Err(error) if !error.is_unanswered() && refusals < TOLERATED_REFUSALS => {
                    refusals += 1;
                }
                Err(error) => return error,
            }
        }
    }
}

async fn served_apis(client: &ClusterClient, deadline: Duration) -> Result<BTreeSet<&'static str>> {
    let list: APIGroupList = client.read("/apis", deadline).await?;
    let is_listed = |api: &&str| {
        list.groups
            .iter()
            .flat_map(|group| &group.versions)
            .any(|v| v.group_version == *api)
    };
    Ok(kinds::OPTIONAL
        .iter()
        .map(|kind| kind.api_version)
        .filter(is_listed)
        .collect())
}
