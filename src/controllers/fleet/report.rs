//! A fleet's status, from what a pass found. Pure.

use super::{
    members::Survey,
    planner::{Member, Phase, Rules},
};
use crate::{
    api::{
        conditions::{Finding, READY},
        fleet::{FailingMember, FleetSpec, FleetStatus, PendingRemoval},
        reason::Reason,
    },
    meta::names::short_hash,
};

pub const PROGRESSING: &str = "Progressing";
pub const STALLED: &str = "Stalled";
pub const CONFIRM_REMOVAL: &str = "horizon.c5c3.io/confirm-removal";

const MOST_LISTED: usize = 10;

pub enum State {
    Ready(String),
    Progressing(Reason, String),
    /// Neither moving nor in need of a decision.
    Waiting(Reason, String),
    Stalled(Reason, String),
}

impl State {
    pub fn write_to(&self, status: &mut FleetStatus, generation: i64) {
        let (reason, message) = match self {
            Self::Ready(message) => (Reason::AllMembersReady, message),
            Self::Progressing(reason, message)
            | Self::Waiting(reason, message)
            | Self::Stalled(reason, message) => (*reason, message),
        };
        for (type_, holds) in [
            (READY, matches!(self, Self::Ready(_))),
            (PROGRESSING, matches!(self, Self::Progressing(..))),
            (STALLED, matches!(self, Self::Stalled(..))),
        ] {
            status.conditions.set(
                type_,
                Finding {
                    holds,
                    ..Finding::yes(reason, message)
                },
                Some(generation),
                crate::meta::now(),
            );
        }
        status.observed_generation = Some(generation);
    }
}

/// The removal that needs a confirmation. One that is under way keeps its token as it shrinks.
pub fn pending_removal(
    survey: &Survey,
    max_unavailable: usize,
    earlier: Option<PendingRemoval>,
) -> Option<PendingRemoval> {
    let clusters: Vec<_> = survey
        .leavers
        .iter()
        .map(|member| member.placement.label().to_string())
        .collect();
    let is_same = |earlier: &PendingRemoval| {
        !clusters.is_empty()
            && clusters
                .iter()
                .all(|cluster| earlier.clusters.contains(cluster))
    };
    let token = || {
        short_hash(
            survey
                .leavers
                .iter()
                .map(|member| member.uid.as_str())
                .collect::<String>(),
            10,
        )
    };
    earlier.filter(is_same).or_else(|| {
        (clusters.len() > max_unavailable).then(|| PendingRemoval {
            token: token(),
            clusters,
        })
    })
}

pub struct Findings<'a> {
    pub spec: &'a FleetSpec,
    pub survey: &'a Survey,
    pub members: &'a [Member],
    pub rules: &'a Rules,
    pub phase: Phase,
    pub rolling_back: bool,
    pub awaits_confirmation: bool,
    /// Writes that the API server refused.
    pub refused: Vec<FailingMember>,
}

impl Findings<'_> {
    pub fn write_to(self, status: &mut FleetStatus, generation: i64) {
        let slots = &self.survey.slots;
        status.desired_members = Some(slots.len() as i64);
        status.updated_members = Some(
            slots
                .iter()
                .filter(|slot| slot.target(false).is_some_and(|latest| slot.has(latest)))
                .count() as i64,
        );
        status.ready_members = Some(slots.iter().filter(|slot| slot.is_ready()).count() as i64);
        status.current_wave = self
            .phase
            .wave()
            .filter(|_| !self.rolling_back)
            .map(|wave| self.spec.rollout.wave_name(wave).into());

        let mut failing: Vec<_> = slots
            .iter()
            .zip(self.members)
            .filter_map(|(slot, member)| Some((member, slot.failure()?)))
            .collect();
        failing.sort_by_key(|(member, _)| {
            (
                !self.rules.has_failed(member),
                Some(member.wave) != self.phase.wave(),
            )
        });
        let failing = self
            .refused
            .iter()
            .cloned()
            .chain(failing.into_iter().map(|(_, failure)| failure));
        status.failing_members = failing.take(MOST_LISTED).collect();
        self.state(status).write_to(status, generation);
    }

    fn state(&self, status: &FleetStatus) -> State {
        let first = status
            .failing_members
            .first()
            .map(|member| format!("{}: {}: {}", member.name, member.reason, member.message));
        let (wave, cause) = (
            status.current_wave.as_deref().unwrap_or_default(),
            first.as_deref().unwrap_or_default(),
        );
        let slots = &self.survey.slots;
        let barred = match self.survey.barred {
            0 => String::new(),
            count => format!("; {count} matching clusters don't allow this namespace"),
        };
        let has_stale = self
            .members
            .iter()
            .any(|member| !member.excluded && !member.current);
        match self.phase {
            _ if let Some(removal) = status
                .pending_removal
                .as_ref()
                .filter(|_| self.awaits_confirmation) =>
            {
                let (token, clusters) = (&removal.token, removal.clusters.join(", "));
                State::Stalled(
                    Reason::RemovalNeedsConfirmation,
                    format!(
                        "annotate the fleet with {CONFIRM_REMOVAL}={token} to remove the dashboards of {clusters}"
                    ),
                )
            }
            _ if !self.refused.is_empty() => State::Stalled(Reason::MemberRefused, cause.into()),
            Phase::Updating(_) if self.spec.rollout.paused == Some(true) && has_stale => {
                State::Waiting(Reason::Paused, "spec.rollout.paused is set".into())
            }
            Phase::Updating(_) if self.rolling_back => State::Progressing(
                Reason::RollingBack,
                "returning to the last good revision".into(),
            ),
            _ if self.rolling_back => State::Stalled(
                Reason::RolledBack,
                "a member missed its deadline, so the last good revision is back; fix the template"
                    .into(),
            ),
            Phase::Failed(_) => State::Stalled(
                Reason::ProgressDeadlineExceeded,
                format!("halted in wave {wave}; fix the template. {cause}"),
            ),
            Phase::Unproven(_) => State::Stalled(
                Reason::WaveUnavailable,
                format!("no member of wave {wave} can try the change. {cause}"),
            ),
            Phase::Updating(_) => State::Progressing(
                Reason::RollingOut,
                format!("waiting for the members of wave {wave}"),
            ),
            Phase::Soaking(_) => State::Progressing(
                Reason::Soaking,
                format!("wave {wave} is ready, and must stay so for its soakSeconds"),
            ),
            Phase::Complete
                if let Some(invalid) = slots
                    .iter()
                    .find(|slot| slot.latest.is_err())
                    .and_then(|slot| slot.failure()) =>
            {
                State::Stalled(
                    Reason::MemberInvalid,
                    format!("{}: {}: {}", invalid.name, invalid.reason, invalid.message),
                )
            }
            Phase::Complete
                if first.is_some() || status.ready_members != status.desired_members =>
            {
                State::Waiting(Reason::MembersNotReady, cause.into())
            }
            Phase::Complete if slots.is_empty() => State::Waiting(
                Reason::NoClusters,
                format!("no registration matches spec.clusterSelector{barred}"),
            ),
            Phase::Complete => State::Ready(format!(
                "every member is ready at the current revision{barred}"
            )),
        }
    }
}
