//! One live cluster for each entry of the directory: added, replaced and dropped as they change.

use std::sync::Arc;

use dashmap::DashMap;

use super::{
    connection::{
        cluster::{ClusterConnection, ConnectionState, Shared},
        outage::diagnose,
        session::{Session, WatchScope},
    },
    registration::{
        self, claims,
        labelling::StoredTarget,
        namespaces::Namespaces,
        policy::Policy,
        registered::{NameClaim, Registered, invalid},
    },
    shard::Shard,
    sources::{
        directory::Directory,
        feed::Feed,
        inventory::{self, Inventory},
    },
};
use crate::{
    api::{Finding, Placement, Reason, StoredHorizon, validate::likely_mistakes},
    client::{Cache, Change},
    meta::{ApiError, ErrorKind, Key, Scope},
    telemetry::metrics::{self, METRICS, cluster_label},
};

const TARGETS_OFF: &str = "--clusters-namespace is empty, which turns targets off";

/// Why a cluster can't be used now.
#[derive(Clone, Debug, PartialEq)]
pub enum Unavailable {
    /// Not known yet, so not to be reported.
    Pending,
    Because {
        reason: Reason,
        message: String,
    },
}

pub struct RegistryOptions {
    /// Where the registrations are. `None` turns target clusters off.
    pub namespace: Option<String>,
    pub inventories: Vec<Inventory>,
    pub shard: Shard,
    pub policy: Policy,
}

pub struct Registry {
    /// Where the registrations are. `None` if target clusters are turned off.
    namespace: Option<String>,
    directory: Option<Arc<Directory>>,
    pub entries: Arc<Cache<Registered>>,
    pub shard: Shard,
    pub policy: Arc<Policy>,
    horizons: Arc<Cache<StoredHorizon>>,
    clusters: DashMap<Arc<str>, Connected>,
    /// The operator's own.
    watch_scope: WatchScope,
    shared: Shared,
}

struct Connected {
    /// What `cluster` was made from.
    fingerprint: Option<String>,
    namespaces: Option<Namespaces>,
    /// Or why the registration is unusable.
    cluster: Result<ClusterConnection, Finding>,
}

impl Connected {
    fn is_of(&self, registered: &Registered) -> bool {
        self.fingerprint.as_ref() == registered.fingerprint()
            && self.namespaces == registered.namespaces
    }
}

impl Registry {
    pub fn start(
        hub: &ClusterConnection,
        options: RegistryOptions,
        entries: Arc<Cache<Registered>>,
        targets: Arc<Cache<StoredTarget>>,
        horizons: Arc<Cache<StoredHorizon>>,
        watch_scope: WatchScope,
        shared: Shared,
    ) -> Arc<Self> {
        let policy = Arc::new(options.policy);
        let feeds = options
            .inventories
            .into_iter()
            .map(|inventory| Feed::new(inventory, policy.clone()));
        let directory = options.namespace.as_ref().map(|namespace| {
            Directory::start(hub, namespace, feeds.collect(), targets, entries.clone())
        });
        if directory.is_none() {
            entries.leave_empty();
        }
        let registry = Arc::new(Self {
            namespace: options.namespace,
            directory,
            entries,
            shard: options.shard,
            policy,
            horizons,
            clusters: DashMap::new(),
            watch_scope,
            shared,
        });
        let listener = registry.clone();
        registry
            .entries
            .subscribe(move |change| listener.update(change));
        registry.clone().publish_gauges();
        registry
    }

    fn publish_gauges(self: Arc<Self>) {
        let gauge = |name, help, read: fn(&Self, &Registered) -> Option<f64>| {
            let registry = self.clone();
            METRICS.gauge(name, help, move || {
                let ours = registry
                    .entries
                    .filter(|registered| registry.shard.owns(&registered.meta.labels));
                let series = ours.iter().map(|(key, registered)| {
                    Some((
                        metrics::labels([cluster_label(&key.name)]),
                        read(&registry, registered)?,
                    ))
                });
                series.flatten().collect()
            });
        };
        gauge(
            "cluster_up",
            "1 while a registered cluster answers",
            |registry, registered| Some(f64::from(registry.session(&registered.meta.name).is_ok())),
        );
        gauge(
            "cluster_credential_expiry_timestamp_seconds",
            "When a cluster's credential expires",
            |_, registered| Some(registered.validity()?.until.as_second() as f64),
        );
        gauge(
            "cluster_credential_issued_timestamp_seconds",
            "When a cluster's credential became valid",
            |_, registered| Some(registered.validity()?.from.as_second() as f64),
        );
    }

    fn update(&self, change: &Change<Registered>) {
        let name = &change.key.name;
        let ours = change
            .new
            .as_ref()
            .filter(|registered| self.shard.owns(&registered.meta.labels));
        match ours {
            Some(registered) => self.connect(name, registered),
            None => drop(self.clusters.remove(name)),
        }
        self.shared
            .notifier
            .notify(&Placement::Target(name.clone()));
    }

    /// Keeps the connection that there is, unless the credential or the namespaces have changed.
    fn connect(&self, name: &Arc<str>, registered: &Registered) {
        if self
            .state(name, registered)
            .is_some_and(|state| state.is_ok())
        {
            return;
        }
        let watch_scope = match registered.namespaces {
            Some(Namespaces::All) => self.watch_scope,
            _ => WatchScope::PerNamespace,
        };
        let credentials = registered.registration.clone().and_then(|registration| {
            self.policy
                .admit(&registration)
                .map_err(|problem| invalid(&registered.origin, &problem))
        });
        if let Err(problem) = &credentials {
            tracing::warn!(
                cluster = &**name,
                problem = problem.message,
                "unusable registration"
            );
        }
        let placement = Placement::Target(name.clone());
        let connected = Connected {
            fingerprint: registered.fingerprint().cloned(),
            namespaces: registered.namespaces.clone(),
            cluster: credentials.map(|credentials| {
                ClusterConnection::connect(placement, credentials, watch_scope, &self.shared)
            }),
        };
        self.clusters.insert(name.clone(), connected);
    }

    /// `None` if this process has not taken the registration up.
    fn state(
        &self,
        name: &str,
        registered: &Registered,
    ) -> Option<Result<ConnectionState, Finding>> {
        let known = self
            .clusters
            .get(name)
            .filter(|known| known.is_of(registered))?;
        Some(
            known
                .cluster
                .as_ref()
                .map(ClusterConnection::state)
                .map_err(Finding::clone),
        )
    }

    /// The namespace of the registrations, unless target clusters are turned off.
    pub fn scope(&self) -> Option<Scope> {
        self.namespace.as_deref().map(Scope::namespace)
    }

    /// The key of an object in that namespace.
    pub fn key(&self, name: &str) -> Result<Key, ApiError> {
        match &self.namespace {
            Some(namespace) => Ok(Key::new(namespace, name)),
            None => Err(ApiError::new(ErrorKind::Refused, TARGETS_OFF)),
        }
    }

    pub fn get(&self, name: &str) -> Option<Arc<Registered>> {
        self.entries.get(&self.key(name).ok()?)
    }

    /// Whether this process is the one to act on the named cluster. False until that is known.
    pub fn is_ours(&self, placement: &Placement) -> bool {
        let Placement::Target(name) = placement else {
            return self.shard.is_default();
        };
        match self.get(name) {
            Some(registered) => self.shard.owns(&registered.meta.labels),
            None => self.shard.is_default() && self.entries.health().is_some(),
        }
    }

    /// Why a Horizon of `namespace` may not use the named cluster, if it may not.
    pub fn tenancy_problem(&self, name: &str, namespace: &str) -> Option<String> {
        let registered = self.get(name)?;
        let allowed = registered.namespaces.as_ref()?;
        if allowed.contains(namespace) {
            return None;
        }
        // Editing the Secret would not grant a joined cluster's account anything.
        let remedy = if registered.is_joined() {
            format!(
                "run `horizon-operator cluster join {name} --namespaces {},{namespace} \
                 --target-kubeconfig FILE`",
                allowed.list().unwrap_or_default()
            )
        } else if registered.origin.is_inventory() {
            format!(
                "add it to the annotation {} of {}, or to that source's default; Argo CD's own key namespaces limits both",
                inventory::NAMESPACES,
                registered.origin.describe()
            )
        } else {
            format!(
                "add it to the key namespaces of Secret {}",
                registered.meta.key()
            )
        };
        Some(format!(
            "namespace {namespace} is not among the namespaces of cluster {name}; an administrator \
             can {remedy}"
        ))
    }

    pub fn session(&self, name: &str) -> Result<Arc<Session>, Unavailable> {
        let Some(registered) = self.get(name) else {
            return Err(self.absence(name));
        };
        let unusable = |why: Finding| Unavailable::Because {
            reason: why.reason,
            message: format!("cluster {name} is not usable; {}", why.message),
        };
        registered.registration.clone().map_err(unusable)?;
        match self
            .state(name, &registered)
            .transpose()
            .map_err(unusable)?
        {
            Some(ConnectionState::Up(session)) if registered.name_claim == NameClaim::Holder => {
                Ok(session)
            }
            Some(ConnectionState::Up(session)) if self.horizons.is_synced() => {
                match self.resident_elsewhere(name, &session) {
                    Some(horizon) => Err(unusable(claims::refusal_to_move(&registered, &horizon))),
                    None => Ok(session),
                }
            }
            Some(ConnectionState::Down(error)) => {
                let Finding {
                    reason, message, ..
                } = diagnose(&error, &registered);
                Err(Unavailable::Because {
                    reason,
                    message: format!("cluster {name} {message}"),
                })
            }
            _ => Err(Unavailable::Pending),
        }
    }

    /// A Horizon that names this cluster, and runs on another than the one that `session` leads to.
    fn resident_elsewhere(&self, name: &str, session: &Session) -> Option<Key> {
        let elsewhere = self.horizons.filter(|horizon| {
            horizon.placement.target_name() == Some(name)
                && horizon
                    .status
                    .cluster_id
                    .as_ref()
                    .is_some_and(|id| *id != session.cluster_id)
        });
        elsewhere.into_iter().next().map(|(key, _)| key)
    }

    /// Why no Horizon can run on the named cluster, if that is known not to be registered.
    pub fn absence_problem(&self, name: &str) -> Option<String> {
        if self.get(name).is_some() {
            return None;
        }
        match self.absence(name) {
            Unavailable::Because { message, .. } => Some(message),
            Unavailable::Pending => None,
        }
    }

    fn nearest(&self, name: &str) -> String {
        likely_mistakes::did_you_mean(
            name,
            self.entries.all().into_iter().map(|(key, _)| key.name),
        )
    }

    fn absence(&self, name: &str) -> Unavailable {
        let message = match self.entries.health() {
            None => return Unavailable::Pending,
            Some(Err(error)) if error.is_transient() => return Unavailable::Pending,
            Some(Err(error)) => {
                format!("cluster {name} is unknown, as registrations can't be read: {error}")
            }
            Some(Ok(()))
                if let Some(why) = self
                    .directory
                    .as_ref()
                    .and_then(|it| it.explain_absence(name)) =>
            {
                format!("cluster not found: {name}{}; {why}", self.nearest(name))
            }
            Some(Ok(())) => match self.key(name) {
                Ok(secret) => format!(
                    "cluster not found: {name}{}; run `horizon-operator cluster join {name}`, or create \
                     Secret {secret} with a kubeconfig and the label {}",
                    self.nearest(name),
                    registration::selector()
                ),
                Err(targets_off) => format!("cluster not found: {name}; {targets_off}"),
            },
        };
        Unavailable::Because {
            reason: Reason::NotRegistered,
            message,
        }
    }
}
