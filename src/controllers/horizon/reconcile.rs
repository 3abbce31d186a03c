//! One reconcile of one Horizon, and the one place where its status is written.

use std::{sync::Arc, time::Duration};

use kube::runtime::controller::Action;
use tokio::time::Instant;

use super::{apply, context::Context, observe, probes};
use crate::{
    api::{self, HorizonStatus, StoredHorizon},
    client::{Retry, events::Subject, jittered},
    dashboard::{
        observed::{Applied, Earlier},
        outcome::Outcome,
        plan,
        status::{self, HorizonReport},
    },
    meta::{self, Result},
    probe::state::{Check, ProbeId},
    telemetry::{
        controller_runtime::ReconcileResult,
        metrics::{METRICS, labels},
    },
};

const LONGEST_RETRY: Duration = Duration::from_secs(15);

/// A step has failed, or the status could not be written. The status or the log has the cause.
#[derive(Debug, thiserror::Error)]
#[error("the reconcile did not finish")]
pub struct Unfinished {
    /// The next reconcile comes no later, however many have failed.
    requeue_after: Duration,
}

#[tracing::instrument(name = "reconcile", skip_all, fields(horizon = %horizon.key, cluster = horizon.placement.label()))]
pub async fn reconcile(
    horizon: Arc<StoredHorizon>,
    context: Arc<Context>,
) -> std::result::Result<Action, Unfinished> {
    let (hub, key) = (&context.hub, &horizon.key);
    if !hub.registry.is_ours(&horizon.placement) {
        context.forget(key);
        return Ok(Action::await_change());
    }
    let started = Instant::now();
    let session = hub.session_for(&horizon.placement, &key.namespace);

    let observed = observe::observe(&context, &horizon, &session, recall(&context, &horizon)).await;
    let mut plan = plan::plan(&observed, &context.options);
    plan::login_turns::keep(&mut plan, &observed, &mut context.accounts.lock());
    let outcome = apply::apply(&context, &horizon, session.ok(), &plan, started).await;
    let report = status::report(&observed, &plan, &outcome);
    let still_applied = observed.still_applied();
    drop((observed, plan));
    let is_finished = publish(&context, &horizon, &report).await && !report.has_failed;

    remember(
        &context,
        &horizon,
        still_applied,
        outcome,
        &report,
        is_finished,
    );
    let result = match report.recheck {
        _ if !is_finished => ReconcileResult::Error,
        Some(_) => ReconcileResult::RequeueAfter,
        None => ReconcileResult::Success,
    };
    METRICS.reconciles.observe(result, started.elapsed());
    let requeue_after =
        jittered(context.options.sync_period).min(report.recheck.unwrap_or(Duration::MAX));
    if is_finished {
        Ok(Action::requeue(requeue_after))
    } else {
        Err(Unfinished { requeue_after })
    }
}

pub fn error_policy(horizon: &StoredHorizon, error: &Unfinished, context: &Context) -> Action {
    let Some(mut memory) = context.memories.get_mut(&horizon.key) else {
        return Action::await_change();
    };
    let retry = memory
        .retry
        .get_or_insert_with(|| Retry::up_to(LONGEST_RETRY).into());
    Action::requeue(retry.next_delay().min(error.requeue_after))
}

fn recall(context: &Context, horizon: &StoredHorizon) -> Earlier {
    let mut memory = context.memories.entry(horizon.key.clone()).or_default();
    if horizon.is_deleting {
        memory.deleting_since.get_or_insert_with(Instant::now);
    }
    Earlier {
        failures: memory.retry.as_ref().map_or(0, |retry| retry.failures),
        deleting_for: memory
            .deleting_since
            .map(|since| since.elapsed())
            .unwrap_or_default(),
        ..memory.earlier.clone()
    }
}

fn remember(
    context: &Context,
    horizon: &StoredHorizon,
    still_applied: Vec<Applied>,
    outcome: Outcome,
    report: &HorizonReport,
    is_finished: bool,
) {
    if context.hub.horizons.get(&horizon.key).is_none() {
        return context.forget(&horizon.key);
    }
    let Some(mut memory) = context.memories.get_mut(&horizon.key) else {
        return;
    };
    if is_finished && !horizon.is_deleting {
        memory.retry = None;
        memory.earlier.taken_names.clear();
    }
    let (earlier, now) = (&mut memory.earlier, meta::now().as_second());
    earlier.applied = [still_applied, outcome.versions].concat();
    earlier.soak.clone_from(&report.soak);
    earlier.login_job.clone_from(&report.login_job);
    earlier.unwritten_since = report.unwritten_since;
    earlier.rewrites.forget_old(now);
    if horizon.is_observed() {
        for (child, hash) in outcome.applied {
            earlier.rewrites.note(child, hash, now);
        }
    }
    for name in outcome.taken_names {
        if !earlier.taken_names.contains(&name) {
            earlier.taken_names.push(name);
        }
    }
}

/// Gives whether the status, if there is a new one, was written.
async fn publish(context: &Arc<Context>, horizon: &StoredHorizon, report: &HorizonReport) -> bool {
    for (check, probing) in &report.probes {
        let probe = ProbeId {
            horizon: horizon.key.clone(),
            check: *check,
        };
        let request = report
            .report_request
            .as_ref()
            .filter(|_| *check == Check::LoginPage);
        if let Some(delay) = context.probes.set(&probe, *probing, request) {
            probes::start(context, horizon, probe, delay);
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
    // A fleet has only a few statuses in the queue at a time, so that it holds up no other.
    let fleet_s_turns = context
        .status_turns_of(horizon)
        .filter(|_| !is_about_an_outage);
    let _turn = match &fleet_s_turns {
        Some(turns) => Some(turns.acquire().await),
        None => None,
    };
    let _permit = semaphore.acquire().await;
    let write = client.patch_status(api::HORIZON, &horizon.key, &horizon.uid, status);
    context.hub.horizons.keep(write).await?;
    Ok(())
}
