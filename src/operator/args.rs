//! The operator's flags.

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use anyhow::ensure;
use clap::{
    ArgAction,
    builder::{BoolishValueParser, PossibleValuesParser},
};

use crate::{
    api::horizon::PULL_POLICIES,
    flags::{self, BindAddress, HubAccess},
    meta::Scope,
    registry::{clusters::RegistryOptions, shard::Shard, sources::inventory::Inventory},
    telemetry::logs,
};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  horizon-operator run --kubeconfig hub.yaml --enable-webhooks=false --log-format text"
)]
// As in Go, the last of a repeated flag wins, so the chart's extraArgs can replace any.
#[command(args_override_self = true)]
pub struct Args {
    #[command(flatten)]
    pub hub: HubAccess,
    /// Serve only the Horizons of this namespace [default: all]
    #[arg(long, default_value = "", hide_default_value = true, value_parser = flags::scope)]
    pub namespace: Scope,
    /// Where the registration Secrets are; empty turns target clusters off
    #[arg(long, default_value = flags::CLUSTERS_NAMESPACE, value_parser = flags::namespace)]
    pub clusters_namespace: String,
    /// Also use the clusters of an inventory on the hub: cluster-api, argocd or cluster-profile. ALLOWED lists the namespaces whose Horizons may use them by default; may be repeated
    #[arg(long = "cluster-source", value_name = "KIND=NAMESPACE[:ALLOWED]", value_parser = flags::inventory)]
    pub inventories: Vec<Inventory>,
    #[command(flatten)]
    pub trust: flags::Trust,
    /// What marks this hub's children on a target [default: kept in ConfigMap horizon-operator-hub]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub hub_id: Option<String>,
    /// Serve only the clusters whose registration labels match
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        value_name = "SELECTOR"
    )]
    pub shard_selector: Shard,
    /// Reconcile only while holding the Lease
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, default_value_t = false, default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub leader_elect: bool,

    /// Bring this CRD up to date before starting, as when Helm doesn't own it; may be repeated
    #[arg(long = "apply-crd", value_name = "NAME", value_parser = flags::object_name)]
    pub crds_to_apply: Vec<String>,

    /// The ClusterSecretStore that must be Ready where External Secrets is installed; empty for none
    #[arg(long, default_value = "openbao-cluster-store", value_name = "NAME")]
    pub default_secret_store: String,
    /// The pull policy of images that name none
    #[arg(long, value_name = "POLICY", value_parser = PossibleValuesParser::new(PULL_POLICIES))]
    pub default_image_pull_policy: Option<String>,
    /// Horizons in progress at once, on each cluster
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub max_concurrent_reconciles: u16,
    /// How often each Horizon is compared with the caches without a cause; 0 for never
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = flags::period)]
    pub sync_period: Duration,
    /// How long a deletion waits for an unavailable cluster
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = flags::duration)]
    pub teardown_timeout: Duration,
    /// How long a restored hub waits for the older one to show that it still runs
    #[arg(long, default_value = "1m", value_name = "DURATION", value_parser = flags::duration)]
    pub takeover_wait: Duration,

    /// Where to serve /metrics: host:port, :port, or 0 for nowhere
    #[arg(long, default_value = ":8080", value_name = "ADDRESS", value_parser = flags::bind_address)]
    pub metrics_bind_address: BindAddress,
    /// Where to serve /healthz and /readyz
    #[arg(long, default_value = ":8081", value_name = "ADDRESS", value_parser = flags::bind_address)]
    pub health_probe_bind_address: BindAddress,
    #[command(flatten)]
    pub logs: LogArgs,
    #[command(flatten)]
    pub webhook: WebhookArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logs")]
pub struct LogArgs {
    /// How logs are written [default: json]
    #[arg(
        long,
        visible_alias = "zap-encoder",
        value_name = "FORMAT",
        ignore_case = true
    )]
    log_format: Option<logs::Format>,
    /// debug, info, error, panic, or a verbosity from 1 [default: RUST_LOG, or else info]
    #[arg(long, value_name = "LEVEL")]
    zap_log_level: Option<logs::Level>,
    /// Make text and debug the defaults
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, default_value_t = false, default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    zap_devel: bool,
    /// The rest of Go's logging flags, which have nothing to act on.
    #[arg(
        long = "zap-stacktrace-level",
        alias = "zap-time-encoding",
        hide = true
    )]
    _unused: Option<String>,
}

impl LogArgs {
    pub fn format(&self) -> logs::Format {
        match self.log_format {
            Some(given) => given,
            None if self.zap_devel => logs::Format::Text,
            None => logs::Format::Json,
        }
    }

    pub fn level(&self) -> Option<logs::Level> {
        self.zap_log_level
            .or(self.zap_devel.then_some(logs::Level::Debug))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Webhooks")]
pub struct WebhookArgs {
    /// Serve the admission webhooks
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, default_value_t = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub enable_webhooks: bool,
    /// The address to serve them on [default: all]
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        value_name = "HOST"
    )]
    pub webhook_host: String,
    /// The port to serve them on
    #[arg(long, default_value_t = 9443, value_name = "PORT")]
    pub webhook_port: u16,
    /// The folder with tls.crt and tls.key, which are reloaded when they change
    #[arg(
        long,
        default_value = "/tmp/k8s-webhook-server/serving-certs",
        value_name = "DIR"
    )]
    pub webhook_cert_dir: PathBuf,
    /// Issue the certificate instead, for this Service, and keep it in Secret SERVICE-tls
    #[arg(long, value_name = "SERVICE", requires = "webhook_configuration", value_parser = flags::object_name)]
    pub webhook_service: Option<String>,
    /// The two webhook configurations whose CA bundle follows that certificate
    #[arg(long, value_name = "NAME", requires = "webhook_service", value_parser = flags::object_name)]
    pub webhook_configuration: Option<String>,
    /// How long an issued certificate lasts; it is renewed after a third of that
    #[arg(long, default_value = "2160h", value_name = "DURATION", value_parser = flags::duration)]
    pub webhook_cert_lifetime: Duration,
    /// How long to keep answering after SIGTERM, while the Service drops this replica
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    pub webhook_drain: Option<Duration>,
}

impl Args {
    pub fn registry(&self) -> anyhow::Result<RegistryOptions> {
        let namespace = Some(self.clusters_namespace.clone()).filter(|name| !name.is_empty());
        ensure!(
            namespace.is_some() || self.inventories.is_empty(),
            "--cluster-source needs a --clusters-namespace, for its TargetClusters"
        );
        let mut seen = BTreeSet::new();
        for inventory in &self.inventories {
            ensure!(
                seen.insert(inventory.to_string()),
                "--cluster-source {inventory} is given twice"
            );
        }
        Ok(RegistryOptions {
            namespace,
            inventories: self.inventories.clone(),
            shard: self.shard_selector.clone(),
            policy: self.trust.policy()?,
        })
    }
}

impl WebhookArgs {
    pub fn is_on(&self) -> bool {
        self.enable_webhooks && self.webhook_port != 0
    }
}
