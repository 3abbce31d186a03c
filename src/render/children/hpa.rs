//! The HorizontalPodAutoscaler.

use k8s_openapi::api::autoscaling::v2::{
    CrossVersionObjectReference, HorizontalPodAutoscaler, HorizontalPodAutoscalerBehavior,
    HorizontalPodAutoscalerSpec, MetricSpec, MetricTarget, ResourceMetricSource,
};

use crate::{
    api::{horizon::ScalingTarget, validate::Scaling},
    meta::kinds,
    render::{child::Child, dashboard::Dashboard},
};

pub fn render(dashboard: &Dashboard) -> Option<Child> {
    let Scaling::Horizontal(scaling) = dashboard.spec.scaling else {
        return None;
    };
    let behavior = scaling
        .behavior
        .as_ref()
        .map(|given| HorizontalPodAutoscalerBehavior {
            scale_up: given.scale_up.clone(),
            scale_down: given.scale_down.clone(),
        });
    let autoscaler = HorizontalPodAutoscaler {
        metadata: dashboard.metadata(),
        spec: Some(HorizontalPodAutoscalerSpec {
            scale_target_ref: deployment_reference(dashboard),
            min_replicas: Some(dashboard.spec.min_replicas()),
            max_replicas: scaling.max_replicas,
            metrics: Some(scaling.targets().map(|target| metric(&target)).collect()),
            behavior,
        }),
        status: None,
    };
    Some(Child::new(kinds::HPA, &autoscaler))
}

pub fn deployment_reference(dashboard: &Dashboard) -> CrossVersionObjectReference {
    CrossVersionObjectReference {
        api_version: Some(kinds::DEPLOYMENT.api_version.into()),
        kind: kinds::DEPLOYMENT.name.into(),
        name: dashboard.name().into(),
    }
}

fn metric(target: &ScalingTarget) -> MetricSpec {
    MetricSpec {
        type_: "Resource".into(),
        resource: Some(ResourceMetricSource {
            name: target.resource.into(),
            target: MetricTarget {
                type_: "Utilization".into(),
                average_utilization: Some(target.percent),
                ..Default::default()
            },
        }),
        ..Default::default()
    }
}
