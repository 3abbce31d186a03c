//! What a client's layers share with each other, and with the cluster's heartbeat.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
    time::Duration,
};

use kube::Config;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tokio::{
    sync::{Notify, OnceCell, Semaphore, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::{config::credential, throttles::Throttles};
use crate::{
    meta::{ApiError, Data, Mask, allowance::Allowance, limits::TARGET_BYTES},
    telemetry::metrics::RequestSeries,
};

/// Waiters are served in order, which is how the clusters share the hub's writes fairly.
const CONCURRENT_WRITES: usize = 16;
/// An outage changes every status at once, which must not slow the hub down for its users.
pub const CONCURRENT_STATUS_WRITES: usize = 4;
/// A target is settled this long after the operator has connected or written to it.
const SETTLING: Duration = Duration::from_mins(2);

/// What outlives any one client of a cluster.
pub struct ClusterState {
    pub is_target: bool,
    /// `None` for a standalone client.
    pub series: Option<RequestSeries>,
    pub throttles: Mutex<Throttles>,
    pub allowance: Arc<Allowance>,
}

impl ClusterState {
    pub fn new(name: Option<&str>, is_target: bool) -> Arc<Self> {
        Arc::new(Self {
            is_target,
            series: name.map(RequestSeries::new),
            throttles: Mutex::default(),
            // The hub is trusted with any amount of memory.
            allowance: Allowance::new(if is_target { TARGET_BYTES } else { usize::MAX }),
        })
    }
}

/// The time until which writes are allowed, if there is one. It is checked before each write,
/// since a process that was frozen wakes up with its timers late.
#[derive(Clone, Default)]
pub struct Fence(Arc<Mutex<Option<Instant>>>);

impl Fence {
    pub fn allow_until(&self, end: Instant) {
        *self.0.lock() = Some(end);
    }

    pub fn allows_writes(&self) -> bool {
        self.0.lock().is_none_or(|end| Instant::now() < end)
    }
}

pub struct ClientState {
    pub cluster: Arc<ClusterState>,
    pub config: Arc<Config>,
    pub fence: Fence,
    /// Ends every request and watch.
    pub closed: CancellationToken,
    /// A request has got no answer, so the next heartbeat should come at once.
    pub heartbeat_now: Notify,
    /// Why the heartbeat should give the client up, whatever the server answers.
    pub fatal_error: OnceLock<ApiError>,
    /// Takes the place of the token in `config`.
    pub renewed_token: Mutex<Option<SecretString>>,
    /// Whether a request with another `Host` still reaches the API server.
    pub lets_host_through: OnceCell<bool>,
    pub last_success: Mutex<Instant>,
    pub(super) last_write: Mutex<Instant>,
    pub(super) writes: Semaphore,
    pub(super) status_writes: Semaphore,
    /// The URL paths of the watches that wait to be accepted again.
    pub(super) refused_watches: watch::Sender<BTreeSet<String>>,
}

impl ClientState {
    pub fn new(
        cluster: Arc<ClusterState>,
        config: Arc<Config>,
        fence: Fence,
        closed: CancellationToken,
    ) -> Self {
        Self {
            cluster,
            config,
            fence,
            closed,
            heartbeat_now: Notify::new(),
            fatal_error: OnceLock::new(),
            renewed_token: Mutex::default(),
            lets_host_through: OnceCell::new(),
            last_success: Mutex::new(Instant::now()),
            last_write: Mutex::new(Instant::now()),
            writes: Semaphore::new(CONCURRENT_WRITES),
            status_writes: Semaphore::new(CONCURRENT_STATUS_WRITES),
            refused_watches: watch::Sender::default(),
        }
    }

    /// Whether nobody is likely to be waiting for a change on the cluster. The hub never is settled.
    pub fn is_settled(&self) -> bool {
        self.cluster.is_target && self.last_write.lock().elapsed() >= SETTLING
    }

    /// Has the heartbeat disconnect the cluster, for this cause.
    pub fn disconnect(&self, cause: ApiError) {
        let _ = self.fatal_error.set(cause);
        self.heartbeat_now.notify_one();
    }

    /// What hides this client's credentials in a text.
    pub fn mask(&self) -> Mask {
        let mut mask = Mask::default();
        mask.add_all(&Arc::new(credential::secrets_of(&self.config)));
        if let Some(token) = &*self.renewed_token.lock() {
            mask.add_all(&Arc::new(Data::from_iter([(
                "token",
                token.expose_secret(),
            )])));
        }
        mask
    }
}
