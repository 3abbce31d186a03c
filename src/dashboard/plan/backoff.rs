//! Holds back the writes that somebody keeps undoing.

use std::time::Duration;

use super::tasks::{Action, ConditionSource, Plan, Task};
use crate::{
    api::Reference,
    dashboard::rewrites::{self, Rewrites},
};

pub fn hold_back(plan: &mut Plan, rewrites: &Rewrites, now: i64) {
    let Some(next_change) = rewrites.next_change(now) else {
        return;
    };
    plan.recheck_within(Duration::from_secs(next_change.abs_diff(now)));

    // The stages are added anew, since a task that is held back may now end the plan.
    for mut stage in std::mem::take(&mut plan.stages) {
        for task in &mut stage {
            // The dashboard doesn't need its mark, so the rest of the reconcile goes on.
            task.actions
                .retain(|action| !is_delayed_mark(action, rewrites, now));
            if let Some(child) = delayed_child(task, rewrites, now) {
                task.actions.clear();
                task.verdict = ConditionSource::Blocked(rewrites::conflict_over(&child));
            }
        }
        if !plan.push(stage) {
            break;
        }
    }
}

fn delayed_child(task: &Task, rewrites: &Rewrites, now: i64) -> Option<Reference> {
    task.actions.iter().find_map(|action| {
        let Action::Apply(apply) = action else {
            return None;
        };
        let child = Reference::new(apply.kind, &apply.key.name);
        rewrites.streak(&child, &apply.hash).delayed_until(now)?;
        Some(child)
    })
}

fn is_delayed_mark(action: &Action, rewrites: &Rewrites, now: i64) -> bool {
    let (Action::Mark(child, mark) | Action::Object(child, mark)) = action else {
        return false;
    };
    let child = Reference::new(child.kind, &child.key.name);
    rewrites
        .streak(&child, &mark.to_string())
        .delayed_until(now)
        .is_some()
}
