//! The CRDs of kinds that a cluster may lack.
//!
//! They accept anything, unless `THIRD_PARTY_CRDS` names a folder of the real ones.

use serde_json::json;

use crate::api::{Api, api_version, is_cluster_scoped, name_of, object, plural};

pub async fn install(target: &Api, kind: &str) {
    let (group, version) = api_version(kind).split_once('/').unwrap();
    let name = format!("{}.{group}", plural(kind));
    let files = std::env::var_os("THIRD_PARTY_CRDS")
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let files = files.map(|file| file.unwrap().path()).filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "yaml")
    });
    let real = files
        .flat_map(|path| crate::documents(&crate::process::read(&path)))
        .find(|crd| name_of(crd) == name);
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": group,
        "names": {"kind": kind, "plural": plural(kind)},
        "scope": if is_cluster_scoped(kind) { "Cluster" } else { "Namespaced" },
        "versions": [{"name": version, "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}],
    });
    let metadata = json!({"annotations": {"api-approved.kubernetes.io": "unapproved, for tests"}});
    target
        .install_crds(&[real.unwrap_or(object(
            "CustomResourceDefinition",
            &name,
            json!({"metadata": metadata, "spec": spec}),
        ))])
        .await;
}
