//! Keeps a cache in step with a server.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use kube::{
    Api,
    runtime::watcher::{self, Event},
};
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep, timeout};

use super::{
    cache::{Cache, Listing},
    client::{ApiError, Connection, Watched},
    retry::Retry,
};
use crate::meta::{Kind, Scope};

/// Watches are renewed this often, which bounds how long a silently dropped one goes unnoticed.
const WATCH_SECONDS: u32 = 60;
const PAGE_DEADLINE: Duration = Duration::from_secs(30);
const VERSION_DEADLINE: Duration = Duration::from_secs(5);
/// Small, since even a Secret's metadata can hold all its data, in kubectl's annotation.
const PAGE_SIZE: u32 = 50;
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

#[derive(Clone, Debug)]
pub struct Source {
    pub kind: Kind,
    pub scope: Scope,
    pub selector: String,
    pub metadata_only: bool,
    /// To try in turn if the server doesn't serve the kind's own.
    pub other_versions: &'static [&'static str],
}

impl Source {
    pub fn new(kind: Kind, scope: Scope) -> Self {
        Self {
            kind,
            scope,
            selector: String::new(),
            metadata_only: false,
            other_versions: &[],
        }
    }

    pub fn labelled(self, selector: impl Into<String>) -> Self {
        Self {
            selector: selector.into(),
            ..self
        }
    }

    /// The kind in the first of its versions that the server has, or else in its own.
    pub async fn served_kind(&self, connection: &Connection) -> Kind {
        if self.other_versions.is_empty() {
            return self.kind;
        }
        for api_version in [&[self.kind.api_version], self.other_versions].concat() {
            let kind = Kind {
                api_version,
                ..self.kind
            };
            let path = format!("{}?limit=1", kind.path(&self.scope));
            match connection.read::<IgnoredAny>(&path, VERSION_DEADLINE).await {
                Err(error) if error.is_not_found() => {}
                _ => return kind,
            }
        }
        self.kind
    }
}

/// Never returns.
pub async fn follow<T>(cache: &Cache<T>, connection: &Connection, source: &Source) {
    let mut retry = Retry::up_to(LONGEST_PAUSE);
    loop {
        connection.traffic.wait_for(source.kind.plural).await;
        let started = Instant::now();
        // Boxed, so that a watch that is not running takes no room.
        let failure = if source.metadata_only {
            Box::pin(list_and_watch::<true, T>(cache, connection, source)).await
        } else {
            Box::pin(list_and_watch::<false, T>(cache, connection, source)).await
        };
        if failure
            .as_ref()
            .is_none_or(|error| error.is_forbidden() || error.is_not_found())
        {
            cache.wanted.cancelled().await;
        }
        let Some(error) = failure else { continue };
        if error.suggests_outage() {
            connection.traffic.suspect.notify_one();
        }
        if started.elapsed() > LONGEST_PAUSE {
            retry.reset();
        }
        sleep(retry.next_delay()).await;
    }
}

/// Ends without an error if there is nothing to watch yet.
async fn list_and_watch<const METADATA_ONLY: bool, T>(
    cache: &Cache<T>,
    connection: &Connection,
    source: &Source,
) -> Option<ApiError> {
    let (client, kind) = (
        connection.client.clone(),
        Box::pin(source.served_kind(connection)).await,
    );
    let api: Api<Watched<METADATA_ONLY>> = match &source.scope {
        Scope::Cluster => Api::all_with(client, &kind),
        Scope::Namespace(namespace) => Api::namespaced_with(client, namespace, &kind),
    };
    let config = watcher::Config::default()
        .labels(&source.selector)
        .page_size(PAGE_SIZE)
        .timeout(WATCH_SECONDS);
    let mut events = pin!(watcher::watcher(api, config).map(|event| event.map_err(api_error)));

    let mut listing = Listing::new();
    loop {
        let late = |_| Some(Err(ApiError::no_answer("the list got no answer")));
        match timeout(PAGE_DEADLINE, events.next())
            .await
            .unwrap_or_else(late)?
        {
            Ok(Event::InitApply(watched)) => cache.add_to(&mut listing, &watched.object),
            Ok(Event::InitDone) => break,
            Ok(_) => {}
            Err(error) => {
                if cache.set_health(Err(error.clone())) && cache.wanted.is_cancelled() {
                    tracing::warn!(kind = source.kind.name, scope = ?source.scope, %error, "can't list");
                }
                return Some(error);
            }
        }
    }
    let is_idle = listing.is_empty() && !cache.wanted.is_cancelled();
    cache.replace(listing);
    if is_idle {
        return None;
    }
    loop {
        match events.next().await? {
            Ok(Event::Apply(watched)) => cache.on_applied(&watched.object),
            Ok(Event::Delete(watched)) => cache.on_deleted(&watched.object),
            Ok(_) => {}
            Err(error) => return Some(error),
        }
    }
}

fn api_error(error: watcher::Error) -> ApiError {
    match error {
        watcher::Error::InitialListFailed(error)
        | watcher::Error::WatchStartFailed(error)
        | watcher::Error::WatchFailed(error) => error.into(),
        watcher::Error::WatchError(status) => kube::Error::Api(status).into(),
        watcher::Error::NoResourceVersion => {
            ApiError::no_answer("the answer has no resourceVersion")
        }
    }
}
