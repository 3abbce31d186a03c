//! The steps of a pass, in their order. Each owns one condition.

mod health;
mod optional;
mod prune;
mod rotation;
mod secrets;
mod suspended;
mod workload;

use tokio::time::Instant;

use super::{children::Children, failure::Failure, pass::Pass, teardown};
use crate::{
    api::{conditions::*, field_error, reason::Reason, validate},
    meta::kinds,
    render::Dashboard,
    telemetry::metrics::{METRICS, labels},
};

#[derive(Clone, Copy)]
pub struct Step {
    /// Its `sub_reconciler` in the metrics.
    pub name: &'static str,
    pub condition: &'static str,
    /// The condition's reason when a request fails.
    pub failure: Reason,
}

pub const SECRETS: Step = Step {
    name: "Secrets",
    condition: SECRETS_READY,
    failure: Reason::SecretsError,
};
const CONFIG: Step = Step {
    name: "Config",
    condition: CONFIG_READY,
    failure: Reason::ConfigError,
};
const DEPLOYMENT: Step = Step {
    name: "Deployment",
    condition: DEPLOYMENT_READY,
    failure: Reason::DeploymentError,
};
const ROUTE: Step = Step {
    name: "HTTPRoute",
    condition: ROUTE_READY,
    failure: Reason::HTTPRouteError,
};
const INGRESS: Step = Step {
    name: "Ingress",
    condition: INGRESS_READY,
    failure: Reason::IngressError,
};
pub const HEALTH: Step = Step {
    name: "HealthCheck",
    condition: API_READY,
    failure: Reason::HealthCheckFailed,
};
const HPA: Step = Step {
    name: "HPA",
    condition: HPA_READY,
    failure: Reason::HPAError,
};
const VPA: Step = Step {
    name: "VPA",
    condition: VPA_READY,
    failure: Reason::VPAError,
};
const NETWORK_POLICY: Step = Step {
    name: "NetworkPolicy",
    condition: NETWORK_POLICY_READY,
    failure: Reason::NetworkPolicyError,
};

impl Step {
    pub fn observe(self, started: Instant) {
        METRICS
            .step_duration
            .get_or_create(&labels([("sub_reconciler", self.name)]))
            .observe(started.elapsed().as_secs_f64());
    }
}

pub async fn run(pass: &mut Pass<'_>, children: &Children<'_>) {
    let (horizon, options) = (pass.horizon, &pass.controller.options);
    let invalid = |problem| {
        Finding::no(
            CONFIG.failure,
            format!("nothing is changed until the spec is corrected: {problem}"),
        )
    };
    let spec = match &horizon.spec {
        Ok(spec) => spec,
        Err(problem) => return pass.alert(CONFIG_READY, invalid(problem)),
    };
    // On the hub, children outlive their Horizon only if they have no owner reference.
    let uid = Some(&*horizon.uid).filter(|_| !teardown::keeps_children(horizon));
    let validated = match validate::Validated::new(&horizon.key.name, spec) {
        Ok(validated) => validated,
        Err(errors) => return pass.alert(CONFIG_READY, invalid(&field_error::summary(&errors))),
    };
    let mut dashboard = Dashboard::new(&horizon.key, validated, &options.render);
    dashboard.owner_uid = uid;
    if spec.suspend == Some(true) {
        return suspended::run(pass, children, &dashboard).await;
    }
    pass.status.conditions.remove(SUSPENDED);
    for kind in kinds::CHILDREN
        .into_iter()
        .filter(|kind| children.session.serves(*kind))
    {
        children.prefetch(kind, kinds::ALWAYS_MADE.contains(&kind));
    }

    let Some(inputs) = secrets::run(pass, children, &dashboard, true).await else {
        return;
    };
    dashboard.inputs = inputs;
    let (dashboard, inputs) = (&dashboard, &dashboard.inputs);

    let (started, config_map) = (
        Instant::now(),
        crate::render::table::child(dashboard, kinds::CONFIG_MAP).expect("a required child"),
    );
    let config_name = config_map.name.clone();
    let rendered = children.ensure(config_map).await;
    if !pass.finish(
        CONFIG,
        started,
        rendered.map(|_| {
            Finding::yes(
                Reason::ConfigRendered,
                format!("the settings are in ConfigMap {config_name}"),
            )
        }),
    ) {
        return;
    }

    // The policy comes before the pods, but must not fence in a stranger's pods of the same name.
    if spec.network_policy.is_some()
        && let Err(failure) = children
            .find(kinds::DEPLOYMENT, dashboard.name(), true)
            .await
    {
        return pass.fail(DEPLOYMENT, failure);
    }
    optional::network_policy(pass, children, dashboard).await;
    // An HPA goes before the count is ours again, and comes after there is something to scale.
    if spec.autoscaling.is_none() {
        optional::hpa(pass, children, dashboard).await;
    }
    let workload = workload::run(pass, children, dashboard, &config_name, &inputs).await;
    if workload.deployment.is_some() {
        if spec.autoscaling.is_some() {
            optional::hpa(pass, children, dashboard).await;
        }
        optional::vpa(pass, children, dashboard).await;
    }
    if workload.has_service {
        pass.status.endpoint = Some(crate::render::exposure::endpoint(dashboard.key, spec));
        optional::route(pass, children, dashboard).await;
        optional::ingress(pass, children, dashboard, &inputs).await;
        health::run(pass, dashboard, workload.deployment.as_deref());
    }
    if let Err(failure) = prune::run(
        children,
        &config_name,
        &inputs,
        workload.deployment.as_deref(),
    )
    .await
    {
        pass.fail(
            CONFIG,
            Failure {
                reason: Some(Reason::PruningFailed),
                ..failure
            },
        );
    }
}
