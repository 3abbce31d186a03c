//! The CRDs, generated from the types.

use kube::CustomResourceExt;
use serde_json::{Map, Value, json};

use super::{
    decision::RolloutDecision, fleet::HorizonFleet, horizon::Horizon, target_cluster::TargetCluster,
};
use crate::meta::{labels, limits::NAME_CHARS};

const QUANTITY_PATTERN: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$";

/// Deleting a CRD deletes every object of its kind, so Helm, Argo CD and Flux are each told not to.
const KEEP: [(&str, &str); 3] = [
    ("helm.sh/resource-policy", "keep"),
    (
        "argocd.argoproj.io/sync-options",
        "Prune=false,Delete=false",
    ),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
];

/// Fields of Kubernetes' own types. Their insides lose their long descriptions, which keeps the
/// CRD small enough for a client-side apply.
pub(super) const CORE_FIELDS: [&str; 14] = [
    "additionalEgress",
    "affinity",
    "clusterSelector",
    "conditions",
    "namespaceSelector",
    "podSecurityContext",
    "podSelector",
    "resources",
    "scaleDown",
    "scaleUp",
    "securityContext",
    "strategy",
    "tolerations",
    "topologySpreadConstraints",
];

/// Fields that name an object, or a key of one, wherever they are.
const NAMES: [&str; 7] = [
    "className",
    "key",
    "name",
    "namespace",
    "priorityClassName",
    "secretName",
    "sectionName",
];

pub fn all() -> Vec<Value> {
    let mut crds = vec![generate::<Horizon>(), generate::<HorizonFleet>()];
    // So that Flux doesn't take an object without a status for a finished one.
    for crd in &mut crds {
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]["default"] =
            json!({"observedGeneration": -1});
    }
    crds.extend([generate::<TargetCluster>(), generate::<RolloutDecision>()]);
    for crd in &mut crds {
        crd["metadata"]["annotations"] = json!(labels::of(KEEP));
    }
    crds
}

pub fn schema_of(crd: &Value) -> &Value {
    &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
}

pub fn generate<K: CustomResourceExt>() -> Value {
    let mut crd = json!(K::crd());
    if let Some(names) = crd["spec"]["names"].as_object_mut() {
        names.retain(|_, value| value != &json!([]));
    }
    if let Some(root) = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].as_object_mut() {
        root.remove("required");
        root.remove("title");
        tidy(root, Origin::Ours);
    }
    crd
}

/// Whose type a part of the schema describes.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Ours,
    /// One of `CORE_FIELDS`, which keeps the description that we gave it.
    CoreField,
    InsideCoreField,
}

impl Origin {
    fn of_items(self) -> Self {
        if self == Self::Ours {
            self
        } else {
            Self::InsideCoreField
        }
    }

    fn of_field(self, name: &str) -> Self {
        if self == Self::Ours && CORE_FIELDS.contains(&name) {
            Self::CoreField
        } else {
            self.of_items()
        }
    }
}

fn tidy(schema: &mut Map<String, Value>, origin: Origin) {
    let description = schema
        .get("description")
        .and_then(Value::as_str)
        .unwrap_or_default();
    let is_quantity = description.starts_with("Quantity is");
    if is_quantity {
        schema.insert("pattern".into(), QUANTITY_PATTERN.into());
    }
    if origin == Origin::InsideCoreField || is_quantity {
        schema.remove("description");
    }
    // A null means "unset" and is dropped by the API server, except in a free-form value.
    if schema.contains_key("type") || schema.contains_key("x-kubernetes-int-or-string") {
        schema.remove("nullable");
    }
    // An empty map or list is Rust's default, not one to store.
    if schema
        .get("default")
        .is_some_and(|default| default.is_object() || default.is_array())
    {
        schema.remove("default");
    }
    for bound in ["minimum", "maximum"] {
        if let Some(number) = schema.get(bound).and_then(Value::as_f64) {
            #[expect(
                clippy::cast_possible_truncation,
                reason = "our bounds are small and whole"
            )]
            let whole = number as i64;
            schema.insert(bound.into(), whole.into());
        }
    }

    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("items" | "additionalProperties", Value::Object(inner)) => {
                tidy(inner, origin.of_items());
            }
            ("properties", Value::Object(fields)) => {
                for (name, field) in fields {
                    let Some(field) = field.as_object_mut() else {
                        continue;
                    };
                    // This one quantity has a description of its own, so is not recognised above.
                    if name == "tolerance" {
                        field.insert("pattern".into(), QUANTITY_PATTERN.into());
                    }
                    if origin == Origin::Ours
                        && NAMES.contains(&name.as_str())
                        && field.get("type") == Some(&json!("string"))
                    {
                        field.entry("maxLength").or_insert(NAME_CHARS.into());
                    }
                    tidy(field, origin.of_field(name));
                }
            }
            _ => {}
        }
    }
}
