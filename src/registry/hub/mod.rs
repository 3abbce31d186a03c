//! The hub: one more cluster, which also holds the Horizons and the registrations.

pub mod identity_store;
pub mod left_behind;
pub mod own_horizons;
pub mod succession;
pub mod user_objects;

use std::{sync::Arc, time::Duration};

use dashmap::{DashMap, DashSet};
use kube::Config;
use tokio::{sync::Notify, time::sleep};
use tokio_util::sync::CancellationToken;

use self::{
    identity_store::{Current, IdentityStore},
    own_horizons::OwnHorizons,
    succession::{HubIdentity, State},
    user_objects::UserObjects,
};
use super::{
    clusters::{Registry, RegistryOptions, Unavailable},
    connection::{
        cluster::{self, ClusterConnection, Shared},
        notifier::Notifier,
        session::{Session, WatchScope},
    },
    plugins::credentials::Credentials,
    registration::{
        labelling::{self, StoredTarget},
        registered::Registered,
    },
};
use crate::{
    api::{
        self, DeletionPolicy, Placement, Profile, Reason, StoredHorizon,
        validate::likely_mistakes::Hostnames,
    },
    client::{Cache, ClusterClient, Fence, ListWatch, spawn_until},
    meta::{Object, Result, Scope, kinds},
};

const SETTLING_RETRY: Duration = Duration::from_secs(2);

pub struct HubOptions {
    /// Whose Horizons and fleets to serve.
    pub scope: Scope,
    pub id: Option<String>,
    pub registry: RegistryOptions,
}

pub struct Hub {
    pub cluster: ClusterConnection,
    pub horizons: Arc<Cache<StoredHorizon>>,
    pub own_horizons: Arc<OwnHorizons>,
    pub registry: Arc<Registry>,
    pub targets: Arc<Cache<StoredTarget>>,
    pub notifier: Notifier,
    /// Of every cluster.
    pub user_objects: UserObjects,
    pub scope: Scope,
    identity: IdentityStore,
    counts: Arc<DashMap<Placement, i64>>,
}

impl Hub {
    pub fn connect(
        config: Config,
        options: HubOptions,
        fence: Fence,
        stop: CancellationToken,
    ) -> Arc<Self> {
        let watch_scope = match options.scope {
            Scope::Cluster => WatchScope::ClusterWide,
            Scope::Namespace(_) => WatchScope::PerNamespace,
        };
        let shared = Shared::new(fence, stop);
        let cluster = ClusterConnection::connect(
            Placement::Hub,
            Credentials::new(Arc::new(config), None),
            watch_scope,
            &shared,
        );
        let entries = Cache::derived();
        let own_horizons = OwnHorizons::new(
            options.registry.shard.clone(),
            options.registry.namespace.clone().unwrap_or_default(),
            entries.clone(),
        );
        let horizons = cache_of_horizons(own_horizons.clone());
        let counts = count_by_placement(&horizons);
        let (states, followed, source) = (
            cluster.states(),
            horizons.clone(),
            ListWatch::new(api::HORIZON, options.scope.clone()),
        );
        let follow = move || cluster::follow(states.clone(), followed.clone(), source.clone());
        spawn_until(
            &shared.stop,
            own_horizons.clone().keep(horizons.clone(), follow),
        );
        let identity = IdentityStore::new(options.id);
        let targets = Cache::new(|object| Some(StoredTarget::of(object)));
        if let Some(namespace) = &options.registry.namespace {
            let scope = Scope::namespace(namespace);
            cluster.follow(&targets, ListWatch::new(api::TARGET_CLUSTER, scope.clone()));
            let notifier = shared.notifier.clone();
            identity
                .cache
                .subscribe(move |_| notifier.notify(&Placement::Hub));
            cluster.follow(&identity.cache, ListWatch::new(kinds::CONFIG_MAP, scope));
        } else {
            targets.leave_empty();
        }
        Arc::new(Self {
            registry: Registry::start(
                &cluster,
                options.registry,
                entries,
                targets.clone(),
                horizons.clone(),
                watch_scope,
                shared.clone(),
            ),
            cluster,
            horizons,
            own_horizons,
            targets,
            notifier: shared.notifier,
            user_objects: UserObjects::default(),
            scope: options.scope,
            identity,
            counts,
        })
    }

    /// Follows the ConfigMaps beside the registrations that have this label.
    pub fn watch_records<T: Send + Sync + 'static>(
        &self,
        label: &'static str,
        reduce: fn(&Object) -> Option<T>,
    ) -> Arc<Cache<T>> {
        let cache = Cache::new(reduce);
        if let Some(scope) = self.registry.scope() {
            let source = ListWatch::new(kinds::CONFIG_MAP, scope).labelled(label);
            self.cluster.follow(&cache, source);
        }
        cache
    }

    pub fn horizons_on(&self, placement: &Placement) -> i64 {
        self.counts.get(placement).map_or(0, |count| *count)
    }

    pub fn profile(&self, secret: &Registered) -> Profile {
        labelling::profile(
            &secret.meta,
            self.targets.get(&secret.meta.key()).as_deref(),
        )
    }

    pub fn takes_new_members(&self, registered: &Registered) -> bool {
        let target = self.targets.get(&registered.meta.key());
        registered
            .scheduling
            .takes_new_members(target.is_some_and(|it| it.was_reached()))
    }

    /// Of those Horizons that `counts` picks.
    pub fn hostnames(&self, counts: impl Fn(&StoredHorizon) -> bool) -> Hostnames {
        let mut hostnames = Hostnames::default();
        for (key, horizon) in self.horizons.filter(counts) {
            if let Ok(spec) = &horizon.spec {
                hostnames.claim(&key, spec);
            }
        }
        hostnames
    }

    pub fn client(&self) -> Result<ClusterClient> {
        Ok(self.cluster.session()?.client.clone())
    }

    /// The session of a cluster, if Horizons of `namespace` may use it.
    pub fn session_for(
        &self,
        placement: &Placement,
        namespace: &str,
    ) -> std::result::Result<Arc<Session>, Unavailable> {
        let Placement::Target(name) = placement else {
            // With the hub away there is nowhere to report that.
            return self.cluster.session().map_err(|_| Unavailable::Pending);
        };
        match self.registry.tenancy_problem(name, namespace) {
            Some(message) => Err(Unavailable::Because {
                reason: Reason::NamespaceNotAllowed,
                message,
            }),
            None => self.registry.session(name),
        }
    }

    pub async fn identity(&self) -> Result<Current> {
        let key = self.registry.key(succession::CONFIG_MAP)?;
        self.identity.current(&*self.cluster.session()?, &key).await
    }

    /// Keeps the stored identity up to date with the hub's cluster. Never returns.
    pub async fn settle_identity(self: Arc<Self>) {
        let Ok(key) = self.registry.key(succession::CONFIG_MAP) else {
            return;
        };
        let changed = Arc::new(Notify::new());
        let listener = changed.clone();
        self.notifier.subscribe(move |cluster| {
            if *cluster == Placement::Hub {
                listener.notify_one();
            }
        });
        loop {
            match self.cluster.session() {
                Ok(session) if self.identity.settle(&session, &key).await.is_err() => {
                    sleep(SETTLING_RETRY).await;
                }
                _ => changed.notified().await,
            }
        }
    }

    pub async fn store_identity(&self, first: &HubIdentity) -> Result<()> {
        let key = self.registry.key(succession::CONFIG_MAP)?;
        self.identity
            .store_first(&self.client()?, &key, first)
            .await
    }

    /// Whether it has been restored, and has not taken over.
    pub fn is_held_back(&self) -> bool {
        let key = self.registry.key(succession::CONFIG_MAP).ok();
        let stored = key.and_then(|key| self.identity.stored(&key));
        stored.is_some_and(|identity| identity.state != State::Active)
    }

    /// Does nothing if the wait of that term has ended otherwise, as by `hub takeover`.
    pub async fn end_wait(&self, term: i64, state: State) -> Result<()> {
        let key = self.registry.key(succession::CONFIG_MAP)?;
        let ended = |stored: &HubIdentity| {
            let mut ended = stored.clone();
            if (stored.term, stored.state) == (term, State::Waiting) {
                ended.state = state;
            }
            ended
        };
        self.identity.update(&self.client()?, &key, ended).await
    }

    /// Stops this hub from writing to any target, also after a restart.
    pub async fn yield_to(&self, term: i64) -> Result<()> {
        let key = self.registry.key(succession::CONFIG_MAP)?;
        let yielded = |stored: &HubIdentity| HubIdentity {
            superseded_by: stored.superseded_by.max(term),
            ..stored.clone()
        };
        self.identity.update(&self.client()?, &key, yielded).await
    }
}

/// The garbage collector sees no children on a target, and ends an orphaning at once, perhaps before
/// a reconcile has run. So the cache remembers it.
fn cache_of_horizons(own: Arc<OwnHorizons>) -> Arc<Cache<StoredHorizon>> {
    let orphaning = Arc::new(DashSet::new());
    let uids = orphaning.clone();
    let horizons = Cache::new(move |object| {
        let mut horizon = StoredHorizon::of(object);
        if !own.includes(&horizon) {
            return None;
        }
        if horizon.is_orphaning() {
            uids.insert(horizon.uid.clone());
        }
        if uids.contains(&horizon.uid) {
            horizon.deletion_policy = DeletionPolicy::Keep;
        }
        Some(horizon)
    });
    horizons.want();
    horizons.subscribe(move |change| {
        if let (Some(gone), None) = (&change.old, &change.new) {
            orphaning.remove(&gone.uid);
        }
    });
    horizons
}

fn count_by_placement(horizons: &Cache<StoredHorizon>) -> Arc<DashMap<Placement, i64>> {
    let counts = Arc::new(DashMap::new());
    let shared = counts.clone();
    horizons.subscribe(move |change| {
        // The new side first, so that an edit never shows a cluster as empty.
        for (side, step) in [(&change.new, 1), (&change.old, -1)] {
            let Some(horizon) = side else { continue };
            *shared.entry(horizon.placement.clone()).or_insert(0) += step;
            shared.remove_if(&horizon.placement, |_, count| *count == 0);
        }
    });
    counts
}
