//! The children that come and go with their block of the spec. Each fails alone.

use tokio::time::Instant;

use super::{HPA, INGRESS, NETWORK_POLICY, ROUTE, Step, VPA};
use crate::{
    api::{conditions::Finding, reason::Reason},
    clusters::live::{Detail, Live},
    controllers::horizon::{children::Children, failure::Failure, pass::Pass},
    meta::{Kind, kinds},
    render::{Child, Dashboard, Inputs},
};

struct Optional {
    step: Step,
    kind: Kind,
    block: &'static str,
    not_required: Reason,
    /// The reason and the remedy, for a kind that a cluster may lack.
    not_installed: Option<(Reason, &'static str)>,
    judge: fn(&Live) -> Finding,
}

pub async fn network_policy(
    pass: &mut Pass<'_>,
    children: &Children<'_>,
    dashboard: &Dashboard<'_>,
) {
    let wanted = crate::render::table::child(dashboard, kinds::NETWORK_POLICY);
    if dashboard.spec.network_policy.is_some() && wanted.is_none() {
        let message = "spec.networkPolicy.ingress is empty, which would allow all ingress, so no policy is written; add a source";
        return pass.fail(
            NETWORK_POLICY,
            Failure::lasting(NETWORK_POLICY.failure, message),
        );
    }
    let optional = Optional {
        step: NETWORK_POLICY,
        kind: kinds::NETWORK_POLICY,
        block: "networkPolicy",
        not_required: Reason::NetworkPolicyNotRequired,
        not_installed: None,
        judge: |_| Finding::yes(Reason::NetworkPolicyReady, "the NetworkPolicy is in place"),
    };
    optional.run(pass, children, wanted).await;
}

pub async fn hpa(pass: &mut Pass<'_>, children: &Children<'_>, dashboard: &Dashboard<'_>) {
    let optional = Optional {
        step: HPA,
        kind: kinds::HPA,
        block: "autoscaling",
        not_required: Reason::HPANotRequired,
        not_installed: None,
        judge: |_| Finding::yes(Reason::HPAReady, "the HorizontalPodAutoscaler is in place"),
    };
    optional
        .run(
            pass,
            children,
            crate::render::table::child(dashboard, kinds::HPA),
        )
        .await;
}

pub async fn vpa(pass: &mut Pass<'_>, children: &Children<'_>, dashboard: &Dashboard<'_>) {
    let optional = Optional {
        step: VPA,
        kind: kinds::VPA,
        block: "deployment.verticalAutoscaling",
        not_required: Reason::VPANotRequired,
        not_installed: Some((Reason::VPANotInstalled, "the Vertical Pod Autoscaler")),
        judge: |_| Finding::yes(Reason::VPAReady, "the VerticalPodAutoscaler is in place"),
    };
    optional
        .run(
            pass,
            children,
            crate::render::table::child(dashboard, kinds::VPA),
        )
        .await;
}

pub async fn route(pass: &mut Pass<'_>, children: &Children<'_>, dashboard: &Dashboard<'_>) {
    let optional = Optional {
        step: ROUTE,
        kind: kinds::ROUTE,
        block: "gateway",
        not_required: Reason::HTTPRouteNotRequired,
        not_installed: Some((Reason::GatewayAPINotInstalled, "the Gateway API")),
        judge: acceptance,
    };
    optional
        .run(
            pass,
            children,
            crate::render::table::child(dashboard, kinds::ROUTE),
        )
        .await;
}

pub fn acceptance(route: &Live) -> Finding {
    match &route.detail {
        Detail::Route(Err(why)) => Finding::no(
            Reason::HTTPRouteNotAccepted,
            format!(
                "the HTTPRoute is not accepted ({why}); check spec.gateway.parentRef and that Gateway's listeners"
            ),
        ),
        _ => Finding::yes(
            Reason::HTTPRouteAccepted,
            "a Gateway has accepted the HTTPRoute",
        ),
    }
}

pub async fn ingress(
    pass: &mut Pass<'_>,
    children: &Children<'_>,
    dashboard: &Dashboard<'_>,
    inputs: &Inputs,
) {
    let optional = Optional {
        step: INGRESS,
        kind: kinds::INGRESS,
        block: "ingress",
        not_required: Reason::IngressNotRequired,
        not_installed: None,
        judge: |_| Finding::yes(Reason::IngressReady, "the Ingress is in place"),
    };
    optional
        .run(
            pass,
            children,
            crate::render::table::child(dashboard, kinds::INGRESS),
        )
        .await;
    // A Horizon without the block has the base contract's conditions, and no more.
    if dashboard.spec.ingress.is_none() && pass.status.conditions.is_true(INGRESS.condition) {
        pass.status.conditions.remove(INGRESS.condition);
    }
}

impl Optional {
    async fn run(&self, pass: &mut Pass<'_>, children: &Children<'_>, wanted: Option<Child>) {
        let started = Instant::now();
        let outcome = self.converge(children, wanted).await;
        pass.finish(self.step, started, outcome);
    }

    async fn converge(
        &self,
        children: &Children<'_>,
        wanted: Option<Child>,
    ) -> Result<Finding, Failure> {
        let Self { kind, block, .. } = *self;
        let not_required = || Finding::yes(self.not_required, format!("spec.{block} is not set"));
        let absence = self.not_installed.map(|(reason, what)| {
            let api = kind.api_version;
            (reason, format!("the cluster doesn't serve {kind} in {api}; install {what} there, or remove spec.{block}"))
        });
        if let Some((reason, message)) = absence.clone().filter(|_| !children.session.serves(kind))
        {
            return Ok(if wanted.is_some() {
                Finding::no(reason, message)
            } else {
                not_required()
            });
        }
        let cache = match (children.cache(kind, wanted.is_some()).await, absence) {
            (Ok(cache), _) => cache,
            // What we may not list, we have not made.
            (Err(error), _)
                if wanted.is_none() && (error.is_forbidden() || error.is_not_found()) =>
            {
                return Ok(not_required());
            }
            // The group is served without this kind, so no discovery will announce it.
            (Err(error), Some((reason, message))) if error.is_not_found() => {
                return Err(Failure::lasting(reason, message));
            }
            (Err(error), absence) => {
                let reason = absence.map(|_| Reason::CapabilityProbeFailed);
                return Err(Failure {
                    reason,
                    ..Failure::of_request(format!("list {}", kind.plural), &error)
                });
            }
        };

        // Two VPAs would fight, so for that kind any name counts.
        let prefix = if kind == kinds::VPA {
            ""
        } else {
            &*children.owner.key.name
        };
        for (key, live) in children.owned(&cache, prefix) {
            if wanted.is_none() || key != *children.owner.key && kind == kinds::VPA {
                children.delete(kind, &key, &live).await?;
            }
        }
        let Some(child) = wanted else {
            return Ok(not_required());
        };
        let live = children.ensure(child).await?.live;
        Ok((self.judge)(&live))
    }
}
