//! Registration Secret in, live `Cluster` out: client, caches, capabilities and health.

pub mod access;
mod caches;
pub mod hub;
pub mod left_behind;
pub mod live;
pub mod pods;
pub mod registration;
pub mod registry;
pub mod session;
pub mod shard;
pub mod workload;

use std::{sync::Arc, time::Duration};

use kube::Config;
use parking_lot::RwLock;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    k8s::{
        cache::Cache,
        client::{self, ApiError, Connection, Fence, Traffic},
        jittered, spawn_until,
        watch::{self, Source},
    },
    meta::{Key, Kind},
};

pub use self::session::Session;

/// The hub's name among the clusters. No Secret can have it.
pub const HUB: &str = "";

/// A cluster may be away this long, as for a restart, before any status says so.
const GRACE: Duration = Duration::from_secs(4);
/// Each report rewrites the status of every Horizon there, so one that differs only in its words
/// waits this long.
const REWORDING_GAP: Duration = Duration::from_secs(10);
const RECONNECT_PERIOD: Duration = Duration::from_millis(1500);

/// Something changed on, or about, a cluster.
pub enum Notice {
    /// Its registration, its reachability, its APIs or a secret store.
    Cluster,
    /// A child of this Horizon.
    Child(Key),
    /// A user's Secret or ConfigMap.
    Referenced(Kind, Key),
}

type Subscriber = Box<dyn Fn(&str, &Notice) + Send + Sync>;

/// Hands notices to the subscribers, with the name of the cluster that they come from.
#[derive(Clone, Default)]
pub struct Notifier {
    cluster: Arc<str>,
    subscribers: Arc<RwLock<Vec<Subscriber>>>,
}

impl Notifier {
    pub fn subscribe(&self, subscriber: impl Fn(&str, &Notice) + Send + Sync + 'static) {
        self.subscribers.write().push(Box::new(subscriber));
    }

    fn about(&self, cluster: &str) -> Self {
        Self {
            cluster: cluster.into(),
            subscribers: self.subscribers.clone(),
        }
    }

    fn send(&self, notice: &Notice) {
        self.subscribers
            .read_recursive()
            .iter()
            .for_each(|subscriber| subscriber(&self.cluster, notice));
    }
}

#[derive(Clone)]
pub enum Link {
    /// Nothing is known yet, so nothing should be reported.
    Connecting,
    Up(Arc<Session>),
    Down(ApiError),
}

/// A cluster that we stay connected to, until this is dropped.
pub struct Cluster {
    link: tokio::sync::watch::Receiver<Link>,
    fence: Fence,
    stop: CancellationToken,
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

impl Cluster {
    /// With `by_namespace`, nothing is listed or watched cluster-wide.
    fn connect(
        config: Config,
        by_namespace: bool,
        notifier: Notifier,
        fence: Fence,
        stop: CancellationToken,
    ) -> Self {
        let (publish, link) = tokio::sync::watch::channel(Link::Connecting);
        let traffic = Traffic::new(Some(&notifier.cluster));
        let keeper = Keeper {
            config,
            by_namespace,
            traffic,
            fence: fence.clone(),
            notifier,
            publish,
        };
        spawn_until(&stop, keeper.stay_connected(stop.clone()));
        Self { link, fence, stop }
    }

    pub fn link(&self) -> Link {
        self.link.borrow().clone()
    }

    pub fn session(&self) -> client::Result<Arc<Session>> {
        match self.link() {
            Link::Up(session) => Ok(session),
            Link::Down(error) => Err(error),
            Link::Connecting => Err(ApiError::no_answer("not connected yet")),
        }
    }

    /// Keeps `cache` in step through every session.
    pub fn follow<T: Send + Sync + 'static>(&self, cache: &Arc<Cache<T>>, source: Source) {
        let (cache, mut link) = (cache.clone(), self.link.clone());
        cache.want();
        spawn_until(&self.stop, async move {
            loop {
                let current = link.borrow_and_update().clone();
                if let Link::Up(session) = current {
                    let connection = &session.connection;
                    connection
                        .closed
                        .run_until_cancelled(watch::follow(&cache, connection, &source))
                        .await;
                }
                if link.changed().await.is_err() {
                    return;
                }
            }
        });
    }
}

struct Keeper {
    config: Config,
    by_namespace: bool,
    traffic: Arc<Traffic>,
    fence: Fence,
    notifier: Notifier,
    publish: tokio::sync::watch::Sender<Link>,
}

impl Keeper {
    async fn stay_connected(self, stop: CancellationToken) {
        let cluster = &*self.notifier.cluster;
        let mut away_since = Instant::now();
        let mut reported_at = Instant::now();
        loop {
            let closed = stop.child_token();
            match Box::pin(self.open(closed.clone())).await {
                Ok(session) => {
                    tracing::info!(cluster, version = session.version, "connected");
                    self.announce(Link::Up(session.clone()));
                    let error = session.heartbeat().await;
                    tracing::warn!(cluster, %error, "lost contact");
                    self.announce(Link::Connecting);
                    away_since = Instant::now();
                }
                Err(error) => {
                    let is_reported = match &*self.publish.borrow() {
                        Link::Down(known) if known.kind == error.kind => {
                            *known == error || reported_at.elapsed() < REWORDING_GAP
                        }
                        _ => false,
                    };
                    if !is_reported && away_since.elapsed() >= GRACE {
                        tracing::warn!(cluster, %error, "unavailable");
                        self.announce(Link::Down(error));
                        reported_at = Instant::now();
                    }
                    sleep(jittered(RECONNECT_PERIOD)).await;
                }
            }
            closed.cancel();
        }
    }

    async fn open(&self, closed: CancellationToken) -> client::Result<Arc<Session>> {
        let connection = Connection::open(
            self.config.clone(),
            self.traffic.clone(),
            self.fence.clone(),
            closed,
        )?;
        let url = self.config.cluster_url.to_string();
        Ok(Arc::new(
            Session::open(connection, &url, self.by_namespace, self.notifier.clone()).await?,
        ))
    }

    fn announce(&self, link: Link) {
        self.publish.send_replace(link);
        self.notifier.send(&Notice::Cluster);
    }
}
