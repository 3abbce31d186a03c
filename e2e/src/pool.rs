//! The clusters that tests share, since each takes seconds to start.
//!
//! Targets are used by many tests at once, each in its own namespace. A hub is lent to one test at
//! a time, so that its operator can watch every namespace, as the chart's does by default.

use std::sync::Arc;

use anyhow::Result;
use kube::{
    ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::OnceCell;

use crate::{
    api::{Api, CHILD_KINDS, api_version},
    background,
    control_plane::ControlPlane,
    operator, wait,
};

/// Of the operator's Leases. The API server has Leases of its own.
pub const LEADER_LABEL: &str = "horizon.c5c3.io/leader";

static IDLE_HUBS: Mutex<Vec<Arc<ControlPlane>>> = Mutex::new(Vec::new());
static TARGETS: OnceCell<[Arc<ControlPlane>; 2]> = OnceCell::const_new();

/// A cluster with our CRDs and, if asked for, these controllers.
pub async fn start_hub(controllers: Option<&str>) -> Result<Arc<ControlPlane>> {
    let hub = ControlPlane::start("hub").await?;
    hub.api("").install_crds(&operator::crds()).await;
    if let Some(controllers) = controllers {
        hub.start_controllers(controllers)?;
    }
    Ok(hub)
}

/// Neither is ever stopped, or given other CRDs.
pub async fn shared_targets() -> [Arc<ControlPlane>; 2] {
    let start = || async { tokio::try_join!(ControlPlane::start("a"), ControlPlane::start("b")) };
    TARGETS
        .get_or_init(async || outliving_the_test(start).await.into())
        .await
        .clone()
}

/// Deletes a test's children from the shared targets when it is dropped. Every later operator would
/// list them, so each test would cost more than the one before.
pub struct Cleanup {
    pub namespace: String,
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        let namespace = self.namespace.clone();
        background().spawn(async move {
            for target in TARGETS.get().into_iter().flatten() {
                let api = target.api(&namespace);
                for kind in CHILD_KINDS {
                    api.try_delete(kind, "").await;
                }
            }
        });
    }
}

/// A hub with a garbage collector, and without any Horizon, fleet or operator's Lease.
pub struct LentHub(pub Arc<ControlPlane>);

impl LentHub {
    pub async fn take() -> Self {
        let idle = IDLE_HUBS.lock().pop();
        let hub = match idle {
            Some(hub) => hub,
            None => outliving_the_test(|| start_hub(Some("garbagecollector"))).await,
        };
        // Commands read the Leases of every namespace, and warn of each whose leader has stopped.
        for (kind, selector) in [
            ("HorizonFleet", ""),
            ("Horizon", ""),
            ("Lease", LEADER_LABEL),
        ] {
            delete_all(&hub.api(""), kind, selector).await;
        }
        Self(hub)
    }
}

impl Drop for LentHub {
    fn drop(&mut self) {
        IDLE_HUBS.lock().push(self.0.clone());
    }
}

/// Each test has a runtime of its own, which would take a cluster's tasks with it.
async fn outliving_the_test<T: Send + 'static, F: Future<Output = Result<T>>>(
    start: impl FnOnce() -> F + Send + 'static,
) -> T {
    let started = tokio::task::spawn_blocking(|| background().block_on(start())).await;
    started
        .expect("the start ends")
        .unwrap_or_else(|error| panic!("{error:#}"))
}

async fn delete_all(hub: &Api, kind: &str, selector: &str) {
    // Only their metadata is listed, as a test may have left a spec that no parser of ours reads.
    let (group, version) = api_version(kind).split_once('/').expect("a group");
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
    let objects = kube::Api::<DynamicObject>::all_with(hub.client.clone(), &resource);
    wait::that("what the last test left to go", async || {
        let left = objects
            .list_metadata(&ListParams::default().labels(selector))
            .await
            .expect("a list")
            .items;
        for object in &left {
            let (api, name) = (
                hub.within(&object.namespace().unwrap_or_default()),
                object.name_any(),
            );
            api.try_merge(kind, &name, json!({"metadata": {"finalizers": null}}))
                .await;
            api.try_delete(kind, &name).await;
        }
        left.is_empty()
    })
    .await;
}
