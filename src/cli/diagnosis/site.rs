//! The way from the hub to the cluster that runs a dashboard.

use anyhow::{anyhow, ensure};

use crate::{
    api::{self, StoredHorizon},
    cli::{cluster::registrations, lookup},
    client::ClusterClient,
    flags::{self, HubAccess},
    meta::{ApiError, Key, names},
    registry::{Policy, registration::access},
};

/// The flags of a command about the objects of one namespace.
#[derive(clap::Args)]
pub struct Place {
    /// The namespace on the hub [default: the context's]
    #[arg(short, long, global = true, value_parser = flags::object_name)]
    pub namespace: Option<String>,
    #[command(flatten)]
    pub registry: flags::Registry,
    #[command(flatten)]
    pub trust: flags::Trust,
    #[command(flatten)]
    pub hub: HubAccess,
}

pub struct Hub {
    pub client: ClusterClient,
    pub namespace: String,
    pub clusters_namespace: String,
    policy: Policy,
}

/// The cluster that runs a dashboard.
pub struct Site {
    pub client: ClusterClient,
    /// `None` for the hub.
    pub cluster: Option<String>,
}

impl Place {
    pub async fn open(&self) -> anyhow::Result<Hub> {
        let (client, namespace) = self.hub.connect_in(self.namespace.as_deref()).await?;
        self.through(client, namespace)
    }

    pub fn through(&self, client: ClusterClient, namespace: String) -> anyhow::Result<Hub> {
        Ok(Hub {
            client,
            namespace,
            clusters_namespace: self.registry.clusters_namespace.clone(),
            policy: self.trust.policy()?,
        })
    }
}

impl Hub {
    pub fn key(&self, name: &str) -> Key {
        Key::new(&self.namespace, name)
    }

    pub async fn horizon(&self, name: &str) -> anyhow::Result<StoredHorizon> {
        let found = lookup::get(&self.client, api::HORIZON, &self.key(name)).await?;
        Ok(StoredHorizon::of(&found))
    }

    pub fn itself(&self) -> Site {
        Site {
            client: self.client.clone(),
            cluster: None,
        }
    }

    pub async fn site_of(&self, horizon: &StoredHorizon) -> anyhow::Result<Site> {
        let Some(cluster) = horizon.placement.target_name() else {
            return Ok(self.itself());
        };
        ensure!(
            names::is_subdomain(cluster),
            "its cluster has no valid name"
        );
        let key = Key::new(&self.clusters_namespace, cluster);
        let registered = registrations::read(&self.client, &key, &self.policy).await?;
        let registration = registered
            .registration
            .map_err(|why| anyhow!(why.message))?;
        let credentials = self.policy.admit(&registration);
        let mut credentials = credentials
            .map_err(|problem| anyhow!("{}: {problem}", registered.origin.describe()))?;
        let namespace = &horizon.key.namespace;
        ensure!(
            registered
                .namespaces
                .is_some_and(|allowed| allowed.contains(namespace)),
            "cluster {cluster} is not registered for the namespace {namespace}"
        );
        Ok(Site {
            client: ClusterClient::standalone(credentials.config().await?)?,
            cluster: Some(cluster.into()),
        })
    }
}

impl Site {
    /// `action` is what could not be done, as in "list the pods".
    pub fn failure(&self, action: &str, error: &ApiError) -> anyhow::Error {
        match &self.cluster {
            None => anyhow!("can't {action} on the hub: {error}"),
            Some(cluster) if error.is_forbidden() => anyhow!(
                "the registration of cluster {cluster} may not {action}; `{}` grants that",
                access::mending_command(cluster)
            ),
            Some(cluster) => anyhow!("can't {action} on cluster {cluster}: {error}"),
        }
    }
}
