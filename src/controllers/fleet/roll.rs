//! Observes a fleet, plans, and carries the plan out: for a few members if that will do, or else for all.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    apply,
    context::{Context, EarlierWork},
    observe::{self, Extent},
};
use crate::{
    api,
    client::{ClusterClient, events::Subject, jittered},
    meta::Result,
    rollout::{
        StoredFleet,
        focus::{Focus, MemberNames},
        observed::Observed,
        plan::{self, Plan},
        status::{self, FleetReport},
        stored::Spec,
    },
};

pub const RETRY: Duration = Duration::from_secs(2);
/// For what no watch announces, such as a name that has come free.
pub const RECHECK: Duration = Duration::from_secs(15);
/// Members change in bursts, which one reconcile then sees together. kube's own debounce starts anew at
/// each trigger, so a steady stream of changes would put the reconcile off for good.
pub const LEAST_REST: Duration = Duration::from_millis(100);
/// After a plan for more members, the next comes later, and sees more changes at once. So a fleet's
/// share of the thread stays about the same at any size.
const REST_PER_MEMBER: Duration = Duration::from_micros(500);
const RECHECK_PER_CLUSTER: Duration = Duration::from_millis(15);

/// The fleet's report, and the time until its next reconcile.
type Rolled = (FleetReport, Duration);

pub async fn roll(
    context: &Context,
    hub: &ClusterClient,
    fleet: &StoredFleet,
    spec: &Spec,
) -> Result<Rolled> {
    let earlier_work = context.earlier_work.remove(&fleet.key);
    let mut roll = Roll {
        context,
        hub,
        fleet,
        spec,
        work: earlier_work.map(|(_, work)| work).unwrap_or_default(),
    };
    let changed = context
        .changed_members
        .insert(fleet.key.clone(), MemberNames::new());
    let stepped = match (roll.work.focus.take(), changed) {
        (Some((focus, until)), Some(changed)) if Instant::now() < until => {
            roll.step(focus, until, changed).await?
        }
        _ => None,
    };
    let rolled = match stepped {
        Some(rolled) => rolled,
        None => roll.whole_plan().await?,
    };
    context.earlier_work.insert(fleet.key.clone(), roll.work);
    Ok(rolled)
}

struct Roll<'a> {
    context: &'a Context,
    hub: &'a ClusterClient,
    fleet: &'a StoredFleet,
    spec: &'a Spec,
    work: EarlierWork,
}

impl<'a> Roll<'a> {
    async fn whole_plan(&mut self) -> Result<Rolled> {
        self.work.targets.forget_unused();
        let observed = self.observe(Extent::WholeFleet).await?;
        self.work.readings.keep_only(&observed.members);
        let plan = plan::plan(&observed, &mut self.work.targets);

        let clusters = u32::try_from(observed.clusters.len()).unwrap_or(u32::MAX);
        let recheck = RECHECK.max(RECHECK_PER_CLUSTER * clusters);
        let focus = Focus::of(&observed, &plan);
        self.work.focus = focus.map(|focus| (focus, Instant::now() + recheck));
        Ok(self.carry_out(&observed, &plan, recheck).await)
    }

    /// Gives `None`, and has written nothing, if it takes a whole plan after all.
    async fn step(
        &mut self,
        mut focus: Focus,
        until: Instant,
        changed: MemberNames,
    ) -> Result<Option<Rolled>> {
        let members = focus.members(self.spec, changed);
        let observed = self.observe(Extent::Step(&members, &focus.whole)).await?;
        let plan = plan::plan(&observed, &mut self.work.targets);
        if !focus.accepts(&observed, &plan) {
            return Ok(None);
        }
        focus.update(&plan);

        let recheck = until.saturating_duration_since(Instant::now());
        let (report, next) = self.carry_out(&observed, &plan, recheck).await;
        let (stored, events) = (&self.fleet.status, Vec::new());
        let Some(status) = focus.status(stored, report.status) else {
            let status = stored.clone();
            return Ok(Some((FleetReport { status, events }, Duration::ZERO)));
        };
        self.work.focus = Some((focus, until));
        Ok(Some((FleetReport { status, events }, next)))
    }

    async fn observe(&mut self, extent: Extent<'_>) -> Result<Observed<'a>> {
        let EarlierWork {
            readings, targets, ..
        } = &mut self.work;
        observe::observe(
            self.context,
            self.fleet,
            self.spec,
            extent,
            readings,
            targets,
        )
        .await
    }

    async fn carry_out(
        &self,
        observed: &Observed<'_>,
        plan: &Plan<'_>,
        recheck: Duration,
    ) -> Rolled {
        let (context, key) = (self.context, &self.fleet.key);
        let members = u32::try_from(plan.membership.members.len()).unwrap_or(u32::MAX);
        let rest = LEAST_REST.max(REST_PER_MEMBER * members);
        context
            .rests_until
            .insert(key.clone(), Instant::now() + rest);

        let outcome = apply::apply(context, self.hub, self.fleet, plan).await;
        let report = status::report(observed, plan, &outcome);
        context
            .memories
            .insert(key.clone(), plan.memory_after(&outcome));

        let mut next = if outcome.needs_retry {
            jittered(RETRY)
        } else {
            recheck
        };
        if let Some(time) = plan.recheck_at {
            next = next.min(Duration::from_secs(time.abs_diff(observed.now)));
        }
        for event in outcome.events {
            context.events.post(subject(self.fleet), event);
        }
        (report, next)
    }
}

pub fn subject(fleet: &StoredFleet) -> Subject<'_> {
    Subject {
        kind: api::FLEET,
        key: &fleet.key,
        uid: &fleet.uid,
    }
}
