//! From what a reconcile saw and did to the fleet's status and Events. Pure.

mod state;
mod waiting;

use k8s_openapi::jiff::Timestamp;

use self::state::{State, StatusPhase};
use super::{
    observed::{Horizon, Observed},
    outcome::Outcome,
    plan::{Phase, Plan, member::Member, membership::removal::Removal, waves::WaveState},
    stored::StoredFleet,
};
use crate::{
    api::{
        FailingMember, Finding, FleetStatus, Reason,
        conditions::{PROGRESSING, READY, STALLED},
        fleet::{LastGood, PendingRemoval, Wave},
    },
    meta::{ApiError, Event, bounded},
};

const MOST_FAILING: usize = 10;
const MOST_REMOVED: usize = 500;
const MOST_HELD: usize = 100;
/// A larger revision is in its ControllerRevision alone.
const MAX_COPY_BYTES: usize = 32 * 1024;

pub struct FleetReport {
    pub status: FleetStatus,
    /// The Events are sent once the status is written, so that none repeats.
    pub events: Vec<Event>,
}

pub fn invalid_spec(fleet: &StoredFleet, problem: &str, now: Timestamp) -> FleetReport {
    let state = State::new(StatusPhase::Stalled, Reason::InvalidSpec, problem);
    conclude(fleet, fleet.status.clone(), &state, now)
}

pub fn revision_error(fleet: &StoredFleet, error: &ApiError, now: Timestamp) -> FleetReport {
    let message = format!(
        "nothing is changed until the fleet's Horizons, ControllerRevisions, Secrets and \
         ConfigMaps can be watched and written; check the operator's role and the namespace's quota: {error}"
    );
    conclude(
        fleet,
        fleet.status.clone(),
        &State::new(StatusPhase::Stalled, Reason::RevisionError, message),
        now,
    )
}

pub fn finalizer_refused(fleet: &StoredFleet, error: &ApiError, now: Timestamp) -> FleetReport {
    let message = format!(
        "nothing is changed until the fleet has its finalizer; let the operator patch \
         horizonfleets: {error}"
    );
    let state = State::new(StatusPhase::Stalled, Reason::FinalizerRefused, message);
    conclude(fleet, fleet.status.clone(), &state, now)
}

pub fn deleting(
    fleet: &StoredFleet,
    left: &[Horizon],
    outcome: &Outcome,
    now: Timestamp,
) -> FleetReport {
    let state = if let Some(refusal) = outcome.refused.first() {
        let message = format!(
            "the deletion waits for {}: {}",
            refusal.member, refusal.message
        );
        State::new(StatusPhase::Stalled, Reason::MemberRefused, message)
    } else {
        let names: Vec<_> = left
            .iter()
            .take(MOST_FAILING)
            .map(|horizon| &*horizon.name)
            .collect();
        let message = format!(
            "the deletion waits for {} members: {}",
            left.len(),
            names.join(", ")
        );
        State::new(StatusPhase::Progressing, Reason::Deleting, message)
    };
    conclude(fleet, fleet.status.clone(), &state, now)
}

pub fn report(observed: &Observed, plan: &Plan, outcome: &Outcome) -> FleetReport {
    let fleet = observed.fleet;
    let now = Timestamp::from_second(observed.wall_clock).unwrap_or_default();
    // The status never says more than is stored.
    match &outcome.revision_error {
        Some(error) if error.is_transient() => {
            return FleetReport {
                status: fleet.status.clone(),
                events: Vec::new(),
            };
        }
        Some(error) => return revision_error(fleet, error, now),
        None => {}
    }

    let (members, attempt) = (&plan.membership.members, &plan.progress.attempt);
    let revision = &observed.revision.name;
    let failed = attempt.failure.iter().flat_map(|failure| &failure.members);
    let tolerated = members.iter().filter(|member| member.is_tolerated);
    let held = members.iter().filter(|member| member.is_held);
    let protected = observed
        .members
        .iter()
        .filter(|it| it.protection().is_some());
    let is_rolled_back = matches!(plan.phase, Phase::RollingBack | Phase::RolledBack);
    let mut status = FleetStatus {
        conditions: fleet.status.conditions.clone(),
        observed_generation: Some(fleet.generation),
        desired_members: count(members.iter()),
        updated_members: count(members.iter().filter(|member| member.is_at_target())),
        ready_members: count(members.iter().filter(|member| member.is_healthy())),
        current_wave: current_wave(observed, plan),
        revision: Some(revision.clone()),
        revision_number: Some(plan.progress.last_number),
        finished_at: attempt.details.finished.map(waiting::time),
        passed_waves: attempt.passed_waves.clone(),
        failed_revision: is_rolled_back.then(|| revision.clone()),
        failed_members: failed
            .map(|member| member.report.clone())
            .chain(tolerated.map(Member::failure))
            .take(MOST_FAILING)
            .collect(),
        last_good: plan
            .progress
            .last_good
            .as_deref()
            .map(|name| last_good(observed, name)),
        failing_members: failing_members(plan, outcome),
        held_clusters: held
            .take(MOST_HELD)
            .map(|member| member.cluster.to_string())
            .collect(),
        pending_approvals: plan.pending_approvals.clone(),
        waiting: None,
        pending_removal: pending_removal(plan),
        protected_members: count(protected).filter(|count| *count > 0),
        pending_lift: plan.pending_lift.clone(),
    };
    let mut state = state::of(observed, plan, outcome, &status);
    for warning in &observed.spec.warnings {
        state.message = bounded(format!("{}; warning: {warning}", state.message));
    }
    status.waiting = waiting::of(observed, plan, &status, state.reason);
    let empty_waves = empty_wave_events(observed, plan, &status);
    let mut report = conclude(fleet, status, &state, now);
    report.events.extend(empty_waves);
    report
        .events
        .extend(waiting::decision_events(observed, plan));
    report
        .events
        .extend(waiting::overdue_event(&fleet.status, &report.status));
    report
}

/// Whether a wave that is under way has only come further. Nobody acts on that, so it can wait.
pub fn only_counts_on(before: &FleetStatus, status: &FleetStatus) -> bool {
    let is_under_way = status
        .conditions
        .get(READY)
        .is_some_and(|it| it.reason == Reason::RollingOut);
    let stage = |status: &FleetStatus| {
        let mut stage = FleetStatus {
            updated_members: None,
            ready_members: None,
            failing_members: Vec::new(),
            ..status.clone()
        };
        for condition in &mut stage.conditions.0 {
            condition.message.clear();
        }
        stage
    };
    is_under_way && stage(before) == stage(status)
}

fn count(members: impl Iterator) -> Option<i64> {
    members.count().try_into().ok()
}

fn conclude(
    fleet: &StoredFleet,
    mut status: FleetStatus,
    state: &State,
    now: Timestamp,
) -> FleetReport {
    status.observed_generation = Some(fleet.generation);
    status
        .waiting
        .take_if(|_| state.phase != StatusPhase::Progressing);
    for (type_, phase) in [
        (READY, StatusPhase::Ready),
        (PROGRESSING, StatusPhase::Progressing),
        (STALLED, StatusPhase::Stalled),
    ] {
        let finding = Finding {
            holds: state.phase == phase,
            reason: state.reason,
            message: state.message.clone(),
        };
        status
            .conditions
            .set(type_, finding, Some(fleet.generation), now);
    }
    let had_reason = fleet
        .status
        .conditions
        .get(READY)
        .is_some_and(|ready| ready.reason == state.reason);
    let mut events = Vec::new();
    if !had_reason || fleet.status.current_wave != status.current_wave {
        events.push(match state.phase {
            StatusPhase::Stalled => Event::warning(state.reason, &state.message),
            _ => Event::normal(state.reason, &state.message),
        });
    }
    FleetReport { status, events }
}

fn current_wave(observed: &Observed, plan: &Plan) -> Option<String> {
    match plan.phase {
        Phase::Rolling(current_wave) if current_wave.state != WaveState::Idle => {
            Some(observed.spec.rollout.wave_name(current_wave.wave).into())
        }
        Phase::Halted => Some(plan.progress.attempt.failure.as_ref()?.wave.clone()),
        Phase::Rolling(_) | Phase::RollingBack | Phase::RolledBack => None,
    }
}

fn last_good(observed: &Observed, name: &str) -> LastGood {
    let small = observed
        .find_revision(name)
        .map(|revision| revision.blueprint.clone())
        .filter(|blueprint| blueprint.bytes <= MAX_COPY_BYTES);
    LastGood {
        name: name.into(),
        template: small.as_ref().map(|blueprint| blueprint.template.clone()),
        overrides: small.as_ref().map(|blueprint| blueprint.overrides.clone()),
    }
}

/// The rollout's obstacles first.
fn failing_members(plan: &Plan, outcome: &Outcome) -> Vec<FailingMember> {
    let has_failed = |member: &Member| match (&plan.progress.attempt.failure, &member.record) {
        (Some(failure), Some(record)) => failure.targets.contains(&record.target.hash),
        _ => false,
    };
    let is_in_current_wave = |member: &Member| match plan.phase {
        Phase::Rolling(current_wave) => {
            current_wave.wave == member.wave && current_wave.state != WaveState::Idle
        }
        _ => false,
    };
    let mut members: Vec<_> = plan.membership.members.iter().collect();
    members.sort_by_key(|member| (!has_failed(member), !is_in_current_wave(member)));

    let refused = outcome.refused.iter().map(|refusal| FailingMember {
        name: refusal.member.clone(),
        cluster: refusal.cluster.clone(),
        reason: Reason::Refused.to_string(),
        message: bounded(refusal.message.clone()),
    });
    let duplicates = plan
        .membership
        .duplicates
        .iter()
        .map(|horizon| FailingMember {
            name: horizon.name.to_string(),
            cluster: horizon.cluster.to_string(),
            reason: Reason::Duplicate.to_string(),
            message: "its cluster has another member, so it is left alone; detach or delete it"
                .into(),
        });
    let troubles = members.into_iter().filter_map(Member::trouble);
    refused
        .chain(troubles.map(FailingMember::shortened))
        .chain(duplicates)
        .take(MOST_FAILING)
        .collect()
}

fn pending_removal(plan: &Plan) -> Option<PendingRemoval> {
    let Removal::AwaitsConfirmation(leaving) = &plan.removal else {
        return None;
    };
    Some(PendingRemoval {
        token: plan.progress.removals.pending.as_ref()?.token.clone(),
        clusters: leaving
            .iter()
            .take(MOST_REMOVED)
            .map(|horizon| horizon.cluster.to_string())
            .collect(),
    })
}

/// A wave without a member is often a mistyped label.
fn empty_wave_events(observed: &Observed, plan: &Plan, status: &FleetStatus) -> Vec<Event> {
    let before = &observed.fleet.status;
    let was_passed =
        |wave: &String| before.revision == status.revision && before.passed_waves.contains(wave);
    let mut events = Vec::new();
    for Wave { name: wave, .. } in state::empty_waves(observed, plan) {
        if status.passed_waves.contains(wave) && !was_passed(wave) {
            let message = format!(
                "wave {wave} matches no cluster, so it has passed without trying the change"
            );
            events.push(Event::warning(Reason::EmptyWave, message));
        }
    }
    events
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{merged, yaml};

    #[test]
    fn only_the_counts_of_a_wave_that_is_under_way_may_wait() {
        let status = |reason: &str, patch: &str| {
            let ready = format!(
                "{{conditions: [{{type: Ready, status: 'False', reason: {reason}, message: '{patch}', lastTransitionTime: '2026-01-01T00:00:00Z'}}], currentWave: a}}"
            );
            serde_json::from_value(merged(yaml(&ready), yaml(patch))).unwrap()
        };
        for (before, now, patch, expected) in [
            (
                "RollingOut",
                "RollingOut",
                "{updatedMembers: 2, readyMembers: 1}",
                true,
            ),
            ("RollingOut", "RollingOut", "{currentWave: b}", false),
            ("RollingOut", "RollingOut", "{observedGeneration: 2}", false),
            ("RollingOut", "RollingOut", "{heldClusters: [c]}", false),
            ("Soaking", "RollingOut", "{}", false),
            ("RollingOut", "RolledBack", "{}", false),
            (
                "MembersNotReady",
                "MembersNotReady",
                "{readyMembers: 1}",
                false,
            ),
        ] {
            assert_eq!(
                only_counts_on(&status(before, "{}"), &status(now, patch)),
                expected,
                "{now} {patch}"
            );
        }
    }
}
