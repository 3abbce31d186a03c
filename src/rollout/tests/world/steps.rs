//! Holds each step to the whole plan of the same moment, so all that the checker finds of whole plans
//! is true of steps too.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;

use super::{World, objects::Fleet};
use crate::{
    api::FleetStatus,
    rollout::{
        focus::{Focus, MemberNames},
        observed::Observed,
        outcome::Outcome,
        plan::{self, Plan},
        status,
        tests::checker::Violation,
    },
};

/// The focus, and what was observed when it was last brought up to date.
pub struct Stepping {
    focus: Focus,
    all_else: String,
    versions: BTreeMap<Arc<str>, String>,
}

impl World {
    pub(super) fn check_a_step(
        &mut self,
        fleet: &Fleet,
        observed: &Observed,
        whole: &Plan,
    ) -> Result<(), Violation> {
        let earlier = self.leader.stepping.take();
        let earlier = earlier.filter(|it| it.all_else == all_but_the_members(observed));
        let stepped = match earlier {
            Some(earlier) => self.step(fleet, earlier, observed, whole)?,
            None => None,
        };
        let focus = stepped.or_else(|| Focus::of(observed, whole));
        let members = observed.members.iter();
        self.leader.stepping = focus.map(|focus| Stepping {
            focus,
            all_else: all_but_the_members(observed),
            versions: members
                .map(|it| (it.name.clone(), it.resource_version.clone()))
                .collect(),
        });
        Ok(())
    }

    /// Gives the focus, if the next reconcile may be a step too.
    fn step(
        &mut self,
        fleet: &Fleet,
        Stepping {
            mut focus,
            versions,
            ..
        }: Stepping,
        all: &Observed,
        whole: &Plan,
    ) -> Result<Option<Focus>, Violation> {
        let members = all.members.iter();
        let changed = members.filter(|it| versions[&it.name] != it.resource_version);
        let names: MemberNames =
            focus.members(all.spec, changed.map(|it| it.name.clone()).collect());
        let mut observed = self.observe(fleet);
        observed.whole = Some(focus.whole.clone());
        observed.neighbours.clear();
        observed.members.retain(|it| names.contains(&it.name));
        let members = &observed.members;
        observed
            .clusters
            .retain(|cluster| members.iter().any(|it| it.cluster == cluster.name));

        let step = plan::plan(&observed, &mut self.renderings.targets);
        if !focus.accepts(&observed, &step) {
            return Ok(None);
        }
        focus.update(&step);
        self.left_out_by_steps += all.members.len() - observed.members.len();
        if writes(&step) != writes(whole) {
            let (step, whole) = (writes(&step), writes(whole));
            return Err(format!("a step writes {step}, and a whole plan {whole}"));
        }
        let report = |observed, plan| status::report(observed, plan, &Outcome::default()).status;
        let Some(status) = focus.status(&fleet.stored.status, report(&observed, &step)) else {
            return Ok(None);
        };
        let (step, whole) = (
            without_messages(status),
            without_messages(report(all, whole)),
        );
        if step != whole {
            return Err(format!("a step reports {step}, and a whole plan {whole}"));
        }
        Ok(Some(focus))
    }
}

/// The controller's watches ask for a whole plan when any of this changes. Only its recheck sees a
/// neighbour go.
fn all_but_the_members(observed: &Observed) -> String {
    let fleet = observed.fleet;
    let clusters = observed.clusters.iter().map(|it| {
        let has_shard = it.without_a_shard.is_none();
        (&it.name, &it.profile, &it.unlisted_labels, has_shard)
    });
    let members = observed.members.iter().map(|it| &it.uid);
    format!(
        "{:?}",
        (
            (&fleet.uid, fleet.generation, &fleet.annotations),
            &observed.revision.pins,
            clusters.collect::<Vec<_>>(),
            members.collect::<Vec<_>>(),
            observed.neighbours.len(),
        )
    )
}

fn writes(plan: &Plan) -> String {
    let members = plan.member_writes.iter().map(|write| {
        let annotations = write
            .record()
            .map(|it| it.annotations().collect::<Vec<_>>());
        let kind = format!("{:?}", std::mem::discriminant(write));
        json!([kind, write.name(), annotations])
    });
    json!([members.collect::<Vec<_>>(), plan.progress]).to_string()
}

fn without_messages(mut status: FleetStatus) -> String {
    for condition in &mut status.conditions.0 {
        condition.message.clear();
    }
    json!(status).to_string()
}
