//! Thousands of distant registrations, whose Deployments roll out at once and whose pages answer.

use std::sync::Arc;

use anyhow::{Context, Result};
use e2e::{
    api::{Api, name_of},
    pods::{Page, finished_rollout},
    text,
    world::{KEY, REGISTRATION_LABEL},
};
use futures::TryStreamExt;
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit, setrlimit};
use serde_json::json;
use tokio::task::JoinSet;

use crate::{
    bed::{Bed, for_each},
    distance::{Gateway, ONE_WAY, Probes, Tally, dashboard_on},
    serving::login_page,
};

pub const NAMESPACE: &str = "fleet";
/// Further registrations, each with a Horizon that is no member and so may be edited. They have
/// a server to themselves.
pub const SOLOS: usize = 20;

pub struct WideBed {
    pub bed: Bed,
    pub hub: Api,
    pub solo_target: Api,
    pub members: usize,
    pub tally: Arc<Mutex<Tally>>,
    /// Those of every third member.
    fragile: Vec<Arc<Gateway>>,
    _rollouts: JoinSet<()>,
}

pub fn solo(index: usize) -> String {
    format!("solo-{index}")
}

pub fn raise_open_files() -> Result<()> {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    Ok(setrlimit(Resource::Nofile, files)?)
}

impl WideBed {
    pub async fn start(bed: Bed, members: usize) -> Result<Self> {
        raise_open_files()?;
        let (hub, tally, page) = (bed.hub.within(NAMESPACE), Arc::default(), login_page());
        hub.create_namespace().await;
        hub.put_secret("key", "secret-key", KEY).await;

        let (mut servers, mut rollouts) = (Vec::new(), JoinSet::new());
        for plane in &bed.targets {
            let server = Server::start(plane.api(NAMESPACE), &tally, &page).await?;
            rollouts.spawn(finish_rollouts(server.api.clone()));
            servers.push(server);
        }
        let solo_server = servers.pop().context("no server")?;
        let registry = hub.within("c5c3-clusters");
        for_each(members + SOLOS, 8, async |index| {
            // Three in a row share a server, so each server has its share of the fragile ones.
            let server = &servers[index / 3 % servers.len()];
            let (name, role, server, gateway) = match index.checked_sub(members) {
                Some(index) => (solo(index), "solo", &solo_server, &solo_server.steady),
                None if index % 3 == 0 => {
                    (format!("edge-{index}"), "member", server, &server.fragile)
                }
                None => (format!("edge-{index}"), "member", server, &server.steady),
            };
            let url = format!("{}/{name}", gateway.url);
            let kubeconfig = server
                .api
                .plane
                .kubeconfig(&url, json!({"token": server.token}));
            let secret = json!({
                "metadata": {"labels": {REGISTRATION_LABEL: "true", "role": role}},
                "stringData": {"kubeconfig": kubeconfig.to_string()},
            });
            registry.put("Secret", &name, secret).await;
            server
                .api
                .put_endpoints(&dashboard_on(&name), "page", &server.pod)
                .await;
        })
        .await;
        Ok(Self {
            fragile: servers
                .iter()
                .map(|server| server.fragile.clone())
                .collect(),
            solo_target: solo_server.api,
            _rollouts: rollouts,
            bed,
            hub,
            members,
            tally,
        })
    }

    pub fn cut_a_third(&self, is_cut: bool) {
        for gateway in &self.fragile {
            gateway.is_cut.send_replace(is_cut);
        }
    }

    pub fn take_tally(&self) -> Tally {
        std::mem::take(&mut self.tally.lock())
    }
}

struct Server {
    api: Api,
    token: String,
    pod: String,
    steady: Arc<Gateway>,
    fragile: Arc<Gateway>,
}

impl Server {
    async fn start(api: Api, tally: &Arc<Mutex<Tally>>, page: &Page) -> Result<Self> {
        api.create_namespace().await;
        Ok(Self {
            token: api.admin_account("operator").await,
            pod: api.put_pod("page", page).await,
            steady: Gateway::start(&api.plane, tally, ONE_WAY, Probes::ServiceProxy)?,
            fragile: Gateway::start(&api.plane, tally, ONE_WAY, Probes::ServiceProxy)?,
            api,
        })
    }
}

/// In every namespace, if `api` has none.
pub async fn finish_rollouts(api: Api) {
    loop {
        if let Err(error) = finish_rollouts_while_watching(&api).await {
            eprintln!("watching the Deployments again: {error}");
        }
    }
}

async fn finish_rollouts_while_watching(api: &Api) -> Result<()> {
    let mut events = std::pin::pin!(api.watch("Deployment").await?);
    loop {
        let event = events.try_next().await?.context("the watch has ended")?;
        let deployment = &event["object"];
        if deployment["status"]["observedGeneration"] != deployment["metadata"]["generation"] {
            let status = json!({"status": finished_rollout(deployment)});
            api.within(text(&deployment["metadata"]["namespace"]))
                .merge(
                    "Deployment",
                    &format!("{}/status", name_of(deployment)),
                    status,
                )
                .await;
        }
    }
}
