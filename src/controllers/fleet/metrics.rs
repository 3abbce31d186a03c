//! The gauges that fleets' statuses give, and what runs where.

use std::{collections::HashMap, sync::Arc};

use super::context::Context;
use crate::{
    api::{
        FleetStatus, Reason,
        conditions::{READY, STALLED},
        fleet::{PendingApproval, controls, member::FLEET},
    },
    rollout::{StoredFleet, stored::record::WriteHistory},
    telemetry::metrics::{Labels, METRICS, cluster_label, labels},
};

/// A value, with its labels beside the fleet's namespace and name.
type Series = (Labels, f64);

pub fn publish(context: &Arc<Context>) {
    let gauge = |name: &str, help: &str, read: fn(&StoredFleet) -> Vec<Series>| {
        let fleets = context.fleets.clone();
        METRICS.gauge(name, help, move || {
            let mut all = Vec::new();
            for (key, fleet) in fleets.all() {
                let names = labels([("namespace", &key.namespace), ("name", &key.name)]);
                let series = read(&fleet).into_iter();
                all.extend(series.map(|(own, value)| ([names.clone(), own].concat(), value)));
            }
            all
        });
    };
    gauge(
        "fleet_members",
        "A fleet's desired, updated and ready members",
        members,
    );
    gauge(
        "fleet_stalled",
        "1 while a fleet needs an administrator",
        |fleet| {
            vec![(
                Labels::new(),
                fleet.status.conditions.is_true(STALLED).into(),
            )]
        },
    );
    gauge(
        "fleet_waiting_since_timestamp_seconds",
        "Since when a fleet's rollout has waited for an approval or a window",
        |fleet| Vec::from_iter(waiting_since(&fleet.status)),
    );
    gauge(
        "fleet_awaiting_approval",
        "1 while a fleet waits for a person, with the command that they can run",
        |fleet| Vec::from_iter(awaiting_approval(fleet)),
    );
    gauge(
        "fleet_failure_info",
        "1 while a fleet's revision has failed, with the cause",
        |fleet| Vec::from_iter(failure(&fleet.status)),
    );
    gauge(
        "fleet_finished_timestamp_seconds",
        "When the rollout of a fleet's revision finished",
        |fleet| Vec::from_iter(finished(&fleet.status)),
    );
    let context = context.clone();
    METRICS.gauge(
        "horizon_info",
        "Always 1, with the image that a dashboard runs, and the revision that last changed it",
        move || what_runs_where(&context),
    );
}

fn members(StoredFleet { status, .. }: &StoredFleet) -> Vec<Series> {
    let counts = [
        ("desired", status.desired_members),
        ("updated", status.updated_members),
        ("ready", status.ready_members),
    ];
    let series =
        counts.map(|(state, count)| (labels([("state", state)]), count.unwrap_or(0) as f64));
    series.into()
}

fn waiting_since(status: &FleetStatus) -> Option<Series> {
    let (wave, ready) = (status.current_wave.as_ref()?, status.conditions.get(READY)?);
    let since = status.waiting.as_ref()?.since.0.as_second();
    Some((
        labels([("wave", wave), ("reason", &ready.reason)]),
        since as f64,
    ))
}

fn awaiting_approval(StoredFleet { key, status, .. }: &StoredFleet) -> Option<Series> {
    let revision = status.revision_number?.to_string();
    let (wave, command) = if let Some(lift) = &status.pending_lift {
        (
            "",
            format!("{} --token {}", controls::command("lift", key), lift.token),
        )
    } else if status.conditions.get(READY)?.reason == Reason::AwaitingApproval {
        let wave = status.current_wave.as_ref()?;
        let wave = PendingApproval::awaited_by(&status.pending_approvals, wave)?
            .wave
            .as_str();
        let command = controls::command("approve", key);
        (
            wave,
            format!("{command} --wave {wave} --revision {revision}"),
        )
    } else {
        return None;
    };
    let names = [
        ("revision", &*revision),
        ("wave", wave),
        ("command", &command),
    ];
    Some((labels(names), 1.0))
}

/// The cause is the first member's as it was when that failed, so the series stays the same.
fn failure(status: &FleetStatus) -> Option<Series> {
    let outcome = match status.failed_revision {
        Some(_) => "RolledBack",
        None if status.has_failed() => "Failed",
        None => return None,
    };
    let cause = match status.failed_members.first() {
        Some(it) => format!(
            "{} on {}: {}: {}",
            it.name, it.cluster, it.reason, it.message
        ),
        None => "somebody aborted it".into(),
    };
    let revision = status.revision_number?.to_string();
    let names = [
        ("revision", &*revision),
        ("outcome", outcome),
        ("cause", &cause),
    ];
    Some((labels(names), 1.0))
}

fn finished(status: &FleetStatus) -> Option<Series> {
    let revision = status.revision_number?.to_string();
    let at = status.finished_at.as_ref()?.0.as_second();
    Some((labels([("revision", &revision)]), at as f64))
}

/// Of every shard's Horizons, since only this one knows the revisions' numbers.
fn what_runs_where(context: &Context) -> Vec<Series> {
    let revisions = context.revisions.all();
    let numbers: HashMap<_, _> = revisions
        .iter()
        .map(|(key, it)| ((&*key.namespace, &*it.fleet, &*it.name), it.number))
        .collect();
    let horizons = context.hub.horizons.all().into_iter();
    let series = horizons.map(|(key, horizon)| {
        let fleet = horizon.annotations.get(FLEET).map_or("", String::as_str);
        let history = WriteHistory::of(&horizon.annotations);
        let revision = history.record().and_then(|record| {
            let number = numbers.get(&(&*key.namespace, fleet, &*record.target.revision))?;
            Some(number.to_string())
        });
        let names = labels([
            ("namespace", &key.namespace),
            ("name", &key.name),
            cluster_label(horizon.placement.label()),
            ("image", horizon.status.image.as_deref().unwrap_or_default()),
            ("fleet", fleet),
            ("revision", &revision.unwrap_or_default()),
        ]);
        (names, 1.0)
    });
    series.collect()
}
