//! The Service and the PodDisruptionBudget.

use serde_json::json;

use super::{Child, Dashboard, PORT, labels};
use crate::api::kinds;

impl Dashboard<'_> {
    pub fn service(&self) -> Child {
        let spec = json!({
            "type": "ClusterIP",
            "selector": labels::selector(self.name()),
            "ports": [{"protocol": "TCP", "port": PORT, "targetPort": PORT}],
        });
        self.namesake(kinds::SERVICE, spec)
    }

    pub fn disruption_budget(&self) -> Child {
        // Keeping a lone pod available would block every drain.
        let bound = if self.spec.min_replicas() > 1 { "minAvailable" } else { "maxUnavailable" };
        let selector = json!({
            "matchLabels": labels::selector(self.name()),
            "matchExpressions": [{"key": "batch.kubernetes.io/job-name", "operator": "DoesNotExist"}],
        });
        self.namesake(kinds::PDB, json!({bound: 1, "selector": selector}))
    }
}
