//! One reconcile of one fleet, and the one place where its status is written.

use std::{sync::Arc, time::Duration};

use kube::runtime::controller::Action;
use tokio::time::Instant;

use super::{
    apply,
    context::Context,
    observe,
    roll::{LEAST_REST, RECHECK, RETRY, roll, subject},
};
use crate::{
    api::{self, deletion::FLEET_FINALIZER},
    client::{ClusterClient, jittered},
    meta::{self, ApiError, Result},
    rollout::{
        StoredFleet,
        plan::membership::teardown::{self, Teardown},
        status::{self, FleetReport},
    },
};

/// While a wave only comes further, the fleet's status is written this often, and not for each member.
const COUNTS_PERIOD: Duration = Duration::from_secs(3);

#[tracing::instrument(name = "reconcile", skip_all, fields(fleet = %fleet.key))]
pub async fn reconcile(fleet: Arc<StoredFleet>, context: Arc<Context>) -> Result<Action> {
    if let Some(until) = context.rests_until.get(&fleet.key)
        && let Some(rest) = until.checked_duration_since(Instant::now())
    {
        return Ok(Action::requeue(rest));
    }
    let _worker = context.workers.take_one_for(&fleet.status).await;
    // It may have been paused or deleted during that wait.
    let Some(fleet) = context.fleets.get(&fleet.key) else {
        return Ok(Action::await_change());
    };
    let next = converge_or_tear_down(&context, &fleet).await;
    if context.fleets.get(&fleet.key).is_none() {
        context.forget(&fleet.key);
    }
    next.map(Action::requeue)
}

pub fn error_policy(fleet: &StoredFleet, error: &ApiError, _: &Context) -> Action {
    tracing::warn!(fleet = %fleet.key, %error, "trying again");
    Action::requeue(jittered(RETRY))
}

/// No plan is made from a cache that can't list or watch.
pub async fn are_caches_current(context: &Context) -> Result<()> {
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

async fn converge_or_tear_down(context: &Context, fleet: &StoredFleet) -> Result<Duration> {
    context
        .rests_until
        .insert(fleet.key.clone(), Instant::now() + LEAST_REST);
    let hub = context.hub.client()?;
    let (report, next) = if fleet.is_deleting {
        match tear_down(context, &hub, fleet).await? {
            Some(report) => (report, jittered(RETRY)),
            None => return Ok(RECHECK),
        }
    } else {
        converge(context, &hub, fleet).await?
    };
    if report.status != fleet.status {
        let since_the_last = context.reported_at.get(&fleet.key).map(|at| at.elapsed());
        if let Some(left) = since_the_last.and_then(|it| COUNTS_PERIOD.checked_sub(it))
            && report.events.is_empty()
            && status::only_counts_on(&fleet.status, &report.status)
        {
            return Ok(next.min(left));
        }
        context
            .reported_at
            .insert(fleet.key.clone(), Instant::now());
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
) -> Result<Option<FleetReport>> {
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
) -> Result<(FleetReport, Duration)> {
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
    let rolled = match (&fleet.spec, are_caches_current(context).await) {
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
