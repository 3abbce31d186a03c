//! The one reason and message that a fleet's conditions share.

use std::collections::BTreeMap;

use super::waiting;
use crate::{
    api::{
        FailingMember, FleetStatus, Reason,
        fleet::{
            Wave,
            controls::{self, Verb},
        },
        validate::likely_mistakes,
    },
    meta::bounded,
    rollout::{
        observed::{Horizon, Observed},
        outcome::Outcome,
        plan::{
            Phase, Plan,
            member::Member,
            membership::{
                Membership,
                removal::{CONFIRM_REMOVAL, Removal},
            },
            waves::{self, CurrentWave, WaveState},
            writes::MemberWrite,
        },
        stored::record::ChangeKind,
    },
};

const MOST_NAMED: usize = 5;

pub struct State {
    pub phase: StatusPhase,
    pub reason: Reason,
    pub message: String,
}

/// Which of the three conditions is true.
#[derive(Clone, Copy, PartialEq)]
pub enum StatusPhase {
    Ready,
    Progressing,
    Stalled,
    /// None: it is neither moving nor in need of a decision.
    Waiting,
}

impl State {
    pub fn new(phase: StatusPhase, reason: Reason, message: impl Into<String>) -> Self {
        Self {
            phase,
            reason,
            message: bounded(message.into()),
        }
    }
}

pub fn of(observed: &Observed, plan: &Plan, outcome: &Outcome, status: &FleetStatus) -> State {
    if let Some(removal) = &status.pending_removal {
        let message = format!(
            "annotate the fleet with {CONFIRM_REMOVAL}={} to remove the dashboards of {}",
            removal.token,
            removal.clusters.join(", ")
        );
        return State::new(
            StatusPhase::Stalled,
            Reason::RemovalNeedsConfirmation,
            message,
        );
    }
    if let Some(lift) = &status.pending_lift {
        let clusters = listed(lift.clusters.iter().cloned());
        let message = waiting::lift_message(observed, lift, &clusters);
        return State::new(StatusPhase::Stalled, Reason::AwaitingLift, message);
    }
    if !outcome.refused.is_empty() {
        return State::new(
            StatusPhase::Stalled,
            Reason::MemberRefused,
            first(&status.failing_members),
        );
    }
    let mut members = plan.membership.members.iter();
    if let Some(member) = members.find(|member| member.is_contested(observed.now)) {
        let message = format!(
            "something keeps editing the spec of Horizon {}, so it is restored ever more rarely; its \
             managedFields name the writer. Stop that, or detach the Horizon from the fleet",
            member.name
        );
        return State::new(StatusPhase::Stalled, Reason::WritersConflict, message);
    }
    if is_held_by_pause(observed, plan) {
        return State::new(
            StatusPhase::Waiting,
            Reason::Paused,
            format!(
                "the rollout is paused; run `{}`",
                controls::command("resume", &observed.fleet.key)
            ),
        );
    }

    let cause = cause_of_failure(plan, status);
    let retry = controls::command("retry", &observed.fleet.key);
    let ways_out = format!("fix the template, or try again with `{retry}`");
    match plan.phase {
        Phase::Rolling(current_wave) => rolling(observed, plan, current_wave, status),
        Phase::Halted => {
            let wave = status.current_wave.as_deref().unwrap_or_default();
            State::new(
                StatusPhase::Stalled,
                Reason::ProgressDeadlineExceeded,
                format!("halted in wave {wave}; {ways_out}. {cause}"),
            )
        }
        Phase::RollingBack => State::new(
            StatusPhase::Progressing,
            Reason::RollingBack,
            format!("returning members to their last good specs. {cause}"),
        ),
        Phase::RolledBack => {
            let message = format!("the change is rolled back; {ways_out}. {cause}");
            State::new(StatusPhase::Stalled, Reason::RolledBack, message)
        }
    }
}

/// A member's own failure says more than an abort that followed it.
fn cause_of_failure(plan: &Plan, status: &FleetStatus) -> String {
    let mut decisions = plan.progress.attempt.details.decisions.iter();
    match decisions.rfind(|decision| decision.verb == Verb::Aborted) {
        Some(abort) if status.failed_members.is_empty() => {
            format!(
                "It was aborted by {}",
                abort.by.as_deref().unwrap_or("a person")
            )
        }
        _ => first(&status.failed_members),
    }
}

fn is_held_by_pause(observed: &Observed, plan: &Plan) -> bool {
    let would_write = match plan.phase {
        Phase::Rolling(current_wave) => match current_wave.state {
            WaveState::Updating | WaveState::Soaking => {
                plan.membership.members.iter().any(Member::is_outdated)
            }
            WaveState::Idle => matches!(plan.removal, Removal::Paused),
            WaveState::Gated(_) => true,
            WaveState::Unavailable => false,
        },
        Phase::RollingBack => true,
        Phase::Halted | Phase::RolledBack => false,
    };
    would_write && observed.spec.rollout.is_paused()
}

fn rolling(
    observed: &Observed,
    plan: &Plan,
    current_wave: CurrentWave,
    status: &FleetStatus,
) -> State {
    let wave = observed.spec.rollout.wave_name(current_wave.wave);
    let notes = notes(observed, plan);
    if let Some(state) = waiting_for_labels(observed, plan, current_wave) {
        return state;
    }
    match current_wave.state {
        WaveState::Updating if let Some(why) = unknown_obstacle(plan, current_wave) => {
            let message = format!("wave {wave} waits for {why}{notes}");
            State::new(StatusPhase::Progressing, Reason::MembersUnknown, message)
        }
        WaveState::Updating => State::new(
            StatusPhase::Progressing,
            Reason::RollingOut,
            format!("waiting for the members of wave {wave}{notes}"),
        ),
        WaveState::Soaking => {
            let unreported = unreported_soak(plan).unwrap_or_default();
            let message = format!(
                "wave {wave} is ready, and must stay so for its soakSeconds{unreported}{notes}"
            );
            State::new(StatusPhase::Progressing, Reason::Soaking, message)
        }
        WaveState::Gated(gate) => State::new(
            StatusPhase::Progressing,
            waiting::reason(gate),
            waiting::message(observed, plan, wave, gate) + &notes,
        ),
        WaveState::Unavailable => {
            let message = format!(
                "no member of wave {wave} can try the change, so the later waves wait: {}. Bring a \
                 member back, label another cluster into the wave, or pass it with \
                 `{} --wave {wave} --revision {}`",
                unable(&plan.membership.members, current_wave.wave),
                controls::command("skip", &observed.fleet.key),
                plan.progress.last_number
            );
            State::new(StatusPhase::Stalled, Reason::WaveUnavailable, message)
        }
        WaveState::Idle => idle(&plan.membership.members, status, &notes),
    }
}

/// An earlier release's CRD drops a member's soak from its status, and an earlier shard writes none.
fn unreported_soak(plan: &Plan) -> Option<String> {
    let healthy = plan.membership.members.iter().filter(|it| it.is_healthy());
    let horizon = healthy
        .filter_map(|member| member.horizon)
        .find(|horizon| {
            let record = horizon.history.record();
            record.is_some_and(|record| record.soak.is_some()) && horizon.soak.is_none()
        })?;
    Some(format!(
        "; {} reports no soak. If that lasts, apply this release's CRDs and upgrade every shard",
        horizon.name
    ))
}

fn waiting_for_labels(
    observed: &Observed,
    plan: &Plan,
    current_wave: CurrentWave,
) -> Option<State> {
    let mut members = plan.membership.members.iter();
    if let Some(trouble) = members
        .find(|it| it.awaits_its_labels())
        .and_then(Member::trouble)
    {
        let phase = if trouble.reason == Reason::LabelsUnknown {
            StatusPhase::Stalled
        } else {
            StatusPhase::Progressing
        };
        return Some(State::new(
            phase,
            Reason::WaitingForLabels,
            first(&[trouble]),
        ));
    }
    if let Some(why) = observed.unknown_membership() {
        let message = format!("it is unknown which clusters match: {why}");
        return Some(State::new(
            StatusPhase::Stalled,
            Reason::WaitingForLabels,
            message,
        ));
    }
    let Removal::Waits(leaving) = &plan.removal else {
        return None;
    };
    (current_wave.state == WaveState::Idle).then(|| {
        State::new(
            StatusPhase::Progressing,
            Reason::WaitingForLabels,
            about_to_leave(leaving),
        )
    })
}

fn about_to_leave(leaving: &[&Horizon]) -> String {
    let clusters = listed(leaving.iter().map(|horizon| horizon.cluster.to_string()));
    format!(
        "these clusters no longer match, and leave the fleet if that lasts a minute: {clusters}"
    )
}

/// Names the members that are out of sight, if the wave waits for nothing else.
fn unknown_obstacle(plan: &Plan, current_wave: CurrentWave) -> Option<String> {
    let members = &plan.membership.members;
    let is_unseen = |member: &Member| {
        let health = member.health;
        health.is_some_and(|health| health.is_unknown() && !health.is_pending())
    };
    let is_moving = |member: &Member| {
        member.is_trying() && !member.is_overdue && !member.is_healthy() && !is_unseen(member)
    };
    let is_written = |write: &MemberWrite| {
        matches!(
            write,
            MemberWrite::Create { .. } | MemberWrite::Change { .. }
        )
    };
    if members.iter().any(is_moving) || plan.member_writes.iter().any(is_written) {
        return None;
    }
    let is_obstacle = |member: &&Member| {
        let is_awaited =
            member.is_outdated() && !member.has_shard || member.is_able() && member.is_on_trial();
        is_unseen(member)
            && (member.uses_budget() || is_awaited && member.wave == current_wave.wave)
    };
    let obstacles: Vec<_> = members.iter().filter(is_obstacle).collect();
    let first = obstacles.first()?.trouble()?;
    Some(format!(
        "members that it can't see: {}. Bring them back, or pass over them with \
         `horizon-operator rollout hold`. {}: {}: {}",
        listed(obstacles.iter().map(|member| member.name.to_string())),
        first.name,
        first.reason,
        first.message
    ))
}

fn idle(members: &[Member], status: &FleetStatus, notes: &str) -> State {
    let (held, free): (Vec<_>, Vec<_>) = members.iter().partition(|member| member.is_held);
    if let Some(invalid) = free.iter().find(|member| member.target.is_err()) {
        State::new(
            StatusPhase::Stalled,
            Reason::MemberInvalid,
            first(invalid.trouble().as_slice()),
        )
    } else if members.iter().any(Member::is_settling) {
        State::new(
            StatusPhase::Progressing,
            Reason::RollingOut,
            "waiting for new or restored members",
        )
    } else if held.iter().any(|member| !member.is_at_target()) {
        let clusters = listed(held.iter().map(|member| member.cluster.to_string()));
        let message = format!(
            "these clusters are held, and take the change once they are released: {clusters}"
        );
        State::new(StatusPhase::Waiting, Reason::MembersHeld, message)
    } else if status.ready_members != status.desired_members {
        State::new(
            StatusPhase::Waiting,
            Reason::MembersNotReady,
            first(&status.failing_members) + notes,
        )
    } else if members.is_empty() {
        State::new(
            StatusPhase::Waiting,
            Reason::NoClusters,
            format!("spec.clusterSelector gives the fleet no member{notes}"),
        )
    } else {
        State::new(
            StatusPhase::Ready,
            Reason::AllMembersReady,
            format!("every member is ready at the current revision{notes}"),
        )
    }
}

/// The members that keep a wave from trying the change, each with its cause.
fn unable(members: &[Member], wave: usize) -> String {
    let unable: Vec<_> = members
        .iter()
        .filter(|member| member.wave == wave && waves::has_untried_change(member))
        .collect();
    if unable.is_empty() {
        return "its members have left it since the last finished rollout".into();
    }
    listed(
        unable
            .iter()
            .map(|member| format!("{} ({})", member.name, why_unable(member))),
    )
}

fn listed(all: impl ExactSizeIterator<Item = String>) -> String {
    let unnamed = all.len().saturating_sub(MOST_NAMED);
    let mut named: Vec<_> = all.take(MOST_NAMED).collect();
    if unnamed > 0 {
        named.push(format!("{unnamed} more"));
    }
    named.join(", ")
}

fn why_unable(member: &Member) -> String {
    let reason = member
        .trouble()
        .map(|trouble| trouble.reason)
        .unwrap_or_default();
    if member.is_held {
        Reason::Held.to_string()
    } else if member
        .target
        .as_ref()
        .is_ok_and(|target| target.is_suspended)
    {
        Reason::Suspended.to_string()
    } else if member.is_able() && member.is_changing(ChangeKind::Excused) {
        format!("{reason}, as before the change")
    } else {
        reason
    }
}

pub fn empty_waves<'a>(observed: &'a Observed, plan: &Plan) -> Vec<&'a Wave> {
    let members = &plan.membership.members;
    let waves = observed.spec.rollout.waves.iter().enumerate();
    let empty = waves.filter(|(index, _)| {
        !members.is_empty() && members.iter().all(|member| member.wave != *index)
    });
    empty.map(|(_, wave)| wave).collect()
}

/// What an administrator may not have meant.
fn notes(observed: &Observed, plan: &Plan) -> String {
    let Membership {
        forbidden,
        duplicates,
        detached,
        ..
    } = &plan.membership;
    let mut notes = Vec::new();
    let tolerated: Vec<_> = plan
        .membership
        .members
        .iter()
        .filter(|member| member.is_tolerated)
        .collect();
    if !tolerated.is_empty() {
        let names = listed(tolerated.iter().map(|member| member.name.to_string()));
        notes.push(format!("; failed, within maxFailures: {names}"));
    }
    let members = plan
        .membership
        .members
        .iter()
        .filter_map(|member| member.horizon);
    let mut doubts = BTreeMap::<_, usize>::new();
    for doubt in members.flat_map(|horizon| &horizon.doubts) {
        *doubts.entry(doubt).or_default() += 1;
    }
    for ((condition, reason), count) in doubts {
        notes.push(format!("; {condition} says {reason} on {count}"));
    }
    if *forbidden > 0 {
        notes.push(format!(
            "; {forbidden} matching clusters don't allow this namespace"
        ));
    }
    if !duplicates.is_empty() {
        let names = listed(duplicates.iter().map(|horizon| horizon.name.to_string()));
        notes.push(format!(
            "; ignored, as their clusters have a member: {names}"
        ));
    }
    if !detached.is_empty() {
        let names = listed(detached.iter().map(ToString::to_string));
        notes.push(format!("; clusters with a detached Horizon: {names}"));
    }
    if let Removal::Waits(leaving) = &plan.removal {
        notes.push(format!("; {}", about_to_leave(leaving)));
    }
    if let Removal::Keeps(kept) = &plan.removal {
        let names = listed(kept.iter().map(|horizon| horizon.name.to_string()));
        notes.push(format!(
            "; kept, though their clusters no longer match: {names}"
        ));
    }
    let profiles = observed
        .clusters
        .iter()
        .map(|cluster| &cluster.profile.labels);
    let selected: Vec<_> = profiles
        .filter(|labels| observed.spec.selects(labels))
        .collect();
    for wave in empty_waves(observed, plan) {
        let nearest = likely_mistakes::nearest_label(&wave.cluster_selector, &selected);
        notes.push(format!("; wave {} matches no cluster{nearest}", wave.name));
    }
    if !selected.is_empty() {
        for warning in
            likely_mistakes::unmatched_overrides(&observed.spec.blueprint.overrides, &selected)
        {
            notes.push(format!("; {warning}"));
        }
    }
    notes.concat()
}

fn first(members: &[FailingMember]) -> String {
    match members.first() {
        Some(FailingMember {
            name,
            reason,
            message,
            ..
        }) => format!("{name}: {reason}: {message}"),
        None => String::new(),
    }
}
