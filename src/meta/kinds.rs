//! Every kind of object that the operator reads or writes, and how one is addressed.

use std::{
    fmt::{self, Display},
    sync::Arc,
};

use crate::api::API_VERSION;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub name: &'static str,
    pub plural: &'static str,
    pub api_version: &'static str,
}

const fn kind(api_version: &'static str, name: &'static str, plural: &'static str) -> Kind {
    Kind {
        name,
        plural,
        api_version,
    }
}

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub const HORIZON: Kind = kind(API_VERSION, "Horizon", "horizons");
pub const FLEET: Kind = kind(API_VERSION, "HorizonFleet", "horizonfleets");
pub const TARGET_CLUSTER: Kind = kind(API_VERSION, "TargetCluster", "targetclusters");

pub const CONFIG_MAP: Kind = kind("v1", "ConfigMap", "configmaps");
pub const SECRET: Kind = kind("v1", "Secret", "secrets");
pub const SERVICE: Kind = kind("v1", "Service", "services");
pub const DEPLOYMENT: Kind = kind("apps/v1", "Deployment", "deployments");
pub const PDB: Kind = kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
pub const HPA: Kind = kind(
    "autoscaling/v2",
    "HorizontalPodAutoscaler",
    "horizontalpodautoscalers",
);
pub const VPA: Kind = kind(
    "autoscaling.k8s.io/v1",
    "VerticalPodAutoscaler",
    "verticalpodautoscalers",
);
pub const ROUTE: Kind = kind("gateway.networking.k8s.io/v1", "HTTPRoute", "httproutes");
pub const NETWORK_POLICY: Kind = kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies");

pub const INGRESS: Kind = kind("networking.k8s.io/v1", "Ingress", "ingresses");

pub const POD: Kind = kind("v1", "Pod", "pods");
pub const REPLICA_SET: Kind = kind("apps/v1", "ReplicaSet", "replicasets");
pub const SECRET_STORE: Kind = kind("external-secrets.io/v1", "SecretStore", "secretstores");
pub const CLUSTER_SECRET_STORE: Kind = kind(
    "external-secrets.io/v1",
    "ClusterSecretStore",
    "clustersecretstores",
);
pub const EVENT: Kind = kind("v1", "Event", "events");
pub const LEASE: Kind = kind("coordination.k8s.io/v1", "Lease", "leases");
pub const MUTATING_WEBHOOKS: Kind = kind(
    ADMISSION,
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
);
pub const VALIDATING_WEBHOOKS: Kind = kind(
    ADMISSION,
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
);
pub const NAMESPACE: Kind = kind("v1", "Namespace", "namespaces");
pub const PRIORITY_CLASS: Kind = kind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");
pub const SERVICE_ACCOUNT: Kind = kind("v1", "ServiceAccount", "serviceaccounts");
pub const ROLE: Kind = kind(RBAC, "Role", "roles");
pub const ROLE_BINDING: Kind = kind(RBAC, "RoleBinding", "rolebindings");
pub const CLUSTER_ROLE: Kind = kind(RBAC, "ClusterRole", "clusterroles");
pub const CLUSTER_ROLE_BINDING: Kind = kind(RBAC, "ClusterRoleBinding", "clusterrolebindings");
pub const RULES_REVIEW: Kind = kind(
    "authorization.k8s.io/v1",
    "SelfSubjectRulesReview",
    "selfsubjectrulesreviews",
);

/// The kinds that a Horizon can own, in the order of their deletion: traffic first, mounts last.
pub const CHILDREN: [Kind; 10] = [
    ROUTE,
    INGRESS,
    HPA,
    VPA,
    DEPLOYMENT,
    SERVICE,
    PDB,
    NETWORK_POLICY,
    CONFIG_MAP,
    SECRET,
];

/// The children of every Horizon.
pub const ALWAYS_MADE: [Kind; 4] = [CONFIG_MAP, DEPLOYMENT, SERVICE, PDB];

/// The kinds that only some clusters serve.
pub const OPTIONAL: [Kind; 4] = [ROUTE, VPA, SECRET_STORE, CLUSTER_SECRET_STORE];

impl Kind {
    /// Empty for the core group.
    pub fn group(self) -> &'static str {
        self.api_version
            .split_once('/')
            .map_or("", |(group, _)| group)
    }

    /// The path of the collection: of one namespace, or of the whole cluster if that is empty.
    pub fn path(self, namespace: &str) -> String {
        let root = if self.group().is_empty() {
            "api"
        } else {
            "apis"
        };
        let scope = if namespace.is_empty() {
            ""
        } else {
            "/namespaces/"
        };
        format!(
            "/{root}/{}{scope}{namespace}/{}",
            self.api_version, self.plural
        )
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// An object's namespace and name. The namespace is empty for a cluster-scoped object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    /// Another object of the same namespace.
    pub fn sibling(&self, name: &str) -> Self {
        Self {
            namespace: self.namespace.clone(),
            name: name.into(),
        }
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{}{separator}{}", self.namespace, self.name)
    }
}
