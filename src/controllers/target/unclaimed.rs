//! Finds this hub's dashboards on a cluster that no Horizon claims, as after a restore of either.
//!
//! They are only named. They may be serving, so deleting them is for an administrator to decide.

use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures::future::try_join_all;

use super::{
    context::Context,
    observed::{Observed, Registration},
};
use crate::{
    api::{self, StoredHorizon},
    client::ListWatch,
    meta::{HUB_ID, Key, Meta, OWNER_KIND, OWNER_NAME, Object, Result, Scope, kinds, names},
    registry::{Session, registration::namespaces::SCOPES_AT_ONCE},
};

/// For a cluster where no watch would show a dashboard that comes back.
const PERIOD: Duration = Duration::from_mins(10);
const MOST_LOOKUPS: usize = 100;

/// `None` if the last result stands.
pub async fn find(
    context: &Context,
    observed: &Observed,
    registration: &Registration,
    session: &Arc<Session>,
) -> Option<Vec<Key>> {
    let name = registration.meta.key().name;
    if !is_due(context, observed, registration, session) {
        return None;
    }
    let found = dashboards(context, registration, session).await;
    let found = found
        .inspect_err(|error| tracing::debug!(%error, "can't look for unclaimed dashboards"))
        .ok()?;
    let mut unclaimed = Vec::new();
    for key in found {
        if context.hub.scope.contains(&key) && !observed.left_behind.contains(&key) {
            // One cluster may be registered with two shards. The count bounds what a target can cost
            // the hub.
            let may_be_of_another_shard =
                !context.hub.registry.shard.is_default() && unclaimed.len() < MOST_LOOKUPS;
            let horizon = match context.hub.horizons.get(&key) {
                None if may_be_of_another_shard => from_the_hub(context, &key).await.ok()?,
                cached => cached,
            };
            if !horizon.is_some_and(|horizon| claims(&horizon, &name, &session.cluster_id)) {
                unclaimed.push(key);
            }
        }
    }
    Some(unclaimed)
}

async fn from_the_hub(context: &Context, key: &Key) -> Result<Option<Arc<StoredHorizon>>> {
    let object = context.hub.client()?.get(api::HORIZON, key).await?;
    Ok(object.map(|object| Arc::new(StoredHorizon::of(&object))))
}

/// A restore of the cluster brings a new session.
fn is_due(
    context: &Context,
    observed: &Observed,
    registration: &Registration,
    session: &Arc<Session>,
) -> bool {
    let Some(last) = context.searches.get(&*registration.meta.name) else {
        return true;
    };
    let has_any =
        matches!(&observed.stored, Ok(Some(stored)) if !stored.status.unclaimed.is_empty());
    let scopes = registration.namespaces.scopes();
    let is_watched = scopes
        .iter()
        .all(|it| session.watches.covers(kinds::DEPLOYMENT, it));
    has_any
        || !last.session.ptr_eq(&Arc::downgrade(session))
        || last.signs != session.signs_of_unclaimed.load(Ordering::Relaxed)
        || last.left_behind != observed.left_behind
        || !is_watched && last.at.elapsed() >= PERIOD
}

/// One cluster may be registered under two names.
fn claims(horizon: &StoredHorizon, cluster: &str, cluster_id: &str) -> bool {
    horizon.placement.target_name().is_some_and(|named| {
        named == cluster
            || horizon
                .status
                .cluster_id
                .as_ref()
                .is_none_or(|id| id == cluster_id)
    })
}

/// Those that still have their pods, or a copy of a Secret.
async fn dashboards(
    context: &Context,
    registration: &Registration,
    session: &Session,
) -> Result<BTreeSet<Key>> {
    let hub_id = context.hub.identity().await?.identity.id;
    let list = async |kind, scope: Scope| {
        let selector = format!("{OWNER_KIND}={}", api::HORIZON.name);
        let children = ListWatch::new(kind, scope)
            .labelled(selector)
            .metadata_only();
        let keep = |child: Object| Some((owner(&child.meta, &hub_id)?, child.charge));
        let listed = session.client.list_and_watch(&children, keep).await;
        listed.map(|(found, _)| found)
    };
    let mut found = Vec::new();
    for scopes in registration.namespaces.scopes().chunks(SCOPES_AT_ONCE) {
        for kind in [kinds::DEPLOYMENT, kinds::SECRET] {
            let mut lists = Vec::new();
            for scope in scopes {
                lists.push(list(kind, scope.clone()));
            }
            found.extend(try_join_all(lists).await?.into_iter().flatten());
        }
    }
    Ok(found.into_iter().map(|(key, _charge)| key).collect())
}

fn owner(child: &Meta, hub_id: &str) -> Option<Key> {
    let name = child.label(OWNER_NAME)?;
    let is_ours = child.annotation(HUB_ID) == Some(hub_id) && child.deletion_timestamp.is_none();
    // The names go into a command that an administrator will paste.
    let is_sound = names::is_dns_label(&child.namespace) && names::is_dns_label(name);
    (is_ours && is_sound).then(|| Key::new(&child.namespace, name))
}
