//! The hub: one more cluster, which also holds the Horizons and the registrations.

use std::sync::Arc;

use dashmap::DashMap;
use k8s_openapi::jiff::Timestamp;
use kube::Config;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::{Cluster, HUB, Notifier, registry::Registry, shard::Shard};
use crate::{
    api::{
        self, defaults,
        horizon::{HorizonSpec, HorizonStatus},
    },
    k8s::{
        cache::Cache,
        client::{ApiError, Connection, ErrorKind, Fence, Object, Result},
        watch::Source,
    },
    meta::{Key, Labels, Scope, kinds},
};

/// Beside the registrations, so that a backup of one holds the other.
const IDENTITY_CONFIG_MAP: &str = "horizon-operator-hub";

/// A Horizon as the hub holds it.
pub struct StoredHorizon {
    pub key: Key,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub created_at: Option<Timestamp>,
    pub deleted_at: Option<Timestamp>,
    pub finalizers: Vec<String>,
    /// Only ours.
    pub annotations: Labels,
    /// The UID of its controller, such as a fleet.
    pub controller: Option<String>,
    /// Read by itself, so that it is known even of a spec that doesn't decode.
    pub cluster: Arc<str>,
    pub spec: std::result::Result<HorizonSpec, String>,
    pub status: HorizonStatus,
}

impl StoredHorizon {
    pub fn of(object: &Object) -> Self {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Placement {
            target_cluster_ref: crate::api::horizon::NameRef,
        }
        let meta = &object.meta;
        let ours = meta
            .annotations
            .iter()
            .filter(|(name, _)| name.starts_with("horizon.c5c3.io/"));
        let spec = object
            .spec::<Value>()
            .map_err(|error| format!("spec can't be read: {error}"));
        let mut status: HorizonStatus = object.status().unwrap_or_default();
        status.conditions.0.shrink_to_fit();
        Self {
            key: meta.key(),
            uid: meta.uid.clone(),
            resource_version: meta.resource_version.clone(),
            generation: meta.generation,
            created_at: meta.creation_timestamp.as_ref().map(|time| time.0),
            deleted_at: meta.deletion_timestamp.as_ref().map(|time| time.0),
            finalizers: meta.finalizers.clone(),
            annotations: ours
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            controller: meta.controller().map(|owner| owner.uid.clone()),
            cluster: object.spec().map_or(HUB.into(), |spec: Placement| {
                spec.target_cluster_ref.name.into()
            }),
            spec: spec.and_then(|spec| defaults::decode(spec).map_err(|error| error.to_string())),
            status,
        }
    }
}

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
    counts: Arc<DashMap<Arc<str>, i64>>,
}

impl Hub {
    pub fn connect(
        config: Config,
        options: HubOptions,
        fence: Fence,
        stop: CancellationToken,
    ) -> Arc<Self> {
        let HubOptions {
            scope,
            clusters_namespace,
            id,
            shard,
        } = options;
        let (notifier, confined) = (Notifier::default(), scope != Scope::Cluster);
        let cluster = Cluster::connect(config, confined, notifier.clone(), fence, stop);
        let horizons = Cache::new(|object| Some(StoredHorizon::of(object)));
        let counts = count_by_cluster(&horizons);
        cluster.follow(&horizons, Source::new(api::HORIZON, scope.clone()));
        let registry = Registry::start(&cluster, clusters_namespace, confined, shard, &notifier);
        Arc::new(Self {
            cluster,
            horizons,
            registry,
            notifier,
            scope,
            id: OnceCell::new_with(id),
            counts,
        })
    }

    pub fn horizons_on(&self, cluster: &str) -> i64 {
        self.counts.get(cluster).map_or(0, |count| *count)
    }

    pub fn connection(&self) -> Result<Connection> {
        Ok(self.cluster.session()?.connection.clone())
    }

    /// What marks a child on a target as this hub's. It starts as the hub cluster's own identity,
    /// and is stored so that it survives a restore onto another cluster.
    pub async fn id(&self) -> Result<&str> {
        let load = || async {
            let session = self.cluster.session()?;
            let key = self.registry.key(IDENTITY_CONFIG_MAP)?;
            let stored = match session.connection.get(kinds::CONFIG_MAP, &key).await? {
                Some(stored) => stored,
                None => {
                    // Hubs that can't read their own identity may share an in-cluster URL.
                    let is_unique = super::session::are_distinct(&session.cluster_id, "");
                    let id = if is_unique {
                        session.cluster_id.clone()
                    } else {
                        format!("{:032x}", fastrand::u128(..))
                    };
                    let manifest =
                        json!({"metadata": {"name": IDENTITY_CONFIG_MAP}, "data": {"id": id}});
                    session
                        .connection
                        .create(kinds::CONFIG_MAP, &key.scope(), &manifest)
                        .await?
                }
            };
            let lacking = || ApiError {
                kind: ErrorKind::Invalid,
                message: format!("ConfigMap {key} lacks the key id"),
            };
            stored.json()["data"]["id"]
                .as_str()
                .map(String::from)
                .ok_or_else(lacking)
        };
        self.id.get_or_try_init(load).await.map(String::as_str)
    }
}

fn count_by_cluster(horizons: &Cache<StoredHorizon>) -> Arc<DashMap<Arc<str>, i64>> {
    let counts = Arc::new(DashMap::new());
    let tally = counts.clone();
    horizons.subscribe(move |change| {
        // The new side first, so that an edit never shows a cluster as empty.
        for (side, step) in [(&change.new, 1), (&change.old, -1)] {
            let Some(horizon) = side else { continue };
            *tally.entry(horizon.cluster.clone()).or_insert(0) += step;
            tally.remove_if(&horizon.cluster, |_, count| *count == 0);
        }
    });
    counts
}
