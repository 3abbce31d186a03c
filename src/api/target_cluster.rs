//! The `TargetCluster` resource: the operator's report on one registration.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conditions::Conditions;

/// Empty: the registration Secret is the source.
#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "horizon.openstack.c5c3.io",
    version = "v1alpha1",
    kind = "TargetCluster",
    namespaced,
    status = "TargetClusterStatus",
    doc = "A read-only report on the registration Secret of the same name.",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#,
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.kubernetesVersion"}"#,
    printcolumn = r#"{"name":"Horizons","type":"integer","jsonPath":".status.horizons"}"#,
    printcolumn = r#"{"name":"APIs","type":"string","jsonPath":".status.optionalAPIs"}"#,
    printcolumn = r#"{"name":"Permissions","type":"string","jsonPath":".status.conditions[?(@.type=='PermissionsGranted')].reason"}"#,
    printcolumn = r#"{"name":"Expires","type":"string","jsonPath":".status.credentialExpiry"}"#,
    printcolumn = r#"{"name":"Missing","type":"string","priority":1,"jsonPath":".status.missingPermissions"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
pub struct TargetClusterSpec {}

/// What the operator knows of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetClusterStatus {
    /// Ready, PermissionsGranted and, for a joined cluster, TokenRenewing.
    #[serde(default)]
    pub conditions: Conditions,
    /// The cluster's identity: the UID of its kube-system namespace or, if that can't be read, a hash of its URL.
    #[serde(rename = "clusterID", skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
    /// The API server's version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes_version: Option<String>,
    /// The optional kinds that the cluster serves.
    #[serde(
        rename = "optionalAPIs",
        default,
        skip_serializing_if = "Vec::is_empty"
    )]
    pub optional_apis: Vec<String>,
    /// What the credential may not do, of all that the operator can use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_permissions: Vec<String>,
    /// When the token or client certificate expires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential_expiry: Option<Time>,
    /// The number of Horizons that name this cluster.
    #[serde(default)]
    pub horizons: i64,
    /// Horizons, as namespace/name, whose children were left on a cluster of this name and await cleaning. At most 20 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_behind: Vec<String>,
}
