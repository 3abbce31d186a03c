//! A task for each row of the table of children.

use super::{
    tasks::{Action, ConditionSource, Plan, Purpose, Task},
    write::{self, Replicas},
};
use crate::{
    api::{Finding, Reason, Step, StoredHorizon, conditions::ROUTE_READY, validate::Scaling},
    dashboard::{
        failure::Failure,
        observed::{Connected, Listing},
    },
    meta::{Kind, kinds},
    render::{
        Child, Dashboard,
        table::{CHILD_KINDS, ChildKind, Optional, Phase, Role},
    },
};

/// Adds a stage for each phase. Gives false if it had to stop before the last.
pub fn add(plan: &mut Plan, dashboard: &Dashboard, cluster: &Connected) -> bool {
    for phase in [
        Phase::Mounts,
        Phase::BeforePods,
        Phase::Pods,
        Phase::AfterPods,
        Phase::Traffic,
    ] {
        let mut stage = Vec::new();
        for row in CHILD_KINDS {
            // What is no longer wanted goes before the pods change: an HPA must be gone before
            // the count is ours again.
            let is_removal =
                matches!(row.role, Role::Optional(_)) && !row.is_wanted_by(&dashboard.spec);
            let due_in = if is_removal {
                Phase::BeforePods
            } else {
                row.phase
            };
            if due_in == phase {
                stage.extend(task(row, dashboard, cluster));
            }
        }
        if !plan.push(stage) {
            return false;
        }
    }
    true
}

fn task(row: &ChildKind, dashboard: &Dashboard, cluster: &Connected) -> Option<Task> {
    let mut task = Task {
        is_gate: is_gate(row, cluster),
        ..Task::gate(row.step, Purpose::Child(row.kind), ConditionSource::Silent)
    };
    match ((row.render)(dashboard), &row.role) {
        (Err(problem), _) => {
            task.verdict = ConditionSource::Failed(Failure::lasting(row.step.error, problem));
        }
        (Ok(Some(child)), Role::Required) => required(&mut task, child, dashboard, cluster),
        (Ok(child), Role::Optional(optional)) => {
            // The pods that it would fence in may be a stranger's.
            if child.is_some() && row.phase == Phase::BeforePods && !may_have_pods(cluster) {
                return None;
            }
            converge_optional(&mut task, row.kind, optional, child, cluster);
        }
        (Ok(_), _) => return None,
    }
    Some(task)
}

/// Until a Deployment's or a Service's name is ours, what points at it might reach a stranger's.
fn is_gate(row: &ChildKind, cluster: &Connected) -> bool {
    let is_pointed_at = [kinds::DEPLOYMENT, kinds::SERVICE].contains(&row.kind);
    let is_ours = cluster
        .main_child(row.kind)
        .is_some_and(|live| !live.terminating);
    row.phase == Phase::Mounts || is_pointed_at && !is_ours
}

/// Whether the Deployment's name is ours, or free.
fn may_have_pods(cluster: &Connected) -> bool {
    let found = cluster.find(kinds::DEPLOYMENT, &cluster.owner.key.name);
    found.is_none_or(|found| cluster.owner.owns(&found.live))
}

fn required(task: &mut Task, child: Child, dashboard: &Dashboard, cluster: &Connected) {
    let mut replicas = Replicas::Ours;
    if child.kind == kinds::CONFIG_MAP {
        let message = format!("the settings are in ConfigMap {}", child.name);
        task.verdict = ConditionSource::Found(Finding::yes(Reason::ConfigRendered, message));
        if dashboard.keeps_inherited_pods() {
            return;
        }
    } else if child.kind == kinds::DEPLOYMENT {
        task.verdict = ConditionSource::ChildStatus;
        if matches!(dashboard.spec.scaling, Scaling::Horizontal(_))
            || dashboard.spec.deployment.is_scaled_externally()
        {
            replicas = Replicas::Autoscaled;
        }
    }
    write::converge_scaled(task, child, cluster, replicas);
}

fn converge_optional(
    task: &mut Task,
    kind: Kind,
    optional: &Optional,
    child: Option<Child>,
    cluster: &Connected,
) {
    if let Some(verdict) = unlisted(kind, optional, child.is_some(), cluster.listing(kind)) {
        task.verdict = verdict;
        return;
    }
    let is_wanted = |name: &str| child.as_ref().is_some_and(|child| child.name == name);
    let surplus = cluster
        .owned(kind)
        .filter(|found| !found.live.terminating && !is_wanted(&found.key.name));
    let surplus: Vec<_> = surplus.cloned().collect();
    if !surplus.is_empty() {
        task.actions.push(Action::Delete(surplus));
    }

    let Some(child) = child else {
        task.verdict = not_required(optional);
        return;
    };
    task.verdict = if kind == kinds::ROUTE {
        ConditionSource::ChildStatus
    } else {
        ConditionSource::Found(Finding::yes(
            optional.in_place,
            format!("the {kind} is in place"),
        ))
    };
    write::converge(task, child, cluster);
}

/// The verdict on an optional kind that could not be listed.
fn unlisted(
    kind: Kind,
    optional: &Optional,
    is_wanted: bool,
    listing: &Listing,
) -> Option<ConditionSource> {
    let not_installed = optional.add_on.as_ref().map(|add_on| {
        let message = || {
            format!(
                "the cluster doesn't serve {kind} in {}; install {} there, or remove spec.{}",
                kind.api_version, add_on.name, optional.block
            )
        };
        (add_on.not_installed, message)
    });
    Some(match (listing, not_installed) {
        (Listing::Listed(_), _) => return None,
        (Listing::NotServed, Some((reason, message))) if is_wanted => {
            ConditionSource::Found(Finding::no(reason, message()))
        }
        (Listing::NotServed, _) => not_required(optional),
        // What we may not list, we have not made.
        (Listing::Failed(error), _)
            if !is_wanted && (error.is_forbidden() || error.is_not_found()) =>
        {
            not_required(optional)
        }
        // The group is served without this kind, so no discovery will announce it.
        (Listing::Failed(error), Some((reason, message))) if error.is_not_found() => {
            ConditionSource::Failed(Failure::lasting(reason, message()))
        }
        (Listing::Failed(error), add_on) => ConditionSource::Failed(Failure {
            reason: add_on.map(|_| Reason::CapabilityProbeFailed),
            ..Failure::of_request(format!("list {}", kind.plural), error)
        }),
    })
}

fn not_required(optional: &Optional) -> ConditionSource {
    ConditionSource::Found(Finding::yes(
        optional.not_required,
        format!("spec.{} is not set", optional.block),
    ))
}

/// For a suspended Horizon: nothing is written to its children, and they are still reported on.
pub fn only_report(horizon: &StoredHorizon, cluster: &Connected) -> Vec<Task> {
    let conditions = &horizon.status.conditions;
    let had_route = conditions
        .get(ROUTE_READY)
        .is_some_and(|route| route.reason != Reason::HTTPRouteNotRequired);
    let mut tasks = Vec::new();
    // The cluster is back, and what else that step said can't be checked without acting.
    if conditions.is_cluster_unavailable() || conditions.defers_to_another_hub() {
        let unchecked = Finding::yes(Reason::SecretsAvailable, "not checked while suspended");
        tasks.push(Task::gate(
            Step::SECRETS,
            Purpose::References,
            ConditionSource::Found(unchecked),
        ));
    }
    for row in CHILD_KINDS {
        let (kind, key) = (row.kind, &horizon.key);
        if kind != kinds::DEPLOYMENT && !(kind == kinds::ROUTE && had_route) {
            continue;
        }
        let verdict = if let Listing::Failed(error) = cluster.listing(kind) {
            ConditionSource::Failed(Failure::of_request(format!("read {kind} {key}"), error))
        } else if cluster.main_child(kind).is_none() {
            let message =
                format!("{kind} {key} is missing, and is not made while spec.suspend is set");
            ConditionSource::Blocked(Finding::no(Reason::Suspended, message))
        } else {
            ConditionSource::ChildStatus
        };
        tasks.push(Task::gate(row.step, Purpose::Child(kind), verdict));
    }
    tasks
}
