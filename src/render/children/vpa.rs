//! The VerticalPodAutoscaler.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::autoscaling::v2::CrossVersionObjectReference, apimachinery::pkg::api::resource::Quantity,
};
use serde::Serialize;

use super::hpa;
use crate::{
    api::validate::Scaling,
    meta::kinds,
    render::{
        child::{AddOnObject, Child, unless_empty},
        dashboard::Dashboard,
    },
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Spec<'a> {
    target_ref: CrossVersionObjectReference,
    update_policy: UpdatePolicy<'a>,
    resource_policy: ResourcePolicy,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct UpdatePolicy<'a> {
    update_mode: &'a str,
    min_replicas: Option<i32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourcePolicy {
    container_policies: [ContainerPolicy; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ContainerPolicy {
    container_name: &'static str,
    controlled_values: &'static str,
    controlled_resources: [&'static str; 2],
    min_allowed: Option<BTreeMap<String, Quantity>>,
    max_allowed: Option<BTreeMap<String, Quantity>>,
}

pub fn render(dashboard: &Dashboard) -> Option<Child> {
    let Scaling::Vertical(scaling) = dashboard.spec.scaling else {
        return None;
    };
    let spec = Spec {
        target_ref: hpa::deployment_reference(dashboard),
        update_policy: UpdatePolicy {
            update_mode: &scaling.update_mode,
            min_replicas: scaling.min_replicas,
        },
        resource_policy: ResourcePolicy {
            container_policies: [ContainerPolicy {
                container_name: "*",
                controlled_values: "RequestsOnly",
                controlled_resources: ["cpu", "memory"],
                min_allowed: unless_empty(scaling.min_allowed.clone()),
                max_allowed: unless_empty(scaling.max_allowed.clone()),
            }],
        },
    };
    let metadata = dashboard.metadata();
    Some(Child::new(kinds::VPA, &AddOnObject { metadata, spec }))
}
