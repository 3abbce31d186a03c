//! Plays the owners of inventories: Cluster API, Argo CD and a ClusterProfile's manager.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{api::Api, control_plane::ControlPlane, plugin::Plugin};

/// Each is for the inventory's namespace on the hub, and labels the cluster env=prod.
impl Api {
    pub async fn put_cluster_api_cluster(&self, name: &str, plane: &ControlPlane, token: &str) {
        let kubeconfig = plane.kubeconfig(&plane.url(), json!({"token": token}));
        let secret = json!({
            "metadata": {"labels": {"cluster.x-k8s.io/cluster-name": name}},
            "type": "cluster.x-k8s.io/secret",
            "data": {"value": BASE64_STANDARD.encode(kubeconfig.to_string())},
        });
        self.put(
            "Cluster",
            name,
            json!({"metadata": {"labels": {"env": "prod"}}, "spec": {"paused": false}}),
        )
        .await;
        self.put("Secret", &format!("{name}-kubeconfig"), secret)
            .await;
        let status = json!({"initialization": {"controlPlaneInitialized": true}});
        self.merge(
            "Cluster",
            &format!("{name}/status"),
            json!({"status": status}),
        )
        .await;
    }

    /// Its Secret is `cluster-<name>`, in lower case and with dashes for blanks.
    pub async fn put_argo_cd_cluster(&self, name: &str, plane: &ControlPlane, token: &str) {
        let authority = BASE64_STANDARD.encode(plane.authority.pem());
        let config = json!({"bearerToken": token, "tlsClientConfig": {"caData": authority}});
        let data: Value = [
            ("name", name.into()),
            ("server", plane.url()),
            ("config", config.to_string()),
        ]
        .into_iter()
        .map(|(key, value)| (key, BASE64_STANDARD.encode(value)))
        .collect();
        let labels = json!({"argocd.argoproj.io/secret-type": "cluster", "env": "prod"});
        let secret = format!("cluster-{}", name.to_lowercase().replace(' ', "-"));
        self.put(
            "Secret",
            &secret,
            json!({"metadata": {"labels": labels}, "data": data}),
        )
        .await;
    }

    /// `Plugin` gets its name as the account.
    pub async fn put_cluster_profile(&self, name: &str, plane: &ControlPlane) {
        let profile = json!({"metadata": {"labels": {"env": "prod"}}, "spec": {"clusterManager": {"name": "bed"}}});
        self.put("ClusterProfile", name, profile).await;
        let mut cluster =
            plane.kubeconfig(&plane.url(), json!({}))["clusters"][0]["cluster"].take();
        cluster["extensions"] = json!([{"name": "clusterprofiles.multicluster.x-k8s.io/exec/additional-args", "extension": [name]}]);
        let status = json!({"accessProviders": [{"name": Plugin::NAME, "cluster": cluster}]});
        self.merge(
            "ClusterProfile",
            &format!("{name}/status"),
            json!({"status": status}),
        )
        .await;
    }
}
