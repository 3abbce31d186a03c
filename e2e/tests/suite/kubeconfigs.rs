//! Kubeconfigs as tools write them are read as kubectl reads them.

use e2e::operator::{Outcome, cli};

use crate::{fleet::fleet, prelude::*};

/// An administrator's, with `patch` merged into its one entry of `kind`.
fn kubeconfig(api: &Api, kind: &str, patch: Value) -> Value {
    let mut kubeconfig = api.plane.admin_kubeconfig_at(&api.plane.url());
    let entry = &mut kubeconfig[format!("{kind}s")][0][kind];
    *entry = merged(entry.take(), patch);
    kubeconfig
}

fn run_with(world: &World, kubeconfig: &Value, line: &str) -> Outcome {
    let file = world.sandbox.write("odd.yaml", kubeconfig.to_string());
    cli(&format!("{line} --kubeconfig {}", file.display()), "")
}

#[tokio::test]
async fn a_context_s_empty_namespace_is_default() {
    let world = World::new().await;
    world.hub.apply(&fleet(json!({}))).await;
    let kubeconfig = kubeconfig(&world.hub, "context", json!({"namespace": ""}));
    let refusal = run_with(&world, &kubeconfig, "rollout pause dash").refusal();
    assert_contains(&refusal, "there is no HorizonFleet dash");
    let untouched = world.hub.existing("HorizonFleet", "dash").await;
    assert_eq!(untouched["spec"]["rollout"]["paused"], Value::Null);

    let default = world.hub.within("default");
    default.apply(&fleet(json!({}))).await;
    run_with(&world, &kubeconfig, "rollout pause dash").ok();
    let paused = default.existing("HorizonFleet", "dash").await;
    assert_eq!(paused["spec"]["rollout"]["paused"], true);
}

#[tokio::test]
async fn empty_fields_are_unset_for_a_command_and_for_a_registration() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let with_empty_fields = |api: &Api| {
        let user = json!({"client-certificate-data": "", "client-key-data": "", "client-key": "", "tokenFile": "", "username": "", "password": ""});
        let mut kubeconfig = kubeconfig(api, "user", user);
        for field in ["proxy-url", "tls-server-name", "certificate-authority"] {
            kubeconfig["clusters"][0]["cluster"][field] = "".into();
        }
        kubeconfig
    };
    run_with(&world, &with_empty_fields(&world.hub), "status -A").ok();
    world
        .register("a", json!({"kubeconfig": with_empty_fields(&world.a)}))
        .await;
    world.cluster_reaches("a", "Ready", "Connected", "").await;

    let file = world
        .sandbox
        .write("b.yaml", with_empty_fields(&world.b).to_string());
    world
        .cli(&format!(
            "cluster join b --target-kubeconfig {}",
            file.display()
        ))
        .ok();
    world.cluster_reaches("b", "Ready", "Connected", "").await;
}

#[tokio::test]
async fn a_server_without_a_scheme_is_named() {
    let world = World::new().await;
    let server = world.hub.plane.url().replace("https://", "");
    let kubeconfig = kubeconfig(&world.hub, "cluster", json!({"server": server}));
    let file = world.sandbox.write("target.yaml", kubeconfig.to_string());
    for outcome in [
        run_with(&world, &kubeconfig, "status -A"),
        run_with(&world, &kubeconfig, "run --enable-webhooks=false"),
        world.cli(&format!(
            "cluster join a --target-kubeconfig {}",
            file.display()
        )),
    ] {
        assert_contains(&outcome.refusal(), "must start with https://");
    }
}

#[tokio::test]
async fn join_stores_no_skipping_of_tls_checks_unless_told_to() {
    let world = World::new().await;
    let unchecked = json!({"insecure-skip-tls-verify": true, "certificate-authority-data": null});
    let kubeconfig = kubeconfig(&world.a, "cluster", unchecked);
    let file = world.sandbox.write("target.yaml", kubeconfig.to_string());
    let join = format!("cluster join a --target-kubeconfig {}", file.display());
    assert_contains(&world.cli(&join).refusal(), "--insecure-skip-tls-verify");
    assert_eq!(world.registry.get("Secret", "a").await, None);

    world
        .cli(&format!("{join} --insecure-skip-tls-verify"))
        .ok();
    world.registry.existing("Secret", "a").await;
}
