//! The Deployment, with its Service and its PodDisruptionBudget.

use std::sync::Arc;

use tokio::time::Instant;

use super::DEPLOYMENT;
use crate::{
    api::{conditions::Finding, kinds},
    cluster::live::Live,
    reconcile::{
        children::{Children, Converged},
        failure::Failure,
        pass::Pass,
        plan::{self, rollout},
    },
    render::{Dashboard, Inputs},
};

/// What of ours is there for the later steps to build on.
pub struct Workload {
    pub deployment: Option<Arc<Live>>,
    pub has_service: bool,
}

pub async fn run(
    pass: &mut Pass<'_>,
    children: &Children<'_>,
    dashboard: Dashboard<'_>,
    config_map: &str,
    inputs: &Inputs,
) -> Workload {
    let started = Instant::now();
    let (before, converged) = match children
        .find(kinds::DEPLOYMENT, dashboard.name(), !children.is_new)
        .await
    {
        Ok(live) => (live.clone(), converge(children, dashboard, config_map, inputs, live).await),
        Err(failure) => (None, Err(failure)),
    };
    // Until the name is known to be ours, a Service or a budget might select a stranger's pods.
    if let Err(failure) = &converged
        && (failure.is_foreign_object() || failure.transient)
    {
        pass.finish(
            DEPLOYMENT,
            started,
            converged.map(|deployment| readiness(pass, dashboard, &deployment)),
        );
        return Workload { deployment: before, has_service: false };
    }
    let (service, budget) = tokio::join!(
        children.ensure(dashboard.service()),
        children.ensure(dashboard.disruption_budget())
    );
    let deployment = converged.as_ref().map_or(before, |converged| Some(converged.live.clone()));
    let workload = Workload { deployment, has_service: service.is_ok() };
    let outcome = converged.and_then(|deployment| {
        service.and(budget).map(|_| readiness(pass, dashboard, &deployment))
    });
    pass.finish(DEPLOYMENT, started, outcome);
    workload
}

async fn converge(
    children: &Children<'_>,
    dashboard: Dashboard<'_>,
    config_map: &str,
    inputs: &Inputs,
    mut live: Option<Arc<Live>>,
) -> Result<Converged, Failure> {
    // A selector can't be changed.
    if let Some(unfit) =
        live.take_if(|live| live.rollout().is_some_and(|rollout| !rollout.has_our_selector))
    {
        children.delete(kinds::DEPLOYMENT, dashboard.key, &unfit).await?;
    }
    let is_autoscaled = dashboard.spec.autoscaling.is_some();
    let replicas = rollout::replicas(dashboard.spec, live.as_deref());
    // A count that follows the HPA is no change of ours, so it stays out of the hash.
    let mut deployment =
        dashboard.deployment(config_map, inputs, replicas.filter(|_| !is_autoscaled));
    let hash = plan::hash(&deployment.manifest);
    replicas.inspect(|replicas| deployment.manifest["spec"]["replicas"] = (*replicas).into());
    children.converge(deployment, &hash, live, is_autoscaled && replicas.is_some()).await
}

fn readiness(pass: &Pass<'_>, dashboard: Dashboard<'_>, deployment: &Converged) -> Finding {
    let previous = pass.horizon.status.conditions.get(DEPLOYMENT.condition);
    let was_ready = previous.is_some_and(|old| {
        old.status == "True" && old.observed_generation == Some(pass.horizon.generation)
    });
    let name = dashboard.key;
    match deployment.live.rollout() {
        Some(state)
            if rollout::is_complete(state)
                || was_ready
                    && !deployment.written
                    && rollout::is_only_scaling(dashboard.spec, state) =>
        {
            Finding::yes("DeploymentReady", "every pod runs the current template")
        }
        Some(state) if let Some(obstacle) = state.obstacle.as_ref().filter(|_| state.observed) => {
            Finding::no("WaitingForDeployment", format!("Deployment {name} is stuck: {obstacle}"))
        }
        _ => Finding::no(
            "WaitingForDeployment",
            format!(
                "waiting for every pod of Deployment {name} to be ready on the current template"
            ),
        ),
    }
}
