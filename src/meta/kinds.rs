//! The kinds of Kubernetes and its add-ons that the operator reads or writes.

use std::fmt::{self, Display};

use super::key::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub name: &'static str,
    pub plural: &'static str,
    pub api_version: &'static str,
}

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub const CRD: Kind = Kind::new(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "customresourcedefinitions",
);
pub const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap", "configmaps");
pub const SECRET: Kind = Kind::new("v1", "Secret", "secrets");
pub const SERVICE: Kind = Kind::new("v1", "Service", "services");
pub const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment", "deployments");
pub const PDB: Kind = Kind::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
pub const HPA: Kind = Kind::new(
    "autoscaling/v2",
    "HorizontalPodAutoscaler",
    "horizontalpodautoscalers",
);
pub const VPA: Kind = Kind::new(
    "autoscaling.k8s.io/v1",
    "VerticalPodAutoscaler",
    "verticalpodautoscalers",
);
pub const ROUTE: Kind = Kind::new("gateway.networking.k8s.io/v1", "HTTPRoute", "httproutes");
pub const NETWORK_POLICY: Kind =
    Kind::new("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies");

pub const INGRESS: Kind = Kind::new("networking.k8s.io/v1", "Ingress", "ingresses");

pub const JOB: Kind = Kind::new("batch/v1", "Job", "jobs");

pub const POD: Kind = Kind::new("v1", "Pod", "pods");
pub const REPLICA_SET: Kind = Kind::new("apps/v1", "ReplicaSet", "replicasets");
pub const CONTROLLER_REVISION: Kind =
    Kind::new("apps/v1", "ControllerRevision", "controllerrevisions");
pub const SECRET_STORE: Kind = Kind::new("external-secrets.io/v1", "SecretStore", "secretstores");
pub const CLUSTER_SECRET_STORE: Kind = Kind::new(
    "external-secrets.io/v1",
    "ClusterSecretStore",
    "clustersecretstores",
);
pub const EVENT: Kind = Kind::new("v1", "Event", "events");
pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease", "leases");
pub const MUTATING_WEBHOOKS: Kind = Kind::new(
    ADMISSION,
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
);
pub const VALIDATING_WEBHOOKS: Kind = Kind::new(
    ADMISSION,
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
);
pub const NAMESPACE: Kind = Kind::new("v1", "Namespace", "namespaces");
pub const PRIORITY_CLASS: Kind =
    Kind::new("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");
pub const SERVICE_ACCOUNT: Kind = Kind::new("v1", "ServiceAccount", "serviceaccounts");
pub const ROLE: Kind = Kind::new(RBAC, "Role", "roles");
pub const ROLE_BINDING: Kind = Kind::new(RBAC, "RoleBinding", "rolebindings");
pub const CLUSTER_ROLE: Kind = Kind::new(RBAC, "ClusterRole", "clusterroles");
pub const CLUSTER_ROLE_BINDING: Kind = Kind::new(RBAC, "ClusterRoleBinding", "clusterrolebindings");
pub const ACCESS_REVIEW: Kind = Kind::new(
    "authorization.k8s.io/v1",
    "SelfSubjectAccessReview",
    "selfsubjectaccessreviews",
);
pub const SELF_REVIEW: Kind = Kind::new(
    "authentication.k8s.io/v1",
    "SelfSubjectReview",
    "selfsubjectreviews",
);
pub const RULES_REVIEW: Kind = Kind::new(
    "authorization.k8s.io/v1",
    "SelfSubjectRulesReview",
    "selfsubjectrulesreviews",
);

/// The kinds that only some clusters serve.
pub const OPTIONAL: [Kind; 4] = [ROUTE, VPA, SECRET_STORE, CLUSTER_SECRET_STORE];

impl Kind {
    pub const fn new(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self {
            name,
            plural,
            api_version,
        }
    }

    /// Empty for the core group.
    pub fn group(self) -> &'static str {
        self.api_version
            .split_once('/')
            .map_or("", |(group, _)| group)
    }

    /// The URL path of the collection.
    pub fn path(self, scope: &Scope) -> String {
        let root = if self.group().is_empty() {
            "api"
        } else {
            "apis"
        };
        let (version, plural) = (self.api_version, self.plural);
        match scope {
            Scope::Cluster => format!("/{root}/{version}/{plural}"),
            Scope::Namespace(name) => format!("/{root}/{version}/namespaces/{name}/{plural}"),
        }
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
