//! The `TargetCluster` resource: a cluster's labels and values, and the operator's report on it.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conditions::Conditions;

/// A member's annotations hold the values that it has read, up to three times.
pub const MAX_VALUES: usize = 32;
pub const MAX_VALUE_CHARS: usize = 1024;

/// What fleets know of the cluster, besides its labels.
#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "horizon.openstack.c5c3.io",
    version = "v1alpha1",
    kind = "TargetCluster",
    namespaced,
    status = "TargetClusterStatus",
    doc = "The labels, values and state of the cluster that a registration Secret or an inventory gives this name.",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#,
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.kubernetesVersion"}"#,
    printcolumn = r#"{"name":"Horizons","type":"integer","jsonPath":".status.horizons"}"#,
    printcolumn = r#"{"name":"APIs","type":"string","jsonPath":".status.optionalAPIs"}"#,
    printcolumn = r#"{"name":"Permissions","type":"string","jsonPath":".status.conditions[?(@.type=='PermissionsGranted')].reason"}"#,
    printcolumn = r#"{"name":"Expires","type":"string","jsonPath":".status.credentialExpiry"}"#,
    printcolumn = r#"{"name":"Source","type":"string","jsonPath":".status.source"}"#,
    printcolumn = r#"{"name":"Source-State","type":"string","jsonPath":".status.conditions[?(@.type=='SourceReady')].reason"}"#,
    printcolumn = r#"{"name":"Missing","type":"string","priority":1,"jsonPath":".status.missingPermissions"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
pub struct TargetClusterSpec {
    /// Texts that a fleet's template reads as ${cluster.values.KEY}. Each may have 1024 characters.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = MAX_VALUES, "additionalProperties" = {"type": "string", "maxLength": MAX_VALUE_CHARS}))]
    pub values: BTreeMap<String, String>,
}

/// What the operator knows of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetClusterStatus {
    /// Ready and PermissionsGranted; for a joined cluster TokenRenewing, and for one from an inventory SourceReady.
    #[serde(default)]
    pub conditions: Conditions,
    /// What registers the cluster, as kind/namespace/name. The kind is secret, cluster-api, argocd or cluster-profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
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
    /// The namespaces whose Horizons may use the cluster. Absent if all may.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<Vec<String>>,
    /// Fleets give the cluster no new member, as it is being drained or its inventory says that it is not ready.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unschedulable: bool,
    /// The number of Horizons that name this cluster.
    #[serde(default)]
    pub horizons: i64,
    /// Horizons, as namespace/name, whose children were left on a cluster of this name and await cleaning. At most 20 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_behind: Vec<String>,
    /// This hub's dashboards there, as namespace/name, that no Horizon claims. At most 20 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unclaimed: Vec<String>,
}
