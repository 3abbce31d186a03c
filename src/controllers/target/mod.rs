//! Keeps each registration's `TargetCluster` true, and its token fresh.

mod renewal;

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{
    api::{
        self, API_VERSION,
        conditions::{Finding, READY},
        reason::Reason,
        target_cluster::TargetClusterStatus,
    },
    clusters::{
        HUB, Notice, Session, access,
        hub::Hub,
        left_behind::LeftBehind,
        registry::{Registered, Unavailable},
    },
    k8s::{
        Pace, Queue,
        cache::Cache,
        client::{Meta, Object, Result},
        jittered,
        watch::Source,
    },
    meta::{Key, Scope, kinds},
};

const PERMISSIONS: &str = "PermissionsGranted";
const RENEWAL: &str = "TokenRenewing";
/// The version of the registration that the report is about.
const REPORTED_VERSION: &str = "horizon.c5c3.io/registration-version";

const REVIEW_PERIOD: Duration = Duration::from_secs(600);
/// While something is missing, an administrator may be about to grant it.
const REVIEW_PERIOD_WHEN_LACKING: Duration = Duration::from_secs(30);
/// With the pace on top, a burst of Horizons costs few writes of their count.
const COUNT_DELAY: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(10);
const MOST_LISTED: usize = 20;

struct Report {
    meta: Meta,
    status: TargetClusterStatus,
}

pub struct Reporter {
    hub: Arc<Hub>,
    reports: Arc<Cache<Report>>,
    left_behind: Arc<Cache<LeftBehind>>,
    next_review: DashMap<Arc<str>, Instant>,
}

impl Reporter {
    pub fn start(hub: Arc<Hub>, left_behind: Arc<Cache<LeftBehind>>, stop: &CancellationToken) {
        let Some(scope) = hub.registry.scope() else {
            return;
        };
        let reports = Cache::new(|object: &Object| {
            Some(Report {
                meta: object.meta.clone(),
                status: object.status().unwrap_or_default(),
            })
        });
        hub.cluster
            .follow(&reports, Source::new(api::TARGET_CLUSTER, scope));

        let queue = Queue::<Arc<str>>::new();
        let waker = queue.clone();
        hub.notifier.subscribe(move |cluster, notice| {
            if matches!(notice, Notice::Cluster) && cluster != HUB {
                waker.wake(cluster.into());
            }
        });
        let (waker, pace) = (queue.clone(), Arc::new(Pace::new()));
        let in_turn = move |cluster| waker.schedule(cluster, COUNT_DELAY + pace.book());
        let recheck = in_turn.clone();
        reports.subscribe(move |change| recheck(change.key.name.clone()));
        let waker = queue.clone();
        left_behind.subscribe(move |change| {
            change
                .sides()
                .for_each(|record| waker.wake(record.cluster.as_str().into()))
        });
        hub.horizons.subscribe(move |change| {
            if change.old.as_ref().map(|old| &old.cluster)
                != change.new.as_ref().map(|new| &new.cluster)
            {
                change
                    .sides()
                    .for_each(|horizon| in_turn(horizon.cluster.clone()));
            }
        });
        hub.registry
            .secrets
            .all()
            .into_iter()
            .for_each(|(key, _)| queue.wake(key.name));

        let reporter = Arc::new(Self {
            hub,
            reports,
            left_behind,
            next_review: DashMap::new(),
        });
        queue.serve(stop, 8, move |name| {
            let reporter = reporter.clone();
            async move {
                reporter.report(&name).await.unwrap_or_else(|error| {
                    tracing::warn!(cluster = &*name, %error, "can't write the TargetCluster");
                    Some(jittered(RETRY))
                })
            }
        });
    }

    async fn report(&self, name: &Arc<str>) -> Result<Option<Duration>> {
        let registry = &self.hub.registry;
        registry.secrets.synced().await;
        self.hub.horizons.synced().await;
        if !registry.is_ours(name) {
            return Ok(None);
        }
        let key = registry.key(name)?;
        let Some(secret) = registry.get(name) else {
            return self.withdraw(&key).await.map(|()| None);
        };
        let session = match registry.session(name) {
            Ok(session) => Ok(session),
            Err(Unavailable::Because { reason, message }) => Err(Finding::no(reason, message)),
            Err(Unavailable::Pending) => return Ok(None),
        };
        // Before anything else can fail: an expired token can't renew itself.
        let renewal = match &session {
            Ok(session) => self.renew(&secret, session).await,
            Err(_) => None,
        };
        self.reports.listed().await?;
        self.left_behind.listed().await?;

        let known = self.reports.get(&key);
        let is_current = known
            .as_ref()
            .is_some_and(|report| describes(&report.meta, &secret.meta));
        let mut status = known
            .as_ref()
            .map(|report| report.status.clone())
            .unwrap_or_default();
        self.count(name, &secret, &mut status);
        match &session {
            Ok(session) => {
                self.inspect(name, &secret, session, is_current, &mut status)
                    .await?
            }
            Err(finding) => status
                .conditions
                .set(READY, finding.clone(), None, crate::meta::now()),
        }
        let renewal_failed = renewal.as_ref().is_some_and(|finding| !finding.holds);
        match renewal {
            Some(finding) => status
                .conditions
                .set(RENEWAL, finding, None, crate::meta::now()),
            None => status.conditions.remove(RENEWAL),
        }

        let hub = self.hub.connection()?;
        let uid = match &known {
            Some(report) if is_current => report.meta.uid.clone(),
            _ => {
                self.reports
                    .keep(hub.apply(api::TARGET_CLUSTER, &key, &manifest(&secret.meta)))
                    .await?
                    .meta
                    .uid
            }
        };
        if known.is_none_or(|report| report.status != status) {
            self.reports
                .keep(hub.set_status(api::TARGET_CLUSTER, &key, &uid, status))
                .await?;
        }
        let renew_in = renewal::due_in(&secret).map(|due| {
            if renewal_failed {
                RETRY
            } else {
                due.max(Duration::from_secs(1))
            }
        });
        Ok(Some(
            renew_in
                .unwrap_or(Duration::MAX)
                .min(jittered(REVIEW_PERIOD_WHEN_LACKING)),
        ))
    }

    async fn withdraw(&self, key: &Key) -> Result<()> {
        self.next_review.remove(&key.name);
        let Some(report) = self.reports.get(key) else {
            return Ok(());
        };
        self.hub
            .connection()?
            .delete(api::TARGET_CLUSTER, key, &report.meta.uid)
            .await
    }

    async fn renew(&self, secret: &Registered, session: &Session) -> Option<Finding> {
        if renewal::due_in(secret)?.is_zero()
            && let Err(error) = renewal::renew(&self.hub, secret, session).await
        {
            let remedy = format!(
                "run `horizon-operator cluster join {}` again",
                secret.meta.name
            );
            return Some(Finding::no(
                Reason::RenewalFailed,
                format!("the token can't be renewed ({error}); if that lasts, {remedy}"),
            ));
        }
        Some(Finding::yes(
            Reason::RenewedOnSchedule,
            "the token is replaced after a third of its lifetime",
        ))
    }

    /// What the hub alone knows.
    fn count(&self, name: &str, secret: &Registered, status: &mut TargetClusterStatus) {
        status.horizons = self.hub.horizons_on(name);
        let left = self.left_behind.filter(|record| record.cluster == name);
        status.left_behind = left
            .iter()
            .take(MOST_LISTED)
            .map(|(_, record)| record.horizon().to_string())
            .collect();
        let validity = secret
            .registration
            .as_ref()
            .ok()
            .and_then(|registration| registration.validity);
        status.credential_expiry = validity.map(|validity| Time(validity.until));
    }

    async fn inspect(
        &self,
        name: &Arc<str>,
        secret: &Registered,
        session: &Session,
        is_current: bool,
        status: &mut TargetClusterStatus,
    ) -> Result<()> {
        status.cluster_id = Some(session.cluster_id.clone());
        status.kubernetes_version = Some(session.version.clone());
        let served = kinds::OPTIONAL
            .into_iter()
            .filter(|kind| session.serves(*kind));
        status.optional_apis = served.map(|kind| kind.name.into()).collect();

        let period = |status: &TargetClusterStatus| {
            Instant::now()
                + if status.conditions.is_true(PERMISSIONS) {
                    REVIEW_PERIOD
                } else {
                    REVIEW_PERIOD_WHEN_LACKING
                }
        };
        // After a restart the stored review stands, so that a restart sends none.
        let is_due = *self
            .next_review
            .entry(name.clone())
            .or_insert_with(|| period(status))
            <= Instant::now();
        if is_due || !is_current || status.conditions.get(PERMISSIONS).is_none() {
            let namespaces = secret
                .registration
                .as_ref()
                .ok()
                .and_then(|registration| registration.namespaces.clone());
            let confined = match &self.hub.scope {
                Scope::Namespace(name) => Some([name.to_string()].into()),
                Scope::Cluster => None,
            };
            let finding =
                match access::review(&session.connection, namespaces.or(confined).as_ref()).await {
                    Ok(review) => permissions(name, review, status),
                    Err(error) if error.is_transient() => return Err(error),
                    Err(error) => Finding::no(
                        Reason::ReviewFailed,
                        format!("the cluster won't list the credential's permissions: {error}"),
                    ),
                };
            status
                .conditions
                .set(PERMISSIONS, finding, None, crate::meta::now());
            self.next_review.insert(name.clone(), period(status));
        }
        let ready = match status
            .conditions
            .get(PERMISSIONS)
            .filter(|condition| condition.reason == Reason::Insufficient)
        {
            Some(lacking) => Finding::no(Reason::MissingPermissions, &lacking.message),
            None => Finding::yes(Reason::Connected, "the API server answers"),
        };
        status
            .conditions
            .set(READY, ready, None, crate::meta::now());
        Ok(())
    }
}

fn permissions(
    cluster: &str,
    mut review: access::Review,
    status: &mut TargetClusterStatus,
) -> Finding {
    let message = format!(
        "`horizon-operator cluster join {cluster}` grants what the credential lacks: {}",
        review.missing.join("; ")
    );
    review.missing.truncate(MOST_LISTED);
    status.missing_permissions = review.missing;
    match review.blocks {
        true => Finding::no(Reason::Insufficient, message),
        false if status.missing_permissions.is_empty() => {
            Finding::yes(Reason::Complete, "the credential has every permission")
        }
        false => Finding::no(Reason::Partial, message),
    }
}

fn describes(report: &Meta, secret: &Meta) -> bool {
    report.annotation(REPORTED_VERSION) == Some(&secret.resource_version)
        && secret
            .labels
            .iter()
            .all(|(name, value)| report.label(name) == Some(value))
}

fn manifest(secret: &Meta) -> serde_json::Value {
    json!({
        "apiVersion": API_VERSION,
        "kind": api::TARGET_CLUSTER.name,
        "metadata": {
            "name": secret.name,
            "labels": secret.labels,
            "annotations": {REPORTED_VERSION: secret.resource_version},
            "ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": secret.name, "uid": secret.uid}],
        },
        "spec": {},
    })
}
