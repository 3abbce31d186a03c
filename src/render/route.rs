//! The HTTPRoute.

use serde_json::json;

use super::{Child, Dashboard, PORT};
use crate::{api::non_empty, meta::kinds};

impl Dashboard<'_> {
    pub fn route(&self) -> Option<Child> {
        let gateway = self.spec.gateway.as_ref()?;
        let parent = &gateway.parent_ref;
        let path = gateway.path.as_deref().unwrap_or_default();
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
        let spec = json!({
            "parentRefs": [{
                "name": parent.name,
                "namespace": non_empty(&parent.namespace),
                "sectionName": non_empty(&parent.section_name),
            }],
            "hostnames": self.with_hostnames([&gateway.hostname]),
            "rules": [{
                "matches": [{"path": {"type": "PathPrefix", "value": path}}],
                "timeouts": gateway.timeout_seconds.map(|seconds| json!({"request": format!("{seconds}s")})),
                "backendRefs": [{"kind": "Service", "name": self.name(), "port": PORT}],
            }],
        });
        Some(
            self.namesake(kinds::ROUTE, spec)
                .annotated(&gateway.annotations),
        )
    }
}
