//! Deletes the children that were left behind, once their cluster is back.

use std::{convert::Infallible, sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use kube::runtime::controller::Action;
use tokio_util::sync::CancellationToken;

use super::observe;
use crate::{
    api::{self, Placement, StoredHorizon},
    client::{
        Cache, Controller,
        controller::{UNLIMITED, store_of},
        jittered,
    },
    dashboard::{
        observed::Connected,
        ownership::Owner,
        plan::{handover, teardown},
    },
    meta::{Key, Result, kinds},
    registry::{Hub, LeftBehind, Session, hub::succession::State, identity},
};

const RETRY: Duration = Duration::from_secs(10);

struct Context {
    hub: Arc<Hub>,
    records: Arc<Cache<LeftBehind>>,
}

pub fn start(hub: Arc<Hub>, records: Arc<Cache<LeftBehind>>, stop: &CancellationToken) {
    // The names of the clusters that have a record.
    let clusters = Cache::derived();
    let context = Arc::new(Context { hub, records });
    let error_policy = |_: &_, never: &Infallible, _: &_| match *never {};
    let controller = Controller::start(
        store_of(&clusters),
        UNLIMITED,
        reconcile,
        error_policy,
        context.clone(),
        stop,
    );

    let (listener, all) = (controller.clone(), clusters.clone());
    context.hub.notifier.subscribe(move |_| {
        for (key, _) in all.all() {
            listener.trigger(key);
        }
    });
    let records = context.records.clone();
    context.records.subscribe(move |change| {
        for name in change.sides().map(|record| &record.cluster) {
            let has_records = !records.filter(|other| other.cluster == *name).is_empty();
            clusters.put(Key::cluster_scoped(name), has_records.then(|| name.clone()));
            controller.trigger(Key::cluster_scoped(name));
        }
    });
}

/// Repeats until the cluster's records have been deleted.
#[tracing::instrument(name = "reconcile", skip_all, fields(cluster = *cluster))]
async fn reconcile(
    cluster: Arc<String>,
    context: Arc<Context>,
) -> std::result::Result<Action, Infallible> {
    for (key, record) in context.records.filter(|record| record.cluster == *cluster) {
        if let Err(error) = collect(&context.hub, &key, &record).await {
            tracing::warn!(record = %key, %error, "can't delete what was left behind");
        }
    }
    Ok(Action::requeue(jittered(RETRY)))
}

async fn collect(hub: &Hub, key: &Key, record: &LeftBehind) -> Result<()> {
    let horizon = record.horizon();
    if !hub.horizons.is_synced() || !hub.scope.contains(&horizon) {
        return Ok(());
    }
    // The record stays, for the time when this hub takes over.
    if hub.identity().await?.identity.state != State::Active {
        return Ok(());
    }
    let Some(session) = find_cluster(hub, record) else {
        return Ok(());
    };
    match disposition(&successor(hub, &horizon).await?, &session.cluster_id) {
        Disposition::Unknown => return Ok(()),
        Disposition::TakenBack => {}
        Disposition::Orphaned => {
            delete_children(hub, &session, &horizon).await?;
            tracing::info!(%horizon, cluster = record.cluster, "deleted the children that were left behind");
        }
    }
    hub.client()?
        .delete(kinds::CONFIG_MAP, key, &record.uid)
        .await
}

fn find_cluster(hub: &Hub, record: &LeftBehind) -> Option<Arc<Session>> {
    let session_of = |name: &str| {
        hub.session_for(&Placement::target(name), &record.namespace)
            .ok()
    };
    let registered = hub.registry.entries.all();
    let clusters: Vec<_> = registered
        .iter()
        .map(|(key, registered)| KnownCluster {
            name: key.name.to_string(),
            id: session_of(&key.name).map(|session| session.cluster_id.clone()),
            registered_at: registered.meta.created_at(),
        })
        .collect();
    session_of(&holder_of(record, &clusters)?.name)
}

struct KnownCluster {
    name: String,
    /// `None` while it is away.
    id: Option<String>,
    registered_at: Option<Timestamp>,
}

/// The registration that leads to the children. A clone has the id of its original, so the name
/// counts first, and no other name counts that was there when the record was made.
fn holder_of<'a>(record: &LeftBehind, clusters: &'a [KnownCluster]) -> Option<&'a KnownCluster> {
    let has_moved = |cluster: &KnownCluster| match (record.cluster_id(), &cluster.id) {
        (Some(before), Some(now)) => identity::has_moved(before, now),
        _ => false,
    };
    let is_named = |cluster: &&KnownCluster| cluster.name == record.cluster && !has_moved(cluster);
    let is_registered_anew = |cluster: &&KnownCluster| {
        cluster.id.is_some()
            && cluster.id.as_deref() == record.cluster_id()
            && cluster.registered_at >= record.created_at
    };
    let named = clusters.iter().find(is_named);
    named.or_else(|| clusters.iter().find(is_registered_anew))
}

/// Where a later Horizon of the same name runs.
enum Successor {
    NoneOnAnyTarget,
    On {
        cluster_id: String,
    },
    /// The successor is being deleted, or has not reached its cluster yet.
    Unsettled,
}

/// Read from the server, since such a Horizon may have just taken the children back.
async fn successor(hub: &Hub, horizon: &Key) -> Result<Successor> {
    let Some(object) = hub.client()?.get(api::HORIZON, horizon).await? else {
        return Ok(Successor::NoneOnAnyTarget);
    };
    let successor = StoredHorizon::of(&object);
    let Placement::Target(name) = &successor.placement else {
        return Ok(Successor::NoneOnAnyTarget);
    };
    let connected = hub
        .registry
        .session(name)
        .ok()
        .map(|session| session.cluster_id.clone());
    Ok(match connected.or(successor.status.cluster_id) {
        Some(cluster_id) if !successor.is_deleting => Successor::On { cluster_id },
        _ => Successor::Unsettled,
    })
}

#[derive(Debug, PartialEq)]
enum Disposition {
    Orphaned,
    TakenBack,
    Unknown,
}

fn disposition(successor: &Successor, left_on: &str) -> Disposition {
    match successor {
        Successor::NoneOnAnyTarget => Disposition::Orphaned,
        Successor::On { cluster_id } if cluster_id == left_on => Disposition::TakenBack,
        Successor::On { cluster_id } if identity::are_distinct(cluster_id, left_on) => {
            Disposition::Orphaned
        }
        Successor::On { .. } | Successor::Unsettled => Disposition::Unknown,
    }
}

async fn delete_children(hub: &Hub, session: &Session, horizon: &Key) -> Result<()> {
    let owner = Owner {
        key: horizon,
        uid: None,
        hub: Some(hub.identity().await?),
    };
    let mut cluster = Connected::new(&session.cluster_id, owner);
    cluster.children = observe::list_from_server(session, horizon).await;
    if handover::not_in_charge(&cluster).is_some() {
        return Ok(());
    }
    let mut result = teardown::list_error(&cluster).cloned().map_or(Ok(()), Err);
    for child in teardown::children(&cluster) {
        let deleted = session
            .client
            .delete(child.kind, &child.key, &child.live.uid)
            .await;
        result = result.and(deleted);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_is_never_taken_for_the_cluster_of_a_record() {
        let at = |second| Timestamp::from_second(second).ok();
        let mut record = LeftBehind::new(&Key::new("ns", "dash"), "b", Some("twin"));
        record.created_at = at(5);
        // Each cluster's name, id and time of registration.
        for (clusters, expected) in [
            (vec![("a", "twin", 1), ("b", "twin", 1)], Some("b")),
            (vec![("a", "twin", 9), ("b", "", 1)], Some("b")),
            (vec![("a", "twin", 1)], None),
            (
                vec![("a", "twin", 1), ("renamed", "twin", 9)],
                Some("renamed"),
            ),
            (vec![("b", "other", 1), ("old-b", "twin", 9)], Some("old-b")),
            (vec![("c", "other", 9), ("d", "", 9)], None),
        ] {
            let known = |&(name, id, second): &(&str, &str, i64)| KnownCluster {
                name: name.into(),
                id: (!id.is_empty()).then(|| id.into()),
                registered_at: at(second),
            };
            let known: Vec<_> = clusters.iter().map(known).collect();
            let found = holder_of(&record, &known).map(|cluster| &*cluster.name);
            assert_eq!(found, expected, "{clusters:?}");
        }
    }

    #[test]
    fn children_are_deleted_only_when_no_successor_can_be_using_them() {
        let on = |id: &str| Successor::On {
            cluster_id: id.into(),
        };
        for (successor, left_on, expected) in [
            (Successor::NoneOnAnyTarget, "a", Disposition::Orphaned),
            (on("a"), "a", Disposition::TakenBack),
            (on("b"), "a", Disposition::Orphaned),
            (on("url-1"), "a", Disposition::Unknown),
            (on("url-1"), "url-2", Disposition::Unknown),
            (Successor::Unsettled, "a", Disposition::Unknown),
        ] {
            assert_eq!(disposition(&successor, left_on), expected);
        }
    }
}
