//! A member counts as down, and so changes free of the budget and of blame, only once its shard has
//! just looked. Its status alone may be from before a restart, or from a watch that is deaf.

use crate::rollout::{
    clock::Time,
    observed::{Horizon, Observed},
};

/// How long after the request its answer counts.
const FRESH_SECONDS: i64 = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// This leader has asked for none, or too long ago.
    None,
    Awaited,
    Fresh,
}

pub fn request(observed: &Observed) -> String {
    format!("{}/{}", observed.leader, observed.now)
}

pub fn of(observed: &Observed, horizon: &Horizon) -> Look {
    let request = horizon.history.record().and_then(|it| it.look.as_ref());
    let asked_at = request.and_then(|request| {
        let time = request.strip_prefix(&*observed.leader)?.strip_prefix('/')?;
        time.parse::<Time>().ok()
    });
    match asked_at {
        Some(_) if horizon.last_look.as_ref() != request => Look::Awaited,
        Some(time) if observed.now.saturating_sub(time) < FRESH_SECONDS => Look::Fresh,
        _ => Look::None,
    }
}
