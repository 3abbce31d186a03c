//! Flags and flag values that several commands share.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::APIResourceList, jiff::SignedDuration};
use kube::{Config, config::Kubeconfig};

use crate::{
    api,
    client::{ClusterClient, config::kubeconfig},
    meta::{ApiError, Scope, names},
    registry::{
        Namespaces, Policy,
        plugins::allowed::Plugins,
        sources::{self, inventory::Inventory},
    },
};

pub const CLUSTERS_NAMESPACE: &str = "c5c3-clusters";
const TEN_YEARS: i64 = 10 * 365 * 86_400;
const DISCOVERY_DEADLINE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Input {
    /// A file, a folder (read recursively), or - for stdin; may be repeated
    #[arg(short = 'f', long = "filename", required = true, num_args = 1.., value_name = "FILE|DIR|-")]
    pub sources: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Registry {
    /// The hub's namespace that holds the registrations
    #[arg(long, global = true, value_name = "NAMESPACE", default_value = CLUSTERS_NAMESPACE, value_parser = object_name)]
    pub clusters_namespace: String,
}

/// The chart sets these by their variables, so that a command in the operator's pod has them too.
#[derive(clap::Args)]
pub struct Trust {
    /// The list of programs that a registration may get its credential from
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        env = "HORIZON_OPERATOR_CREDENTIAL_PLUGINS"
    )]
    credential_plugins: Option<PathBuf>,
    /// Use clusters whose server is http://, though credentials and keys then travel in the clear
    #[arg(long, global = true, env = "HORIZON_OPERATOR_ALLOW_HTTP_CLUSTERS")]
    allow_http_clusters: bool,
}

impl Trust {
    pub fn policy(&self) -> anyhow::Result<Policy> {
        let read = |path: &Path| {
            Plugins::parse(&std::fs::read_to_string(path)?).map_err(anyhow::Error::msg)
        };
        let plugins = match &self.credential_plugins {
            Some(path) => read(path).with_context(|| {
                format!("can't read the credential plugins in {}", path.display())
            })?,
            None => Plugins::default(),
        };
        Ok(Policy {
            plugins,
            allows_http: self.allow_http_clusters,
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reaching the hub")]
pub struct HubAccess {
    /// The hub's kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context of that kubeconfig that leads to the hub [default: its current one]
    #[arg(long, global = true)]
    context: Option<String>,
}

impl HubAccess {
    pub fn config(&self) -> anyhow::Result<Config> {
        let is_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
            && std::env::var_os("KUBECONFIG").is_none();
        let kubeconfig = match self.kubeconfig() {
            Err(_) if is_pod && self.kubeconfig.is_none() => {
                return Config::incluster().context("can't use the pod's service account");
            }
            read => read?,
        };
        client_config(kubeconfig, self.context.clone()).context("can't use the hub's kubeconfig")
    }

    pub async fn connect(&self) -> anyhow::Result<ClusterClient> {
        let (hub, _) = self.connect_in(None).await?;
        Ok(hub)
    }

    /// Also gives the namespace: the one that was asked for, or else the context's.
    pub async fn connect_in(&self, given: Option<&str>) -> anyhow::Result<(ClusterClient, String)> {
        let config = self.config()?;
        let namespace = given.unwrap_or(&config.default_namespace).into();
        let url = config.cluster_url.to_string();
        let hub = ClusterClient::standalone(config)?;
        let is_hub = serves_our_kinds(&hub).await;
        ensure!(
            is_hub.with_context(|| format!("can't reach the hub at {url}"))?,
            "This cluster is no hub: {url} doesn't serve the operator's CRDs. Check --kubeconfig \
             and --context, or install the operator there first"
        );
        Ok((hub, namespace))
    }

    /// The kubeconfig that the hub is taken from, with all its contexts.
    pub fn kubeconfig(&self) -> anyhow::Result<Kubeconfig> {
        match &self.kubeconfig {
            Some(path) => read_kubeconfig(path),
            None => kubeconfig::read_default()
                .map_err(without_content)
                .context("can't read the hub's kubeconfig; pass --kubeconfig or set KUBECONFIG"),
        }
    }
}

/// The CobaltCore operator has Horizons too, but no TargetClusters.
async fn serves_our_kinds(client: &ClusterClient) -> Result<bool, ApiError> {
    let path = format!("/apis/{}", api::API_VERSION);
    match client
        .read::<APIResourceList>(&path, DISCOVERY_DEADLINE)
        .await
    {
        Ok(list) => Ok(list
            .resources
            .iter()
            .any(|it| it.name == api::TARGET_CLUSTER.plural)),
        Err(error) if error.is_not_found() => Ok(false),
        Err(error) => Err(error),
    }
}

pub fn read_kubeconfig(path: &Path) -> anyhow::Result<Kubeconfig> {
    Kubeconfig::read_from(path)
        .map_err(without_content)
        .with_context(|| format!("can't read the kubeconfig {}", path.display()))
}

/// Of this context, or else of the current one.
pub fn client_config(
    mut kubeconfig: Kubeconfig,
    context: Option<String>,
) -> anyhow::Result<Config> {
    kubeconfig::read_as_kubectl(&mut kubeconfig);
    if let Some(name) = context.filter(|name| !name.is_empty()) {
        kubeconfig.current_context = Some(name);
    }
    Ok(kubeconfig::to_config(kubeconfig)?)
}

/// A parser's error quotes the lines around it, which may hold a token.
fn without_content(error: kube::config::KubeconfigError) -> anyhow::Error {
    match error {
        kube::config::KubeconfigError::Parse(_) => {
            anyhow::anyhow!("it is not a kubeconfig in valid YAML or JSON")
        }
        other => anyhow::anyhow!("{other}"),
    }
}

/// The addresses to try for a server; none if it is turned off.
#[derive(Clone)]
pub struct BindAddress(pub Vec<SocketAddr>);

pub fn bind_address(text: &str) -> Result<BindAddress, String> {
    let candidates = match text {
        "0" => Vec::new(),
        _ if text.starts_with(':') => vec![format!("[::]{text}"), format!("0.0.0.0{text}")],
        _ => vec![text.into()],
    };
    let mut addresses = Vec::new();
    for candidate in candidates {
        let resolved = candidate.to_socket_addrs();
        addresses.extend(resolved.map_err(|error| format!("{error}; give host:port, :port or 0"))?);
    }
    Ok(BindAddress(addresses))
}

pub fn duration(text: &str) -> Result<Duration, String> {
    match text.parse::<SignedDuration>() {
        Ok(duration) if (1..=TEN_YEARS).contains(&duration.as_secs()) => {
            Ok(duration.unsigned_abs())
        }
        _ => Err("give a duration from 1s to ten years, such as 90s, 10m or 24h".into()),
    }
}

/// As in controller-runtime, zero stands for never.
pub fn period(text: &str) -> Result<Duration, String> {
    if text == "0"
        || text
            .parse::<SignedDuration>()
            .is_ok_and(|given| given.is_zero())
    {
        return Ok(Duration::from_secs(TEN_YEARS.unsigned_abs()));
    }
    duration(text)
}

pub fn namespaces(list: &str) -> Result<Namespaces, String> {
    Namespaces::parse(list.as_bytes())
}

pub fn inventory(text: &str) -> Result<Inventory, String> {
    let (kind, rest) = text.split_once('=').ok_or("give KIND=NAMESPACE")?;
    let (namespace, default_namespaces) = match rest.split_once(':') {
        Some((namespace, list)) => (
            namespace,
            namespaces(list)
                .map_err(|_| "after the colon, give namespaces, separated by commas")?,
        ),
        None => (rest, Namespaces::All),
    };
    if !names::is_dns_label(namespace) {
        return Err(format!("{namespace:?} is not a namespace's name"));
    }
    Ok(Inventory {
        kind: sources::kind(kind)?,
        namespace: namespace.into(),
        default_namespaces,
    })
}

pub fn namespace(text: &str) -> Result<String, String> {
    if text.is_empty() || names::is_dns_label(text) {
        Ok(text.into())
    } else {
        Err("not a namespace's name".into())
    }
}

/// On the command line, an empty namespace stands for all.
pub fn scope(text: &str) -> Result<Scope, String> {
    match namespace(text)?.as_str() {
        "" => Ok(Scope::Cluster),
        name => Ok(Scope::namespace(name)),
    }
}

pub fn object_name(text: &str) -> Result<String, String> {
    if names::is_subdomain(text) {
        Ok(text.into())
    } else {
        Err("a name is lower-case letters, digits, '-' and '.'".into())
    }
}

pub fn label(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("give key=value")?;
    let mut problems = names::label_key_problems(key);
    problems.extend(names::label_value_problems(value));
    match problems.into_iter().next() {
        Some(problem) => Err(problem),
        None => Ok((key.into(), value.into())),
    }
}
