//! What must be on the hub before any child is on a target.

use super::{
    handover,
    tasks::{Action, ConditionSource, Plan, Purpose, Task},
};
use crate::{
    api::{Reason, Step, StoredHorizon},
    dashboard::{observed::Connected, ownership},
    meta::Event,
    registry::{LeftBehind, identity},
};

pub fn task(horizon: &StoredHorizon, cluster: &Connected) -> Task {
    let mut actions = Vec::new();
    if horizon.placement.target_name().is_some() && !ownership::has_finalizer(horizon) {
        actions.push(Action::AddFinalizer);
    }
    if let Some(moved) = Move::of(horizon, cluster) {
        actions.push(Action::RecordLeftBehind(moved.record));
    }
    actions.extend(handover::objection(cluster).or_else(|| handover::announcement(cluster)));
    Task::gate(Step::SECRETS, Purpose::Cluster, ConditionSource::Silent).doing(actions)
}

/// Has the hub's id stored first, if the plan is about to mark a child with it.
pub fn store_identity_if_needed(plan: &mut Plan, cluster: &Connected) {
    let writes_a_child = plan
        .tasks()
        .flat_map(|task| &task.actions)
        .any(|action| matches!(action, Action::Apply(_)));
    if let Some(hub) = &cluster.owner.hub
        && !hub.is_stored
        && writes_a_child
        && let Some(first) = plan.stages.iter_mut().flatten().next()
    {
        first
            .actions
            .push(Action::StoreIdentity(hub.identity.clone()));
    }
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
