//! Where each wave and member stands, for a person to read. Pure.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::{
    clock::Time,
    observed::Observed,
    plan::{Phase, Plan, gates, member::Member, waves::WaveState},
    stored::progress::Attempt,
    targets::Rendered,
};
use crate::api::{FailingMember, Health, MemberMetadata, Reason, fleet::trial::TrafficStatus};

pub struct Survey {
    /// The name of the revision that the fleet's spec and the hub's objects make.
    pub revision: String,
    /// The revision has finished once before.
    pub is_return: bool,
    /// In order, with the last wave.
    pub waves: Vec<WaveSurvey>,
    /// In the order of their waves, and then of their clusters' names.
    pub members: Vec<MemberSurvey>,
    /// The clusters that have a member, and no longer match.
    pub leaving: Vec<Arc<str>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WaveSurvey {
    pub name: String,
    pub state: WaveProgress,
    pub members: usize,
    pub updated: usize,
    pub needs_approval: bool,
    /// Set while its window is closed, and it has members to change.
    pub window_opens: Option<Timestamp>,
    /// Of its member whose soak ends last.
    pub soak: Option<Soak>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Soak {
    pub seconds: i64,
    pub ends: Timestamp,
}

impl Soak {
    /// As minutes and seconds.
    pub fn time_left(self, now: Timestamp) -> String {
        let left = self.ends.duration_since(now).as_secs().max(0);
        format!("{}:{:02}", left / 60, left % 60)
    }

    pub fn percent_done(self, now: Timestamp) -> usize {
        let left = self
            .ends
            .duration_since(now)
            .as_secs()
            .clamp(0, self.seconds);
        let percent = (100 * (self.seconds - left)).checked_div(self.seconds);
        percent.and_then(|it| it.try_into().ok()).unwrap_or(0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
pub enum WaveProgress {
    Pending,
    InProgress,
    Passed,
    Skipped,
    Failed,
    Empty,
}

/// A cluster's member, or the one that it is yet to get.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MemberSurvey {
    pub cluster: Arc<str>,
    pub name: Arc<str>,
    pub wave: String,
    pub state: MemberState,
    /// The number of the revision that it runs.
    pub revision: Option<i64>,
    /// When its soak ends or, while it is updating, its deadline.
    pub until: Option<Timestamp>,
    pub needs_approval: bool,
    /// The wave whose approval that is. A second person's also covers the later waves.
    #[serde(skip)]
    pub approved_with: Option<String>,
    /// Healthy, Unhealthy or Unknown. `None` until the member has been created.
    pub health: Option<&'static str>,
    /// When that was first seen.
    pub health_since: Option<Timestamp>,
    pub reason: Option<String>,
    pub message: Option<String>,
    /// The reason of each check that is unchecked or fails, by its condition.
    pub checks: BTreeMap<&'static str, String>,
    #[serde(skip)]
    pub fails_a_check: bool,
    /// Its users' requests and errors, while it proves a change.
    pub traffic: Option<Box<TrafficStatus>>,
    #[serde(skip)]
    pub is_at_target: bool,
    /// `None` if the fleet has no valid spec for it.
    #[serde(skip)]
    pub target: Option<Arc<Rendered>>,
    #[serde(skip)]
    pub metadata: MemberMetadata,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
pub enum MemberState {
    Pending,
    Updating,
    Soaking,
    Updated,
    /// The member has the revision and is not ready, but no rollout waits for it.
    NotReady,
    /// The member is not seen to be healthy, nor to be unhealthy.
    Unknown,
    Failed,
    /// The member has failed, and has been taken back.
    RolledBack,
    Held,
    Suspended,
    Unreachable,
    Invalid,
}

impl MemberSurvey {
    /// Pods that are only starting are no trouble.
    pub fn is_in_trouble_on_its_target(&self) -> bool {
        let is_starting = self.reason.as_deref() == Some(Reason::WaitingForDeployment.as_str());
        self.is_at_target && self.health == Some("Unhealthy") && !is_starting
    }

    /// Whether it takes its change once its wave's turn has come.
    pub fn is_waiting(&self) -> bool {
        !self.is_at_target && matches!(self.state, MemberState::Pending | MemberState::Unknown)
    }
}

impl Survey {
    pub fn of(observed: &Observed, plan: &Plan) -> Self {
        let mut members: Vec<_> = plan.membership.members.iter().collect();
        members.sort_by_key(|member| member.wave);
        let leaving = plan.membership.deselected.iter();
        Self {
            revision: observed.revision.name.clone(),
            is_return: plan.progress.attempt.is_return,
            waves: (0..=observed.spec.last_wave())
                .map(|index| wave(observed, plan, index))
                .collect(),
            members: members
                .iter()
                .map(|it| member_survey(observed, plan, it))
                .collect(),
            leaving: leaving.map(|horizon| horizon.cluster.clone()).collect(),
        }
    }
}

fn timestamp(time: Time) -> Option<Timestamp> {
    Timestamp::from_second(time).ok()
}

fn wave(observed: &Observed, plan: &Plan, index: usize) -> WaveSurvey {
    let name = observed.spec.rollout.wave_name(index).to_owned();
    let members = || {
        plan.membership
            .members
            .iter()
            .filter(|member| member.wave == index)
    };
    let attempt = &plan.progress.attempt;
    let is_current = matches!(plan.phase, Phase::Rolling(current_wave) if current_wave.wave == index && current_wave.state != WaveState::Idle);
    let state = if members().next().is_none() {
        WaveProgress::Empty
    } else if attempt
        .failure
        .as_ref()
        .is_some_and(|failure| failure.wave == name)
    {
        WaveProgress::Failed
    } else if is_current {
        WaveProgress::InProgress
    } else if attempt.skipped_waves.contains(&name) {
        WaveProgress::Skipped
    } else if attempt.finished || attempt.passed_waves.contains(&name) {
        WaveProgress::Passed
    } else {
        WaveProgress::Pending
    };
    let has_changes = members().any(|member| gates::change_of(member).is_some());
    let closed = gates::closed_window(observed, attempt, index).filter(|_| has_changes);
    WaveSurvey {
        state,
        members: members().count(),
        updated: members().filter(|member| member.is_at_target()).count(),
        needs_approval: plan
            .pending_approvals
            .iter()
            .any(|pending| pending.wave == name),
        soak: members()
            .filter(|member| self::state(member, attempt) == MemberState::Soaking)
            .filter_map(|member| {
                Some(Soak {
                    seconds: member.record.as_ref()?.soak.as_ref()?.seconds.into(),
                    ends: timestamp(member.awaited_until?)?,
                })
            })
            .max_by_key(|soak| soak.ends),
        window_opens: closed.and_then(|window| timestamp(window.opens()?)),
        name,
    }
}

fn member_survey(observed: &Observed, plan: &Plan, member: &Member) -> MemberSurvey {
    let attempt = &plan.progress.attempt;
    let wave = observed.spec.rollout.wave_name(member.wave);
    let state = state(member, attempt);
    let trouble = failure_of(member, attempt)
        .cloned()
        .or_else(|| member.trouble());
    let (reason, message) = trouble.map(|it| (it.reason, it.message)).unzip();
    let awaited_approval = gates::change_of(member)
        .and_then(|hash| gates::missing_approval(observed, attempt, member.wave, &hash));
    let revision = if member.is_at_target() {
        Some(plan.progress.last_number)
    } else {
        let record = member.record.as_ref();
        record.and_then(|record| Some(observed.stored_revision(&record.target.revision)?.number))
    };
    MemberSurvey {
        cluster: member.cluster.clone(),
        name: member.name.clone(),
        wave: wave.into(),
        state,
        revision,
        until: member
            .awaited_until
            .filter(|_| matches!(state, MemberState::Updating | MemberState::Soaking))
            .and_then(timestamp),
        needs_approval: awaited_approval.is_some(),
        approved_with: awaited_approval.map(|wave| wave.name.clone()),
        health: member.health.map(Into::into),
        health_since: member.health.and_then(Health::since),
        reason,
        message,
        checks: member
            .horizon
            .iter()
            .flat_map(|it| it.doubts.clone())
            .collect(),
        fails_a_check: member.horizon.is_some_and(|it| it.fails_a_check),
        traffic: member.horizon.and_then(|it| it.traffic.clone()),
        is_at_target: member.is_at_target(),
        target: member.target.clone().ok(),
        metadata: member.metadata.clone(),
    }
}

/// As it was when it failed.
fn failure_of<'a>(member: &Member, attempt: &'a Attempt) -> Option<&'a FailingMember> {
    let failed = attempt.failure.iter().flat_map(|failure| &failure.members);
    failed
        .map(|failed| &failed.report)
        .find(|report| report.name == *member.name)
}

fn state(member: &Member, attempt: &Attempt) -> MemberState {
    let has_failed = match (&member.target, &attempt.failure) {
        (Ok(wanted), Some(failure)) => failure.targets.contains(&wanted.target.hash),
        _ => false,
    };
    let is_changing = member.change().is_some() && !member.is_overdue;
    // Right after a write, a member is unknown only until its shard and its checks have had a turn.
    let is_coming_up = is_changing
        && member.health.is_some_and(Health::is_pending)
        && !member.change().is_some_and(|change| change.was_healthy);
    if member.is_held || member.awaits_a_lift() {
        MemberState::Held
    } else if member.awaits_its_labels() {
        MemberState::Unknown
    } else if member.target.is_err() {
        MemberState::Invalid
    } else if has_failed && !member.is_at_target() {
        MemberState::RolledBack
    } else if has_failed || member.is_tolerated {
        MemberState::Failed
    } else if !member.is_within_reach() {
        MemberState::Unreachable
    } else if member.is_unknown() && !is_coming_up {
        MemberState::Unknown
    } else if !member.is_at_target() {
        MemberState::Pending
    } else if !member.is_able() {
        MemberState::Suspended
    } else if member.is_healthy() && member.change().is_some() {
        MemberState::Soaking
    } else if member.is_healthy() {
        MemberState::Updated
    } else if is_changing {
        MemberState::Updating
    } else {
        MemberState::NotReady
    }
}
