//! One test's share of a hub and two targets: its own namespaces, accounts and operator.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    api::{Api, object},
    control_plane::ControlPlane,
    fault_proxy::FaultProxy,
    merged,
    operator::{self, Operator, Outcome},
    pool::{Cleanup, LentHub, shared_targets, start_hub},
    process::Sandbox,
    text, tools,
};

pub const KEY: &str = "the-hubs-very-secret-key";
pub const REGISTRATION_LABEL: &str = "sigs.k8s.io/multicluster-runtime-kubeconfig";

/// A valid Horizon on `cluster`, or on the hub if that is empty, with `spec` merged in.
pub fn horizon(name: &str, cluster: &str, spec: Value) -> Value {
    let mut base = json!({
        "image": {"repository": "ghcr.io/c5c3/horizon", "tag": "2026.1"},
        "cache": {"clusterRef": {"name": "memcached"}},
        "keystoneEndpoint": "http://keystone:5000/v3",
        "secretKeyRef": {"name": "key"},
    });
    if !cluster.is_empty() {
        base["targetClusterRef"] = json!({"name": cluster});
    }
    object("Horizon", name, json!({"spec": merged(base, spec)}))
}

pub struct World {
    pub hub: Api,
    pub a: Api,
    pub b: Api,
    /// The hub's namespace of registrations.
    pub registry: Api,
    /// The binary behind `operator` and `cli`.
    pub binary: PathBuf,
    pub sandbox: Sandbox,
    /// It goes back to the pool with the world.
    _lent_hub: Option<LentHub>,
    /// Only the world that has chosen the namespace's name cleans it.
    _cleanup: Option<Cleanup>,
}

impl World {
    pub async fn new() -> Self {
        let [a, b] = shared_targets().await;
        Self::with_lent_hub(a, b).await
    }

    /// With a hub of its own, to give CRDs.
    pub async fn with_own_hub() -> Self {
        let [a, b] = shared_targets().await;
        Self::on([start_hub(None).await.expect("a hub"), a, b]).await
    }

    /// With a target A of its own, to stop or to give CRDs.
    pub async fn with_own_target() -> Self {
        let [_, b] = shared_targets().await;
        Self::with_lent_hub(ControlPlane::start("a").await.expect("a target"), b).await
    }

    async fn with_lent_hub(a: Arc<ControlPlane>, b: Arc<ControlPlane>) -> Self {
        let hub = LentHub::take().await;
        let world = Self::on([hub.0.clone(), a, b]).await;
        Self {
            _lent_hub: Some(hub),
            ..world
        }
    }

    pub async fn on(planes: [Arc<ControlPlane>; 3]) -> Self {
        static WORLDS: AtomicU32 = AtomicU32::new(1);
        let namespace = format!("world-{}", WORLDS.fetch_add(1, Ordering::Relaxed));
        let world = Self::named(&namespace, planes).await;
        Self {
            _cleanup: Some(Cleanup { namespace }),
            ..world
        }
    }

    pub async fn named(namespace: &str, planes: [Arc<ControlPlane>; 3]) -> Self {
        let [hub, a, b] = planes.map(|plane| plane.api(namespace));
        let registry = hub.within(&format!("{namespace}-clusters"));
        for api in [&hub, &a, &b, &registry] {
            api.create_namespace().await;
        }
        hub.put_secret("key", "secret-key", KEY).await;
        let world = Self {
            hub,
            a,
            b,
            registry,
            _lent_hub: None,
            _cleanup: None,
            binary: tools::operator().into(),
            sandbox: Sandbox::new("world").expect("a sandbox"),
        };
        let token = world.registry.admin_account("operator").await;
        world.sandbox.write(
            "operator.yaml",
            world
                .hub
                .plane
                .kubeconfig(&world.hub.plane.url(), json!({"token": token}))
                .to_string(),
        );
        world
    }

    pub fn operator_kubeconfig(&self) -> PathBuf {
        self.sandbox.folder.join("operator.yaml")
    }

    /// An administrator's kubeconfig that reaches the hub through `proxy`.
    pub fn kubeconfig_through(&self, proxy: &FaultProxy) -> PathBuf {
        let kubeconfig = self.hub.plane.admin_kubeconfig_at(&proxy.url);
        self.sandbox.write("proxied.yaml", kubeconfig.to_string())
    }

    /// The operator's service account on the hub, for the audit log.
    pub fn operator_account(&self) -> String {
        format!("{}/operator", self.registry.namespace)
    }

    /// A ready operator; without webhooks, unless `flags` speak of them.
    pub async fn operator(&self, flags: &str) -> Operator {
        let mut all = vec![format!("--clusters-namespace={}", self.registry.namespace)];
        all.extend((!flags.contains("--webhook")).then(|| "--enable-webhooks=false".into()));
        all.extend(flags.split_whitespace().map(Into::into));
        Operator::spawn_binary(
            &self.binary,
            &self.operator_kubeconfig(),
            &self.registry.namespace,
            &all,
        )
        .ready()
        .await
    }

    /// Runs a command against the hub.
    pub fn cli(&self, line: &str) -> Outcome {
        self.cli_as(&self.hub.plane.admin_kubeconfig(), line)
    }

    pub fn cli_as(&self, kubeconfig: &Path, line: &str) -> Outcome {
        operator::run(&mut self.command(kubeconfig, line), "")
    }

    /// The same, for a test to start.
    pub fn command(&self, kubeconfig: &Path, line: &str) -> Command {
        let reads_registrations = [
            "cluster",
            "fleet adopt",
            "hub export",
            "hub takeover",
            "rollout",
            "diff",
            "describe",
            "logs",
            "support-bundle",
            "migrate",
            "ui",
        ];
        let registry = if reads_registrations
            .iter()
            .any(|command| line.starts_with(command))
        {
            format!("--clusters-namespace {}", self.registry.namespace)
        } else {
            String::new()
        };
        let mut command = Command::new(&self.binary);
        command
            .args(line.split_whitespace())
            .args(registry.split_whitespace());
        command.arg("--kubeconfig").arg(kubeconfig);
        command
    }

    /// Registers a target with `cluster join`, so every test runs on the least privileges.
    pub fn join(&self, name: &str, target: &Api, flags: &str) {
        self.join_at(name, target, &target.plane.url(), flags);
    }

    pub fn join_at(&self, name: &str, target: &Api, server: &str, flags: &str) {
        let kubeconfig = self.sandbox.write(
            "target.yaml",
            target.plane.admin_kubeconfig_at(server).to_string(),
        );
        self.cli(&format!(
            "cluster join {name} --target-kubeconfig {} {flags}",
            kubeconfig.display()
        ))
        .ok();
    }

    pub fn join_through_proxy(&self, name: &str, target: &Api, flags: &str) -> FaultProxy {
        let proxy = FaultProxy::start(&target.plane, "").expect("a proxy");
        self.join_at(name, target, &proxy.url, flags);
        proxy
    }

    /// The service account, as namespace/name, that `join` made.
    pub async fn account_on(&self, cluster: &str) -> String {
        text(&self.registry.existing("Secret", cluster).await["metadata"]["annotations"]["horizon.c5c3.io/service-account"]).into()
    }

    /// Writes a registration by hand, from a map of plain texts.
    pub async fn register(&self, name: &str, data: Value) {
        use base64::{Engine, prelude::BASE64_STANDARD};
        let encode = |value: &Value| {
            BASE64_STANDARD.encode(value.as_str().map_or(value.to_string(), Into::into))
        };
        let data: Value = data
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.clone(), encode(value)))
            .collect();
        self.registry
            .put(
                "Secret",
                name,
                json!({"metadata": {"labels": {REGISTRATION_LABEL: "true"}}, "data": data}),
            )
            .await;
    }

    pub async fn create(&self, name: &str, cluster: &str, spec: Value) -> Value {
        self.hub.apply(&horizon(name, cluster, spec)).await
    }

    /// Creates a Horizon and waits for its children.
    pub async fn land(&self, name: &str, cluster: &str, spec: Value) -> Value {
        self.create(name, cluster, spec).await;
        self.hub.lands(name).await
    }

    pub async fn cluster_reaches(
        &self,
        name: &str,
        type_: &str,
        reason: &str,
        part: &str,
    ) -> Value {
        self.registry
            .wait_for_condition("TargetCluster", name, type_, reason, part)
            .await
    }
}

impl Api {
    /// Runs kubectl as an administrator, in this namespace, with `input` on stdin.
    pub fn kubectl(&self, line: &str, input: &str) -> Outcome {
        self.kubectl_at(&tools::find("kubectl").expect("kubectl"), line, input)
    }

    pub fn kubectl_at(&self, program: &Path, line: &str, input: &str) -> Outcome {
        let mut kubectl = Command::new(program);
        kubectl
            .arg("--kubeconfig")
            .arg(self.plane.admin_kubeconfig());
        kubectl
            .arg("--cache-dir")
            .arg(self.plane.sandbox.folder.join("cache"));
        kubectl
            .args(["--namespace", &self.namespace])
            .args(line.split_whitespace());
        operator::run(&mut kubectl, input)
    }

    /// Creates a service account, and gives a token that lasts a day.
    pub async fn account(&self, name: &str) -> String {
        let now = Timestamp::now().as_second();
        self.plane.token(
            &self.put("ServiceAccount", name, json!({})).await,
            now,
            now + 86_400,
        )
    }

    /// The same, for one that may do anything.
    pub async fn admin_account(&self, name: &str) -> String {
        self.bind("ClusterRoleBinding", "cluster-admin", name).await;
        self.account(name).await
    }

    /// Gives a ClusterRole to a service account of this namespace.
    pub async fn bind(&self, binding: &str, role: &str, account: &str) {
        let role_ref =
            json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role});
        let subjects =
            json!([{"kind": "ServiceAccount", "namespace": self.namespace, "name": account}]);
        self.put(
            binding,
            &format!("{}-{account}-{role}", self.namespace),
            json!({"roleRef": role_ref, "subjects": subjects}),
        )
        .await;
    }
}
