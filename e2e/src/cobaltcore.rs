//! A stand-in for the CobaltCore operator: its chart, its CRD, and what it leaves on a cluster.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::{
    api::{Api, name_of, object},
    documents, merged, operator,
    process::{Sandbox, read},
    repository, text,
};

const MANAGER: &str = "cobaltcore-operator";
pub const SETTINGS_HASH: &str = "c0ba17c0";

/// The fields that its types have, by their place in the spec.
const FIELDS: [(&str, &str); 3] = [
    (
        "",
        "autoscaling cache deployment extraConfig gateway image keystoneEndpoint logging networkPolicy secretKeyRef targetClusterRef",
    ),
    ("deployment", "replicas resources"),
    ("cache", "backend clusterRef servers"),
];

/// It knows none of our fields, in the spec or in the status.
pub fn crd() -> Value {
    let any = json!({"x-kubernetes-preserve-unknown-fields": true});
    let only = |names: &str| {
        let properties: Value = names.split(' ').map(|name| (name, any.clone())).collect();
        json!({"type": "object", "properties": properties})
    };
    let schema = json!({"type": "object", "properties": {"spec": only(FIELDS[0].1), "status": only("conditions endpoint observedGeneration")}});
    let version = json!({"name": "v1alpha1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}}});
    let spec = json!({"group": "horizon.openstack.c5c3.io", "scope": "Namespaced", "names": {"kind": "Horizon", "plural": "horizons"}, "versions": [version]});
    object(
        "CustomResourceDefinition",
        "horizons.horizon.openstack.c5c3.io",
        json!({"spec": spec}),
    )
}

pub fn chart(sandbox: &Sandbox) -> PathBuf {
    let folder = sandbox.folder.join("cobaltcore");
    for part in ["crds", "templates"] {
        fs::create_dir_all(folder.join(part)).expect("a folder");
    }
    for file in ["Chart.yaml", "values.yaml", "templates/all.yaml"] {
        let content = read(&repository("e2e/fixtures/cobaltcore-chart").join(file));
        sandbox.write(&format!("cobaltcore/{file}"), content);
    }
    sandbox.write("cobaltcore/crds/horizon.yaml", crd().to_string());
    folder
}

/// A spec as it comes back from a client that has only CobaltCore's types.
pub fn through_its_types(mut spec: Value) -> Value {
    for (block, known) in FIELDS {
        let fields = if block.is_empty() {
            Some(&mut spec)
        } else {
            spec.get_mut(block)
        };
        if let Some(fields) = fields.and_then(Value::as_object_mut) {
            fields.retain(|name, _| known.split(' ').any(|field| field == name));
        }
    }
    spec
}

/// One pass of its operator over a stored Horizon, whose children go to `site`.
pub async fn reconcile(hub: &Api, site: &Api, horizon: &Value, key_hash: &str) {
    let (name, metadata) = (name_of(horizon), &horizon["metadata"]);
    let manifest = object(
        "Horizon",
        name,
        json!({"metadata": {"namespace": hub.namespace}, "spec": horizon["spec"]}),
    );
    let manifest = merged(
        manifest,
        json!({"spec": {"deployment": {"templateVersion": 1}}}),
    );
    let settings = format!("{name}-config-{SETTINGS_HASH}");
    for mut child in documents(&operator::cli("render -f -", manifest.to_string()).ok()) {
        if horizon["spec"]["targetClusterRef"].is_null() {
            child["metadata"]["ownerReferences"] = json!([{"apiVersion": horizon["apiVersion"], "kind": "Horizon", "name": name, "uid": metadata["uid"], "controller": true}]);
        }
        match text(&child["kind"]) {
            "ConfigMap" => {
                child["metadata"]["name"] = settings.as_str().into();
                site.try_create(&child, "fieldManager=manager").await;
                continue;
            }
            "Deployment" => make_theirs(&mut child, &settings, key_hash),
            "Service" => child["spec"]["selector"]["app.kubernetes.io/component"] = "api".into(),
            _ => {}
        }
        site.try_apply_as(MANAGER, &child)
            .await
            .ok()
            .expect("the child is applied");
    }
    let generation = &metadata["generation"];
    let conditions = [("DeploymentReady", "DeploymentReady"), ("Ready", "AllReady")].map(|(type_, reason)| {
        json!({"type": type_, "status": "True", "reason": reason, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": generation})
    });
    let status = json!({"observedGeneration": generation, "conditions": conditions, "earlierTemplate": null, "templateVersion": null});
    hub.merge(
        "Horizon",
        &format!("{name}/status"),
        json!({"status": status}),
    )
    .await;
}

fn make_theirs(deployment: &mut Value, settings: &str, key_hash: &str) {
    let labels = deployment["metadata"]["labels"].clone();
    let template = &mut deployment["spec"]["template"];
    template["metadata"] =
        json!({"labels": labels, "annotations": {"horizon.c5c3.io/secret-key-hash": key_hash}});
    template["spec"]["volumes"] = json!([{"name": "config", "configMap": {"name": settings}}]);
    let container = &mut template["spec"]["containers"][0];
    let differences = json!({
        "command": ["uwsgi", "--http", ":8080", "--module", "openstack_dashboard.wsgi"],
        "imagePullPolicy": "IfNotPresent",
        "resources": null,
        "startupProbe": {"timeoutSeconds": null},
        "volumeMounts": [container["volumeMounts"][0]],
    });
    *container = merged(container.take(), differences);
}
