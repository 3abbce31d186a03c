//! The hub: one more cluster, which also holds the Horizons and the registrations.

use std::sync::Arc;

use dashmap::DashMap;
use kube::Config;
use serde_json::json;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::{
    cluster::{Cluster, Shared},
    identity,
    notifier::Notifier,
    registry::{Registry, Unavailable},
    session::{Session, WatchScope},
    shard::Shard,
    stored::StoredHorizon,
};
use crate::{
    api::{self, horizon::Placement, reason::Reason},
    k8s::{
        cache::Cache,
        client::{ApiError, Connection, ErrorKind, Fence, Result},
        watch::Source,
    },
    meta::{Scope, kinds},
};

/// Beside the registrations, so that a backup of one holds the other.
const IDENTITY_CONFIG_MAP: &str = "horizon-operator-hub";

pub struct HubOptions {
    /// Whose Horizons and fleets to serve.
    pub scope: Scope,
    /// `None` turns target clusters off.
    pub clusters_namespace: Option<String>,
    pub id: Option<String>,
    pub shard: Shard,
}

pub struct Hub {
    pub cluster: Cluster,
    pub horizons: Arc<Cache<StoredHorizon>>,
    pub registry: Arc<Registry>,
    pub notifier: Notifier,
    pub scope: Scope,
    id: OnceCell<String>,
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
        let shared = Shared {
            notifier: Notifier::default(),
            fence,
            stop,
        };
        let cluster = Cluster::connect(Placement::Hub, config, watch_scope, &shared);
        let horizons = Cache::new(|object| Some(StoredHorizon::of(object)));
        let counts = count_by_placement(&horizons);
        cluster.follow(&horizons, Source::new(api::HORIZON, options.scope.clone()));
        Arc::new(Self {
            registry: Registry::start(
                &cluster,
                options.clusters_namespace,
                watch_scope,
                options.shard,
                shared.clone(),
            ),
            cluster,
            horizons,
            notifier: shared.notifier,
            scope: options.scope,
            id: OnceCell::new_with(options.id),
            counts,
        })
    }

    pub fn horizons_on(&self, placement: &Placement) -> i64 {
        self.counts.get(placement).map_or(0, |count| *count)
    }

    pub fn connection(&self) -> Result<Connection> {
        Ok(self.cluster.session()?.connection.clone())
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

    /// What marks a child on a target as this hub's. It starts as the hub cluster's own identity,
    /// and is stored so that it survives a restore onto another cluster.
    pub async fn id(&self) -> Result<&str> {
        let id = self.id.get_or_try_init(|| Box::pin(self.load_id())).await?;
        Ok(id)
    }

    async fn load_id(&self) -> Result<String> {
        let session = self.cluster.session()?;
        let connection = &session.connection;
        let key = self.registry.key(IDENTITY_CONFIG_MAP)?;
        let Some(stored) = connection.get(kinds::CONFIG_MAP, &key).await? else {
            // Hubs that can't read their own identity may share an in-cluster URL.
            let id = if identity::is_unique(&session.cluster_id) {
                session.cluster_id.clone()
            } else {
                format!("{:032x}", fastrand::u128(..))
            };
            let manifest = json!({"metadata": {"name": key.name}, "data": {"id": id}});
            connection
                .create(kinds::CONFIG_MAP, &key.scope(), &manifest)
                .await?;
            return Ok(id);
        };
        match stored.json()["data"]["id"].as_str() {
            Some(id) => Ok(id.into()),
            None => Err(ApiError::new(
                ErrorKind::Invalid,
                format!("ConfigMap {key} lacks the key id"),
            )),
        }
    }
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
