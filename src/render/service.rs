//! The Service and the PodDisruptionBudget.

use serde_json::json;

use super::{Child, Dashboard, PORT, labels};
use crate::meta::kinds;

impl Dashboard<'_> {
    pub fn service(&self) -> Child {
        let given = self.spec.service.as_ref();
        let spec = json!({
            "type": given.and_then(|service| service.type_.as_deref()).unwrap_or("ClusterIP"),
            "selector": labels::selector(self.name()),
            "ports": [{"protocol": "TCP", "port": PORT, "targetPort": PORT, "appProtocol": self.spec.tls.as_ref().map(|_| "https")}],
        });
        self.namesake(kinds::SERVICE, spec)
            .annotated(given.map_or(&crate::meta::Labels::new(), |service| &service.annotations))
    }

    pub fn disruption_budget(&self) -> Child {
        // Keeping a lone pod available would block every drain.
        let bound = if self.spec.min_replicas() > 1 {
            "minAvailable"
        } else {
            "maxUnavailable"
        };
        let selector = json!({
            "matchLabels": labels::selector(self.name()),
            "matchExpressions": [{"key": "batch.kubernetes.io/job-name", "operator": "DoesNotExist"}],
        });
        let mut spec = self
            .spec
            .pod_disruption_budget
            .as_ref()
            .map_or(json!({bound: 1}), |given| json!(given));
        spec["selector"] = selector;
        self.namesake(kinds::PDB, spec)
    }
}
