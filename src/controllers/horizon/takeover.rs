//! Asks, for a restored hub, whether the hub that it was restored from still runs.
//!
//! The two share nothing but the targets. So this one puts its mark on each dashboard's Service, and
//! an older hub that runs objects there. If none has after a while, this hub takes over.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{
    api,
    client::ClusterClient,
    dashboard::live::{HUB_ID, HUB_OBJECTION, HUB_SUCCESSOR},
    meta::{OWNER_KIND, Result, Scope, kinds},
    registry::{Hub, Mark, hub::succession::State},
};

const ROUNDS_IN_A_WAIT: u32 = 12;
const CLUSTERS_AT_ONCE: usize = 16;

/// What one cluster shows. Of several namespaces, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Reply {
    NoDashboard,
    Silence,
    Objection,
}

/// When each cluster first gave each reply to a term. A restart only makes the wait longer.
type FirstSeen = HashMap<(i64, Arc<str>, Reply), Instant>;

pub async fn run(hub: Arc<Hub>, wait: Duration) {
    let mut first_seen = FirstSeen::new();
    loop {
        if !hub.is_held_back() {
            first_seen.clear();
        } else if let Err(error) = round(&hub, wait, &mut first_seen).await {
            tracing::warn!(%error, "can't ask whether an older hub still runs");
        }
        sleep(wait / ROUNDS_IN_A_WAIT).await;
    }
}

async fn round(hub: &Arc<Hub>, wait: Duration, first_seen: &mut FirstSeen) -> Result<()> {
    let identity = hub.identity().await?.identity;
    let Some(mark) = identity.mark().filter(|_| identity.state == State::Waiting) else {
        return Ok(());
    };
    let started = Instant::now();
    let mut questions = Vec::new();
    for (key, _) in hub.registry.entries.all() {
        questions.push(ask_cluster(hub, key.name, &identity.id, &mark));
    }
    let replies: Vec<_> = stream::iter(questions)
        .buffer_unordered(CLUSTERS_AT_ONCE)
        .collect()
        .await;
    let replies: HashMap<_, _> = replies.into_iter().flatten().collect();

    let mut aged = Vec::new();
    for (cluster, reply) in &replies {
        let since = first_seen
            .entry((mark.term, cluster.clone(), *reply))
            .or_insert_with(Instant::now);
        aged.push((*reply, started.duration_since(*since)));
    }
    let unasked = hub.horizons.filter(|horizon| {
        horizon
            .placement
            .target_name()
            .is_some_and(|cluster| !replies.contains_key(cluster))
    });
    let Some(state) = conclusion(&aged, !unasked.is_empty(), wait) else {
        return Ok(());
    };
    let objector = replies
        .iter()
        .find(|(_, reply)| **reply == Reply::Objection);
    if let Some((cluster, _)) = objector {
        tracing::warn!(%cluster, "an older hub still runs; no target is written to");
    } else {
        tracing::info!("no older hub has objected; taking over");
    }
    hub.end_wait(mark.term, state).await
}

/// `replies` say how long each has stood. `None` if the wait goes on.
fn conclusion(
    replies: &[(Reply, Duration)],
    has_unasked_horizons: bool,
    wait: Duration,
) -> Option<State> {
    let has_lasted = replies.iter().all(|(_, age)| *age >= wait);
    match replies.iter().map(|(reply, _)| *reply).max()? {
        Reply::Objection => Some(State::Passive),
        // The older hub's dashboards may all be on the clusters that are out of reach.
        Reply::NoDashboard if has_unasked_horizons => None,
        Reply::NoDashboard | Reply::Silence => has_lasted.then_some(State::Active),
    }
}

/// `None` if the cluster can't be asked now.
async fn ask_cluster(
    hub: &Hub,
    name: Arc<str>,
    id: &str,
    mark: &Mark,
) -> Option<(Arc<str>, Reply)> {
    let (registered, session) = (hub.registry.get(&name)?, hub.registry.session(&name).ok()?);
    let scopes = match (&hub.scope, registered.namespaces.as_ref()?) {
        (Scope::Cluster, allowed) => allowed.scopes(),
        (served, _) => vec![served.clone()],
    };
    let mut greatest = None;
    for scope in scopes {
        match ask_in(&session.client, &scope, id, mark).await {
            Ok(reply) => greatest = greatest.max(Some(reply)),
            Err(error) => tracing::debug!(%error, cluster = &*name, "can't ask for an older hub"),
        }
    }
    Some((name, greatest?))
}

/// The hub asks on every dashboard of this id, since the older hub may have others by now than the
/// backup has.
async fn ask_in(client: &ClusterClient, scope: &Scope, id: &str, mark: &Mark) -> Result<Reply> {
    let selector = format!("{OWNER_KIND}={}", api::HORIZON.name);
    let mut services = client.list(kinds::SERVICE, scope, &selector).await?;
    services.retain(|service| service.meta.annotation(HUB_ID) == Some(id));
    let mut reply = Reply::NoDashboard;
    for service in services {
        let mark_in = |annotation| service.meta.annotation(annotation).and_then(Mark::parse);
        // An objection to a later restore shows just as well that the older hub runs.
        if mark_in(HUB_OBJECTION).is_some_and(|objection| objection.term >= mark.term) {
            return Ok(Reply::Objection);
        }
        if mark_in(HUB_SUCCESSOR).as_ref() != Some(mark) {
            let patch = json!({"metadata": {"annotations": {HUB_SUCCESSOR: mark.to_string()}}});
            client
                .merge_patch(kinds::SERVICE, &service.meta.key(), &patch)
                .await?;
        }
        reply = Reply::Silence;
    }
    Ok(reply)
}

#[cfg(test)]
mod tests {
    use super::{
        Reply::{NoDashboard, Objection, Silence},
        *,
    };

    #[test]
    fn a_hub_takes_over_only_after_every_cluster_in_reach_was_silent_for_the_whole_wait() {
        let (takes_over, stays_out) = (Some(State::Active), Some(State::Passive));
        for (replies, has_unasked_horizons, expected) in [
            (vec![], false, None),
            (vec![(Silence, 59)], false, None),
            (vec![(Silence, 60)], true, takes_over),
            (vec![(Silence, 60), (Silence, 1)], false, None),
            (vec![(Silence, 60), (Objection, 0)], false, stays_out),
            (vec![(NoDashboard, 60)], true, None),
            (vec![(NoDashboard, 60)], false, takes_over),
        ] {
            let aged: Vec<_> = replies
                .iter()
                .map(|(reply, age)| (*reply, Duration::from_secs(*age)))
                .collect();
            let found = conclusion(&aged, has_unasked_horizons, Duration::from_mins(1));
            assert_eq!(found, expected, "{replies:?}");
        }
    }
}
