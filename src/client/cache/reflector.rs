//! Keeps a cache in step with a server: it feeds the cache the events of a `watcher`, and backs off.
//!
//! kube's `default_backoff` is reset by each attempt at a list, so it would retry a refused list
//! every second for good.

use std::{convert::Infallible, time::Duration};

use futures::StreamExt;
use kube::runtime::watcher::{self, Event};
use tokio::time::{Instant, sleep, sleep_until};

use super::Cache;
use crate::{
    client::{
        cluster_client::ClusterClient,
        error::caused_by,
        layers::watch::Interrupted,
        list_watch::{Events, ListWatch},
        retry::{Retry, jittered},
    },
    meta::{ApiError, ErrorKind, Result},
};

const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A busy server may refuse a watch this often in a row before the cache counts as failing.
const TOLERATED_REFUSALS: u32 = 2;
/// After an interruption. A restored server may pass our version again before we ask for its own,
/// and then only a new list shows the restore.
const RELIST_DELAY: Duration = Duration::from_mins(50);

/// Never returns.
pub async fn run<T>(cache: &Cache<T>, client: &ClusterClient, source: &ListWatch) {
    let mut retry = Retry::up_to(LONGEST_PAUSE);
    loop {
        let started = Instant::now();
        // Boxed, so that a cache that is not being watched takes no room for a watch.
        match Box::pin(list_and_watch(cache, client, source)).await {
            Ok(()) => cache.wanted().await,
            Err(error) => {
                if error.is_forbidden() || error.is_not_found() {
                    cache.wanted().await;
                }
                if started.elapsed() > LONGEST_PAUSE {
                    retry.reset();
                }
                sleep(retry.next_delay()).await;
            }
        }
    }
}

/// Ends without an error only if there is nothing to watch yet.
async fn list_and_watch<T>(
    cache: &Cache<T>,
    client: &ClusterClient,
    source: &ListWatch,
) -> Result<()> {
    let mut reflector = Reflector {
        cache,
        client,
        source: Box::pin(source.as_served_by(client)).await,
        retry: Retry::up_to(LONGEST_PAUSE),
        refusals: 0,
    };
    let list = client.list_and_watch(&reflector.source, |object| cache.listed_entry(&object));
    let listed = Box::pin(list).await;
    let (entries, events) = listed.inspect_err(|error| reflector.report("list", error))?;
    let is_idle = entries.is_empty() && !cache.is_wanted();
    cache.replace(entries.into_iter().collect());
    cache.set_health(Ok(()));
    if is_idle {
        return Ok(());
    }
    match reflector.watch(events).await? {}
}

struct Reflector<'a, T> {
    cache: &'a Cache<T>,
    client: &'a ClusterClient,
    source: ListWatch,
    retry: Retry,
    /// Since the server last accepted the watch.
    refusals: u32,
}

impl<T> Reflector<'_, T> {
    /// Ends with the cause for a new list.
    async fn watch(&mut self, mut events: Events) -> Result<Infallible> {
        let (mut relist_at, mut last_failure) = (None, Instant::now());
        let path = self.source.kind.path(&self.source.scope);
        let refused_watches = &self.client.state.refused_watches;
        loop {
            let is_accepted = async {
                drop(
                    refused_watches
                        .subscribe()
                        .wait_for(|paths| !paths.contains(&path))
                        .await,
                );
            };
            let event = tokio::select! {
                biased;
                () = is_accepted, if self.refusals > 0 => {
                    self.refusals = 0;
                    self.cache.set_health(Ok(()));
                    continue;
                }
                () = sleep_until(relist_at.unwrap_or(last_failure)), if relist_at.is_some() => None,
                event = events.next() => event,
            };
            match event.ok_or_else(|| ApiError::new(ErrorKind::Expired, "a new list is due"))? {
                Ok(Event::Apply(json)) => {
                    self.cache
                        .on_applied(&self.client.object(&json, self.source.kept)?);
                }
                Ok(Event::Delete(json)) => {
                    self.cache
                        .on_deleted(&self.client.object(&json, self.source.kept)?);
                }
                Ok(Event::Init | Event::InitApply(_) | Event::InitDone) => {}
                Err(error) => {
                    if last_failure.elapsed() > 2 * LONGEST_PAUSE {
                        self.retry.reset();
                    }
                    if let Some(interrupted) = caused_by::<Interrupted>(&error) {
                        let version = interrupted.from_version.max(self.cache.version());
                        Box::pin(self.check_for_a_restore(version)).await?;
                        relist_at.get_or_insert(Instant::now() + jittered(RELIST_DELAY));
                    } else {
                        self.tolerate_refusal(error)?;
                        refused_watches.send_if_modified(|paths| paths.insert(path.clone()));
                    }
                    sleep(self.retry.next_delay()).await;
                    last_failure = Instant::now();
                }
            }
        }
    }

    /// A watch that the server has refused can resume from its version. Any other error is given back.
    fn tolerate_refusal(&mut self, error: watcher::Error) -> Result<()> {
        let is_a_refusal = matches!(error, watcher::Error::WatchStartFailed(_));
        let error = self.client.failure(error);
        if !is_a_refusal || error.kind == ErrorKind::Expired || error.is_not_found() {
            return Err(error);
        }
        self.refusals = self.refusals.saturating_add(1);
        if !error.is_transient() || self.refusals > TOLERATED_REFUSALS {
            self.report("watch", &error);
        }
        if error.is_forbidden() && !self.cache.is_wanted() {
            return Err(error);
        }
        Ok(())
    }

    /// A server takes a watch from a version that it has yet to reach, and stays silent.
    async fn check_for_a_restore(&self, ours: u64) -> Result<()> {
        match self.client.current_version(&self.source).await? {
            Some(theirs) if theirs < ours => {
                let message =
                    format!("it has gone back from version {ours} to {theirs}, as after a restore");
                let error = ApiError::new(ErrorKind::Expired, message);
                // The cluster's other caches are as stale, also those that are not being watched.
                self.client.state.disconnect(error.clone());
                Err(error)
            }
            _ => Ok(()),
        }
    }

    fn report(&self, verb: &str, error: &ApiError) {
        if self.cache.set_health(Err(error.clone())) && self.cache.is_wanted() {
            let ListWatch { kind, scope, .. } = &self.source;
            let cluster = self
                .client
                .state
                .cluster
                .series
                .as_ref()
                .map(|it| &it.cluster);
            tracing::warn!(cluster, kind = kind.name, ?scope, %error, "can't {verb}");
        }
    }
}
