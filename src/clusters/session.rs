//! One unbroken stretch of contact with a cluster, and the heartbeat that ends it.
//!
//! A watch can't tell that its peer is dead, so the first heartbeat without an answer closes every
//! connection of the session. The next session lists everything anew.

use std::{collections::BTreeSet, time::Duration};

use k8s_openapi::apimachinery::pkg::{apis::meta::v1::APIGroupList, version::Info};
use parking_lot::RwLock;
use tokio::time::{sleep, timeout};

use super::{Notice, Notifier, caches::Caches};
use crate::{
    k8s::{
        client::{ApiError, Connection, ErrorKind, Object, Result},
        jittered,
    },
    meta::{Kind, kinds, names::short_hash},
};

const HEARTBEAT_PERIOD: Duration = Duration::from_secs(5);
const HEARTBEAT_DEADLINE: Duration = Duration::from_secs(8);
const CONNECT_DEADLINE: Duration = Duration::from_secs(5);
/// The least time between heartbeats, however many requests fail.
const HEARTBEAT_GAP: Duration = Duration::from_millis(500);
/// A server that answers with errors gets this many tries.
const TOLERATED_REFUSALS: u32 = 3;

const ID_FROM_URL: &str = "url-";

pub struct Session {
    pub connection: Connection,
    /// Tells this cluster from any other, under whatever name or address it is registered.
    pub cluster_id: String,
    pub version: String,
    served: RwLock<BTreeSet<&'static str>>,
    pub(super) by_namespace: bool,
    pub(super) caches: Caches,
    pub(super) notifier: Notifier,
}

/// Whether two different ids are sure to be two clusters, and not two addresses of one.
pub fn are_distinct(left: &str, right: &str) -> bool {
    left != right && !left.starts_with(ID_FROM_URL) && !right.starts_with(ID_FROM_URL)
}

/// Whether a registration's id changed for another reason than a change of its permissions.
pub fn has_moved(before: &str, now: &str) -> bool {
    before != now && before.starts_with(ID_FROM_URL) == now.starts_with(ID_FROM_URL)
}

impl Session {
    pub(super) async fn open(
        connection: Connection,
        url: &str,
        by_namespace: bool,
        notifier: Notifier,
    ) -> Result<Self> {
        let served = served_apis(&connection, CONNECT_DEADLINE).await?;
        let version: Info = connection.read("/version", CONNECT_DEADLINE).await?;
        let cluster_id = match connection
            .read::<Object>("/api/v1/namespaces/kube-system", CONNECT_DEADLINE)
            .await
        {
            Ok(namespace) => namespace.meta.uid,
            Err(error) if error.is_forbidden() => {
                format!("{ID_FROM_URL}{}", short_hash(url.trim_end_matches('/'), 16))
            }
            Err(error) => return Err(error),
        };
        let (version, served, caches) =
            (version.git_version, RwLock::new(served), Caches::default());
        Ok(Self {
            connection,
            cluster_id,
            version,
            served,
            by_namespace,
            caches,
            notifier,
        })
    }

    pub fn serves(&self, kind: Kind) -> bool {
        !kinds::OPTIONAL.contains(&kind) || self.served.read().contains(kind.api_version)
    }

    /// Returns when the cluster is lost. A heartbeat is a discovery, so new APIs are noticed too.
    pub(super) async fn heartbeat(&self) -> ApiError {
        let mut refusals = 0;
        loop {
            sleep(HEARTBEAT_GAP).await;
            if refusals == 0 {
                let _ = timeout(
                    jittered(HEARTBEAT_PERIOD),
                    self.connection.traffic.suspect.notified(),
                )
                .await;
            }
            match served_apis(&self.connection, HEARTBEAT_DEADLINE).await {
                Ok(served) => {
                    refusals = 0;
                    if std::mem::replace(&mut *self.served.write(), served.clone()) != served {
                        self.notifier.send(&Notice::Cluster);
                    }
                }
                Err(error) if error.kind == ErrorKind::Throttled => {}
                Err(error) if !error.is_unanswered() && refusals < TOLERATED_REFUSALS => {
                    refusals += 1
                }
                Err(error) => return error,
            }
        }
    }
}

async fn served_apis(
    connection: &Connection,
    deadline: Duration,
) -> Result<BTreeSet<&'static str>> {
    let list: APIGroupList = connection.read("/apis", deadline).await?;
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
