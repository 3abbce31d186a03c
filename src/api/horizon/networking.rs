//! How traffic reaches the dashboard, and what it may reach.

use std::{collections::BTreeMap, sync::LazyLock};

use k8s_openapi::{
    api::networking::v1::NetworkPolicyEgressRule, apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::TlsSecret;
use crate::{api::schema::rule, meta::names::SUBDOMAIN_PATTERN};

/// The prefix goes into URLs, uWSGI's options and settings as it is.
pub const PATH_PREFIX_PATTERN: &str = r"^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?$";
pub const NO_INGRESS_SOURCE: &str = "at least one ingress source must be specified";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gateway {
    /// The dashboard's public hostname.
    #[schemars(length(min = 1))]
    pub hostname: String,
    /// The Gateway to attach to.
    pub parent_ref: ParentRef,
    /// The path prefix that the route matches, and under which Horizon serves. Default: spec.pathPrefix, or else /.
    pub path: Option<String>,
    /// How long the gateway waits for a request, such as an image upload. Default: the gateway's own.
    #[schemars(range(min = 1, max = 86400))]
    pub timeout_seconds: Option<i32>,
    /// Annotations of the route.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}

impl Gateway {
    /// With a slash at its start.
    pub fn path(&self) -> String {
        let path = self.path.as_deref().unwrap_or_default();
        format!("/{}", path.strip_prefix('/').unwrap_or(path))
    }
}

pub fn is_path_prefix(path: &str) -> bool {
    static PATTERN: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(PATH_PREFIX_PATTERN));
    PATTERN.as_ref().is_ok_and(|pattern| pattern.is_match(path))
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ParentRef {
    /// The Gateway's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The Gateway's namespace. Default: the Horizon's.
    pub namespace: Option<String>,
    /// One listener of the Gateway.
    pub section_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [rule("size(self.ingress) > 0", NO_INGRESS_SOURCE)]))]
pub struct NetworkPolicy {
    /// Who may reach the pods, besides the gateway's and the operator's namespaces.
    pub ingress: Vec<IngressSource>,
    /// URLs of the other OpenStack APIs. Egress to their ports is allowed.
    #[serde(default, rename = "openStackAPIs")]
    pub openstack_apis: Vec<String>,
    /// Egress rules besides those for DNS, Keystone and the cache.
    #[serde(default)]
    pub additional_egress: Vec<NetworkPolicyEgressRule>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IngressSource {
    /// The namespaces that may connect.
    pub namespace_selector: LabelSelector,
    /// The pods in them that may connect. Default: all.
    pub pod_selector: Option<LabelSelector>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ingress {
    /// The dashboard's public hostname.
    #[schemars(length(min = 1, max = 253), pattern(SUBDOMAIN_PATTERN))]
    pub hostname: String,
    /// The IngressClass. Default: the cluster's.
    pub class_name: Option<String>,
    /// Annotations of the Ingress.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// Serves HTTPS. With an issuer's annotation, such as cert-manager's or kubernetes.io/tls-acme, the Ingress doesn't wait for the Secret.
    pub tls: Option<TlsSecret>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Service {
    /// The Service's type. Default: ClusterIP.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["ClusterIP", "NodePort", "LoadBalancer"]))]
    pub type_: Option<String>,
    /// Annotations of the Service.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}
