//! Deletes the children that were left behind, once their cluster is back.

use std::{sync::Arc, time::Duration};

use super::{Controller, plan::ownership::Owner, teardown};
use crate::{
    api,
    clusters::{HUB, Notice, Session, left_behind::LeftBehind, session},
    k8s::{Queue, cache::Cache, client::Result, jittered},
    meta::{Key, kinds},
};

const RETRY: Duration = Duration::from_secs(10);

pub fn start(controller: Arc<Controller>, records: Arc<Cache<LeftBehind>>) {
    let queue = Queue::new();
    let waker = queue.clone();
    records.subscribe(move |change| waker.wake(change.key.clone()));
    let (waker, all) = (queue.clone(), records.clone());
    controller.hub.notifier.subscribe(move |_, notice| {
        if matches!(notice, Notice::Cluster) {
            all.all().into_iter().for_each(|(key, _)| waker.wake(key));
        }
    });
    queue.serve(&controller.stop.clone(), 4, move |key| {
        let (controller, record) = (controller.clone(), records.get(&key));
        async move {
            let cleaned = clean(&controller, &key, &*record?).await;
            cleaned.inspect_err(|error| tracing::warn!(record = %key, %error, "can't delete what was left behind")).ok();
            // The record's deletion ends the repeats.
            Some(jittered(RETRY))
        }
    });
}

async fn clean(controller: &Controller, key: &Key, record: &LeftBehind) -> Result<()> {
    let (hub, horizon) = (&controller.hub, record.horizon());
    let is_in_sight = hub.horizons.is_synced() && hub.scope.contains(&horizon);
    let Some(session) = find_cluster(controller, record).filter(|_| is_in_sight) else {
        return Ok(());
    };

    // Read from the server, since a Horizon of the same name may have just taken the children back.
    let successor = hub.connection()?.get(api::HORIZON, &horizon).await?;
    let successor = successor.map(|object| crate::clusters::hub::StoredHorizon::of(&object));
    let is_orphaned = match successor.filter(|successor| &*successor.cluster != HUB) {
        None => true,
        Some(successor) if successor.deleted_at.is_some() => return Ok(()),
        Some(successor) => {
            let connected = controller
                .session(&successor.cluster)
                .ok()
                .map(|home| home.cluster_id.clone());
            match connected.or(successor.status.cluster_id) {
                Some(home) if home == session.cluster_id => false,
                Some(home) if session::are_distinct(&home, &session.cluster_id) => true,
                _ => return Ok(()),
            }
        }
    };
    if is_orphaned {
        teardown::delete_children(
            &session,
            Owner {
                key: &horizon,
                uid: "",
                hub: Some(hub.id().await?),
            },
        )
        .await?;
        tracing::info!(%horizon, cluster = record.cluster, "deleted the children that were left behind");
    }
    hub.connection()?
        .delete(kinds::CONFIG_MAP, key, &record.uid)
        .await
}

/// The cluster may be back under any name.
fn find_cluster(controller: &Controller, record: &LeftBehind) -> Option<Arc<Session>> {
    controller
        .hub
        .registry
        .secrets
        .all()
        .into_iter()
        .find_map(|(registration, _)| {
            let session = controller
                .session_for(&registration.name, &record.horizon())
                .ok()?;
            let may_be_same = record.cluster_id.is_empty()
                || !session::has_moved(&record.cluster_id, &session.cluster_id);
            (record.cluster_id == session.cluster_id
                || *registration.name == record.cluster && may_be_same)
                .then_some(session)
        })
}
