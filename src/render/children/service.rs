//! The Service.

use k8s_openapi::{
    api::core::v1::{Service, ServicePort, ServiceSpec},
    apimachinery::pkg::util::intstr::IntOrString,
};

use crate::{
    meta::kinds,
    render::{child::Child, dashboard::Dashboard, exposure::PORT, labels},
};

pub fn render(dashboard: &Dashboard) -> Child {
    let given = dashboard.spec.service.as_ref();
    let annotations = given.map(|given| given.annotations.clone());
    let type_ = given.and_then(|given| given.type_.as_deref());
    let service = Service {
        metadata: dashboard.annotated_metadata(annotations.unwrap_or_default()),
        spec: Some(ServiceSpec {
            type_: Some(type_.unwrap_or("ClusterIP").into()),
            selector: Some(labels::selector(dashboard.name())),
            ports: Some(vec![ServicePort {
                protocol: Some("TCP".into()),
                port: PORT.into(),
                target_port: Some(IntOrString::Int(PORT.into())),
                app_protocol: dashboard.spec.tls.as_ref().map(|_| "https".into()),
                ..Default::default()
            }]),
            ..Default::default()
        }),
        status: None,
    };
    Child::new(kinds::SERVICE, &service)
}
