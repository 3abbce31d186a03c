//! Decides what a reconcile does. Pure: what was observed goes in, and no request is made.

mod backoff;
mod children;
pub mod claim;
pub mod handover;
pub mod login;
pub mod login_turns;
pub mod pruning;
mod references;
mod release;
pub mod tasks;
pub mod teardown;
pub mod template;
mod write;

use std::time::Duration;

use self::tasks::{ConditionSource, Plan, Purpose, Task};
use super::{
    failure::Failure,
    live::Live,
    observed::{ClusterView, Connected, Observed},
    options::Options,
    ownership,
};
use crate::{
    api::{Finding, Reason, Step, Validated, field_error},
    meta::kinds,
    render::{self, Dashboard},
};

/// How long to wait for a cluster's first connection. The registry normally triggers us sooner.
const WHILE_PENDING: Duration = Duration::from_secs(10);

pub fn plan(observed: &Observed, options: &Options) -> Plan {
    if observed.horizon.is_deleting {
        return teardown::plan(observed, options);
    }
    let mut plan = Plan::default();
    let verdict = match &observed.cluster {
        ClusterView::Connected(cluster) => {
            converge(&mut plan, observed, cluster, &options.render);
            backoff::hold_back(
                &mut plan,
                &observed.earlier.rewrites,
                observed.now.as_second(),
            );
            claim::store_identity_if_needed(&mut plan, cluster);
            return plan;
        }
        ClusterView::Pending => {
            plan.recheck = Some(WHILE_PENDING);
            ConditionSource::NotYet
        }
        ClusterView::Unavailable(why) => {
            ConditionSource::Blocked(Finding::no(Reason::TargetClusterUnavailable, why))
        }
        ClusterView::NoHubId(error) => {
            ConditionSource::Failed(Failure::of_request("read the hub's id", error))
        }
    };
    plan.push(vec![Task::gate(Step::SECRETS, Purpose::Cluster, verdict)]);
    plan
}

pub fn converge(
    plan: &mut Plan,
    observed: &Observed,
    cluster: &Connected,
    options: &render::Options,
) {
    let horizon = observed.horizon;
    if let Some(obstacle) = handover::not_in_charge(cluster) {
        let task = Task::gate(
            Step::SECRETS,
            Purpose::Cluster,
            ConditionSource::Blocked(obstacle.finding),
        );
        plan.push(vec![task.doing(Vec::from_iter(obstacle.action))]);
        return;
    }
    if !release::add(plan, horizon, cluster) {
        return;
    }
    plan.push(vec![claim::task(horizon, cluster)]);
    let spec = match &horizon.spec {
        Ok(spec) => spec,
        Err(problem) => {
            plan.push(vec![invalid_spec(problem)]);
            return;
        }
    };
    if spec.is_suspended() {
        plan.push(children::only_report(horizon, cluster));
        return;
    }

    let held_by_target = references::held_by_target(horizon, cluster);
    let found = references::find_all(horizon, spec, cluster, &held_by_target, observed.now);
    plan.held_by_target = Some(held_by_target);
    let validated = match Validated::new(&horizon.key.name, spec) {
        Ok(validated) => validated,
        Err(errors) => {
            // Both faults are reported at once.
            let verdict = found.map_or_else(
                |obstacle| obstacle,
                |found| references::available(spec, &found),
            );
            let references = Task::gate(Step::SECRETS, Purpose::References, verdict);
            plan.push(vec![
                references,
                invalid_spec(&field_error::summary(&errors)),
            ]);
            return;
        }
    };
    let found = match found {
        Ok(found) => found,
        Err(obstacle) => {
            plan.push(vec![Task::gate(
                Step::SECRETS,
                Purpose::References,
                obstacle,
            )]);
            return;
        }
    };

    let mut dashboard = Dashboard::new(&horizon.key, validated, options);
    // On the hub, children outlive their Horizon only if they have no owner reference.
    if !ownership::keeps_children(horizon) {
        dashboard.owner_uid = Some(&horizon.uid);
    }
    let copies = references::copies(&mut dashboard, &found, cluster, observed.now);
    plan.recheck = copies.recheck;
    if !plan.push(vec![copies.task]) {
        return;
    }
    let running = cluster
        .main_child(kinds::DEPLOYMENT)
        .and_then(Live::rollout);
    plan.template = Some(template::choose(&mut dashboard, horizon, running, |name| {
        !cluster.surely_lacks(kinds::CONFIG_MAP, name)
    }));
    if children::add(plan, &dashboard, cluster) {
        login::add(plan, observed, cluster, &mut dashboard, &found);
        plan.push(pruning::task(&dashboard, cluster).into_iter().collect());
    }
}

fn invalid_spec(problem: &str) -> Task {
    let message = format!("nothing is changed until the spec is corrected: {problem}");
    let verdict = ConditionSource::Blocked(Finding::no(Reason::ConfigError, message));
    Task::gate(Step::CONFIG, Purpose::Child(kinds::CONFIG_MAP), verdict)
}
