//! A terse JSON client for one namespace of one cluster.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{AsyncBufReadExt, Stream, StreamExt};
use http::{Method, Request, header};
use http_body_util::BodyExt;
use kube::{Client, Config, config::Kubeconfig};
use serde_json::{Value, json};

use crate::{control_plane::ControlPlane, items, text, wait};

/// What the API server asks for with a 429, and how often kubectl obeys.
const RETRY_AFTER: Duration = Duration::from_secs(1);
const MOST_TRIES: u32 = 10;

/// What a Horizon can own, of the kinds that every cluster serves.
pub const CHILD_KINDS: [&str; 8] = [
    "ConfigMap",
    "Secret",
    "Deployment",
    "Service",
    "PodDisruptionBudget",
    "HorizontalPodAutoscaler",
    "NetworkPolicy",
    "Ingress",
];

pub fn api_version(kind: &str) -> &'static str {
    match kind {
        "Horizon" | "HorizonFleet" | "RolloutDecision" | "TargetCluster" => {
            "horizon.openstack.c5c3.io/v1alpha1"
        }
        "Deployment" | "ReplicaSet" | "ControllerRevision" => "apps/v1",
        "Job" => "batch/v1",
        "PodDisruptionBudget" => "policy/v1",
        "HorizontalPodAutoscaler" => "autoscaling/v2",
        "VerticalPodAutoscaler" => "autoscaling.k8s.io/v1",
        "NetworkPolicy" | "Ingress" | "IngressClass" => "networking.k8s.io/v1",
        "HTTPRoute" => "gateway.networking.k8s.io/v1",
        "SecretStore" | "ClusterSecretStore" => "external-secrets.io/v1",

        "Cluster" => "cluster.x-k8s.io/v1beta2",
        "ClusterProfile" => "multicluster.x-k8s.io/v1alpha1",
        "Lease" => "coordination.k8s.io/v1",
        "PriorityClass" => "scheduling.k8s.io/v1",
        "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
        _ if kind.contains("Role") => "rbac.authorization.k8s.io/v1",
        _ if kind.contains("Webhook") => "admissionregistration.k8s.io/v1",
        _ => "v1",
    }
}

pub fn plural(kind: &str) -> String {
    match kind.to_lowercase() {
        word if word == "endpoints" => word,
        word if word.ends_with('s') => word + "es",
        word => word
            .strip_suffix('y')
            .map_or(format!("{word}s"), |stem| format!("{stem}ies")),
    }
}

pub fn is_cluster_scoped(kind: &str) -> bool {
    kind == "IngressClass"
        || kind.starts_with("Cluster") && !["Cluster", "ClusterProfile"].contains(&kind)
        || kind.contains("Webhook")
        || [
            "Namespace",
            "Node",
            "PriorityClass",
            "CustomResourceDefinition",
        ]
        .contains(&kind)
}

/// A manifest of this kind and name, with the fields of `body`.
pub fn object(kind: &str, name: &str, mut body: Value) -> Value {
    body["apiVersion"] = api_version(kind).into();
    body["kind"] = kind.into();
    body["metadata"]["name"] = name.into();
    body
}

pub fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn secret_value(secret: &Value, key: &str) -> String {
    String::from_utf8(
        BASE64_STANDARD
            .decode(text(&secret["data"][key]))
            .unwrap_or_default(),
    )
    .unwrap_or_default()
}

pub fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    items(&object["status"]["conditions"])
        .iter()
        .find(|condition| condition["type"] == type_)
        .unwrap_or(&Value::Null)
}

#[derive(Debug)]
pub struct Answer {
    /// 0 if none came.
    pub code: u16,
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Answer {
    pub fn ok(self) -> Result<Value, String> {
        match self.code {
            200..300 => Ok(self.body),
            code => Err(format!(
                "{code}: {}",
                self.body["message"]
                    .as_str()
                    .map_or(self.body.to_string(), Into::into)
            )),
        }
    }
}

#[derive(Clone)]
pub struct Api {
    pub plane: Arc<ControlPlane>,
    /// Empty for all.
    pub namespace: String,
    pub client: Client,
}

pub fn client(kubeconfig: &Value) -> Client {
    let kubeconfig: Kubeconfig = serde_json::from_value(kubeconfig.clone()).expect("a kubeconfig");
    let mut config = Config::try_from(kubeconfig).expect("a usable kubeconfig");
    config.default_retry = false;
    config.proxy_url = None;
    Client::try_from(config).expect("a client")
}

impl Api {
    pub fn new(plane: Arc<ControlPlane>, kubeconfig: &Value, namespace: &str) -> Self {
        Self {
            plane,
            namespace: namespace.into(),
            client: client(kubeconfig),
        }
    }

    pub fn within(&self, namespace: &str) -> Self {
        Self {
            namespace: namespace.into(),
            ..self.clone()
        }
    }

    pub fn path(&self, kind: &str, name: &str) -> String {
        let version = api_version(kind);
        let root = if version == "v1" { "api" } else { "apis" };
        let is_global = is_cluster_scoped(kind) || self.namespace.is_empty();
        let scope = if is_global {
            String::new()
        } else {
            format!("/namespaces/{}", self.namespace)
        };
        format!("/{root}/{version}{scope}/{}/{name}", plural(kind))
            .trim_end_matches('/')
            .into()
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Answer {
        let bytes = if body.is_null() {
            Vec::new()
        } else {
            body.to_string().into_bytes()
        };
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::CONTENT_TYPE, format!("application/{content_type}"));
        let exchange = async {
            let (head, body) = self
                .client
                .send(request.body(bytes.into())?)
                .await?
                .into_parts();
            let bytes = body.collect().await?.to_bytes();
            let body = serde_json::from_slice(&bytes)
                .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
            let warnings = head.headers.get_all(header::WARNING).iter();
            let warnings = warnings
                .map(|warning| String::from_utf8_lossy(warning.as_bytes()).replace("\\\"", "\""))
                .collect();
            anyhow::Ok(Answer {
                code: head.status.as_u16(),
                body,
                warnings,
            })
        };
        let answer = tokio::time::timeout(Duration::from_mins(1), exchange)
            .await
            .map_err(anyhow::Error::from)
            .flatten();
        answer.unwrap_or_else(|error| Answer {
            code: 0,
            body: format!("{error:#}").into(),
            warnings: Vec::new(),
        })
    }

    /// A GET, sent again on a 429 as kubectl does: an API server answers so for a moment after a
    /// CRD has changed.
    async fn fetch(&self, path: &str) -> Answer {
        let mut tries = 0;
        loop {
            let answer = self.send(Method::GET, path, "json", &Value::Null).await;
            tries += 1;
            if answer.code != 429 || tries == MOST_TRIES {
                return answer;
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    pub async fn read(&self, path: &str) -> Result<Value, String> {
        self.fetch(path).await.ok()
    }

    pub async fn get(&self, kind: &str, name: &str) -> Option<Value> {
        let answer = self.fetch(&self.path(kind, name)).await;
        (answer.code != 404).then(|| {
            answer
                .ok()
                .unwrap_or_else(|error| panic!("get {kind} {name}: {error}"))
        })
    }

    pub async fn list(&self, kind: &str) -> Vec<Value> {
        let list = self
            .read(&self.path(kind, ""))
            .await
            .unwrap_or_else(|error| panic!("list {kind}: {error}"));
        items(&list["items"])
            .iter()
            .map(|item| object(kind, name_of(item), item.clone()))
            .collect()
    }

    /// The events of a watch, which start with one for each object that exists.
    pub async fn watch(
        &self,
        kind: &str,
    ) -> anyhow::Result<impl Stream<Item = anyhow::Result<Value>>> {
        let path = format!("{}?watch=true&resourceVersion=0", self.path(kind, ""));
        let request = Request::get(path).body(Vec::new())?;
        let lines = self.client.request_stream(request).await?.lines();
        Ok(lines.map(|line| Ok(serde_json::from_str(&line?)?)))
    }

    pub async fn names(&self, kind: &str) -> Vec<String> {
        self.list(kind)
            .await
            .iter()
            .map(|object| name_of(object).into())
            .collect()
    }

    /// Every object of a kind that a Horizon can own.
    pub async fn contents(&self) -> Vec<Value> {
        futures::future::join_all(CHILD_KINDS.map(|kind| self.list(kind)))
            .await
            .concat()
    }

    /// The same as "Kind name", without the hashes in names.
    pub async fn inventory(&self) -> Vec<String> {
        let short = |name: &str| match name.rsplit_once('-') {
            Some((stem, _)) if stem.ends_with("-config") || stem.ends_with("-copy") => {
                format!("{stem}-*")
            }
            _ => name.into(),
        };
        self.contents()
            .await
            .iter()
            .map(|object| format!("{} {}", text(&object["kind"]), short(name_of(object))))
            .collect()
    }

    pub async fn try_create(&self, manifest: &Value, query: &str) -> Answer {
        self.send(
            Method::POST,
            &format!("{}?{query}", self.path(text(&manifest["kind"]), "")),
            "json",
            manifest,
        )
        .await
    }

    pub async fn try_apply_as(&self, manager: &str, manifest: &Value) -> Answer {
        let api = self.within(
            manifest["metadata"]["namespace"]
                .as_str()
                .unwrap_or(&self.namespace),
        );
        let path = format!(
            "{}?fieldManager={manager}&force=true",
            api.path(text(&manifest["kind"]), name_of(manifest))
        );
        self.send(Method::PATCH, &path, "apply-patch+yaml", manifest)
            .await
    }

    pub async fn apply(&self, manifest: &Value) -> Value {
        self.try_apply_as("test", manifest)
            .await
            .ok()
            .unwrap_or_else(|error| panic!("apply {}: {error}", name_of(manifest)))
    }

    pub async fn put(&self, kind: &str, name: &str, body: Value) -> Value {
        self.apply(&object(kind, name, body)).await
    }

    /// `name` may end in a subresource, as in "a/status".
    pub async fn try_merge(&self, kind: &str, name: &str, patch: Value) -> Answer {
        self.send(
            Method::PATCH,
            &self.path(kind, name),
            "merge-patch+json",
            &patch,
        )
        .await
    }

    pub async fn merge(&self, kind: &str, name: &str, patch: Value) -> Value {
        self.try_merge(kind, name, patch)
            .await
            .ok()
            .unwrap_or_else(|error| panic!("patch {kind} {name}: {error}"))
    }

    pub async fn edit(&self, name: &str, spec: Value) -> Value {
        self.merge("Horizon", name, json!({"spec": spec})).await
    }

    pub async fn try_delete(&self, kind: &str, name: &str) -> Answer {
        self.send(Method::DELETE, &self.path(kind, name), "json", &Value::Null)
            .await
    }

    pub async fn delete(&self, kind: &str, name: &str) {
        let answer = self.try_delete(kind, name).await;
        answer
            .ok()
            .unwrap_or_else(|error| panic!("delete {kind} {name}: {error}"));
    }

    pub async fn create_namespace(&self) {
        self.put("Namespace", &self.namespace, json!({})).await;
    }

    pub async fn put_secret(&self, name: &str, key: &str, value: &str) {
        self.put(
            "Secret",
            name,
            json!({"data": {key: BASE64_STANDARD.encode(value)}}),
        )
        .await;
    }

    pub async fn install_crds(&self, crds: &[Value]) {
        for crd in crds {
            self.apply(crd).await;
            let (group, version) = (
                text(&crd["spec"]["group"]),
                &items(&crd["spec"]["versions"])[0]["name"],
            );
            let path = format!(
                "/apis/{group}/{}/{}",
                text(version),
                text(&crd["spec"]["names"]["plural"])
            );
            wait::until(async || self.read(&path).await).await;
        }
    }

    pub async fn wait_for(&self, kind: &str, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait::until(async || match self.read(&self.path(kind, name)).await? {
            found if holds(&found) => Ok(found),
            mut other => {
                other["metadata"]["managedFields"].take();
                Err(format!("{kind} {name} is {other:#}"))
            }
        })
        .await
    }

    pub async fn existing(&self, kind: &str, name: &str) -> Value {
        self.wait_for(kind, name, |_| true).await
    }

    pub async fn wait_until_gone(&self, kind: &str, name: &str) {
        wait::that(&format!("{kind} {name} is still there"), async || {
            self.get(kind, name).await.is_none()
        })
        .await;
    }

    /// Waits for a condition's reason and a part of its message, at the current generation.
    pub async fn wait_for_condition(
        &self,
        kind: &str,
        name: &str,
        type_: &str,
        reason: &str,
        part: &str,
    ) -> Value {
        let holds = |object: &Value| {
            let (found, observed) = (
                condition(object, type_),
                &object["status"]["observedGeneration"],
            );
            let is_current = observed.is_null() || *observed == object["metadata"]["generation"];
            is_current && found["reason"] == reason && text(&found["message"]).contains(part)
        };
        self.wait_for(kind, name, holds).await
    }

    /// The same, of a Horizon.
    pub async fn reaches(&self, name: &str, type_: &str, reason: &str, part: &str) -> Value {
        self.wait_for_condition("Horizon", name, type_, reason, part)
            .await
    }

    /// Waits until a Horizon's children are all there, and it waits only for pods.
    pub async fn lands(&self, name: &str) -> Value {
        let has_landed = |horizon: &Value| {
            let deployment = condition(horizon, "DeploymentReady");
            deployment["observedGeneration"] == horizon["metadata"]["generation"]
                && ["WaitingForDeployment", "DeploymentReady"]
                    .contains(&text(&deployment["reason"]))
                && condition(horizon, "SecretsReady")["status"] == "True"
        };
        self.wait_for("Horizon", name, has_landed).await
    }

    pub async fn events(&self, name: &str, reason: &str) -> Vec<Value> {
        let mut events = self.list("Event").await;
        events.retain(|event| event["involvedObject"]["name"] == name && event["reason"] == reason);
        events
    }

    pub async fn wait_for_event(&self, name: &str, reason: &str) -> Value {
        wait::until(async || {
            self.events(name, reason)
                .await
                .pop()
                .ok_or(format!("no Event {reason} on {name}"))
        })
        .await
    }
}
