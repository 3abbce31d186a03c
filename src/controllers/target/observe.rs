//! Reads what the hub and the session know of one registration. Its only requests are those of the
//! search for unclaimed dashboards.

use std::sync::Arc;

use tokio::time::Instant;

use super::{
    context::Context,
    observed::{Connected, Observed, Reachability, Registration},
    saved::Saved,
    unclaimed,
};
use crate::{
    api::{Finding, Placement},
    meta::{self, Key, Scope, kinds},
    registry::{Namespaces, Registered, Session, Unavailable},
};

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
    let mut observed = Observed {
        unclaimed: None,
        now: meta::now(),
        registration: hub
            .registry
            .get(&key.name)
            .map(|secret| registration(&secret, &hub.scope)),
        stored: listed.map(|()| hub.targets.get(key)),
        saved: context.saved.get(&Saved::key(key)),
        cluster: match session {
            Ok(session) => Reachability::Connected(connected(session)),
            Err(Unavailable::Pending) => Reachability::Pending,
            Err(Unavailable::Because { reason, message }) => {
                Reachability::Unavailable(Finding::no(*reason, message))
            }
        },
        horizons: hub.horizons_on(&Placement::Target(key.name.clone())),
        left_behind: left_behind
            .iter()
            .map(|(_, record)| record.horizon())
            .collect(),
        since_review: reviewed_at.elapsed(),
        since_renewal: context.renewed_at.get(&key.name).map(|at| at.elapsed()),
    };
    if let (Some(registration), Ok(session)) = (&observed.registration, session) {
        observed.unclaimed = unclaimed::find(context, &observed, registration, session).await;
    }
    observed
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
        name_claim: secret.name_claim,
        scheduling: secret.scheduling,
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
