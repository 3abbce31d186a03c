//! Cluster API's Clusters, each with its Secret `<name>-kubeconfig`.

use serde::Deserialize;

use super::inventory::{Condition, Entry, InventoryKind, State, first_false};
use crate::{
    meta::{Kind, Object},
    registry::registration::namespaces::Namespaces,
};

pub const KIND: InventoryKind = InventoryKind {
    name: "cluster-api",
    objects: Kind::new("cluster.x-k8s.io/v1beta2", "Cluster", "clusters"),
    other_versions: &["cluster.x-k8s.io/v1beta1"],
    selector: "",
    secret_suffix: Some("-kubeconfig"),
    read: |cluster, _| Entry {
        name: cluster.meta.name.clone(),
        registration: None,
        namespaces: Ok(Namespaces::All),
        state: state(cluster),
    },
};

const PAUSED: &str = "cluster.x-k8s.io/paused";
/// The summary of v1beta2, and that of v1beta1.
const SUMMARIES: [&str; 2] = ["Available", "Ready"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    paused: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    /// Only in v1beta2.
    initialization: Initialization,
    /// Only in v1beta1.
    control_plane_ready: bool,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Initialization {
    control_plane_initialized: bool,
}

fn state(cluster: &Object) -> State {
    let spec: Spec = cluster.spec().unwrap_or_default();
    let status: Status = cluster.status().unwrap_or_default();
    if spec.paused || cluster.meta.annotation(PAUSED).is_some() {
        State::Paused
    } else if status.control_plane_ready || status.initialization.control_plane_initialized {
        first_false(&status.conditions, &SUMMARIES).unwrap_or(State::Sound)
    } else {
        State::NotReady("its control plane is not initialized".into())
    }
}
