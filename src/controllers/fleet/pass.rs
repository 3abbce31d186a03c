//! One pass over one fleet, and the one place where its status is written.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{apply, context::Context, observe};
use crate::{
    api::{self, deletion::FLEET_FINALIZER},
    client::{ClusterClient, events::Subject, jittered},
    meta::{self, Key, Result},
    rollout::{
        plan::{
            self,
            membership::teardown::{self, Teardown},
        },
        status::{self, Report},
        stored::{Spec, StoredFleet},
    },
};

const RETRY: Duration = Duration::from_secs(2);
/// For what no watch announces, such as a name that has come free.
const RECHECK: Duration = Duration::from_secs(15);
/// A pass looks at every cluster, so with more of them passes are rarer, and see more changes at
/// once. So a fleet's share of the thread stays about the same at any size.
const REST_PER_CLUSTER: Duration = Duration::from_micros(500);
const RECHECK_PER_CLUSTER: Duration = Duration::from_millis(15);

/// Gives the time until the next pass.
#[tracing::instrument(name = "pass", skip_all, fields(fleet = %key))]
pub async fn run(context: Arc<Context>, key: Key) -> Option<Duration> {
    // Until these are listed, a missing registration or member means nothing.
    context.hub.registry.entries.synced().await;
    context.hub.horizons.synced().await;
    let listed = are_caches_current(&context).await;
    let Some(fleet) = context.fleets.get(&key) else {
        context.targets.remove(&key);
        context.rests_until.remove(&key);
        context.memories.remove(&key);
        return None;
    };
    if let Some(until) = context.rests_until.get(&key)
        && let Some(rest) = until.checked_duration_since(Instant::now())
    {
        return Some(rest);
    }
    let next = reconcile(&context, &fleet, listed).await;
    Some(next.unwrap_or_else(|error| {
        tracing::warn!(%error, "trying again");
        jittered(RETRY)
    }))
}

/// No plan is made from a cache that can't list or watch.
async fn are_caches_current(context: &Context) -> Result<()> {
    context.fleets.listed().await?;
    context.hub.horizons.listed().await?;
    context.hub.registry.entries.listed().await?;
    // A lasting failure shows on each member, and rollbacks go on.
    if let Err(error) = context.hub.targets.listed().await
        && error.is_transient()
    {
        return Err(error);
    }
    context.revisions.listed().await?;
    for cache in &context.snapshots {
        cache.listed().await?;
    }
    Ok(())
}

async fn reconcile(context: &Context, fleet: &StoredFleet, listed: Result<()>) -> Result<Duration> {
    let hub = context.hub.client()?;
    let (report, next) = if fleet.is_deleting {
        match tear_down(context, &hub, fleet).await? {
            Some(report) => (report, jittered(RETRY)),
            None => return Ok(RECHECK),
        }
    } else {
        converge(context, &hub, fleet, listed).await?
    };
    if report.status != fleet.status {
        let write = hub.patch_status(api::FLEET, &fleet.key, &fleet.uid, &report.status);
        context.fleets.keep(write).await?;
    }
    for event in report.events {
        context.events.record(subject(fleet), event).await;
    }
    Ok(next)
}

/// Gives `None` once nothing is left to do.
async fn tear_down(
    context: &Context,
    hub: &ClusterClient,
    fleet: &StoredFleet,
) -> Result<Option<Report>> {
    if !fleet.has_finalizer(FLEET_FINALIZER) {
        return Ok(None);
    }
    let owned = observe::owned(context, fleet);
    match teardown::plan(fleet, &owned) {
        Teardown::UnderWay(writes) => {
            let outcome = apply::write_members(context, hub, fleet, &writes).await;
            Ok(Some(status::deleting(fleet, &owned, &outcome, meta::now())))
        }
        Teardown::Done => {
            for snapshot in observe::snapshots(context, fleet) {
                apply::delete_snapshot(context, hub, &snapshot).await?;
            }
            apply::remove_finalizer(hub, fleet).await?;
            Ok(None)
        }
    }
}

async fn converge(
    context: &Context,
    hub: &ClusterClient,
    fleet: &StoredFleet,
    listed: Result<()>,
) -> Result<(Report, Duration)> {
    if !fleet.has_finalizer(FLEET_FINALIZER) {
        match apply::add_finalizer(context, hub, fleet).await {
            Ok(()) => {}
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => {
                return Ok((
                    status::finalizer_refused(fleet, &error, meta::now()),
                    RECHECK,
                ));
            }
        }
    }
    let rolled = match (&fleet.spec, listed) {
        (Err(problem), _) => Ok((status::invalid_spec(fleet, problem, meta::now()), RECHECK)),
        (Ok(_), Err(error)) => Err(error),
        (Ok(spec), Ok(())) => roll(context, hub, fleet, spec).await,
    };
    match rolled {
        Err(error) if !error.is_transient() => {
            Ok((status::revision_error(fleet, &error, meta::now()), RECHECK))
        }
        other => other,
    }
}

async fn roll(
    context: &Context,
    hub: &ClusterClient,
    fleet: &StoredFleet,
    spec: &Spec,
) -> Result<(Report, Duration)> {
    let last_pass = context.targets.remove(&fleet.key);
    let mut targets = last_pass
        .map(|(_, targets)| targets.for_next_pass())
        .unwrap_or_default();
    let observed = observe::observe(context, fleet, spec, &mut targets).await?;
    let clusters = u32::try_from(observed.clusters.len()).unwrap_or(u32::MAX);
    context.rests_until.insert(
        fleet.key.clone(),
        Instant::now() + REST_PER_CLUSTER * clusters,
    );
    let plan = plan::plan(&observed, &mut targets);
    context.targets.insert(fleet.key.clone(), targets);
    let outcome = apply::apply(context, hub, fleet, &plan).await;
    let report = status::report(&observed, &plan, &outcome);
    context
        .memories
        .insert(fleet.key.clone(), plan.memory_after(&outcome));

    let mut next = if outcome.needs_retry {
        jittered(RETRY)
    } else {
        RECHECK.max(RECHECK_PER_CLUSTER * clusters)
    };
    if let Some(time) = plan.recheck_at {
        next = next.min(Duration::from_secs(time.abs_diff(observed.now)));
    }
    for event in outcome.events {
        context.events.post(subject(fleet), event);
    }
    Ok((report, next))
}

fn subject(fleet: &StoredFleet) -> Subject<'_> {
    Subject {
        kind: api::FLEET,
        key: &fleet.key,
        uid: &fleet.uid,
    }
}
