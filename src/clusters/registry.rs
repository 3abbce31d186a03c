//! One live cluster for each registration Secret: added, replaced and dropped as they change.

use std::sync::Arc;

use dashmap::DashMap;

use super::{
    access,
    cluster::{Cluster, Link, Shared},
    namespaces::Namespaces,
    outage::diagnose,
    policy::Policy,
    registered::Registered,
    registration,
    session::{Session, WatchScope},
    shard::Shard,
};
use crate::{
    api::{horizon::Placement, reason::Reason, slips},
    k8s::{
        cache::{Cache, Change},
        client::{ApiError, ErrorKind},
        watch::Source,
    },
    meta::{Key, Scope, kinds, labels},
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

pub struct Registry {
    /// Where the registrations are. `None` if target clusters are turned off.
    namespace: Option<String>,
    pub secrets: Arc<Cache<Registered>>,
    pub shard: Shard,
    pub policy: Policy,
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
    cluster: Result<Cluster, String>,
}

impl Connected {
    fn is_of(&self, registered: &Registered) -> bool {
        self.fingerprint.as_ref() == registered.fingerprint()
            && self.namespaces == registered.namespaces
    }
}

impl Registry {
    pub(super) fn start(
        hub: &Cluster,
        namespace: Option<String>,
        watch_scope: WatchScope,
        shard: Shard,
        policy: Policy,
        shared: Shared,
    ) -> Arc<Self> {
        let registry = Arc::new(Self {
            namespace,
            secrets: Cache::new(|secret| Some(Registered::of(secret))),
            shard,
            policy,
            clusters: DashMap::new(),
            watch_scope,
            shared,
        });
        if let Some(scope) = registry.scope() {
            let listener = registry.clone();
            registry
                .secrets
                .subscribe(move |change| listener.update(change));
            hub.follow(
                &registry.secrets,
                Source::new(kinds::SECRET, scope).labelled(selector()),
            );
        } else {
            registry.secrets.leave_empty();
        }
        registry.clone().publish_gauges();
        registry
    }

    fn publish_gauges(self: Arc<Self>) {
        let gauge = |name, help, read: fn(&Self, &Registered) -> Option<f64>| {
            let registry = self.clone();
            METRICS.gauge(name, help, move || {
                let ours = registry
                    .secrets
                    .filter(|secret| registry.shard.owns(&secret.meta.labels));
                let series = ours.iter().map(|(key, secret)| {
                    Some((
                        metrics::labels([cluster_label(&key.name)]),
                        read(&registry, secret)?,
                    ))
                });
                series.flatten().collect()
            });
        };
        gauge(
            "cluster_up",
            "1 while a registered cluster answers",
            |registry, secret| Some(f64::from(registry.session(&secret.meta.name).is_ok())),
        );
        gauge(
            "cluster_credential_expiry_timestamp_seconds",
            "When a cluster's credential expires",
            |_, secret| Some(secret.validity()?.until.as_second() as f64),
        );
        gauge(
            "cluster_credential_issued_timestamp_seconds",
            "When a cluster's credential became valid",
            |_, secret| Some(secret.validity()?.from.as_second() as f64),
        );
    }

    fn update(&self, change: &Change<Registered>) {
        let name = &change.key.name;
        let ours = change
            .new
            .as_ref()
            .filter(|secret| self.shard.owns(&secret.meta.labels));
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
        if self.link(name, registered).is_some_and(|link| link.is_ok()) {
            return;
        }
        let watch_scope = match registered.namespaces {
            Some(Namespaces::All) => self.watch_scope,
            _ => WatchScope::PerNamespace,
        };
        let credentials = registered
            .registration
            .clone()
            .and_then(|registration| self.policy.admit(&registration));
        if let Err(problem) = &credentials {
            tracing::warn!(cluster = &**name, problem, "unusable registration");
        }
        let placement = Placement::Target(name.clone());
        let connected = Connected {
            fingerprint: registered.fingerprint().cloned(),
            namespaces: registered.namespaces.clone(),
            cluster: credentials.map(|credentials| {
                Cluster::connect(placement, credentials, watch_scope, &self.shared)
            }),
        };
        self.clusters.insert(name.clone(), connected);
    }

    /// `None` if this process has not taken the registration up.
    fn link(&self, name: &str, registered: &Registered) -> Option<Result<Link, String>> {
        let known = self
            .clusters
            .get(name)
            .filter(|known| known.is_of(registered))?;
        Some(
            known
                .cluster
                .as_ref()
                .map(Cluster::link)
                .map_err(String::clone),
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
        self.secrets.get(&self.key(name).ok()?)
    }

    /// Whether this process is the one to act on the named cluster. False until that is known.
    pub fn is_ours(&self, placement: &Placement) -> bool {
        let Placement::Target(name) = placement else {
            return self.shard.is_default();
        };
        match self.get(name) {
            Some(secret) => self.shard.owns(&secret.meta.labels),
            None => self.shard.is_default() && self.secrets.health().is_some(),
        }
    }

    /// Why a Horizon of `namespace` may not use the named cluster, if it may not.
    pub fn tenancy_problem(&self, name: &str, namespace: &str) -> Option<String> {
        let secret = self.get(name)?;
        let allowed = secret.namespaces.as_ref()?;
        if allowed.contains(namespace) {
            return None;
        }
        // Editing the Secret would not grant a joined cluster's account anything.
        let remedy = if secret.meta.annotation(access::SERVICE_ACCOUNT).is_some() {
            format!(
                "run `horizon-operator cluster join {name} --namespaces {},{namespace} \
                 --target-kubeconfig FILE`",
                allowed.list().unwrap_or_default()
            )
        } else {
            format!(
                "add it to the key namespaces of Secret {}",
                secret.meta.key()
            )
        };
        Some(format!(
            "namespace {namespace} is not among the namespaces of cluster {name}; an administrator \
             can {remedy}"
        ))
    }

    pub fn session(&self, name: &str) -> Result<Arc<Session>, Unavailable> {
        let because = |reason, message| Unavailable::Because { reason, message };
        let Some(secret) = self.get(name) else {
            return Err(self.absence(name));
        };
        let at = secret.meta.key();
        let unusable = |problem: String| {
            because(
                Reason::InvalidRegistration,
                format!("cluster {name} is not usable; fix Secret {at}: {problem}"),
            )
        };
        let registration = secret.registration.clone().map_err(unusable)?;
        match self.link(name, &secret).transpose().map_err(unusable)? {
            Some(Link::Up(session)) => Ok(session),
            Some(Link::Down(error)) => {
                let (reason, diagnosis) = diagnose(&error, &registration, &at);
                Err(because(reason, format!("cluster {name} {diagnosis}")))
            }
            Some(Link::Connecting) | None => Err(Unavailable::Pending),
        }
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
        slips::did_you_mean(
            name,
            self.secrets.all().into_iter().map(|(key, _)| key.name),
        )
    }

    fn absence(&self, name: &str) -> Unavailable {
        let message = match self.secrets.health() {
            None => return Unavailable::Pending,
            Some(Err(error)) if error.is_transient() => return Unavailable::Pending,
            Some(Err(error)) => {
                format!("cluster {name} is unknown, as registrations can't be read: {error}")
            }
            Some(Ok(())) => match self.key(name) {
                Ok(secret) => format!(
                    "cluster not found: {name}{}; run `horizon-operator cluster join {name}`, or create \
                     Secret {secret} with a kubeconfig and the label {}",
                    self.nearest(name),
                    selector()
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

pub fn selector() -> String {
    labels::query(&labels::of([registration::LABEL]))
}
