//! What a reconcile watches on a cluster, and which Horizons a change there triggers.

use std::sync::Arc;

use serde::Deserialize;

use super::context::{Context, depends_on};
use crate::{
    api::{Placement, Reference, StoredHorizon, references},
    client::{Cache, Change},
    dashboard::{
        live::{Live, pods::PodProblem, rollout::StatusCondition},
        observed::StoreState,
    },
    meta::{self, Data, Key, Kind, Object, Result, kinds},
    registry::{Session, hub::user_objects::ObjectChange},
    render::{
        labels, names,
        table::{ChildKind, Role},
    },
};

/// One cluster's caches.
#[derive(Clone, Copy)]
pub struct ClusterWatches<'a> {
    pub context: &'a Arc<Context>,
    pub placement: &'a Placement,
    pub session: &'a Session,
}

impl ClusterWatches<'_> {
    /// Listed once, and watched only if there are any or the cache is wanted.
    pub fn children(self, row: &'static ChildKind, horizon: &Key) -> Arc<Cache<Live>> {
        let scope = self.session.scope_around(horizon);
        self.session
            .watches
            .get_or_start(row.kind, &scope, |source| {
                source.metadata_only = !Live::reads_status(row.kind);
                source.selector = if row.kind == kinds::CONFIG_MAP {
                    labels::CONFIG_BASE.into()
                } else {
                    managed_by_us()
                };
                self.cache(Live::reducer(row.kind), move |context, cluster, change| {
                    if appears_without_its_horizon(context, cluster, change) {
                        context.suspect_unclaimed(cluster);
                    }
                    for child in change.sides().filter(|child| !is_echo(row, change, child)) {
                        if let Some(horizon) = child.claim.horizon() {
                            trigger(context, cluster, &change.key.sibling(horizon));
                        }
                    }
                })
            })
    }

    /// The content of a user's Secret or ConfigMap, fetched once for each version.
    pub async fn data(self, kind: Kind, key: &Key) -> Result<Option<Arc<Data>>> {
        let objects = &self.context.hub.user_objects;
        let content = objects
            .read(self.placement, self.session, kind, key)
            .await?;
        Ok(content.map(|content| content.data))
    }

    /// The pods that don't come up.
    pub fn pod_problems(self, horizon: &Key) -> Arc<Cache<PodProblem>> {
        let scope = self.session.scope_around(horizon);
        self.session
            .watches
            .get_or_start(kinds::POD, &scope, |source| {
                source.selector = managed_by_us();
                self.wanted_cache(PodProblem::of, |context, cluster, change| {
                    if change.old != change.new {
                        for pod in change.sides() {
                            trigger(context, cluster, &change.key.sibling(&pod.horizon));
                        }
                    }
                })
            })
    }

    pub async fn store(self, kind: Kind, key: &Key) -> StoreState {
        let scope = self.session.scope_around(key);
        let cache = self.session.watches.get_or_start(kind, &scope, |_| {
            self.wanted_cache(
                |store| Some(store_state(store)),
                |context, cluster, change| {
                    if !change.initial && change.old != change.new {
                        context.trigger_all_on(cluster);
                    }
                },
            )
        });
        match self.session.watches.listed(&cache).await {
            Ok(()) => cache
                .get(key)
                .map_or(StoreState::Missing, Arc::unwrap_or_clone),
            Err(error) => StoreState::Unreadable(error),
        }
    }

    fn cache<T: 'static>(
        self,
        reduce: fn(&Object) -> Option<T>,
        on_change: impl Fn(&Context, &Placement, &Change<T>) + Send + Sync + 'static,
    ) -> Arc<Cache<T>> {
        let cache = Cache::new(reduce);
        let (context, cluster) = (self.context.clone(), self.placement.clone());
        cache.subscribe(move |change| on_change(&context, &cluster, change));
        cache
    }

    fn wanted_cache<T: 'static>(
        self,
        reduce: fn(&Object) -> Option<T>,
        on_change: impl Fn(&Context, &Placement, &Change<T>) + Send + Sync + 'static,
    ) -> Arc<Cache<T>> {
        let cache = self.cache(reduce, on_change);
        cache.want();
        cache
    }
}

fn managed_by_us() -> String {
    meta::labels::query(&meta::labels::of([labels::MANAGED_BY]))
}

/// Whether a change only shows a child that a reconcile has just made, and so has seen already.
fn is_echo(row: &ChildKind, change: &Change<Live>, child: &Live) -> bool {
    // An optional one that appears may be left over, and need deleting.
    !matches!(row.role, Role::Optional(_))
        && change.old.is_none()
        && child.owned_fields.is_some()
        && !child.other_writers.exist
}

fn appears_without_its_horizon(
    context: &Context,
    cluster: &Placement,
    change: &Change<Live>,
) -> bool {
    let appeared = change.new.as_ref().filter(|_| change.old.is_none());
    let named = appeared.and_then(|it| it.claim.horizon());
    named.is_some_and(|name| horizon_on(context, cluster, &change.key.sibling(name)).is_none())
}

fn trigger(context: &Context, cluster: &Placement, horizon: &Key) {
    if let Some(horizon) = horizon_on(context, cluster, horizon) {
        context.trigger(&horizon);
    }
}

fn horizon_on(context: &Context, cluster: &Placement, key: &Key) -> Option<Arc<StoredHorizon>> {
    let horizon = context.hub.horizons.get(key);
    horizon.filter(|horizon| horizon.placement == *cluster)
}

pub fn trigger_those_that_name(context: &Context, changed: &ObjectChange) {
    let &ObjectChange {
        cluster, kind, key, ..
    } = changed;
    // The name counts too, as a user may have made their own from a dump of ours.
    let has_our_name =
        key.name.contains(names::COPY_INFIX) || key.name.contains(names::SETTINGS_INFIX);
    if changed.may_be_a_child && has_our_name {
        return;
    }
    let object = Reference::new(kind, &key.name);
    for (_, horizon) in context.hub.horizons.with_prefix(&key.sibling("")) {
        if depends_on(&horizon, cluster)
            && let Ok(spec) = &horizon.spec
            && (references::named_by(spec).any(|named| named == object)
                || horizon.is_pinned_to(&key.name))
        {
            context.trigger(&horizon);
        }
    }
}

fn store_state(store: &Object) -> StoreState {
    #[derive(Default, Deserialize)]
    struct Status {
        conditions: Vec<StatusCondition>,
    }
    let status: Status = store.status().unwrap_or_default();
    match status
        .conditions
        .iter()
        .find(|condition| condition.type_ == "Ready")
    {
        Some(ready) if ready.status == "True" => StoreState::Ready,
        Some(unready) => StoreState::NotReady(unready.explanation()),
        None => StoreState::NotReady("it has no Ready condition".into()),
    }
}
