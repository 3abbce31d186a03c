//! Horizons that use every field, on the hub and on a target: what an upgrade must not disturb.

use serde_json::{Value, json};

use crate::{
    api::{Api, name_of},
    documents, items, text, third_party, wait,
    world::World,
};

const FIXTURE: &str = include_str!("../fixtures/every-field.yaml");
const VERSION_2: &str = include_str!("../fixtures/every-field-v2.yaml");

/// The name of target A's registration.
pub const CLUSTER: &str = "a";

/// Gives the hub and target A the third-party kinds that the Horizons need.
pub async fn install_kinds(world: &World) {
    for api in [&world.hub, &world.a] {
        for kind in [
            "HTTPRoute",
            "VerticalPodAutoscaler",
            "SecretStore",
            "ClusterSecretStore",
        ] {
            third_party::install(api, kind).await;
        }
        let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
        for (kind, name) in [
            ("SecretStore", "vault"),
            ("ClusterSecretStore", "openbao-cluster-store"),
        ] {
            api.put(kind, name, json!({})).await;
            api.merge(kind, &format!("{name}/status"), ready.clone())
                .await;
        }
    }
}

/// Creates them, waits for their children, and leaves a key in mid-rotation.
/// `patch` is merged into each spec.
pub async fn land(world: &World, patch: &Value) {
    let fixture = documents(FIXTURE).remove(0);
    for object in items(&fixture["objects"]) {
        world
            .hub
            .put(text(&object["kind"]), name_of(object), object.clone())
            .await;
    }
    // The target holds one of the named objects itself, so that one is not copied.
    world
        .a
        .put_secret("django", "django", "the target's own key")
        .await;
    land_each(world, &fixture["horizons"], patch).await;

    let rotating = [
        (&world.hub, "hub-production"),
        (&world.a, "target-production"),
    ];
    world
        .hub
        .put_secret("key", "secret-key", "the next key")
        .await;
    for (api, name) in rotating {
        let first_ring = key_ring(api, name).await;
        api.report_rollout(name, json!({})).await;
        wait::that("the next key ring", async || {
            key_ring(api, name).await != first_ring
                && api.get("Secret", &first_ring).await.is_none()
        })
        .await;
    }
    for (api, name) in [(&world.hub, "hub-minimal"), (&world.a, "target-minimal")] {
        api.wait_for("Deployment", name, |deployment| {
            deployment["metadata"]["generation"] == 2
        })
        .await;
    }
}

/// After `land`: the same for the fields that format version 2 adds.
pub async fn land_those_of_version_2(world: &World) {
    let credentials = json!({"stringData": {"username": "probe", "password": "its own"}});
    world.hub.put("Secret", "probe", credentials).await;
    land_each(world, &documents(VERSION_2)[0], &json!({})).await;
}

async fn land_each(world: &World, specs: &Value, patch: &Value) {
    for (name, spec) in specs.as_object().expect("a map of specs") {
        let spec = crate::merged(spec.clone(), patch.clone());
        world.land(&format!("hub-{name}"), "", spec.clone()).await;
        world.land(&format!("target-{name}"), CLUSTER, spec).await;
    }
}

async fn key_ring(api: &Api, name: &str) -> String {
    let deployment = api.existing("Deployment", name).await;
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    text(&container["env"][0]["valueFrom"]["secretKeyRef"]["name"]).into()
}

/// Everything in the namespace that the operator has applied.
pub async fn children(api: &Api) -> Vec<Value> {
    let mut all = api.contents().await;
    all.extend(api.list("HTTPRoute").await);
    all.extend(api.list("VerticalPodAutoscaler").await);
    all.retain(|child| {
        child["metadata"]["annotations"]["horizon.c5c3.io/applied-hash"].is_string()
    });
    all
}
