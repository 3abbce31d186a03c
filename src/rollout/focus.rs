//! While a wave only comes further, a reconcile plans for the members that matter: those that have
//! changed, those that are not at rest, and the next in line. That is a step. It costs what the change
//! does, whatever the fleet's size. Any other news, and any other result, takes a whole plan.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use super::{
    observed::{Observed, WholeFleet},
    plan::{
        Phase, Plan,
        member::Member,
        waves::{CurrentWave, WaveState},
        writes::BATCH,
    },
    status,
    stored::Spec,
};
use crate::{api::FleetStatus, meta::Labels};

pub type MemberNames = BTreeSet<Arc<str>>;

/// What the last whole plan found, as the steps since have brought it up to date.
pub struct Focus {
    stage: Stage,
    pub whole: WholeFleet,
    not_at_rest: MemberNames,
    /// The members at rest that wait for nothing but the budget.
    line: BTreeSet<PlaceInLine>,
    updated: HashSet<Arc<str>>,
    ready: HashSet<Arc<str>>,
}

/// What only a whole plan may change, as it depends on every member.
#[derive(PartialEq)]
struct Stage {
    generation: i64,
    annotations: Labels,
    revision_number: i64,
    wave: usize,
    tolerated: BTreeMap<String, BTreeSet<String>>,
}

/// Healthy members get a place in the budget in this order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct PlaceInLine {
    wave: usize,
    cluster: Arc<str>,
    member: Arc<str>,
}

impl PlaceInLine {
    fn of(member: &Member) -> Self {
        Self {
            wave: member.wave,
            cluster: member.cluster.clone(),
            member: member.name.clone(),
        }
    }
}

impl Focus {
    /// After a whole plan. `None` unless steps can follow it.
    pub fn of(observed: &Observed, plan: &Plan) -> Option<Self> {
        let mut focus = Self {
            stage: stage(observed, plan)?,
            whole: WholeFleet {
                members: plan.membership.members.len(),
                pending_approvals: plan.pending_approvals.clone(),
            },
            not_at_rest: MemberNames::new(),
            line: BTreeSet::new(),
            updated: HashSet::new(),
            ready: HashSet::new(),
        };
        focus.update(plan);
        Some(focus)
    }

    /// Whom the next step is for, if nothing but these members has changed since the last plan.
    pub fn members(&self, spec: &Spec, mut changed: MemberNames) -> MemberNames {
        let most_moves = spec.max_unavailable(self.whole.members).min(BATCH);
        // One more shows that the wave is not over.
        let next = self.line.iter().take(most_moves + 1);
        changed.extend(next.map(|place| place.member.clone()));
        changed.extend(self.not_at_rest.iter().cloned());
        changed
    }

    /// Whether a step's plan may be carried out.
    pub fn accepts(&self, observed: &Observed, plan: &Plan) -> bool {
        stage(observed, plan).as_ref() == Some(&self.stage)
    }

    pub fn update(&mut self, plan: &Plan) {
        let in_line: HashSet<_> = plan.in_line.iter().collect();
        let written = plan.member_writes.iter().map(|write| write.name().into());
        self.not_at_rest = written.collect();
        for member in &plan.membership.members {
            let is_in_line = in_line.contains(&member.name);
            let is_gated = member.wave <= self.stage.wave && member.is_outdated() && !is_in_line;
            if is_gated || !is_at_rest(member) {
                self.not_at_rest.insert(member.name.clone());
            }
            let place = PlaceInLine::of(member);
            if is_in_line && !self.not_at_rest.contains(&member.name) {
                self.line.insert(place);
            } else {
                self.line.remove(&place);
            }
            set(&mut self.updated, member, member.is_at_target());
            set(&mut self.ready, member, member.is_healthy());
        }
    }

    /// The fleet's status, from that of a step's members. `None` if it has more news than its counts.
    pub fn status(&self, stored: &FleetStatus, of_the_step: FleetStatus) -> Option<FleetStatus> {
        let mut status = FleetStatus {
            desired_members: self.whole.members.try_into().ok(),
            updated_members: self.updated.len().try_into().ok(),
            ready_members: self.ready.len().try_into().ok(),
            protected_members: stored.protected_members,
            ..of_the_step
        };
        if !status::only_counts_on(stored, &status) {
            return None;
        }
        // Their messages tell of every member.
        status.conditions = stored.conditions.clone();
        Some(status)
    }
}

/// `None` if the plan is about more than the changes of one wave's members.
fn stage(observed: &Observed, plan: &Plan) -> Option<Stage> {
    let Phase::Rolling(CurrentWave {
        wave,
        state: WaveState::Updating,
        first_goes_alone: false,
    }) = plan.phase
    else {
        return None;
    };
    let (membership, progress) = (&plan.membership, &plan.progress);
    let is_plain = !progress.attempt.finished
        && !observed.spec.rollout.is_paused()
        && !plan.has_timers()
        && observed.decisions.is_empty()
        && plan.pending_lift.is_none()
        && progress.lifted.is_empty()
        && membership.deselected.is_empty()
        && membership.duplicates.is_empty()
        && membership.members.iter().all(|it| it.horizon.is_some());
    is_plain.then(|| Stage {
        generation: observed.fleet.generation,
        annotations: observed.fleet.annotations.clone(),
        revision_number: progress.last_number,
        wave,
        tolerated: progress.attempt.tolerated.clone(),
    })
}

/// Whether a plan has nothing to judge, store or report of it, until it changes or its turn comes.
fn is_at_rest(member: &Member) -> bool {
    let Some(horizon) = member.horizon else {
        return false;
    };
    member.is_healthy()
        && member.is_intact()
        && member.is_able()
        && member.change().is_none()
        && !member.is_being_written
        && !member.is_tolerated
        && member.record.as_ref() == horizon.history.record()
        && horizon.metadata.as_ref() == Some(&member.metadata)
}

fn set(names: &mut HashSet<Arc<str>>, member: &Member, is_among_them: bool) {
    if is_among_them {
        names.insert(member.name.clone());
    } else {
        names.remove(&member.name);
    }
}
