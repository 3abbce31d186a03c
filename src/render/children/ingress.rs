//! The Ingress.

use k8s_openapi::api::networking::v1::{
    HTTPIngressPath, HTTPIngressRuleValue, Ingress, IngressBackend, IngressRule,
    IngressServiceBackend, IngressSpec, IngressTLS, ServiceBackendPort,
};

use crate::{
    api::{Reference, non_empty},
    meta::kinds,
    render::{
        child::Child,
        dashboard::Dashboard,
        exposure::{self, PORT},
    },
};

pub fn render(dashboard: &Dashboard) -> Option<Child> {
    let given = dashboard.spec.ingress.as_ref()?;
    let hosts = exposure::hostnames(&dashboard.spec, &[&given.hostname]);
    let tls = given.tls.as_ref().map(|tls| IngressTLS {
        hosts: Some(hosts.clone()),
        secret_name: Some(
            dashboard
                .inputs
                .name_of(&Reference::secret(&tls.secret_name)),
        ),
    });
    let ingress = Ingress {
        metadata: dashboard.annotated_metadata(given.annotations.clone()),
        spec: Some(IngressSpec {
            ingress_class_name: non_empty(&given.class_name).map(Into::into),
            rules: Some(
                hosts
                    .into_iter()
                    .map(|host| rule(dashboard, host))
                    .collect(),
            ),
            tls: tls.map(|tls| vec![tls]),
            default_backend: None,
        }),
        status: None,
    };
    Some(Child::new(kinds::INGRESS, &ingress))
}

fn rule(dashboard: &Dashboard, host: String) -> IngressRule {
    let service = IngressServiceBackend {
        name: dashboard.name().into(),
        port: Some(ServiceBackendPort {
            number: Some(PORT.into()),
            name: None,
        }),
    };
    let everything = HTTPIngressPath {
        path: Some(exposure::routed_path(&dashboard.spec)),
        path_type: "Prefix".into(),
        backend: IngressBackend {
            service: Some(service),
            resource: None,
        },
    };
    IngressRule {
        host: Some(host),
        http: Some(HTTPIngressRuleValue {
            paths: vec![everything],
        }),
    }
}
