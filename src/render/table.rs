//! The kinds of a Horizon's children. Permissions, watches, conditions, the order of writes and
//! teardown all follow from these rows.

use std::cmp::Reverse;

use super::{
    child::Child,
    children::{
        config_map, deployment, disruption_budget, hpa, ingress, login_check, network_policy,
        route, service, vpa,
    },
    dashboard::Dashboard,
};
use crate::{
    api::{HorizonSpec, Reason, Step, conditions},
    meta::{Kind, kinds},
};

pub struct ChildKind {
    pub kind: Kind,
    /// The step that reports on it.
    pub step: Step,
    pub phase: Phase,
    pub role: Role,
    /// Gives `None` if the spec wants no such child, and an error if it wants one that is unsafe.
    pub render: fn(&Dashboard) -> Result<Option<Child>, &'static str>,
}

/// Children are written in this order, and deleted in the opposite one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// What the pods mount. Nothing else is written until these are in place.
    Mounts,
    BeforePods,
    Pods,
    /// These select or scale the pods, so they wait until the Deployment's name is ours.
    AfterPods,
    /// These lead to the Service, so they wait until its name is ours.
    Traffic,
    /// The check looks at the result of all the others.
    Check,
}

pub enum Role {
    /// Every dashboard has one.
    Required,
    /// Copies of the hub's objects, and key rings. They depend on more than the spec, so
    /// `copies` and `key_ring` render them.
    Copies,
    Optional(Optional),
    /// The Job comes and goes with each run of the check.
    LoginCheck,
}

/// A child that comes and goes with a block of the spec.
pub struct Optional {
    pub block: &'static str,
    pub is_set: fn(&HorizonSpec) -> bool,
    pub in_place: Reason,
    pub not_required: Reason,
    pub add_on: Option<AddOn>,
}

/// What a cluster must install to serve a kind.
pub struct AddOn {
    pub name: &'static str,
    pub not_installed: Reason,
}

/// In the order of their phases.
pub static CHILD_KINDS: &[ChildKind] = &[
    ChildKind {
        kind: kinds::SECRET,
        step: Step::SECRETS,
        phase: Phase::Mounts,
        role: Role::Copies,
        render: |_| Ok(None),
    },
    ChildKind {
        kind: kinds::CONFIG_MAP,
        step: Step::CONFIG,
        phase: Phase::Mounts,
        role: Role::Required,
        render: |dashboard| Ok(Some(config_map::render(dashboard))),
    },
    ChildKind {
        kind: kinds::NETWORK_POLICY,
        step: Step::new(
            "NetworkPolicy",
            conditions::NETWORK_POLICY_READY,
            Reason::NetworkPolicyError,
        ),
        phase: Phase::BeforePods,
        role: Role::Optional(Optional {
            block: "networkPolicy",
            is_set: |spec| spec.network_policy.is_some(),
            in_place: Reason::NetworkPolicyReady,
            not_required: Reason::NetworkPolicyNotRequired,
            add_on: None,
        }),
        render: network_policy::render,
    },
    ChildKind {
        kind: kinds::DEPLOYMENT,
        step: Step::DEPLOYMENT,
        phase: Phase::Pods,
        role: Role::Required,
        render: |dashboard| Ok(Some(deployment::render(dashboard))),
    },
    ChildKind {
        kind: kinds::SERVICE,
        step: Step::DEPLOYMENT,
        phase: Phase::AfterPods,
        role: Role::Required,
        render: |dashboard| Ok(Some(service::render(dashboard))),
    },
    ChildKind {
        kind: kinds::PDB,
        step: Step::DEPLOYMENT,
        phase: Phase::AfterPods,
        role: Role::Required,
        render: |dashboard| Ok(Some(disruption_budget::render(dashboard))),
    },
    ChildKind {
        kind: kinds::HPA,
        step: Step::new("HPA", conditions::HPA_READY, Reason::HPAError),
        phase: Phase::AfterPods,
        role: Role::Optional(Optional {
            block: "autoscaling",
            is_set: |spec| spec.autoscaling.is_some(),
            in_place: Reason::HPAReady,
            not_required: Reason::HPANotRequired,
            add_on: None,
        }),
        render: |dashboard| Ok(hpa::render(dashboard)),
    },
    ChildKind {
        kind: kinds::VPA,
        step: Step::new("VPA", conditions::VPA_READY, Reason::VPAError),
        phase: Phase::AfterPods,
        role: Role::Optional(Optional {
            block: "deployment.verticalAutoscaling",
            is_set: |spec| spec.deployment.vertical_autoscaling.is_some(),
            in_place: Reason::VPAReady,
            not_required: Reason::VPANotRequired,
            add_on: Some(AddOn {
                name: "the Vertical Pod Autoscaler",
                not_installed: Reason::VPANotInstalled,
            }),
        }),
        render: |dashboard| Ok(vpa::render(dashboard)),
    },
    ChildKind {
        kind: kinds::ROUTE,
        step: Step::new("HTTPRoute", conditions::ROUTE_READY, Reason::HTTPRouteError),
        phase: Phase::Traffic,
        role: Role::Optional(Optional {
            block: "gateway",
            is_set: |spec| spec.gateway.is_some(),
            in_place: Reason::HTTPRouteAccepted,
            not_required: Reason::HTTPRouteNotRequired,
            add_on: Some(AddOn {
                name: "the Gateway API",
                not_installed: Reason::GatewayAPINotInstalled,
            }),
        }),
        render: |dashboard| Ok(route::render(dashboard)),
    },
    ChildKind {
        kind: kinds::INGRESS,
        step: Step::new("Ingress", conditions::INGRESS_READY, Reason::IngressError),
        phase: Phase::Traffic,
        role: Role::Optional(Optional {
            block: "ingress",
            is_set: |spec| spec.ingress.is_some(),
            in_place: Reason::IngressReady,
            not_required: Reason::IngressNotRequired,
            add_on: None,
        }),
        render: |dashboard| Ok(ingress::render(dashboard)),
    },
    ChildKind {
        kind: kinds::JOB,
        step: Step::LOGIN,
        phase: Phase::Check,
        role: Role::LoginCheck,
        render: |dashboard| Ok(login_check::render(dashboard)),
    },
];

impl ChildKind {
    pub fn is_required(&self) -> bool {
        matches!(self.role, Role::Required)
    }

    /// Whether the spec alone shows that there will be a child of this kind.
    pub fn is_wanted_by(&self, spec: &HorizonSpec) -> bool {
        match &self.role {
            Role::Required => true,
            Role::Copies => false,
            Role::Optional(optional) => (optional.is_set)(spec),
            Role::LoginCheck => spec.login_check.is_some(),
        }
    }
}

/// Every child but the copies and the key ring, in the order that `render` prints: the required
/// ones, then the others from the outside in, and the check last.
pub fn children(dashboard: &Dashboard) -> Vec<Child> {
    let (required, mut others): (Vec<_>, Vec<_>) =
        CHILD_KINDS.iter().partition(|row| row.is_required());
    others.sort_by_key(|row| (row.phase == Phase::Check, Reverse(row.phase)));
    let rows = required.into_iter().chain(others);
    rows.filter_map(|row| (row.render)(dashboard).ok().flatten())
        .collect()
}
