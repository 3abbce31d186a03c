//! A hub and its targets, with ten registrations of each.

use std::{process::Command, sync::Arc};

use anyhow::Result;
use e2e::{
    api::Api,
    control_plane::{ControlPlane, Options},
    operator::{self, Operator},
    process::{free_port, output_of},
    text, tools,
    world::KEY,
};
use futures::{StreamExt, future::try_join_all};

const REGISTRATIONS_EACH: usize = 10;
const COUNTED: [&str; 6] =
    ["horizons", "configmaps", "secrets", "deployments", "services", "poddisruptionbudgets"];

/// One registration. Its name is also its namespace's.
pub struct Site {
    pub name: String,
    pub hub: Api,
    pub target: Api,
}

pub struct Bed {
    pub hub: Api,
    pub targets: Vec<Arc<ControlPlane>>,
    /// Neighbours are on different servers.
    pub sites: Vec<Site>,
    pub webhook_port: u16,
}

/// Runs `job` for each number below `count`, so many at once.
pub async fn for_each(count: usize, at_once: usize, job: impl AsyncFn(usize)) {
    futures::stream::iter(0..count).for_each_concurrent(at_once, |index| job(index)).await;
}

impl Bed {
    pub async fn start(targets: usize) -> Result<Self> {
        let start =
            || ControlPlane::start_with("bench", Options { unaudited: true, ..Options::default() });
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
        Ok(Self { hub, targets, sites, webhook_port: free_port() })
    }

    pub fn site(&self, index: usize) -> &Site {
        &self.sites[index % self.sites.len()]
    }

    pub fn join(&self, Site { name, target, .. }: &Site) {
        let mut join = Command::new(tools::operator());
        join.args(["cluster", "join", name, "--namespaces", name, "--target-kubeconfig"])
            .arg(target.plane.admin_kubeconfig());
        output_of(join.arg("--kubeconfig").arg(self.hub.plane.admin_kubeconfig())).expect("a join");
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

    /// The requests for Horizons and children that the API servers themselves have counted.
    pub async fn requests(&self) -> Requests {
        let mut requests = Requests::default();
        for plane in self.targets.iter().chain([&self.hub.plane]) {
            let page = plane.api("").read("/metrics").await.expect("metrics");
            let is_counted = |line: &&str| {
                COUNTED.iter().any(|resource| line.contains(&format!(",resource=\"{resource}\"")))
            };
            for line in text(&page)
                .lines()
                .filter(|line| line.starts_with("apiserver_request_total{"))
                .filter(is_counted)
            {
                let has_verb = |verbs: &[&str]| {
                    verbs.iter().any(|verb| line.contains(&format!("verb=\"{verb}\"")))
                };
                let count =
                    line.rsplit(' ').next().and_then(|count| count.parse().ok()).unwrap_or(0.0);
                match () {
                    () if has_verb(&["WATCH"]) => {}
                    () if has_verb(&["GET", "LIST"]) => requests.reads += count,
                    () if line.contains("subresource=\"status\"") => {
                        requests.status_writes += count
                    }
                    () => requests.other_writes += count,
                }
            }
        }
        requests
    }
}

#[derive(Clone, Copy, Default)]
pub struct Requests {
    pub reads: f64,
    pub status_writes: f64,
    pub other_writes: f64,
}

impl Requests {
    pub fn writes(self) -> f64 {
        self.status_writes + self.other_writes
    }
}

pub async fn mebibytes(operator: &Operator) -> f64 {
    operator.metric("process_resident_memory_bytes", &[]).await / 1_048_576.0
}
