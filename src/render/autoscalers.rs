//! The HorizontalPodAutoscaler and the VerticalPodAutoscaler.

use serde_json::{Value, json};

use super::{Child, Dashboard, unless_empty};
use crate::meta::kinds;

impl Dashboard<'_> {
    pub fn hpa(&self) -> Option<Child> {
        let scaling = self.spec.autoscaling.as_ref()?;
        let metrics = scaling.targets().map(|target| {
            let aim = json!({"type": "Utilization", "averageUtilization": target.percent});
            json!({"type": "Resource", "resource": {"name": target.resource, "target": aim}})
        });
        let spec = json!({
            "scaleTargetRef": self.deployment_ref(),
            "minReplicas": self.spec.min_replicas(),
            "maxReplicas": scaling.max_replicas,
            "metrics": metrics.collect::<Value>(),
            "behavior": scaling.behavior,
        });
        Some(self.namesake(kinds::HPA, spec))
    }

    pub fn vpa(&self) -> Option<Child> {
        let scaling = self.spec.deployment.vertical_autoscaling.as_ref()?;
        let spec = json!({
            "targetRef": self.deployment_ref(),
            "updatePolicy": {"updateMode": scaling.update_mode, "minReplicas": scaling.min_replicas},
            "resourcePolicy": {"containerPolicies": [{
                "containerName": "*",
                "controlledValues": "RequestsOnly",
                "controlledResources": ["cpu", "memory"],
                "minAllowed": unless_empty(&scaling.min_allowed),
                "maxAllowed": unless_empty(&scaling.max_allowed),
            }]},
        });
        Some(self.namesake(kinds::VPA, spec))
    }

    fn deployment_ref(&self) -> Value {
        json!({"apiVersion": kinds::DEPLOYMENT.api_version, "kind": kinds::DEPLOYMENT.name, "name": self.name()})
    }
}
