//! Keeps a cache in step with a server.

use std::time::Duration;

use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep};

use super::{Cache, Listing};
use crate::{
    client::{
        collection::{Collection, Sighting, Term},
        connection::ClusterClient,
        retry::{Retry, jittered},
    },
    meta::{ApiError, ErrorKind, Kind, Result, Scope},
};

/// Watches are renewed this often, which bounds how long a silently dropped one goes unnoticed.
const CLOSE_WATCH: Duration = Duration::from_mins(1);
const SETTLED_WATCH: Duration = Duration::from_mins(8);
/// A restored server may pass our version again before we look, and then nothing shows the restore.
const RELIST_PERIOD: Duration = Duration::from_mins(50);
const VERSION_DEADLINE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A busy server may refuse a watch this often in a row before the cache counts as failing.
const TOLERATED_REFUSALS: u32 = 2;

#[derive(Clone, Debug)]
pub struct Source {
    pub collection: Collection,
    /// To try in turn if the server doesn't serve the kind's own.
    pub other_versions: &'static [&'static str],
}

impl Source {
    pub fn new(kind: Kind, scope: Scope) -> Self {
        Self {
            collection: Collection::new(kind, scope),
            other_versions: &[],
        }
    }

    pub fn labelled(mut self, selector: impl Into<String>) -> Self {
        self.collection.selector = selector.into();
        self
    }

    /// The kind in the first of its versions that the server has, or else in its own.
    pub async fn served_kind(&self, client: &ClusterClient) -> Kind {
        let Collection {
            kind: own, scope, ..
        } = &self.collection;
        if self.other_versions.is_empty() {
            return *own;
        }
        for api_version in [&[own.api_version], self.other_versions].concat() {
            let kind = Kind {
                api_version,
                ..*own
            };
            let path = format!("{}?limit=1", kind.path(scope));
            match client.read::<IgnoredAny>(&path, VERSION_DEADLINE).await {
                Err(error) if error.is_not_found() => {}
                _ => return kind,
            }
        }
        *own
    }
}

/// Never returns.
pub async fn follow<T>(cache: &Cache<T>, client: &ClusterClient, source: &Source) {
    let mut retry = Retry::up_to(LONGEST_PAUSE);
    let mut refusals = Refusals::default();
    loop {
        client.traffic.wait_for(source.collection.kind.plural).await;
        let started = Instant::now();
        // Boxed, so that a watch that is not running takes no room.
        let Err(error) = Box::pin(list_and_watch(cache, client, source, &mut refusals)).await
        else {
            cache.wanted().await;
            continue;
        };
        if error.is_forbidden() || error.is_not_found() {
            cache.wanted().await;
        }
        if error.suggests_outage() {
            client.traffic.suspect.notify_one();
        }
        if started.elapsed() > LONGEST_PAUSE {
            retry.reset();
        }
        sleep(retry.next_delay()).await;
    }
}

/// The watches that the server has refused since it last accepted one.
#[derive(Default)]
struct Refusals {
    count: u32,
    /// Set once they make the cache fail. A list that works doesn't end that, as the cache is out of
    /// date again a moment later.
    cause: Option<ApiError>,
}

impl Refusals {
    fn add(&mut self, error: &ApiError) {
        self.count = self.count.saturating_add(1);
        if !error.is_transient() || self.count > TOLERATED_REFUSALS {
            self.cause = Some(error.clone());
        }
    }
}

fn report_failure<T>(
    cache: &Cache<T>,
    client: &ClusterClient,
    collection: &Collection,
    verb: &str,
    error: &ApiError,
) {
    if cache.set_health(Err(error.clone())) && cache.is_wanted() {
        let (cluster, kind) = (client.traffic.cluster(), collection.kind.name);
        tracing::warn!(cluster, kind, scope = ?collection.scope, %error, "can't {verb}");
    }
}

/// Ends without an error only if there is nothing to watch yet.
async fn list_and_watch<T>(
    cache: &Cache<T>,
    client: &ClusterClient,
    source: &Source,
    refusals: &mut Refusals,
) -> Result<()> {
    let kind = Box::pin(source.served_kind(client)).await;
    let collection = Collection {
        kind,
        ..source.collection.clone()
    };
    let mut listing = Listing::new();
    let listed =
        Box::pin(client.each(&collection, |object| cache.add_to(&mut listing, &object))).await;
    let version =
        listed.inspect_err(|error| report_failure(cache, client, &collection, "list", error))?;
    let is_idle = listing.is_empty() && !cache.is_wanted();
    cache.replace(listing);
    cache.set_health(
        refusals
            .cause
            .clone()
            .filter(|_| !is_idle)
            .map_or(Ok(()), Err),
    );
    if is_idle {
        return Ok(());
    }
    watch(cache, client, &collection, version, refusals).await
}

/// Ends with the cause for a new list.
async fn watch<T>(
    cache: &Cache<T>,
    client: &ClusterClient,
    collection: &Collection,
    mut version: String,
    refusals: &mut Refusals,
) -> Result<()> {
    let relist_period = client.traffic.contact.upkeep_period(RELIST_PERIOD);
    let relist_at = Instant::now() + jittered(relist_period);
    let mut retry = Retry::up_to(LONGEST_PAUSE);
    while Instant::now() < relist_at {
        let (started, before) = (Instant::now(), version.clone());
        let mut was_opened = false;
        let take = |sighting| match sighting {
            Sighting::Opened => {
                was_opened = true;
                *refusals = Refusals::default();
                cache.set_health(Ok(()));
            }
            Sighting::Applied(object) => cache.on_applied(&object),
            Sighting::Deleted(object) => cache.on_deleted(&object),
        };
        let term = next_term(client);
        if let Err(error) = client.watch(collection, &mut version, term, take).await {
            if !was_opened && error.kind != ErrorKind::Expired {
                refusals.add(&error);
            }
            if let Some(cause) = &refusals.cause {
                report_failure(cache, client, collection, "watch", cause);
            }
            return Err(error);
        }
        let lasted = started.elapsed();
        if lasted > LONGEST_PAUSE {
            retry.reset();
        } else {
            sleep(retry.next_delay()).await;
        }
        // A server takes a watch from a version that it has yet to reach, and stays silent.
        let was_cut_short = lasted < term.length / 2;
        if was_cut_short || version == before {
            Box::pin(check_for_a_restore(client, collection, &version)).await?;
        }
    }
    Err(ApiError::new(
        ErrorKind::Expired,
        "it is time for a new list",
    ))
}

fn next_term(client: &ClusterClient) -> Term {
    let contact = &client.traffic.contact;
    let is_close = contact.is_watched_closely();
    Term {
        length: if is_close {
            CLOSE_WATCH
        } else {
            jittered(contact.upkeep_period(SETTLED_WATCH))
        },
        // Each minute's bookmarks would be most of what a settled cluster sends.
        has_bookmarks: is_close,
    }
}

async fn check_for_a_restore(
    client: &ClusterClient,
    collection: &Collection,
    ours: &str,
) -> Result<()> {
    let theirs = client.version_of(collection).await?.unwrap_or_default();
    match (ours.parse::<u64>(), theirs.parse::<u64>()) {
        (Ok(ours), Ok(theirs)) if theirs < ours => {
            let message =
                format!("it has gone back from version {ours} to {theirs}, as after a restore");
            let error = ApiError::new(ErrorKind::Expired, message);
            // Its other caches are as stale, also those that are not being watched.
            client.end_session(error.clone());
            Err(error)
        }
        _ => Ok(()),
    }
}
