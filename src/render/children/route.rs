//! The Gateway API's HTTPRoute.

use serde::Serialize;

use crate::{
    api::non_empty,
    meta::kinds,
    render::{
        child::{AddOnObject, Child},
        dashboard::Dashboard,
        exposure::{self, PORT},
    },
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Spec<'a> {
    parent_refs: [ParentRef<'a>; 1],
    hostnames: Vec<String>,
    rules: [Rule<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ParentRef<'a> {
    name: &'a str,
    namespace: Option<&'a str>,
    section_name: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rule<'a> {
    matches: [Match; 1],
    timeouts: Option<Timeouts>,
    backend_refs: [BackendRef<'a>; 1],
}

#[derive(Serialize)]
struct Match {
    path: PathMatch,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "value")]
enum PathMatch {
    PathPrefix(String),
}

#[derive(Serialize)]
struct Timeouts {
    request: String,
}

#[derive(Serialize)]
struct BackendRef<'a> {
    kind: &'static str,
    name: &'a str,
    port: u16,
}

pub fn render(dashboard: &Dashboard) -> Option<Child> {
    let gateway = dashboard.spec.gateway.as_ref()?;
    let parent = &gateway.parent_ref;
    let prefix = match &dashboard.spec.path_prefix {
        Some(_) => exposure::routed_path(&dashboard.spec),
        None => gateway.path(),
    };
    let spec = Spec {
        parent_refs: [ParentRef {
            name: &parent.name,
            namespace: non_empty(&parent.namespace),
            section_name: non_empty(&parent.section_name),
        }],
        hostnames: exposure::hostnames(&dashboard.spec, &[&gateway.hostname]),
        rules: [Rule {
            matches: [Match {
                path: PathMatch::PathPrefix(prefix),
            }],
            timeouts: gateway.timeout_seconds.map(|seconds| Timeouts {
                request: format!("{seconds}s"),
            }),
            backend_refs: [BackendRef {
                kind: kinds::SERVICE.name,
                name: dashboard.name(),
                port: PORT,
            }],
        }],
    };
    let metadata = dashboard.annotated_metadata(gateway.annotations.clone());
    Some(Child::new(kinds::ROUTE, &AddOnObject { metadata, spec }))
}
