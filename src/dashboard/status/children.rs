//! The conditions that follow from a child's own status: the Deployment's and the route's.

use crate::{
    api::{Finding, Reason, StoredHorizon, conditions::DEPLOYMENT_READY},
    dashboard::{
        live::{Detail, Live, rollout::Rollout},
        observed::{Connected, Pods},
        outcome::Outcome,
    },
    meta::{Kind, kinds},
};

/// Our child of a kind, as this reconcile has left it.
pub fn latest<'a>(kind: Kind, cluster: &'a Connected, outcome: &'a Outcome) -> Option<&'a Live> {
    match outcome.written.get(&kind) {
        Some(written) => Some(written),
        None => cluster.main_child(kind),
    }
}

pub fn finding(
    kind: Kind,
    horizon: &StoredHorizon,
    cluster: &Connected,
    outcome: &Outcome,
) -> Option<Finding> {
    match &latest(kind, cluster, outcome)?.detail {
        Detail::Deployment(rollout) => {
            let was_written = outcome.written.contains_key(&kinds::DEPLOYMENT);
            if rollout.is_complete() || !was_written && is_only_scaling(horizon, rollout) {
                Some(Finding::yes(
                    Reason::DeploymentReady,
                    "every pod runs the current template",
                ))
            } else {
                Some(unfinished(horizon, rollout, &cluster.pods))
            }
        }
        Detail::Route(Ok(())) => Some(Finding::yes(
            Reason::HTTPRouteAccepted,
            "a Gateway has accepted the HTTPRoute",
        )),
        Detail::Route(Err(why)) => Some(Finding::no(
            Reason::HTTPRouteNotAccepted,
            format!(
                "the HTTPRoute is not accepted ({why}); check spec.gateway.parentRef and that \
                 Gateway's listeners"
            ),
        )),
        Detail::Job(_) | Detail::None => None,
    }
}

/// Whether all that a ready Deployment lacks is the pods that an HPA has just asked for.
fn is_only_scaling(horizon: &StoredHorizon, rollout: &Rollout) -> bool {
    let Ok(spec) = &horizon.spec else {
        return false;
    };
    let was_ready = horizon
        .status
        .conditions
        .get(DEPLOYMENT_READY)
        .is_some_and(|stored| {
            stored.status == "True" && stored.observed_generation == Some(horizon.generation)
        });
    let enough = spec.min_replicas().min(rollout.desired).max(1);
    was_ready
        && horizon.is_observed()
        && (spec.autoscaling.is_some() || spec.deployment.is_scaled_externally())
        && !rollout.has_old_pods()
        && rollout.counts.ready_replicas >= enough
}

fn unfinished(horizon: &StoredHorizon, rollout: &Rollout, pods: &Pods) -> Finding {
    let name = &horizon.key;
    let waiting =
        format!("waiting for every pod of Deployment {name} to be ready on the current template");
    // Until the Deployment's controller has acted, any trouble is an earlier template's.
    if !rollout.observed {
        return Finding::no(Reason::WaitingForDeployment, waiting);
    }
    match (&rollout.obstacle, &pods.newest_problem) {
        (Some(obstacle), _) if obstacle.contains("quota") => Finding::no(
            Reason::QuotaExceeded,
            format!("Deployment {name} can't create pods: {obstacle}"),
        ),
        (_, Some(pod)) => pod.finding.clone(),
        (Some(obstacle), None) => Finding::no(
            Reason::WaitingForDeployment,
            format!("Deployment {name} is stuck: {obstacle}"),
        ),
        (None, None) if pods.is_forbidden => Finding::no(
            Reason::WaitingForDeployment,
            format!(
                "{waiting}; with list and watch on pods, the operator could say why one is not"
            ),
        ),
        (None, None) => Finding::no(Reason::WaitingForDeployment, waiting),
    }
}
