//! The Deployment, with its Service and its PodDisruptionBudget.

use std::sync::Arc;

use tokio::time::Instant;

use super::DEPLOYMENT;
use crate::{
    api::{conditions::Finding, reason::Reason},
    clusters::live::Live,
    controllers::horizon::{
        children::{Children, Converged},
        failure::Failure,
        pass::Pass,
        plan::{self, rollout},
    },
    meta::kinds,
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
    dashboard: &Dashboard<'_>,
    config_map: &str,
    inputs: &Inputs,
) -> Workload {
    let started = Instant::now();
    let (before, converged) = match children
        .find(kinds::DEPLOYMENT, dashboard.name(), !children.is_new)
        .await
    {
        Ok(live) => (
            live.clone(),
            converge(children, dashboard, config_map, inputs, live).await,
        ),
        Err(failure) => (None, Err(failure)),
    };
    // Until the name is known to be ours, a Service or a budget might select a stranger's pods.
    if let Err(failure) = &converged
        && (failure.is_foreign_object() || failure.transient)
    {
        pass.finish(
            DEPLOYMENT,
            started,
            converged.map(|deployment| {
                readiness(
                    pass,
                    children,
                    dashboard,
                    &deployment.live,
                    deployment.written,
                )
            }),
        );
        return Workload {
            deployment: before,
            has_service: false,
        };
    }
    let (service, budget) = tokio::join!(
        children.ensure(
            crate::render::table::child(dashboard, kinds::SERVICE).expect("a required child")
        ),
        children
            .ensure(crate::render::table::child(dashboard, kinds::PDB).expect("a required child"))
    );
    let deployment = converged
        .as_ref()
        .map_or(before, |converged| Some(converged.live.clone()));
    let workload = Workload {
        deployment,
        has_service: service.is_ok(),
    };
    let outcome = converged.and_then(|deployment| {
        service.and(budget).map(|_| {
            readiness(
                pass,
                children,
                dashboard,
                &deployment.live,
                deployment.written,
            )
        })
    });
    pass.finish(DEPLOYMENT, started, outcome);
    workload
}

async fn converge(
    children: &Children<'_>,
    dashboard: &Dashboard<'_>,
    config_map: &str,
    inputs: &Inputs,
    mut live: Option<Arc<Live>>,
) -> Result<Converged, Failure> {
    // A selector can't be changed.
    if let Some(unfit) = live.take_if(|live| {
        live.rollout()
            .is_some_and(|rollout| !rollout.has_our_selector)
    }) {
        children
            .delete(kinds::DEPLOYMENT, dashboard.key, &unfit)
            .await?;
    }
    let is_autoscaled = dashboard.spec.autoscaling.is_some();
    let replicas = rollout::replicas(&dashboard.spec, live.as_deref());
    // A count that follows the HPA is no change of ours, so it stays out of the hash.
    let mut deployment =
        crate::render::table::child(dashboard, kinds::DEPLOYMENT).expect("a required child");
    if is_autoscaled && let Some(spec) = deployment.manifest["spec"].as_object_mut() {
        spec.remove("replicas");
    }
    let hash = plan::hash(&deployment.manifest);
    replicas.inspect(|replicas| deployment.manifest["spec"]["replicas"] = (*replicas).into());
    children
        .converge(deployment, &hash, live, is_autoscaled && replicas.is_some())
        .await
}

/// `just_changed` says that this pass has written the Deployment.
pub fn readiness(
    pass: &Pass<'_>,
    children: &Children<'_>,
    dashboard: &Dashboard<'_>,
    deployment: &Live,
    just_changed: bool,
) -> Finding {
    let previous = pass.horizon.status.conditions.get(DEPLOYMENT.condition);
    let was_ready = previous.is_some_and(|old| {
        old.status == "True" && old.observed_generation == Some(pass.horizon.generation)
    });
    let (name, state) = (dashboard.key, deployment.rollout());
    if state.is_some_and(|state| {
        rollout::is_complete(state)
            || was_ready && !just_changed && rollout::is_only_scaling(&dashboard.spec, state)
    }) {
        return Finding::yes(
            Reason::DeploymentReady,
            "every pod runs the current template",
        );
    }
    // Until the Deployment's controller has acted, any trouble is an earlier template's.
    let Some(state) = state.filter(|state| state.observed) else {
        return waiting(dashboard, "");
    };
    let pods = children.session.pod_problems(&dashboard.key.namespace);
    let troubled = pods
        .with_prefix(dashboard.key)
        .into_iter()
        .filter(|(_, pod)| pod.horizon == dashboard.name());
    match (
        troubled.into_iter().max_by_key(|(_, pod)| pod.created),
        &state.obstacle,
    ) {
        (_, Some(obstacle)) if obstacle.contains("quota") => Finding::no(
            Reason::QuotaExceeded,
            format!("Deployment {name} can't create pods: {obstacle}"),
        ),
        (Some((_, newest)), _) => newest.finding.clone(),
        (None, Some(obstacle)) => Finding::no(
            Reason::WaitingForDeployment,
            format!("Deployment {name} is stuck: {obstacle}"),
        ),
        (None, None)
            if pods
                .health()
                .is_some_and(|listed| listed.is_err_and(|error| error.is_forbidden())) =>
        {
            waiting(
                dashboard,
                "; with list and watch on pods, the operator could say why one is not",
            )
        }
        (None, None) => waiting(dashboard, ""),
    }
}

fn waiting(dashboard: &Dashboard<'_>, note: &str) -> Finding {
    let name = dashboard.key;
    Finding::no(
        Reason::WaitingForDeployment,
        format!(
            "waiting for every pod of Deployment {name} to be ready on the current template{note}"
        ),
    )
}
