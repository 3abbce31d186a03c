//! What a fleet asks a member's shard to watch.

use crate::{
    api::fleet::{soak::SoakRequest, trial::Trial},
    rollout::{
        observed::Observed,
        stored::{
            progress::Attempt,
            record::{ChangeKind, Record},
        },
    },
};

/// `None` if the member needs no soak. `is_target` if `record` is of the member's target.
pub fn request(
    observed: &Observed,
    attempt: &Attempt,
    record: &Record,
    wave: usize,
    is_target: bool,
) -> Option<SoakRequest> {
    let is_going_back = attempt.is_return && !attempt.finished && is_target;
    if record.change.is_none() || record.proven || is_going_back {
        return None;
    }
    // Moving a member to another wave never shortens the soak that it has begun.
    let rollout = &observed.spec.rollout;
    let first_wave = record.wave.as_ref().and_then(|it| rollout.wave_named(it));
    let seconds = rollout
        .soak_seconds(wave)
        .max(first_wave.map_or(0, |wave| rollout.soak_seconds(wave)));
    let checks = rollout.required_conditions().into_iter().map(Into::into);
    Some(SoakRequest {
        seconds: seconds.try_into().ok().filter(|seconds| *seconds > 0)?,
        checks: checks.collect(),
    })
}

/// `None` if the member has no change, or one that is known to be good.
pub fn trial(observed: &Observed, record: &Record) -> Option<Trial> {
    record.change.filter(|it| it.kind != ChangeKind::Settling)?;
    let rollout = &observed.spec.rollout;
    let mut worked = record.worked.clone();
    for ignored in &rollout.ignored_checks {
        worked.retain(|ability| ability.condition() != <&str>::from(ignored));
    }
    let limits = rollout.traffic.clone().unwrap_or_default();
    Some(Trial {
        worked,
        max_error_percent: limits.max_error_percent(),
        min_requests: limits.min_requests(),
    })
}
