//! Reads a fleet's revisions, members, clusters and values from the caches.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{context::Context, profiles::ClusterProfile};
use crate::{
    api::{
        self, Health, Placement, Reason, StoredHorizon,
        decision::{Action, DecisionSpec, StoredDecision},
        fleet::{member::FLEET, pins},
    },
    client::ClusterClient,
    meta::{self, ApiError, Key, Result},
    registry::{
        Hub, Registered,
        shard_leases::{self, ShardLease},
    },
    rollout::{
        Snapshot, StoredFleet,
        content::Originals,
        focus::MemberNames,
        members::{Readings, horizon, sort_out},
        observed::{Cluster, Horizon, Observed, Tenancy, WholeFleet},
        plan::pinning,
        stored::Spec,
        targets::Targets,
    },
};

const LONGEST_STRETCH: Duration = Duration::from_millis(5);

/// Which members and clusters are read.
#[derive(Clone, Copy)]
pub enum Extent<'a> {
    WholeFleet,
    Step(&'a MemberNames, &'a WholeFleet),
}

pub async fn observe<'a>(
    context: &Context,
    fleet: &'a StoredFleet,
    spec: &'a Spec,
    extent: Extent<'_>,
    readings: &mut Readings,
    targets: &mut Targets,
) -> Result<Observed<'a>> {
    let leases = match &context.shards {
        Some(shards) => Some(shards.read().await),
        None => None,
    };
    let mut observed = from_caches(context, fleet, spec, extent, readings, leases.as_ref());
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
    observed.decisions = decisions(context, &session.client, fleet).await;
    Ok(observed)
}

/// Anybody can write any name under a decision while the API server doesn't call the webhook, so a
/// dry run tries that first. Decisions wait for as long as it gives no answer.
async fn decisions(
    context: &Context,
    hub: &ClusterClient,
    fleet: &StoredFleet,
) -> Vec<Arc<StoredDecision>> {
    let all = context.decisions.with_prefix(&fleet.key.sibling(""));
    let mut decisions: Vec<_> = all.into_iter().map(|(_, decision)| decision).collect();
    decisions.retain(|decision| decision.spec.fleet == *fleet.key.name);
    if decisions.is_empty() || !context.has_webhook {
        return decisions;
    }
    let unsigned = DecisionSpec::new(&fleet.key.name, Action::Lift, "", "").manifest();
    match hub
        .dry_run_create(api::DECISION, &fleet.key.scope(), &unsigned)
        .await
    {
        Ok(reply) if StoredDecision::of(&reply).is_some_and(|it| it.spec.by.is_some()) => {}
        Ok(_) => {
            tracing::warn!("the API server doesn't call the webhook, so no decision has a name");
            for decision in &mut decisions {
                Arc::make_mut(decision).spec.by = None;
            }
        }
        Err(error) => {
            tracing::warn!(%error, "can't tell whether decisions are signed, so they wait");
            decisions.clear();
        }
    }
    decisions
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
    extent: Extent<'_>,
    readings: &mut Readings,
    leases: Option<&Result<Vec<ShardLease>>>,
) -> Observed<'a> {
    let namespace = fleet.key.sibling("");
    let profiles = context.profiles.all(&context.hub);
    let (horizons, known) = within(&context.hub, &namespace, &profiles, extent);
    let (members, neighbours) = sort_out(horizons.iter().map(Arc::as_ref), fleet, spec, readings);
    let revisions = context
        .revisions
        .with_prefix(&namespace)
        .into_iter()
        .map(|(_, stored)| stored);
    let unlisted_targets = context.hub.targets.health().and_then(Result::err);
    let is_held_back = context.hub.is_held_back();
    let revisions = revisions
        .filter(|stored| stored.fleet == *fleet.key.name)
        .collect();
    Observed {
        snapshots: snapshots(context, fleet),
        members,
        neighbours,
        whole: match extent {
            Extent::WholeFleet => None,
            Extent::Step(_, whole) => Some(whole.clone()),
        },
        clusters: known
            .into_iter()
            .map(|known| {
                Arc::new(cluster(
                    &context.hub,
                    known,
                    &fleet.key.namespace,
                    leases,
                    unlisted_targets.as_ref(),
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

/// The Horizons and the clusters, each in the order of their names.
fn within<'a>(
    hub: &Hub,
    namespace: &Key,
    clusters: &'a [ClusterProfile],
    extent: Extent,
) -> (Vec<Arc<StoredHorizon>>, Vec<&'a ClusterProfile>) {
    let Extent::Step(members, _) = extent else {
        let all = hub.horizons.with_prefix(namespace).into_iter();
        return (all.map(|(_, it)| it).collect(), clusters.iter().collect());
    };
    let horizons: Vec<_> = members
        .iter()
        .filter_map(|name| hub.horizons.get(&namespace.sibling(name)))
        .collect();
    let position = |horizon: &Arc<StoredHorizon>| {
        let name = horizon.placement.label();
        clusters.binary_search_by(|it| (*it.name).cmp(name)).ok()
    };
    let positions: BTreeSet<_> = horizons.iter().filter_map(position).collect();
    (
        horizons,
        positions.into_iter().map(|it| &clusters[it]).collect(),
    )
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
    known: &ClusterProfile,
    namespace: &str,
    leases: Option<&Result<Vec<ShardLease>>>,
    unlisted_targets: Option<&ApiError>,
    is_held_back: bool,
) -> Cluster {
    let (secret, labels) = (&known.registered, &known.registered.meta.labels);
    Cluster {
        name: known.name.clone(),
        profile: known.profile.clone(),
        unlisted_labels: unlisted_labels(unlisted_targets, secret),
        is_unschedulable: !known.takes_new_members,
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

fn unlisted_labels(unlisted_targets: Option<&ApiError>, registered: &Registered) -> Option<String> {
    if let Some(error) = unlisted_targets {
        return Some(format!(
            "TargetClusters can't be listed and watched: {error}"
        ));
    }
    let notice = registered.notice.as_ref()?;
    (notice.reason == Reason::SourceUnavailable).then(|| notice.message.clone())
}
