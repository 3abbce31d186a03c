//! One pass over one Horizon, and the one place where its status is written.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{
    apply,
    context::{Context, Setback},
    observe,
};
use crate::{
    api::{
        self,
        horizon::{HorizonStatus, Placement, stored::StoredHorizon},
    },
    client::{Retry, events::Subject, jittered},
    dashboard::{
        observed::Earlier,
        outcome::Outcome,
        plan,
        status::{self, Report},
    },
    meta::{self, Key, Result},
    probe::state::ProbeId,
    telemetry::{
        controller_runtime::PassResult,
        metrics::{METRICS, labels},
    },
};

const LONGEST_RETRY: Duration = Duration::from_secs(15);

/// Gives the time until the next pass.
#[tracing::instrument(name = "pass", skip_all, fields(horizon = %key, cluster = placement.label()))]
pub async fn run(context: Arc<Context>, placement: Placement, key: Key) -> Option<Duration> {
    let hub = &context.hub;
    if placement != Placement::Hub {
        // If the registrations can't be listed, the status will say so.
        let _ = hub.registry.entries.listed().await;
    }
    let horizon = hub
        .horizons
        .get(&key)
        .filter(|horizon| horizon.placement == placement)?;
    if !hub.registry.is_ours(&placement) {
        context.probes.stop_all(&key);
        context.soaks.remove(&key);
        return None;
    }
    let started = Instant::now();
    let session = hub.session_for(&placement, &key.namespace);
    let earlier = recall(&context, &horizon);

    // Boxed, so that a pass holds room only for the stage that it is in.
    let observed = Box::pin(observe::observe(&context, &horizon, &session, earlier)).await;
    let plan = plan::plan(&observed, &context.options);
    let outcome = Box::pin(apply::apply(
        &context,
        &horizon,
        session.ok(),
        &plan,
        started,
    ))
    .await;
    let report = status::report(&observed, &plan, &outcome);
    drop((observed, plan));
    let is_published = Box::pin(publish(&context, &horizon, &report)).await;

    let result = if report.has_failed || !is_published {
        PassResult::Error
    } else if report.recheck.is_some() {
        PassResult::RequeueAfter
    } else {
        PassResult::Success
    };
    METRICS.passes.observe(result, started.elapsed());

    // A Horizon that has gone meanwhile must leave nothing behind in the context.
    hub.horizons.get(&key)?;
    match &report.soak {
        Some(soak) => drop(context.soaks.insert(key.clone(), soak.clone())),
        None => drop(context.soaks.remove(&key)),
    }
    note_rewrites(&context, &horizon, &outcome);
    let mut next =
        jittered(context.options.sync_period).min(report.recheck.unwrap_or(Duration::MAX));
    if report.has_failed || !is_published {
        next = next.min(note_setback(&context, &key, outcome));
    } else if !horizon.is_deleting {
        context.setbacks.remove(&key);
    }
    Some(next)
}

fn recall(context: &Context, horizon: &StoredHorizon) -> Earlier {
    if horizon.is_deleting {
        let mut setback = context
            .setbacks
            .entry(horizon.key.clone())
            .or_insert_with(new_setback);
        setback.deleting_since.get_or_insert_with(Instant::now);
    }
    let rewrites = context.rewrites.get(&horizon.key);
    let rewrites = rewrites.map(|known| known.clone()).unwrap_or_default();
    let soak = context.soaks.get(&horizon.key).map(|soak| soak.clone());
    let Some(setback) = context.setbacks.get(&horizon.key) else {
        return Earlier {
            rewrites,
            soak,
            ..Earlier::default()
        };
    };
    Earlier {
        rewrites,
        soak,
        failures: setback.retry.failures,
        deleting_for: setback
            .deleting_since
            .map(|since| since.elapsed())
            .unwrap_or_default(),
        taken_names: setback.taken_names.clone(),
    }
}

fn note_rewrites(context: &Context, horizon: &StoredHorizon, outcome: &Outcome) {
    let now = meta::now().as_second();
    let known = context.rewrites.remove(&horizon.key);
    let mut rewrites = known.map(|(_, rewrites)| rewrites).unwrap_or_default();
    rewrites.forget_old(now);
    if horizon.is_observed() {
        for (child, hash) in &outcome.applied {
            rewrites.note(child.clone(), hash.clone(), now);
        }
    }
    if !rewrites.is_empty() {
        context.rewrites.insert(horizon.key.clone(), rewrites);
    }
}

/// Gives the time until the retry.
fn note_setback(context: &Context, key: &Key, outcome: Outcome) -> Duration {
    let mut setback = context
        .setbacks
        .entry(key.clone())
        .or_insert_with(new_setback);
    for name in outcome.taken_names {
        if !setback.taken_names.contains(&name) {
            setback.taken_names.push(name);
        }
    }
    setback.retry.next_delay()
}

fn new_setback() -> Setback {
    Setback {
        retry: Retry::up_to(LONGEST_RETRY),
        deleting_since: None,
        taken_names: Vec::new(),
    }
}

/// Gives whether the status, if there is a new one, was written.
async fn publish(context: &Context, horizon: &StoredHorizon, report: &Report) -> bool {
    for (check, probing) in &report.probes {
        let probe = ProbeId {
            horizon: horizon.key.clone(),
            check: *check,
        };
        if let Some(delay) = context.probes.set(&probe, *probing) {
            context
                .queues(&horizon.placement)
                .probes
                .schedule(probe, delay);
        }
    }
    for step in &report.failed_steps {
        let series = labels([
            ("sub_reconciler", step.name),
            ("condition_type", step.condition),
        ]);
        METRICS.step_errors.get_or_create(&series).inc();
    }
    let subject = Subject {
        kind: api::HORIZON,
        key: &horizon.key,
        uid: &horizon.uid,
    };
    if let Some(event) = &report.changes {
        context.events.post(subject, event.clone());
    }

    let Some(status) = &report.status else {
        return true;
    };
    if let Err(error) = write_status(context, horizon, status).await {
        if !error.is_not_found() {
            tracing::warn!(%error, "can't write the status");
        }
        return false;
    }
    for event in &report.announcements {
        context.events.record(subject, event.clone()).await;
    }
    for event in &report.events {
        context.events.post(subject, event.clone());
    }
    true
}

async fn write_status(
    context: &Context,
    horizon: &StoredHorizon,
    status: &HorizonStatus,
) -> Result<()> {
    let is_about_an_outage = status.conditions.is_cluster_unavailable()
        || horizon.status.conditions.is_cluster_unavailable();
    let semaphore = if is_about_an_outage {
        &context.outage_statuses
    } else {
        &context.other_statuses
    };
    let client = context.hub.client()?;
    let _permit = semaphore.acquire().await;
    let write = client.patch_status(api::HORIZON, &horizon.key, &horizon.uid, status);
    context.hub.horizons.keep(write).await?;
    Ok(())
}
