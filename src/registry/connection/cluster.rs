//! Stays connected to one cluster, session after session.

use std::{convert::Infallible, sync::Arc, time::Duration};

use tokio::{
    sync::watch::{Receiver, Sender},
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use super::{
    limiter::Limiter,
    notifier::Notifier,
    session::{Session, WatchScope},
};
use crate::{
    api::Placement,
    client::{
        Cache, ClientState, ClusterClient, ClusterState, Fence, ListWatch, cache::reflector,
        jittered, spawn_until,
    },
    meta::{ApiError, ErrorKind, Result},
    registry::plugins::credentials::Credentials,
};

/// A cluster may be away this long, as for a restart, before any status says so.
const GRACE: Duration = Duration::from_secs(4);
/// Each report rewrites the status of every Horizon there, so one that differs only in its words
/// waits this long.
const REWORDING_GAP: Duration = Duration::from_secs(10);
const AFTER_EXCESS: Duration = Duration::from_secs(20);
const RECONNECT_PERIOD: Duration = Duration::from_millis(1500);

#[derive(Clone)]
pub enum ConnectionState {
    /// Nothing is known yet, so nothing should be reported.
    Connecting,
    Up(Arc<Session>),
    Down(ApiError),
}

/// What all the clusters of one process share.
#[derive(Clone)]
pub struct Shared {
    pub notifier: Notifier,
    pub fence: Fence,
    pub stop: CancellationToken,
    connections: Arc<Limiter>,
    /// Of clusters that are reported as down, which so never hold up the others.
    retries: Arc<Limiter>,
}

impl Shared {
    pub fn new(fence: Fence, stop: CancellationToken) -> Self {
        Self {
            notifier: Notifier::default(),
            fence,
            stop,
            connections: Arc::new(Limiter::new()),
            retries: Arc::new(Limiter::new()),
        }
    }
}

/// A cluster that we stay connected to, until this is dropped.
pub struct ClusterConnection {
    state: Receiver<ConnectionState>,
    stop: CancellationToken,
}

impl Drop for ClusterConnection {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

impl ClusterConnection {
    pub fn connect(
        placement: Placement,
        credentials: Credentials,
        watch_scope: WatchScope,
        shared: &Shared,
    ) -> Self {
        let publish = Sender::new(ConnectionState::Connecting);
        let state = publish.subscribe();
        let stop = shared.stop.child_token();
        let connector = Connector {
            cluster: ClusterState::new(Some(placement.label()), placement != Placement::Hub),
            placement,
            watch_scope,
            shared: shared.clone(),
            publish,
        };
        spawn_until(&stop, connector.stay_connected(credentials, stop.clone()));
        Self { state, stop }
    }

    pub fn state(&self) -> ConnectionState {
        self.state.borrow().clone()
    }

    pub fn session(&self) -> Result<Arc<Session>> {
        match self.state() {
            ConnectionState::Up(session) => Ok(session),
            ConnectionState::Down(error) => Err(error),
            ConnectionState::Connecting => Err(ApiError::no_answer("not connected yet")),
        }
    }

    /// Keeps `cache` in step through every session.
    pub fn follow<T: Send + Sync + 'static>(&self, cache: &Arc<Cache<T>>, source: ListWatch) {
        cache.want();
        spawn_until(&self.stop, follow(self.states(), cache.clone(), source));
    }

    pub fn states(&self) -> Receiver<ConnectionState> {
        self.state.clone()
    }
}

pub async fn follow<T>(
    mut state: Receiver<ConnectionState>,
    cache: Arc<Cache<T>>,
    source: ListWatch,
) {
    loop {
        let current = state.borrow_and_update().clone();
        if let ConnectionState::Up(session) = current {
            let client = &session.client;
            let following = reflector::run(&cache, client, &source);
            client.state.closed.run_until_cancelled(following).await;
        }
        if state.changed().await.is_err() {
            return;
        }
    }
}

struct Connector {
    placement: Placement,
    watch_scope: WatchScope,
    cluster: Arc<ClusterState>,
    shared: Shared,
    publish: Sender<ConnectionState>,
}

impl Connector {
    async fn stay_connected(self, mut credentials: Credentials, stop: CancellationToken) {
        let cluster = self.placement.label();
        // At the start it counts from the first failure, so that one slow answer changes no status.
        let mut away_since = None;
        let mut reported_at = Instant::now();
        let mut lost_by = None;
        loop {
            let limiter = self.wait_for_the_limiter(lost_by.take()).await;
            let closed = stop.child_token();
            let opened = Box::pin(self.open(&mut credentials, limiter, closed.clone())).await;
            match opened {
                Ok(session) => {
                    tracing::info!(cluster, version = session.version, "connected");
                    self.announce(ConnectionState::Up(session.clone()));
                    credentials.accepted();
                    let span = self.plugin_span(&credentials);
                    let loss = tokio::select! {
                        error = session.heartbeat(|| self.notify()) => Some(error),
                        () = credentials.renew_token_of(&session.client).instrument(span) => None,
                        never = self.announce_failing_caches(&session) => match never {},
                    };
                    drop(session);
                    match loss {
                        Some(error) if error.kind == ErrorKind::Excessive => {
                            self.disconnect(error, &closed).await;
                            continue;
                        }
                        Some(error) => {
                            tracing::warn!(cluster, %error, "lost contact");
                            lost_by = Some(error);
                        }
                        None => tracing::debug!(cluster, "the plugin gave a new certificate"),
                    }
                    self.announce(ConnectionState::Connecting);
                    away_since = Some(Instant::now());
                }
                Err(error) if error.kind == ErrorKind::Excessive => {
                    self.disconnect(error, &closed).await;
                }
                Err(error) => {
                    if error.kind == ErrorKind::Unauthorized {
                        credentials.rejected();
                    }
                    let away_for = away_since.get_or_insert_with(Instant::now).elapsed();
                    if away_for >= GRACE && !self.has_reported(&error, reported_at) {
                        tracing::warn!(cluster, %error, "unavailable");
                        self.announce(ConnectionState::Down(error));
                        reported_at = Instant::now();
                    }
                    sleep(jittered(RECONNECT_PERIOD)).await;
                }
            }
            closed.cancel();
        }
    }

    async fn announce_failing_caches(&self, session: &Session) -> Infallible {
        loop {
            session.watches.next_failure().await;
            self.notify();
        }
    }

    /// Gives the limiter that the cluster has passed; the hub has none. If the wait is long, a loss is
    /// reported first.
    async fn wait_for_the_limiter(&self, lost_by: Option<ApiError>) -> Option<&Limiter> {
        if self.placement == Placement::Hub {
            return None;
        }
        let is_down = matches!(*self.publish.borrow(), ConnectionState::Down(_));
        if !is_down {
            let limiter = &*self.shared.connections;
            let Some(error) = lost_by else {
                limiter.wait().await;
                return Some(limiter);
            };
            if timeout(GRACE, limiter.wait()).await.is_ok() {
                return Some(limiter);
            }
            self.announce(ConnectionState::Down(error));
        }
        self.shared.retries.wait().await;
        Some(&self.shared.retries)
    }

    /// For a cluster that has exceeded a size limit. An immediate retry would fetch the same answer.
    async fn disconnect(&self, error: ApiError, closed: &CancellationToken) {
        tracing::warn!(cluster = self.placement.label(), %error, "unavailable");
        self.announce(ConnectionState::Down(error));
        closed.cancel();
        sleep(jittered(AFTER_EXCESS)).await;
    }

    async fn open(
        &self,
        credentials: &mut Credentials,
        limiter: Option<&Limiter>,
        closed: CancellationToken,
    ) -> Result<Arc<Session>> {
        let span = self.plugin_span(credentials);
        let config = credentials.config().instrument(span).await?;
        let (url, fence) = (config.cluster_url.to_string(), self.shared.fence.clone());
        let client = ClusterClient::new(ClientState::new(
            self.cluster.clone(),
            config,
            fence,
            closed,
        ))?;
        Ok(Arc::new(
            Session::open(client, limiter, &url, self.watch_scope).await?,
        ))
    }

    fn plugin_span(&self, credentials: &Credentials) -> Span {
        if !credentials.has_plugin() {
            return Span::none();
        }
        tracing::info_span!("plugin", cluster = self.placement.label())
    }

    fn has_reported(&self, error: &ApiError, reported_at: Instant) -> bool {
        match &*self.publish.borrow() {
            ConnectionState::Down(known) if known.kind == error.kind => {
                known.has_the_same_cause(error) || reported_at.elapsed() < REWORDING_GAP
            }
            _ => false,
        }
    }

    fn announce(&self, state: ConnectionState) {
        self.publish.send_replace(state);
        self.notify();
    }

    fn notify(&self) {
        self.shared.notifier.notify(&self.placement);
    }
}
