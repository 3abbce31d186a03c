//! Keeps a cache in step with a server.

use std::time::Duration;

use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep};

use super::{
    cache::{Cache, Listing},
    client::{ApiError, Collection, Connection, ErrorKind, Result, Sighting, Term},
    retry::{Retry, jittered},
};
use crate::meta::{Kind, Scope};

/// Watches are renewed this often, which bounds how long a silently dropped one goes unnoticed.
const CLOSE_WATCH: Duration = Duration::from_mins(1);
const SETTLED_WATCH: Duration = Duration::from_mins(8);
/// A restored server may pass our version again before we look, and then nothing shows the restore.
const RELIST_PERIOD: Duration = Duration::from_mins(50);
const VERSION_DEADLINE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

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
    pub async fn served_kind(&self, connection: &Connection) -> Kind {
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
            match connection.read::<IgnoredAny>(&path, VERSION_DEADLINE).await {
                Err(error) if error.is_not_found() => {}
                _ => return kind,
            }
        }
        *own
    }
}

/// Never returns.
pub async fn follow<T>(cache: &Cache<T>, connection: &Connection, source: &Source) {
    let mut retry = Retry::up_to(LONGEST_PAUSE);
    loop {
        connection
            .traffic
            .wait_for(source.collection.kind.plural)
            .await;
        let started = Instant::now();
        // Boxed, so that a watch that is not running takes no room.
        let Err(error) = Box::pin(list_and_watch(cache, connection, source)).await else {
            cache.wanted().await;
            continue;
        };
        if error.is_forbidden() || error.is_not_found() {
            cache.wanted().await;
        }
        if error.suggests_outage() {
            connection.traffic.suspect.notify_one();
        }
        if started.elapsed() > LONGEST_PAUSE {
            retry.reset();
        }
        sleep(retry.next_delay()).await;
    }
}

/// Ends without an error only if there is nothing to watch yet.
async fn list_and_watch<T>(
    cache: &Cache<T>,
    connection: &Connection,
    source: &Source,
) -> Result<()> {
    let kind = Box::pin(source.served_kind(connection)).await;
    let collection = Collection {
        kind,
        ..source.collection.clone()
    };
    let mut listing = Listing::new();
    let listed =
        Box::pin(connection.each(&collection, |object| cache.add_to(&mut listing, &object))).await;
    let version = listed.inspect_err(|error| {
        if cache.set_health(Err(error.clone())) && cache.is_wanted() {
            let cluster = connection.traffic.cluster();
            tracing::warn!(cluster, kind = kind.name, scope = ?collection.scope, %error, "can't list");
        }
    })?;
    let is_idle = listing.is_empty() && !cache.is_wanted();
    cache.replace(listing);
    if is_idle {
        return Ok(());
    }
    watch(cache, connection, &collection, version).await
}

/// Ends with the cause for a new list.
async fn watch<T>(
    cache: &Cache<T>,
    connection: &Connection,
    collection: &Collection,
    mut version: String,
) -> Result<()> {
    let relist_period = connection.traffic.contact.upkeep_period(RELIST_PERIOD);
    let relist_at = Instant::now() + jittered(relist_period);
    let mut retry = Retry::up_to(LONGEST_PAUSE);
    while Instant::now() < relist_at {
        let (started, before) = (Instant::now(), version.clone());
        let take = |sighting| match sighting {
            Sighting::Applied(object) => cache.on_applied(&object),
            Sighting::Deleted(object) => cache.on_deleted(&object),
        };
        let term = next_term(connection);
        connection
            .watch(collection, &mut version, term, take)
            .await?;
        let lasted = started.elapsed();
        if lasted > LONGEST_PAUSE {
            retry.reset();
        } else {
            sleep(retry.next_delay()).await;
        }
        // A server takes a watch from a version that it has yet to reach, and stays silent.
        let was_cut_short = lasted < term.length / 2;
        if was_cut_short || version == before {
            Box::pin(check_for_a_restore(connection, collection, &version)).await?;
        }
    }
    Err(ApiError::new(
        ErrorKind::Expired,
        "it is time for a new list",
    ))
}

fn next_term(connection: &Connection) -> Term {
    let contact = &connection.traffic.contact;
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
    connection: &Connection,
    collection: &Collection,
    ours: &str,
) -> Result<()> {
    let theirs = connection.version_of(collection).await?.unwrap_or_default();
    match (ours.parse::<u64>(), theirs.parse::<u64>()) {
        (Ok(ours), Ok(theirs)) if theirs < ours => {
            let message =
                format!("it has gone back from version {ours} to {theirs}, as after a restore");
            let error = ApiError::new(ErrorKind::Expired, message);
            // Its other caches are as stale, also those that are not being watched.
            connection.end_session(error.clone());
            Err(error)
        }
        _ => Ok(()),
    }
}
