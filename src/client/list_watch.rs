//! Lists a collection and then watches it, with kube's `watcher`.

use std::{pin::Pin, time::Duration};

use futures::{Stream, StreamExt, TryStreamExt};
use kube::{
    api::ListParams,
    runtime::watcher::{self, Event, watcher},
};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::{cluster_client::ClusterClient, layers::watch::NO_TIMEOUT, raw_object::RawObject};
use crate::meta::{ApiError, ErrorKind, Kind, Object, Result, Scope, limits::LIST_MINUTES};

/// Small, since even a Secret's metadata can hold all its data, in kubectl's annotation.
const PAGE_SIZE: u32 = 50;
const COMMAND_PAGE_SIZE: u32 = 500;
const VERSION_DEADLINE: Duration = Duration::from_secs(5);

pub type Events = Pin<Box<dyn Stream<Item = watcher::Result<Event<Box<RawValue>>>> + Send>>;

/// What to list and watch.
#[derive(Clone, Debug)]
pub struct ListWatch {
    pub kind: Kind,
    /// To try in turn if the server doesn't serve the kind's own.
    pub other_versions: &'static [&'static str],
    pub scope: Scope,
    pub selector: String,
    pub metadata_only: bool,
    /// How many bytes of an object its reader keeps, if that is far less than all.
    pub kept: Option<fn(&Object) -> usize>,
    page_size: u32,
}

impl ListWatch {
    pub fn new(kind: Kind, scope: Scope) -> Self {
        Self {
            kind,
            other_versions: &[],
            scope,
            selector: String::new(),
            metadata_only: false,
            kept: None,
            page_size: PAGE_SIZE,
        }
    }

    pub fn labelled(mut self, selector: impl Into<String>) -> Self {
        self.selector = selector.into();
        self
    }

    pub fn metadata_only(mut self) -> Self {
        self.metadata_only = true;
        self
    }

    /// The same in the first of the kind's versions that the server has, or else in its own.
    pub async fn as_served_by(&self, client: &ClusterClient) -> Self {
        if self.other_versions.is_empty() {
            return self.clone();
        }
        for api_version in [&[self.kind.api_version], self.other_versions].concat() {
            let kind = Kind {
                api_version,
                ..self.kind
            };
            let path = format!("{}?limit=1", kind.path(&self.scope));
            match client.read::<IgnoredAny>(&path, VERSION_DEADLINE).await {
                Err(error) if error.is_not_found() => {}
                _ => {
                    return Self {
                        kind,
                        ..self.clone()
                    };
                }
            }
        }
        self.clone()
    }
}

impl ClusterClient {
    pub async fn list(&self, kind: Kind, scope: &Scope, selector: &str) -> Result<Vec<Object>> {
        let mut source = ListWatch::new(kind, scope.clone()).labelled(selector);
        source.page_size = COMMAND_PAGE_SIZE;
        Ok(self.list_and_watch(&source, Some).await?.0)
    }

    /// Gives what `reduce` keeps of each object, and the changes after that list. The watch is
    /// opened only when they are polled.
    pub async fn list_and_watch<T>(
        &self,
        source: &ListWatch,
        reduce: impl Fn(Object) -> Option<T>,
    ) -> Result<(Vec<T>, Events)> {
        let mut page_size = source.page_size;
        let list = async {
            let (mut items, mut events) = (Vec::new(), self.watcher(source, page_size));
            loop {
                match events.try_next().await.map_err(ApiError::from) {
                    Ok(Some(Event::InitApply(json))) => {
                        items.extend(reduce(self.object(&json, source.kept)?));
                    }
                    Ok(Some(Event::Init)) => items.clear(),
                    Ok(_) => return Ok((items, events)),
                    // One tenant's large objects must not make the collection unreadable.
                    Err(error) if error.kind == ErrorKind::AnswerTooLarge && page_size > 1 => {
                        page_size = page_size.div_ceil(4);
                        events = self.watcher(source, page_size);
                    }
                    Err(error) => return Err(self.failure(error)),
                }
            }
        };
        timeout(Duration::from_mins(LIST_MINUTES), list)
            .await
            .map_err(|_| {
                let plural = source.kind.plural;
                let message =
                    format!("its list of {plural} takes more than {LIST_MINUTES} minutes");
                self.failure(ApiError::new(ErrorKind::Excessive, message))
            })?
    }

    fn watcher(&self, source: &ListWatch, page_size: u32) -> Events {
        let ListWatch {
            kind,
            scope,
            selector,
            ..
        } = source;
        let config = watcher::Config::default()
            .labels(selector)
            .page_size(page_size)
            .timeout(NO_TIMEOUT);
        if source.metadata_only {
            watcher(self.api::<true>(*kind, scope), config)
                .map_ok(json_of)
                .boxed()
        } else {
            watcher(self.api::<false>(*kind, scope), config)
                .map_ok(json_of)
                .boxed()
        }
    }

    /// The resourceVersion that a list would have now.
    pub(super) async fn current_version(&self, source: &ListWatch) -> Result<Option<u64>> {
        let api = self.api::<true>(source.kind, &source.scope);
        let page = api.list(&ListParams::default().limit(1)).await;
        let version = page
            .map_err(|error| self.failure(error))?
            .metadata
            .resource_version;
        Ok(version.and_then(|version| version.parse().ok()))
    }
}

fn json_of<const METADATA_ONLY: bool>(
    event: Event<RawObject<METADATA_ONLY>>,
) -> Event<Box<RawValue>> {
    match event {
        Event::Init => Event::Init,
        Event::InitApply(object) => Event::InitApply(object.json),
        Event::InitDone => Event::InitDone,
        Event::Apply(object) => Event::Apply(object.json),
        Event::Delete(object) => Event::Delete(object.json),
    }
}
