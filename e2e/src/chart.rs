//! The chart on a real API server, with processes in place of its pods.

use std::process::Command;

use serde_json::json;

use crate::{
    api::Api,
    control_plane::ControlPlane,
    items,
    operator::{self, Operator, Outcome},
    pool::shared_targets,
    process::free_port,
    repository, text, tools,
    world::World,
};

pub const RELEASE: &str = "horizon-operator";

/// Runs helm with the words of `line`, in which CHART is the chart's folder.
pub fn helm(plane: &ControlPlane, line: &str) -> Outcome {
    helm_as("helm", plane, line)
}

/// The same with `program`, which is helm or helm3.
pub fn helm_as(program: &str, plane: &ControlPlane, line: &str) -> Outcome {
    let mut helm = Command::new(tools::find(program).expect("helm"));
    let chart = repository("helm/horizon-operator");
    helm.args(line.split_whitespace().map(|word| {
        if word == "CHART" {
            chart.as_os_str()
        } else {
            word.as_ref()
        }
    }));
    helm.env("KUBECONFIG", plane.admin_kubeconfig())
        .env("HOME", &plane.sandbox.folder);
    operator::run(&mut helm, "")
}

pub struct Release {
    pub world: World,
    /// The release's namespace.
    pub home: Api,
    webhook_ports: Vec<u16>,
}

impl Release {
    /// Installs the chart on an empty hub. In `flags`, NAMESPACE is the world's.
    pub async fn install(flags: &str) -> Self {
        let release = Self::on_an_empty_hub().await;
        release.upgrade(&format!("--install --create-namespace {flags}"));
        release
    }

    /// Nothing is installed yet.
    pub async fn on_an_empty_hub() -> Self {
        let [a, b] = shared_targets().await;
        let world = World::on([ControlPlane::start("hub").await.expect("a hub"), a, b]).await;
        Self {
            home: world.hub.within("operator"),
            world,
            webhook_ports: Vec::new(),
        }
    }

    pub fn upgrade(&self, flags: &str) {
        let (clusters, flags) = (
            &self.world.registry.namespace,
            flags.replace("NAMESPACE", &self.world.hub.namespace),
        );
        helm(
            &self.home.plane,
            &format!(
                "upgrade {RELEASE} CHART -n operator --set clustersNamespace={clusters} {flags}"
            ),
        )
        .ok();
    }

    /// Runs what a pod of this Deployment would, as the chart's service account, behind its Service.
    pub async fn replica(&mut self, deployment: &str, more_flags: &str) -> Operator {
        let pod =
            self.home.existing("Deployment", deployment).await["spec"]["template"]["spec"].take();
        let (plane, port) = (&self.home.plane, free_port());
        let account = self
            .home
            .existing("ServiceAccount", text(&pod["serviceAccountName"]))
            .await;
        let user = json!({"token": plane.token(&account, 0, i64::from(i32::MAX))});
        let kubeconfig = self
            .world
            .sandbox
            .write("pod.yaml", plane.kubeconfig(&plane.url(), user).to_string());

        let mut flags: Vec<String> = items(&pod["containers"][0]["args"])[1..]
            .iter()
            .map(|flag| text(flag).into())
            .collect();
        flags.extend(
            format!("--webhook-host=127.0.0.1 --webhook-port={port} {more_flags}")
                .split_whitespace()
                .map(Into::into),
        );
        let replica = Operator::spawn(&kubeconfig, &self.home.namespace, &flags)
            .ready()
            .await;
        self.webhook_ports.push(port);
        if let Some(service) = self
            .home
            .get("Service", &format!("{RELEASE}-webhook"))
            .await
        {
            plane.egress.route(
                &format!("{}:443", text(&service["spec"]["clusterIP"])),
                &self.webhook_ports,
            );
            let probe = crate::world::horizon("probe", "", json!({}));
            crate::wait::until(async || self.world.hub.try_create(&probe, "dryRun=All").await.ok())
                .await;
        }
        replica
    }

    /// The requests of the chart's service account that were refused.
    pub fn refusals(&self) -> Vec<String> {
        let requests = self.home.plane.requests_of(&format!("operator/{RELEASE}"));
        let refused = requests
            .iter()
            .filter(|request| request["responseStatus"]["code"] == 403);
        refused
            .map(|request| text(&request["requestURI"]).into())
            .collect()
    }
}
