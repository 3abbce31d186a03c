//! The kinds of Kubernetes and its add-ons that the operator reads or writes.

use std::fmt::{self, Display};

use k8s_openapi::{
    Resource,
    api::{
        admissionregistration, apps, authentication, authorization, autoscaling, batch,
        coordination, core, networking, policy, rbac, scheduling,
    },
};

use super::key::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub name: &'static str,
    pub plural: &'static str,
    pub api_version: &'static str,
}

pub const CRD: Kind = Kind::new(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "customresourcedefinitions",
);
pub const CONFIG_MAP: Kind = Kind::of::<core::v1::ConfigMap>();
pub const SECRET: Kind = Kind::of::<core::v1::Secret>();
pub const SERVICE: Kind = Kind::of::<core::v1::Service>();
pub const DEPLOYMENT: Kind = Kind::of::<apps::v1::Deployment>();
pub const PDB: Kind = Kind::of::<policy::v1::PodDisruptionBudget>();
pub const HPA: Kind = Kind::of::<autoscaling::v2::HorizontalPodAutoscaler>();
pub const VPA: Kind = Kind::new(
    "autoscaling.k8s.io/v1",
    "VerticalPodAutoscaler",
    "verticalpodautoscalers",
);
pub const ROUTE: Kind = Kind::new("gateway.networking.k8s.io/v1", "HTTPRoute", "httproutes");
pub const NETWORK_POLICY: Kind = Kind::of::<networking::v1::NetworkPolicy>();
pub const INGRESS: Kind = Kind::of::<networking::v1::Ingress>();
pub const JOB: Kind = Kind::of::<batch::v1::Job>();
pub const POD: Kind = Kind::of::<core::v1::Pod>();
pub const REPLICA_SET: Kind = Kind::of::<apps::v1::ReplicaSet>();
pub const CONTROLLER_REVISION: Kind = Kind::of::<apps::v1::ControllerRevision>();
pub const SECRET_STORE: Kind = Kind::new("external-secrets.io/v1", "SecretStore", "secretstores");
pub const CLUSTER_SECRET_STORE: Kind = Kind::new(
    "external-secrets.io/v1",
    "ClusterSecretStore",
    "clustersecretstores",
);
pub const EVENT: Kind = Kind::of::<core::v1::Event>();
pub const LEASE: Kind = Kind::of::<coordination::v1::Lease>();
pub const MUTATING_WEBHOOKS: Kind =
    Kind::of::<admissionregistration::v1::MutatingWebhookConfiguration>();
pub const VALIDATING_WEBHOOKS: Kind =
    Kind::of::<admissionregistration::v1::ValidatingWebhookConfiguration>();
pub const NAMESPACE: Kind = Kind::of::<core::v1::Namespace>();
pub const INGRESS_CLASS: Kind = Kind::of::<networking::v1::IngressClass>();
pub const PRIORITY_CLASS: Kind = Kind::of::<scheduling::v1::PriorityClass>();
pub const SERVICE_ACCOUNT: Kind = Kind::of::<core::v1::ServiceAccount>();
pub const ROLE: Kind = Kind::of::<rbac::v1::Role>();
pub const ROLE_BINDING: Kind = Kind::of::<rbac::v1::RoleBinding>();
pub const CLUSTER_ROLE: Kind = Kind::of::<rbac::v1::ClusterRole>();
pub const CLUSTER_ROLE_BINDING: Kind = Kind::of::<rbac::v1::ClusterRoleBinding>();
pub const ACCESS_REVIEW: Kind = Kind::of::<authorization::v1::SelfSubjectAccessReview>();
pub const SELF_REVIEW: Kind = Kind::of::<authentication::v1::SelfSubjectReview>();
pub const RULES_REVIEW: Kind = Kind::of::<authorization::v1::SelfSubjectRulesReview>();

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

    const fn of<K: Resource>() -> Self {
        Self::new(K::API_VERSION, K::KIND, K::URL_PATH_SEGMENT)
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
