//! What a plan is made of.

use std::time::Duration;

use serde_json::{Value, value::RawValue};

use super::template::Choice;
use crate::{
    api::{Finding, Step},
    dashboard::{
        failure::Failure,
        live::{fields::TakeOver, login},
        observed::Existing,
    },
    meta::{Data, Event, Key, Kind},
    registry::{HubIdentity, LeftBehind, Mark},
    render::children::copies,
};

#[derive(Default)]
pub struct Plan {
    /// The stages run one after the other, and the tasks of one stage side by side.
    pub stages: Vec<Vec<Task>>,
    /// The new `status.heldByTarget`, if the references were looked at.
    pub held_by_target: Option<Vec<String>>,
    /// When time alone changes the plan.
    pub recheck: Option<Duration>,
    pub login: login::Progress,
    /// If the reconcile got as far as the pods.
    pub template: Option<Choice>,
    /// No child on the hub names the Horizon as its owner, as its policy asks.
    pub are_children_released: bool,
}

impl Plan {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.stages.iter().flatten()
    }

    pub(super) fn recheck_within(&mut self, wait: Duration) {
        self.recheck = Some(self.recheck.map_or(wait, |other| other.min(wait)));
    }

    /// Adds a stage. Gives false if it is known already that nothing can follow it.
    pub(super) fn push(&mut self, stage: Vec<Task>) -> bool {
        let is_dead_end = stage
            .iter()
            .any(|task| task.is_gate && task.verdict.is_obstacle());
        if !stage.is_empty() {
            self.stages.push(stage);
        }
        !is_dead_end
    }
}

/// Some writes, and what their step then reports.
pub struct Task {
    pub step: Step,
    pub purpose: Purpose,
    /// In order, until one fails.
    pub actions: Vec<Action>,
    /// The condition stands if every action succeeds.
    pub verdict: ConditionSource,
    /// The later stages run only if this task succeeds.
    pub is_gate: bool,
}

impl Task {
    /// A task without actions, behind which nothing may go on if it fails.
    pub(super) fn gate(step: Step, purpose: Purpose, verdict: ConditionSource) -> Self {
        Self {
            step,
            purpose,
            actions: Vec::new(),
            verdict,
            is_gate: true,
        }
    }

    pub(super) fn doing(self, actions: Vec<Action>) -> Self {
        Self { actions, ..self }
    }
}

/// What a task is for, which decides how its failure is reported.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// The cluster, and the Horizon's finalizer.
    Cluster,
    References,
    Child(Kind),
    Pruning,
    Teardown {
        timeout: Duration,
    },
}

#[derive(Clone, Debug)]
pub enum ConditionSource {
    /// The task adds nothing to its step's condition.
    Silent,
    Found(Finding),
    /// The step needs an administrator. A watch will show the remedy, so nothing is retried.
    Blocked(Finding),
    Failed(Failure),
    /// The condition follows from the child's own status, after any write.
    ChildStatus,
    /// Another reconcile follows, and until then the status stays as it is.
    NotYet,
}

impl ConditionSource {
    fn is_obstacle(&self) -> bool {
        matches!(self, Self::Blocked(_) | Self::Failed(_) | Self::NotYet)
    }
}

pub enum Action {
    AddFinalizer,
    RemoveFinalizer,
    /// Lets the deletion end, and creates the Horizon again without its owner.
    Rescue,
    /// Before the hub's first child.
    StoreIdentity(HubIdentity),
    /// To the hub of this term.
    Yield(i64),
    /// Changes nothing of a child but the mark of its hub's term.
    Mark(Existing, Mark),
    /// Answers the restored hub of this mark, on the Service on which it has asked.
    Object(Existing, Mark),
    RecordLeftBehind(LeftBehind),
    /// Records children as left behind, and says in an Event which they are.
    Abandon {
        record: LeftBehind,
        summary: String,
    },
    Announce(Event),
    /// Makes another writer's fields ours.
    TakeOver(Existing, TakeOver),
    /// Takes the Horizon out of a child's owner references.
    Release(Existing),
    Apply(Apply),
    /// Each is tried, even if one fails.
    Delete(Vec<Existing>),
}

pub struct Apply {
    pub kind: Kind,
    pub key: Key,
    pub change: Change,
    /// With its preconditions. It is kept as text, which takes a tenth of the memory.
    pub(in crate::dashboard) manifest: Box<RawValue>,
    /// A copy's values are put into its manifest only when it is sent. Until then every cluster that
    /// waits for them shares the hub's.
    pub(super) values: Option<Data>,
    pub hash: String,
    /// What to do if the server finds the result invalid.
    pub if_invalid: Option<Remedy>,
    /// What to apply instead if the server doesn't know one of the fields.
    pub if_unknown_field: Option<Value>,
}

impl Apply {
    pub fn manifest(&self) -> Value {
        let mut manifest = serde_json::from_str(self.manifest.get()).unwrap_or_default();
        if let Some(values) = &self.values {
            copies::put_values(&mut manifest, values);
        }
        manifest
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Create,
    /// What we want has changed.
    Update,
    /// Somebody changed a field of ours.
    Repair,
}

pub enum Remedy {
    /// If it is refused as immutable, delete it, so that the next reconcile makes it anew.
    Recreate(Existing),
    /// If the manifest is valid by itself, what others have added is at fault: make their part of
    /// the spec ours, so that the next reconcile removes it.
    TakeOverSpec(Existing),
}
