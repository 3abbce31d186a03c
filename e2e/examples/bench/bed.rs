//! A hub and its targets, with ten registrations of each.

use std::{process::Command, sync::Arc};

use anyhow::Result;
use e2e::{
    api::Api,
    control_plane::{ControlPlane, Options},
    operator::{self, Operator, sum_of},
    process::{free_port, output_of},
    tools,
    world::{KEY, horizon},
};
use futures::{StreamExt, future::try_join_all};
use serde_json::json;

const REGISTRATIONS_EACH: usize = 10;

/// One registration. Its name is also its namespace's.
pub struct Site {
    pub name: String,
    pub hub: Api,
    pub target: Api,
}

impl Site {
    pub async fn create(&self, name: &str) {
        self.hub
            .try_create(&horizon(name, &self.name, json!({})), "")
            .await
            .ok()
            .expect("a Horizon");
    }
}

pub struct Bed {
    pub hub: Api,
    pub targets: Vec<Arc<ControlPlane>>,
    /// Neighbours are on different servers.
    pub sites: Vec<Site>,
    pub webhook_port: u16,
}

pub fn name(index: usize) -> String {
    format!("dash-{index}")
}

/// Runs `job` for each number below `count`, so many at once.
pub async fn for_each(count: usize, at_once: usize, job: impl AsyncFn(usize)) {
    futures::stream::iter(0..count)
        .for_each_concurrent(at_once, |index| job(index))
        .await;
}

impl Bed {
    pub async fn start(targets: usize) -> Result<Self> {
        let start = || {
            ControlPlane::start_with(
                "bench",
                Options {
                    unaudited: true,
                    ..Options::default()
                },
            )
        };
        let mut targets = try_join_all((0..=targets).map(|_| start())).await?;
        let hub = targets.remove(0).api("");
        hub.install_crds(&operator::crds()).await;
        let clients: Vec<_> = targets.iter().map(|plane| plane.api("")).collect();
        let site = |index: usize| {
            let name = format!("site-{index}");
            Site {
                hub: hub.within(&name),
                target: clients[index % clients.len()].within(&name),
                name,
            }
        };
        let sites: Vec<_> = (0..targets.len() * REGISTRATIONS_EACH).map(site).collect();
        hub.within("c5c3-clusters").create_namespace().await;
        for site in &sites {
            tokio::join!(site.hub.create_namespace(), site.target.create_namespace());
            site.hub.put_secret("key", "secret-key", KEY).await;
        }
        Ok(Self {
            hub,
            targets,
            sites,
            webhook_port: free_port(),
        })
    }

    pub fn site(&self, index: usize) -> &Site {
        &self.sites[index % self.sites.len()]
    }

    pub fn join(&self, Site { name, target, .. }: &Site) {
        let mut join = Command::new(tools::operator());
        join.args([
            "cluster",
            "join",
            name,
            "--namespaces",
            name,
            "--target-kubeconfig",
        ])
        .arg(target.plane.admin_kubeconfig());
        output_of(
            join.arg("--kubeconfig")
                .arg(self.hub.plane.admin_kubeconfig()),
        )
        .expect("a join");
    }

    /// It serves its webhooks, but the hub doesn't call them, as it doesn't for the floor.
    pub async fn operator(&self, webhook_port: u16) -> Operator {
        let plane = &self.hub.plane;
        plane.sandbox.write("tls.crt", &plane.serving.certificate);
        plane.sandbox.write("tls.key", &plane.serving.key);
        let flags = format!(
            "--leader-elect --webhook-host=127.0.0.1 --webhook-port={webhook_port} --webhook-cert-dir={}",
            plane.sandbox.folder.display()
        );
        Operator::spawn(
            &plane.admin_kubeconfig(),
            "default",
            &flags.split(' ').map(Into::into).collect::<Vec<_>>(),
        )
        .ready()
        .await
    }
}

pub fn cpu_seconds(metrics: &str) -> f64 {
    sum_of(metrics, "process_cpu_seconds_total", &[])
}

pub async fn mebibytes(operator: &Operator) -> f64 {
    operator.metric("process_resident_memory_bytes", &[]).await / 1_048_576.0
}
