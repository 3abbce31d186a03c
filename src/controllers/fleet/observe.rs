//! Reads a fleet's revisions, members, clusters and values from the caches.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use k8s_openapi::jiff::Timestamp;

use super::{
    content::{Originals, Snapshot},
    context::Context,
    observed::{Cluster, Horizon, Neighbour, Observed, Tenancy},
    plan::pinning,
    record::{History, METADATA},
    stored::{Spec, StoredFleet},
    targets::Targets,
};
use crate::{
    api::{
        fleet::{
            MemberMetadata,
            controls::HOLD,
            health::Health,
            member::{DETACHED_FROM, FLEET},
            pins,
        },
        horizon::{HorizonSpec, Placement, stored::StoredHorizon},
        reason::Reason,
    },
    meta::{self, Result},
    registry::{
        hub::Hub,
        registration::registered::Registered,
        shard_leases::{self, ShardLease},
    },
};

const LONGEST_STRETCH: Duration = Duration::from_millis(5);

pub async fn observe<'a>(
    context: &Context,
    fleet: &'a StoredFleet,
    spec: &'a Spec,
    targets: &mut Targets,
) -> Result<Observed<'a>> {
    let leases = match &context.shards {
        Some(shards) => Some(shards.read().await),
        None => None,
    };
    let mut observed = from_caches(context, fleet, spec, leases.as_ref());
    render_ahead(&observed, targets).await;
    let session = context.hub.cluster.session()?;
    let mut originals = Originals::default();
    for path in pinning::paths_to_read(&observed, targets) {
        let Some((object, key)) = pins::parse_path(&path) else {
            continue;
        };
        let (objects, name) = (&context.hub.user_objects, fleet.key.sibling(&object.name));
        if let Some(content) = objects
            .read(&Placement::Hub, &session, object.kind, &name)
            .await?
        {
            originals.add(&path, key, content);
        }
    }
    observed.learn(originals);
    Ok(observed)
}

/// Rendering a new revision for thousands of clusters takes seconds, in which others need the thread.
async fn render_ahead(observed: &Observed<'_>, targets: &mut Targets) {
    let mut since_a_break = Instant::now();
    for recipient in pinning::recipients(observed) {
        // The result is kept in `targets`.
        let _ = targets.render(&observed.spec.blueprint, &recipient);
        if since_a_break.elapsed() > LONGEST_STRETCH {
            tokio::task::yield_now().await;
            since_a_break = Instant::now();
        }
    }
}

fn from_caches<'a>(
    context: &Context,
    fleet: &'a StoredFleet,
    spec: &'a Spec,
    leases: Option<&Result<Vec<ShardLease>>>,
) -> Observed<'a> {
    let namespace = fleet.key.sibling("");
    let horizons = context.hub.horizons.with_prefix(&namespace);
    let (members, neighbours) = sort_out(horizons.iter().map(|(_, stored)| &**stored), fleet, spec);
    let revisions = context
        .revisions
        .with_prefix(&namespace)
        .into_iter()
        .map(|(_, stored)| stored);
    let registrations = context.hub.registry.entries.all().into_iter();
    let is_held_back = context.hub.is_held_back();
    let revisions = revisions
        .filter(|stored| stored.fleet == *fleet.key.name)
        .collect();
    Observed {
        snapshots: snapshots(context, fleet),
        members,
        neighbours,
        clusters: registrations
            .map(|(_, secret)| {
                Arc::new(cluster(
                    &context.hub,
                    &secret,
                    &fleet.key.namespace,
                    leases,
                    is_held_back,
                ))
            })
            .collect(),
        wall_clock: meta::now().as_second(),
        leading_since: context.leading_since,
        leader: context.leader.clone(),
        memory: context
            .memories
            .get(&fleet.key)
            .map(|memory| memory.clone())
            .unwrap_or_default(),
        has_webhook: context.has_webhook,
        ..Observed::new(fleet, spec, revisions, context.now())
    }
}

/// Tells the fleet's members from the other Horizons of its namespace.
pub fn sort_out<'a>(
    horizons: impl Iterator<Item = &'a StoredHorizon>,
    fleet: &StoredFleet,
    spec: &Spec,
) -> (Vec<Arc<Horizon>>, Vec<Neighbour>) {
    let required = spec.rollout.required_conditions();
    let mut members = Vec::new();
    let mut neighbours = Vec::new();
    for stored in horizons {
        match stored.annotations.get(FLEET) {
            Some(name) if **name == *fleet.key.name => {
                members.push(Arc::new(horizon(stored, &required)));
            }
            other => neighbours.push(Neighbour {
                name: stored.key.name.clone(),
                has_fleet: other.is_some(),
                stands_in_on: stored
                    .annotations
                    .get(DETACHED_FROM)
                    .filter(|name| ***name == *fleet.key.name)
                    .map(|_| stored.placement.label().into()),
            }),
        }
    }
    (members, neighbours)
}

pub fn snapshots(context: &Context, fleet: &StoredFleet) -> Vec<Arc<Snapshot>> {
    let caches = context.snapshots.iter();
    let all = caches.flat_map(|cache| cache.with_prefix(&fleet.key.sibling("")));
    all.map(|(_, snapshot)| snapshot)
        .filter(|snapshot| snapshot.fleet == *fleet.key.name)
        .collect()
}

/// The Horizons that the garbage collector would delete with the fleet, and those that it has
/// orphaned while they still need the fleet's snapshots.
pub fn owned(context: &Context, fleet: &StoredFleet) -> Vec<Horizon> {
    let all = context.hub.horizons.with_prefix(&fleet.key.sibling(""));
    let owned = all.iter().filter(|(_, stored)| match &stored.controller {
        Some(uid) => *uid == fleet.uid,
        None => {
            stored.pins_stamp().is_some()
                && stored
                    .annotations
                    .get(FLEET)
                    .is_some_and(|name| **name == *fleet.key.name)
        }
    });
    owned.map(|(_, stored)| horizon(stored, &[])).collect()
}

fn cluster(
    hub: &Hub,
    secret: &Registered,
    namespace: &str,
    leases: Option<&Result<Vec<ShardLease>>>,
    is_held_back: bool,
) -> Cluster {
    let labels = &secret.meta.labels;
    Cluster {
        name: secret.meta.name.as_str().into(),
        profile: Arc::new(hub.profile(secret)),
        unlisted_labels: unlisted_labels(hub, secret),
        is_draining: !hub.takes_new_members(secret),
        without_a_shard: match leases.filter(|_| !hub.registry.shard.owns(labels)) {
            // As for a stopped shard, the rollout waits and no deadline runs.
            _ if is_held_back => Some(Health::unknown(
                Reason::NotReconciled,
                "this hub has been restored, and has not taken over from the older one",
            )),
            None => None,
            Some(Ok(leases)) => shard_leases::without_a_shard(leases, labels),
            Some(Err(error)) => Some(Health::unknown(
                Reason::NotReconciled,
                format!("the Lease of its shard can't be watched: {error}"),
            )),
        },
        tenancy: match &secret.namespaces {
            Some(allowed) if allowed.contains(namespace) => Tenancy::Allowed,
            Some(_) => Tenancy::Forbidden,
            None => Tenancy::Unknown,
        },
    }
}

fn unlisted_labels(hub: &Hub, registered: &Registered) -> Option<String> {
    if let Some(Err(error)) = hub.targets.health() {
        return Some(format!(
            "TargetClusters can't be listed and watched: {error}"
        ));
    }
    let notice = registered.notice.as_ref()?;
    (notice.reason == Reason::SourceUnavailable).then(|| notice.message.clone())
}

pub fn horizon(stored: &StoredHorizon, required: &[&str]) -> Horizon {
    Horizon {
        name: stored.key.name.clone(),
        cluster: stored.placement.label().into(),
        uid: stored.uid.clone(),
        resource_version: stored.resource_version.clone(),
        generation: stored.generation,
        created_at: stored.created_at.map_or(0, Timestamp::as_second),
        owner: stored.controller.clone(),
        spec_hash: stored.spec_hash.clone().unwrap_or_default(),
        history: History::of(&stored.annotations),
        pins: pins::of(&stored.annotations),
        paths: stored.spec.as_ref().map(pins::paths_of).unwrap_or_default(),
        held_by_target: stored.status.held_by_target.clone(),
        metadata: match stored.annotations.get(METADATA) {
            Some(json) => serde_json::from_str(json).ok(),
            None => stored.has_fleet_label.then(MemberMetadata::default),
        },
        is_deleting: stored.is_deleting,
        is_suspended: stored.spec.as_ref().is_ok_and(HorizonSpec::is_suspended),
        is_held: stored
            .annotations
            .get(HOLD)
            .is_some_and(|value| value == "true"),
        is_observed: stored.is_observed(),
        is_away: stored.status.conditions.is_cluster_unavailable(),
        health: health(stored, required),
        soak: stored.status.soak.clone(),
        last_look: stored.status.last_look.clone(),
    }
}

fn health(stored: &StoredHorizon, required: &[&str]) -> Health {
    if stored.is_deleting {
        Health::unknown(Reason::Deleting, "the Horizon is being deleted")
    } else if stored.is_observed() {
        Health::of(&stored.status.conditions, required)
    } else {
        let message = "the change has not been acted on yet";
        Health::unknown(Reason::NotObservedYet, message)
    }
}
