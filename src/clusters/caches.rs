//! The caches of one session. Each starts when a pass first asks for it.

use std::{
    collections::HashMap,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::{
    Notice, Session,
    live::{APPLIED_HASH, Live, StatusCondition},
    pods::PodProblem,
};
use crate::{
    api::references,
    k8s::{
        cache::{Cache, Change},
        client::{ApiError, Connection, ErrorKind, Object, Result},
        spawn_until,
        watch::{self, Source},
    },
    meta::{Data, Key, Kind, Scope, kinds},
    render::{self, labels},
};

static MANAGED_BY_US: LazyLock<String> =
    LazyLock::new(|| crate::meta::labels::query(&crate::meta::labels::of([labels::MANAGED_BY])));

type Shelf<T> = HashMap<(Kind, Scope), Arc<Cache<T>>>;

#[derive(Default)]
pub struct Caches(Mutex<Option<Running>>);

struct Running {
    stop: CancellationToken,
    /// By namespace. The first shares the session's.
    connections: HashMap<Scope, Connection>,
    children: Shelf<Live>,
    referenced: Shelf<Referenced>,
    stores: Shelf<StoreState>,
    pods: Shelf<PodProblem>,
}

/// A user's Secret or ConfigMap. Its content is fetched only if a Horizon names it.
pub struct Referenced {
    /// A copy or settings of ours, which no Horizon waits for.
    is_child: bool,
    in_use: AtomicBool,
    content: OnceCell<Arc<Data>>,
}

impl Referenced {
    fn of(Object { meta, .. }: &Object) -> Option<Self> {
        // The name counts too, as a user may have made their own from a dump of ours.
        let is_child = meta.annotation(APPLIED_HASH).is_some()
            && [
                crate::render::names::copy_prefix(""),
                crate::render::names::settings_prefix(""),
            ]
            .iter()
            .any(|infix| meta.name.contains(infix));
        Some(Self {
            is_child,
            in_use: AtomicBool::new(false),
            content: OnceCell::new(),
        })
    }
}

/// Why an External Secrets store isn't Ready, if it isn't.
pub type StoreState = std::result::Result<(), String>;

impl Session {
    /// The children of a kind in `namespace`. Unless `wanted`, they are watched only if there are any.
    pub fn children(&self, kind: Kind, namespace: &str, wanted: bool) -> Arc<Cache<Live>> {
        let selector = if kind == kinds::CONFIG_MAP {
            labels::CONFIG_BASE
        } else {
            &MANAGED_BY_US
        };
        let source = Source {
            metadata_only: !Live::reads_status(kind),
            ..self.source(kind, namespace).labelled(selector)
        };
        let notices = move |change: &Change<Live>| {
            // The pass that has just made such a child has seen all there is to see of it.
            let is_echo = |child: &Live| {
                let is_needed = kinds::ALWAYS_MADE.contains(&kind) || kind == kinds::SECRET;
                is_needed
                    && change.old.is_none()
                    && child.owned_fields.is_some()
                    && !child.has_other_writers
            };
            let owners = change
                .sides()
                .filter(|child| !is_echo(child))
                .filter_map(|child| child.claim.horizon());
            owners
                .map(|owner| Notice::Child(change.key.sibling(owner)))
                .collect()
        };
        self.cache(
            |running| &mut running.children,
            source,
            wanted,
            Live::reducer(kind),
            notices,
        )
    }

    /// The content of a user's Secret or ConfigMap, fetched once for each version.
    pub async fn content(&self, kind: Kind, key: &Key) -> Result<Option<Arc<Data>>> {
        let cache = self.referenced(kind, &key.namespace);
        self.listed(&cache).await?;
        let Some(entry) = cache.get(key) else {
            return Ok(None);
        };
        entry.in_use.store(true, Ordering::SeqCst);
        let fetch = || async {
            let vanished = ApiError {
                kind: ErrorKind::Conflict,
                message: format!("{kind} {key} was just deleted"),
            };
            Ok::<_, ApiError>(Arc::new(content_of(
                kind,
                &self.connection.get(kind, key).await?.ok_or(vanished)?,
            )))
        };
        Ok(Some(entry.content.get_or_try_init(fetch).await?.clone()))
    }

    /// The same, of an object that may be too new for the watch to have shown.
    pub async fn fresh_content(&self, kind: Kind, key: &Key) -> Result<Option<Arc<Data>>> {
        match self.content(kind, key).await? {
            None => Ok(self
                .connection
                .get(kind, key)
                .await?
                .map(|object| Arc::new(content_of(kind, &object)))),
            cached => Ok(cached),
        }
    }

    /// The pods in `namespace` that don't come up.
    pub fn pod_problems(&self, namespace: &str) -> Arc<Cache<PodProblem>> {
        let source = self.source(kinds::POD, namespace).labelled(&*MANAGED_BY_US);
        let notices = |change: &Change<PodProblem>| {
            let changed = change.sides().filter(|_| change.old != change.new);
            changed
                .map(|pod| Notice::Child(change.key.sibling(&pod.horizon)))
                .collect()
        };
        self.cache(
            |running| &mut running.pods,
            source,
            true,
            PodProblem::of,
            notices,
        )
    }

    /// The state of a store, or `None` if there is no such store.
    pub async fn store(&self, kind: Kind, key: &Key) -> Result<Option<Arc<StoreState>>> {
        let notices = |change: &Change<StoreState>| {
            let is_news = !change.initial && change.old != change.new;
            is_news.then_some(Notice::Cluster).into_iter().collect()
        };
        let cache = self.cache(
            |running| &mut running.stores,
            self.source(kind, &key.namespace),
            true,
            store_state,
            notices,
        );
        self.listed(&cache).await?;
        Ok(cache.get(key))
    }

    /// Waits for a cache's first list, unless the session ends first.
    pub async fn listed<T>(&self, cache: &Cache<T>) -> Result<()> {
        let listed = tokio::time::timeout(std::time::Duration::from_secs(60), cache.listed());
        let ended = self
            .connection
            .closed
            .run_until_cancelled(listed)
            .await
            .and_then(|listed| listed.ok());
        ended.unwrap_or_else(|| Err(ApiError::no_answer("the list did not finish")))
    }

    /// Stops every watch, for a cluster that has no Horizon left.
    pub fn release_caches(&self) {
        self.caches
            .0
            .lock()
            .take()
            .into_iter()
            .for_each(|running| running.stop.cancel());
    }

    fn referenced(&self, kind: Kind, namespace: &str) -> Arc<Cache<Referenced>> {
        let source = Source {
            metadata_only: true,
            ..self.source(kind, namespace)
        };
        let notices = move |change: &Change<Referenced>| {
            let matters = match &change.old {
                Some(old) => old.in_use.load(Ordering::SeqCst),
                None => !change.initial && change.sides().all(|new| !new.is_child),
            };
            matters
                .then(|| Notice::Referenced(kind, change.key.clone()))
                .into_iter()
                .collect()
        };
        self.cache(
            |running| &mut running.referenced,
            source,
            true,
            Referenced::of,
            notices,
        )
    }

    fn source(&self, kind: Kind, namespace: &str) -> Source {
        Source::new(
            kind,
            if self.by_namespace {
                Key::new(namespace, "").scope()
            } else {
                Scope::Cluster
            },
        )
    }

    fn cache<T: Send + Sync + 'static>(
        &self,
        shelf: fn(&mut Running) -> &mut Shelf<T>,
        source: Source,
        wanted: bool,
        reduce: fn(&Object) -> Option<T>,
        notices: impl Fn(&Change<T>) -> Vec<Notice> + Send + Sync + 'static,
    ) -> Arc<Cache<T>> {
        let mut running = self.caches.0.lock();
        let running = running.get_or_insert_with(|| Running {
            stop: self.connection.closed.child_token(),
            connections: HashMap::new(),
            children: Shelf::new(),
            referenced: Shelf::new(),
            stores: Shelf::new(),
            pods: Shelf::new(),
        });
        let place = (source.kind, source.scope.clone());
        let cache = shelf(running).get(&place).cloned().unwrap_or_else(|| {
            let (cache, notifier) = (Cache::new(reduce), self.notifier.clone());
            cache.subscribe(move |change| {
                notices(change)
                    .iter()
                    .for_each(|notice| notifier.send(notice))
            });
            let (followed, connection) = (
                cache.clone(),
                running.connection(&source.scope, &self.connection),
            );
            spawn_until(&running.stop, async move {
                watch::follow(&followed, &connection, &source).await
            });
            shelf(running).insert(place, cache.clone());
            cache
        });
        if wanted {
            cache.want();
        }
        cache
    }
}

impl Running {
    fn connection(&mut self, scope: &Scope, first: &Connection) -> Connection {
        let is_first = self.connections.is_empty();
        let connection = self.connections.entry(scope.clone()).or_insert_with(|| {
            let parallel = (!is_first).then(|| first.parallel().ok());
            parallel.flatten().unwrap_or_else(|| first.clone())
        });
        connection.clone()
    }
}

fn content_of(kind: Kind, object: &Object) -> Data {
    if kind == kinds::SECRET {
        object.secret_data()
    } else {
        object.config_map_data()
    }
}

fn store_state(store: &Object) -> Option<StoreState> {
    #[derive(Deserialize)]
    struct Status {
        conditions: Vec<StatusCondition>,
    }
    let conditions = store
        .status::<Status>()
        .map(|status| status.conditions)
        .unwrap_or_default();
    Some(
        match conditions
            .iter()
            .find(|condition| condition.type_ == "Ready")
        {
            Some(ready) if ready.status == "True" => Ok(()),
            Some(unready) => Err(format!("{}: {}", unready.reason, unready.message)),
            None => Err("it has no Ready condition".into()),
        },
    )
}
