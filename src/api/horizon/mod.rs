//! The `Horizon` resource. Doc comments on fields become the CRD's descriptions and the
//! field reference. Enumerations are strings, so that validation can name a wrong value.

mod appearance;
mod files;
mod login;
mod login_check;
mod networking;
pub mod owned_settings;
mod placement;
mod settings;
pub mod spec_patch;
mod status;
pub mod stored;
mod workload;

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    deletion::DeletionPolicy,
    non_empty,
    schema::{AnyJson, rule},
};
use crate::{api::packed::Packed, meta::names::SUBDOMAIN_PATTERN};

pub use self::{
    appearance::*, files::*, login::*, login_check::*, networking::*, placement::Placement,
    settings::*, status::*, workload::*,
};

pub const DEFAULT_SECRET_KEY: &str = "secret-key";
pub const STORE_KINDS: [&str; 2] = ["ClusterSecretStore", "SecretStore"];

/// The dashboard to run.
#[derive(CustomResource, Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "horizon.openstack.c5c3.io",
    version = "v1alpha1",
    kind = "Horizon",
    namespaced,
    status = "HorizonStatus",
    scale(
        spec_replicas_path = ".spec.deployment.replicas",
        status_replicas_path = ".status.readyPods"
    ),
    doc = "An OpenStack Horizon dashboard, on the hub or on a target cluster.",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Endpoint","type":"string","jsonPath":".status.endpoint"}"#,
    printcolumn = r#"{"name":"Cluster","type":"string","jsonPath":".spec.targetClusterRef.name"}"#,
    printcolumn = r#"{"name":"Pods","type":"string","jsonPath":".status.pods"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.reason"}"#,
    printcolumn = r#"{"name":"Image","type":"string","priority":1,"jsonPath":".status.image"}"#,
    printcolumn = r#"{"name":"Template","type":"integer","priority":1,"jsonPath":".status.templateVersion"}"#,
    printcolumn = r#"{"name":"Login","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type=='LoginWorks')].reason"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    rule("has(self.targetClusterRef) == has(oldSelf.targetClusterRef)", "targetClusterRef is immutable"),
    rule(
        "!has(self.targetClusterRef) || !has(oldSelf.targetClusterRef) || self.targetClusterRef.name == oldSelf.targetClusterRef.name",
        "targetClusterRef is immutable"
    ),
    rule("!has(self.autoscaling) || !has(self.deployment) || !has(self.deployment.verticalAutoscaling)", VPA_BESIDE_HPA),
]))]
pub struct HorizonSpec {
    /// The Horizon image.
    pub image: Image,
    /// Django's cache.
    pub cache: Cache,
    /// Keystone's URL, as the pods reach it.
    #[schemars(length(min = 1), pattern("^https?://"))]
    pub keystone_endpoint: String,
    /// The Secret with Django's SECRET_KEY. A target's own Secret of this name is used if it has one; otherwise the key is copied from this namespace on the hub.
    pub secret_key_ref: SecretKeyRef,
    /// The External Secrets store that must be Ready first. Default: the operator's --default-secret-store, where the cluster serves that API.
    pub secret_store_ref: Option<SecretStoreRef>,
    /// The registered cluster that runs the dashboard. Default: the hub. Immutable.
    pub target_cluster_ref: Option<NameRef>,
    /// The pods' number, size and placement.
    #[serde(default)]
    pub deployment: Workload,
    /// Adds a HorizontalPodAutoscaler, which then owns the replica count.
    pub autoscaling: Option<Box<Autoscaling>>,
    /// Adds a Gateway API HTTPRoute.
    pub gateway: Option<Box<Gateway>>,
    /// Adds a NetworkPolicy.
    pub network_policy: Option<Box<NetworkPolicy>>,
    /// Horizon's logs.
    #[serde(default)]
    pub logging: Logging,
    /// Django settings by name. Each replaces the whole setting.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, AnyJson>")]
    pub extra_config: BTreeMap<String, Packed>,
    /// Federated login.
    pub websso: Option<Box<WebSso>>,
    /// Login to more than one Keystone domain.
    pub multi_domain: Option<Box<MultiDomain>>,

    /// The CA bundle to trust for Keystone and the other OpenStack APIs, in place of the system's.
    pub ca_bundle_ref: Option<SourceRef>,
    /// Secrets with a .dockerconfigjson for the image's registry.
    #[serde(default)]
    pub image_pull_secrets: Vec<NameRef>,
    /// Default: minAvailable 1, or maxUnavailable 1 for a single pod.
    pub pod_disruption_budget: Option<Box<DisruptionBudget>>,
    /// Django settings whose values come from Secrets, and never reach a ConfigMap.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub extra_config_from: Vec<SecretSetting>,
    /// Entries to add to Horizon's own HORIZON_CONFIG.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, AnyJson>")]
    pub horizon_config: BTreeMap<String, Packed>,
    /// Policy files, which decide what each user is offered.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub policy_files: Vec<PolicyFile>,
    /// Python that runs after all other settings, in order.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub settings_snippets: Vec<SettingsSnippet>,
    /// Turns on plugins that the image has installed, with their panels, settings and policies.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub plugins: Vec<Plugin>,
    /// Themes to add to the image's.
    #[serde(default)]
    #[schemars(length(max = 8))]
    pub themes: Vec<Theme>,
    /// The theme, the colours and the logos.
    pub branding: Option<Box<Branding>>,
    /// More files in the container.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub extra_files: Vec<ExtraFile>,
    /// Turns panels of the image on or off.
    #[serde(default)]
    #[schemars(length(max = 256))]
    pub panels: Vec<Panel>,
    /// Makes the pods serve HTTPS, on the same port.
    pub tls: Option<TlsSecret>,
    /// Adds an Ingress.
    pub ingress: Option<Box<Ingress>>,
    /// More public hostnames: of the route and the Ingress or, with neither, of the Service.
    #[serde(default)]
    #[schemars(length(max = 15), inner(length(max = 253), pattern(SUBDOMAIN_PATTERN)))]
    pub hostnames: Vec<String>,
    /// The path under which Horizon serves, such as /dashboard, and which the route and the Ingress match. Each pod then builds its assets when it starts. Default: gateway.path, or else /.
    #[schemars(length(max = 200), pattern(PATH_PREFIX_PATTERN))]
    pub path_prefix: Option<String>,
    /// The DNS domain of the cluster that runs the dashboard. Default: cluster.local.
    #[schemars(length(max = 253), pattern(SUBDOMAIN_PATTERN))]
    pub cluster_domain: Option<String>,
    /// Networks, such as 10.0.0.0/8, whose X-Forwarded-For is believed. The access log and Horizon's own then show the client's address.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub trusted_proxies: Vec<String>,
    /// More labels for every child. The pods' are in deployment.podLabels.
    #[serde(default)]
    pub common_labels: BTreeMap<String, String>,
    /// More annotations for every child. The pods' are in deployment.podAnnotations.
    #[serde(default)]
    pub common_annotations: BTreeMap<String, String>,
    /// The Service's type and annotations.
    pub service: Option<Service>,
    /// The login page's choice of Keystones.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub regions: Vec<Region>,
    /// Where sessions are kept, and for how long.
    pub session: Option<Session>,
    /// The one Keystone domain to log in to. Default: Default. Excludes multiDomain.
    #[schemars(length(min = 1, max = 64))]
    pub login_domain: Option<String>,
    /// Makes a change of the key log nobody out.
    pub key_rotation: Option<KeyRotation>,
    /// The web server's size; the default memory follows it.
    #[serde(default)]
    pub uwsgi: Uwsgi,
    /// Adds the KeystoneReachable condition before template version 3, which always has it. Pods that can't be asked then make it False, and not Unknown.
    pub keystone_check: Option<bool>,
    /// Adds the LoginWorks condition: a Job logs in through the form after each rollout, and then at an interval.
    pub login_check: Option<Box<LoginCheck>>,
    /// Changes no child, and keeps reporting on them. Deletion still follows deletionPolicy.
    pub suspend: Option<bool>,
    /// Whether the dashboard goes when the Horizon is deleted, or keeps running. Default: Delete.
    pub deletion_policy: Option<DeletionPolicy>,
}

impl HorizonSpec {
    pub fn placement(&self) -> Placement {
        match self.target_cluster() {
            Some(name) => Placement::target(name),
            None => Placement::Hub,
        }
    }

    pub fn is_suspended(&self) -> bool {
        self.suspend == Some(true)
    }

    pub fn target_cluster(&self) -> Option<&str> {
        self.target_cluster_ref
            .as_ref()
            .map(|target| target.name.as_str())
    }

    /// Without a slash at its end, so it is empty for the root.
    pub fn path_prefix(&self, template_version: i32) -> String {
        let of_gateway = self
            .gateway
            .as_deref()
            .map(Gateway::path)
            .filter(|path| template_version >= 2 && is_path_prefix(path));
        let given = self.path_prefix.clone().or(of_gateway).unwrap_or_default();
        given.trim_end_matches('/').into()
    }

    pub fn colors(&self) -> Option<&Colors> {
        self.branding.as_ref()?.colors.as_ref()
    }

    /// A field that is set, and that pods of an earlier template would ignore.
    pub fn field_of_version_3(&self) -> Option<&'static str> {
        let tls = self.cache.tls.as_ref();
        [
            ("plugins", !self.plugins.is_empty()),
            ("themes", !self.themes.is_empty()),
            ("settingsSnippets", !self.settings_snippets.is_empty()),
            ("branding.colors", self.colors().is_some()),
            (
                "cache.tls.clientCertificate",
                tls.is_some_and(|tls| tls.client_certificate.is_some()),
            ),
        ]
        .into_iter()
        .find_map(|(field, is_set)| is_set.then_some(field))
    }

    /// Whether the probes come through the API server's proxy, which no NetworkPolicy of ours lets in.
    pub fn may_keep_probes_out(&self) -> bool {
        let needs_proxy = self.target_cluster().is_some() || self.tls.is_some();
        needs_proxy && self.network_policy.is_some()
    }

    pub fn checks_keystone(&self) -> bool {
        self.keystone_check == Some(true)
    }

    /// The fewest pods that may run.
    pub fn min_replicas(&self) -> i32 {
        let autoscaled = self
            .autoscaling
            .as_ref()
            .and_then(|scaling| scaling.min_replicas);
        autoscaled.unwrap_or(self.deployment.replicas())
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretKeyRef {
    /// The Secret's name.
    #[schemars(length(min = 1), pattern(SUBDOMAIN_PATTERN))]
    pub name: String,
    /// The key in that Secret. Default: secret-key.
    pub key: Option<String>,
}

impl SecretKeyRef {
    pub fn key(&self) -> &str {
        non_empty(&self.key).unwrap_or(DEFAULT_SECRET_KEY)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretStoreRef {
    /// The store's kind.
    #[schemars(extend("enum" = STORE_KINDS, "default" = STORE_KINDS[0]))]
    pub kind: Option<String>,
    /// The store's name.
    #[schemars(length(min = 1), pattern(SUBDOMAIN_PATTERN))]
    pub name: String,
}

impl SecretStoreRef {
    pub fn is_namespaced(&self) -> bool {
        self.kind.as_deref() == Some("SecretStore")
    }
}
