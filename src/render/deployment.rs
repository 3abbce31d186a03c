//! The Deployment and its pod template. Any change to the template restarts every dashboard of
//! the fleet, so golden files pin it.

use serde_json::{Value, json};

use super::{Child, Dashboard, Inputs, container::USER_ID, labels, unless_empty, with_spec};
use crate::{api::non_empty, meta::kinds};

/// A pod annotation, so that a new key rolls the pods.
const KEY_HASH: &str = "horizon.c5c3.io/secret-key-hash";
const REFERENCES_HASH: &str = "horizon.c5c3.io/references-hash";

impl Dashboard<'_> {
    /// Without `replicas`, the count is left to whoever owns it.
    pub fn deployment(&self, config_map: &str, inputs: &Inputs, replicas: Option<i32>) -> Child {
        let mut spec = json!({
            "replicas": replicas,
            "selector": {"matchLabels": labels::selector(self.name())},
            "strategy": self.strategy(),
            "template": {
                "metadata": {
                    "labels": self.spec.deployment.pod_labels.clone().into_iter().chain(labels::workload(self.name())).collect::<crate::meta::Labels>(),
                    "annotations": unless_empty(&self.pod_annotations(inputs)),
                },
            },
        });
        // Moved in, as `json!` would copy it.
        spec["template"]["spec"] = self.pod(config_map, inputs);
        self.child(
            kinds::DEPLOYMENT,
            self.name().into(),
            labels::workload(self.name()),
            with_spec(spec),
        )
    }

    fn strategy(&self) -> Value {
        let Some(given) = &self.spec.deployment.strategy else {
            return json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}});
        };
        let mut given = given.clone();
        // An apply can't remove what the server defaulted, which would block a later Recreate.
        if given.type_.as_deref() != Some("Recreate") {
            given.rolling_update.get_or_insert_default();
        }
        json!(given)
    }

    fn pod_annotations(&self, inputs: &Inputs) -> crate::meta::Labels {
        let hashes = [
            (KEY_HASH, &inputs.key_hash),
            (REFERENCES_HASH, &inputs.references_hash),
        ];
        let hashes = hashes
            .into_iter()
            .filter_map(|(name, hash)| Some((name.into(), hash.clone()?)));
        self.spec
            .deployment
            .pod_annotations
            .clone()
            .into_iter()
            .chain(hashes)
            .collect()
    }

    fn pod(&self, config_map: &str, inputs: &Inputs) -> Value {
        let workload = &self.spec.deployment;
        let volumes = [
            json!({"name": "config", "configMap": {"name": config_map}}),
            // Django spools uploads here; the root is read-only. It must hold a whole image.
            json!({"name": "tmp", "emptyDir": {"sizeLimit": "10Gi"}}),
        ];
        let pull_secrets = self
            .spec
            .image_pull_secrets
            .iter()
            .map(|secret| json!({"name": inputs.name_of(kinds::SECRET, &secret.name)}));
        let mut pod = json!({
            "securityContext": {"fsGroup": USER_ID},
            "terminationGracePeriodSeconds": workload.grace_seconds(),
            "priorityClassName": non_empty(&workload.priority_class_name),
            "nodeSelector": unless_empty(&workload.node_selector),
            "tolerations": workload.tolerations,
            "affinity": workload.affinity,
            "topologySpreadConstraints": self.spread(),
            "volumes": volumes.into_iter().chain(self.file_volumes(inputs).0).collect::<Value>(),
            "imagePullSecrets": pull_secrets.collect::<Value>(),
        });
        pod["containers"] = vec![self.container(inputs)].into();
        pod
    }

    fn spread(&self) -> Value {
        if let Some(given) = &self.spec.deployment.topology_spread_constraints {
            return json!(given);
        }
        let across = |topology| {
            json!({
                "topologyKey": topology,
                "maxSkew": 1,
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": labels::selector(self.name())},
            })
        };
        json!(["topology.kubernetes.io/zone", "kubernetes.io/hostname"].map(across))
    }
}
