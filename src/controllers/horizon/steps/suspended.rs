//! A suspended Horizon: nothing is written to its children, and they are still reported on.

use tokio::time::Instant;

use super::{DEPLOYMENT, ROUTE, health, optional, workload};
use crate::{
    api::{
        conditions::{Finding, SUSPENDED},
        reason::Reason,
    },
    clusters::live::Live,
    controllers::horizon::{children::Children, failure::Failure, pass::Pass},
    meta::{Kind, kinds},
    render::Dashboard,
};

pub async fn run(pass: &mut Pass<'_>, children: &Children<'_>, dashboard: &Dashboard<'_>) {
    pass.set(
        SUSPENDED,
        Finding::yes(
            Reason::Suspended,
            "spec.suspend is set, so the children may lag behind the spec",
        ),
    );
    // The cluster is back, and what else that step said can't be checked without acting.
    if pass
        .status
        .conditions
        .get(super::SECRETS.condition)
        .is_some_and(|step| step.reason == Reason::TargetClusterUnavailable)
    {
        pass.set(
            super::SECRETS.condition,
            Finding::yes(Reason::SecretsAvailable, "not checked while suspended"),
        );
    }
    let started = Instant::now();
    let deployment = observe(children, kinds::DEPLOYMENT).await;
    health::run(pass, dashboard, deployment.as_deref().ok());
    let readiness =
        deployment.map(|live| workload::readiness(pass, children, dashboard, &live, false));
    pass.finish(DEPLOYMENT, started, readiness);
    if pass
        .status
        .conditions
        .get(ROUTE.condition)
        .is_some_and(|route| route.reason != Reason::HTTPRouteNotRequired)
    {
        let (started, route) = (Instant::now(), observe(children, kinds::ROUTE).await);
        pass.finish(
            ROUTE,
            started,
            route.map(|route| optional::acceptance(&route)),
        );
    }
}

async fn observe(children: &Children<'_>, kind: Kind) -> Result<std::sync::Arc<Live>, Failure> {
    let key = children.owner.key;
    let cache = children
        .cache(kind, true)
        .await
        .map_err(|error| Failure::of_request(format!("read {kind} {key}"), &error))?;
    let missing = || {
        Failure::lasting(
            Reason::Suspended,
            format!("{kind} {key} is missing, and is not made while spec.suspend is set"),
        )
    };
    cache
        .get(key)
        .filter(|live| children.owner.owns(live))
        .ok_or_else(missing)
}
