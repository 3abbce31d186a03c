//! What must be on the hub before any child is on a target.

use super::tasks::{Action, Purpose, Task, Verdict};
use crate::{
    api::{conditions::Step, reason::Reason},
    clusters::{identity, left_behind::LeftBehind, stored::StoredHorizon},
    controllers::horizon::{observed::Connected, ownership},
    k8s::events::Event,
};

pub fn task(horizon: &StoredHorizon, cluster: &Connected) -> Task {
    let mut actions = Vec::new();
    if horizon.placement.target_name().is_some() && !ownership::has_finalizer(horizon) {
        actions.push(Action::AddFinalizer);
    }
    if let Some(moved) = Move::of(horizon, cluster) {
        actions.push(Action::RecordLeftBehind(moved.record));
    }
    Task::gate(Step::SECRETS, Purpose::Cluster, Verdict::Silent).doing(actions)
}

/// A registration that now leads to another cluster leaves children on the old one.
pub struct Move {
    pub record: LeftBehind,
    pub event: Event,
}

impl Move {
    pub fn of(horizon: &StoredHorizon, cluster: &Connected) -> Option<Self> {
        let name = horizon.placement.target_name()?;
        let (before, now) = (horizon.status.cluster_id.as_deref()?, &cluster.id);
        if !identity::has_moved(before, now) {
            return None;
        }
        let message = format!(
            "registration {name} now leads to another cluster ({now}, before {before}), and the \
             dashboard follows it; its children on the earlier cluster are left behind, and are \
             deleted once that is registered again, under any name"
        );
        Some(Self {
            record: LeftBehind::new(&horizon.key, name, Some(before)),
            event: Event::warning(Reason::TargetClusterChanged, message),
        })
    }
}
