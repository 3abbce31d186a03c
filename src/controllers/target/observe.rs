//! Reads what the hub and the session know of one registration. It makes no request.

use std::{sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

use super::{context::Context, saved::Saved};
use crate::{
    api::{conditions::Finding, horizon::Placement},
    client::config::credential::Validity,
    meta::{self, ApiError, Key, Meta, Scope, kinds},
    registry::{
        clusters::Unavailable,
        connection::session::Session,
        registration::{
            labelling::StoredTarget,
            namespaces::Namespaces,
            origin::Origin,
            registered::{Registered, Standing},
        },
    },
};

pub struct Observed {
    pub now: Timestamp,
    /// `None` once nothing registers it.
    pub registration: Option<Registration>,
    /// An error if TargetClusters, or the ConfigMaps beside them, can't be listed.
    pub stored: Result<Option<Arc<StoredTarget>>, ApiError>,
    pub saved: Option<Arc<Saved>>,
    pub cluster: Cluster,
    pub horizons: i64,
    pub left_behind: Vec<Key>,
    pub since_review: Duration,
    /// `None` if this process has not renewed its token.
    pub since_renewal: Option<Duration>,
}

pub struct Registration {
    pub meta: Meta,
    pub origin: Origin,
    pub standing: Standing,
    pub notice: Option<Finding>,
    pub validity: Option<Validity>,
    /// Whether `cluster join` made the token, so that it is ours to renew.
    pub is_joined: bool,
    /// Where the operator needs its permissions.
    pub namespaces: Namespaces,
    /// The tenancy boundary, if it has one.
    pub allowed: Option<Vec<String>>,
}

pub enum Cluster {
    /// Nothing is known yet, so nothing should be reported.
    Pending,
    Unavailable(Finding),
    Connected(Connected),
}

pub struct Connected {
    pub id: String,
    pub version: String,
    pub optional_kinds: Vec<String>,
    /// The resources that it keeps answering with 429.
    pub throttled: Vec<String>,
}

pub async fn observe(
    context: &Context,
    key: &Key,
    session: &Result<Arc<Session>, Unavailable>,
) -> Observed {
    let hub = &context.hub;
    let listed = hub
        .targets
        .listed()
        .await
        .and(context.left_behind.listed().await)
        .and(context.saved.listed().await);
    let left_behind = context
        .left_behind
        .filter(|record| record.cluster == *key.name);
    // After a restart the stored review stands, so that a restart sends none.
    let reviewed_at = *context
        .reviewed_at
        .entry(key.name.clone())
        .or_insert_with(Instant::now);
    Observed {
        now: meta::now(),
        registration: hub
            .registry
            .get(&key.name)
            .map(|secret| registration(&secret, &hub.scope)),
        stored: listed.map(|()| hub.targets.get(key)),
        saved: context.saved.get(&Saved::key(key)),
        cluster: match session {
            Ok(session) => Cluster::Connected(connected(session)),
            Err(Unavailable::Pending) => Cluster::Pending,
            Err(Unavailable::Because { reason, message }) => {
                Cluster::Unavailable(Finding::no(*reason, message))
            }
        },
        horizons: hub.horizons_on(&Placement::Target(key.name.clone())),
        left_behind: left_behind
            .iter()
            .map(|(_, record)| record.horizon())
            .collect(),
        since_review: reviewed_at.elapsed(),
        since_renewal: context.renewed_at.get(&key.name).map(|at| at.elapsed()),
    }
}

fn registration(secret: &Registered, served: &Scope) -> Registration {
    let namespaces = match (&secret.namespaces, served) {
        (Some(Namespaces::Only(names)), _) => Namespaces::Only(names.clone()),
        (_, Scope::Namespace(name)) => Namespaces::Only([name.to_string()].into()),
        (_, Scope::Cluster) => Namespaces::All,
    };
    Registration {
        meta: secret.meta.clone(),
        origin: secret.origin.clone(),
        standing: secret.standing,
        notice: secret.notice.clone(),
        validity: secret.validity(),
        is_joined: secret.is_joined(),
        namespaces,
        allowed: secret.namespaces.as_ref().and_then(Namespaces::names),
    }
}

fn connected(session: &Session) -> Connected {
    let served = kinds::OPTIONAL
        .into_iter()
        .filter(|kind| session.serves(*kind));
    Connected {
        id: session.cluster_id.clone(),
        version: session.version.clone(),
        throttled: session
            .client
            .state
            .cluster
            .throttles
            .lock()
            .lasting(Instant::now()),
        optional_kinds: served.map(|kind| kind.name.into()).collect(),
    }
}
