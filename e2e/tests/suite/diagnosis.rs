//! `describe`, `logs` and `support-bundle`. Logs need a kubelet, so `just e2e-node` reads those.

use e2e::operator::cli;

use crate::{login, prelude::*};

/// A Horizon on target A whose only pod keeps running out of memory.
async fn crash(world: &World, name: &str) {
    let a = &world.a;
    let pod = a
        .crash_pod(name, json!({"exitCode": 137, "reason": "OOMKilled"}))
        .await;
    let about = json!({"kind": "Pod", "namespace": a.namespace, "name": pod});
    let event = json!({"involvedObject": about, "type": "Warning", "reason": "BackOff", "message": "restarting\n\u{1b}[2Jit"});
    a.put("Event", &pod, event).await;
    a.report_rollout(name, json!({"readyReplicas": 0, "availableReplicas": 0}))
        .await;
    world
        .hub
        .reaches(name, "DeploymentReady", "OutOfMemory", "")
        .await;
}

#[tokio::test]
async fn describe_gives_the_cause_the_remedy_the_pods_and_the_target_s_events() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let proxy = world.join_through_proxy("a", &world.a, "--label env=prod");
    world.hub.apply(&crate::fleet::fleet(json!({}))).await;
    world.hub.lands("dash-a").await;
    crash(&world, "dash-a").await;
    world
        .hub
        .wait_for("HorizonFleet", "dash", |fleet| {
            fleet["status"]["failingMembers"][0]["reason"] == "OutOfMemory"
        })
        .await;
    let describe = |what: &str| world.cli(&format!("describe {what} -n {}", world.hub.namespace));

    let page = describe("horizon dash-a").ok();
    let lines: Vec<_> = page.lines().collect();
    assert!(lines[0].starts_with("Cause:     OutOfMemory: "), "{page}");
    assert!(
        lines[1].starts_with("Remedy:    Raise the memory limit"),
        "{page}"
    );
    world.registry.existing("TargetCluster", "a").await;
    for what in ["horizon dash-a", "fleet dash", "cluster a"] {
        let page = describe(what).ok();
        for part in [
            "OutOfMemory",
            "CrashLoopBackOff",
            "OOMKilled (137)",
            "restarting  [2Jit",
        ] {
            assert_contains(&page, part);
        }
    }
    assert_contains(&describe("horizon dash-b").refusal(), "did you mean");

    proxy.set(|faults| faults.failing = Some((503, 1.0)));
    world
        .hub
        .reaches("dash-a", "SecretsReady", UNAVAILABLE, "")
        .await;
    let page = describe("horizon dash-a").ok();
    assert_contains(&page, "Run `horizon-operator describe cluster a`");
    assert_contains(&page, "unknown: can't list the pods on cluster a");
    world.cluster_reaches("a", "Ready", "Unreachable", "").await;
    assert_contains(&describe("cluster a").ok(), "Cause:     Unreachable");
}

#[tokio::test]
async fn only_who_may_read_the_registration_sees_the_target() {
    let world = World::new().await;
    let (hub, registry) = (&world.hub, &world.registry);
    let _operator = world.operator("").await;
    world.join("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    crash(&world, "dash").await;

    let rules = json!([{"apiGroups": ["horizon.openstack.c5c3.io"], "resources": ["*"], "verbs": ["get", "list"]}]);
    let role = format!("{}-reader", hub.namespace);
    hub.put("ClusterRole", &role, json!({"rules": rules})).await;
    hub.bind("RoleBinding", &role, "viewer").await;
    let user = json!({"token": hub.account("viewer").await});
    let kubeconfig = hub.plane.kubeconfig(&hub.plane.url(), user).to_string();
    let kubeconfig = world.sandbox.write("viewer.yaml", kubeconfig);
    let flags = format!(
        "-n {} --clusters-namespace {} --kubeconfig {}",
        hub.namespace,
        registry.namespace,
        kubeconfig.display()
    );
    let as_viewer = |line: &str| cli(&format!("{line} {flags}"), "");

    let lacking = format!("takes the right to read Secret {}/a", registry.namespace);
    let page = wait::until(async || {
        let outcome = as_viewer("describe horizon dash");
        if outcome.code == 0 {
            Ok(outcome.stdout)
        } else {
            Err(outcome.stderr)
        }
    })
    .await;
    assert_contains(&page, "Cause:     OutOfMemory");
    assert_contains(&page, &lacking);
    assert!(!page.contains("x2x7k"));
    assert_contains(&as_viewer("logs dash").refusal(), &lacking);
    assert_contains(&as_viewer("support-bundle -o -").ok(), "missing");

    // The registration's own boundary holds for an administrator too.
    registry
        .merge(
            "Secret",
            "a",
            json!({"stringData": {"namespaces": "other"}}),
        )
        .await;
    let refusal = world
        .cli(&format!("logs dash -n {}", hub.namespace))
        .refusal();
    assert_contains(&refusal, "is not registered for the namespace");
}

#[tokio::test]
async fn a_support_bundle_has_the_diagnosis_and_no_secret() {
    let world = World::new().await;
    let hub = &world.hub;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "--label env=prod");
    world.cluster_reaches("a", "Ready", "Connected", "").await;
    world.cli("cluster set a mail=hush-1").ok();
    login::put_credentials(hub, login::PASSWORD).await;
    let spec = json!({
        "extraConfig": {"INNOCENT": "${cluster.values.mail}"},
        "deployment": {"extraEnv": [{"name": "MODE", "value": "hush-2"}]},
        "keystoneEndpoint": "http://user:hush-3@keystone:5000/v3",
    });
    let fleet =
        crate::fleet::fleet(json!({"template": {"spec": merged(spec, login::login_check())}}));
    hub.kubectl("apply -f -", &fleet.to_string()).ok();
    hub.lands("dash-a").await;
    crash(&world, "dash-a").await;

    let file = world.sandbox.folder.join("bundle.yaml");
    world
        .cli(&format!(
            "support-bundle --dashboard-logs -o {}",
            file.display()
        ))
        .ok();
    let saved = e2e::process::read(&file);
    let bundle = e2e::documents(&saved).remove(0);
    assert_contains(text(&bundle["diagnoses"][0]["describe"]), "OOMKilled (137)");
    assert_eq!(
        bundle["horizons"][0]["spec"]["extraConfig"]["INNOCENT"],
        "(hidden)"
    );
    assert_eq!(name_of(&bundle["fleets"][0]), "dash");
    assert_eq!(name_of(&bundle["targetClusters"][0]), "a");
    for secret in ["hush", KEY, login::PASSWORD, "eyJ"] {
        assert!(!saved.contains(secret), "{secret} is in:\n{saved}");
    }
}

#[tokio::test]
async fn logs_take_a_fleet_s_name_and_go_on_past_a_cluster_that_is_down() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let proxy = world.join_through_proxy("a", &world.a, "--label env=prod");
    world.join("b", &world.a, "--label env=prod");
    world.hub.apply(&crate::fleet::fleet(json!({}))).await;
    for member in ["dash-a", "dash-b"] {
        world.hub.lands(member).await;
        crash(&world, member).await;
    }
    let logs = |flags: &str| world.cli(&format!("logs dash -n {} {flags}", world.hub.namespace));
    // No node serves a log here, so the audit log shows what was asked for.
    let is_read = async |cluster: &str, query: &str| {
        let requests = world.a.plane.requests_of(&world.account_on(cluster).await);
        let uris = requests.iter().map(|request| text(&request["requestURI"]));
        let mut uris = uris.filter(|uri| uri.contains(&format!("/pods/dash-{cluster}-")));
        uris.any(|uri| uri.contains(query))
    };

    logs("--cluster b --since 10m").ok();
    wait::that("b's log", async || is_read("b", "sinceSeconds=600").await).await;
    assert!(!is_read("a", "/log").await);
    assert_contains(&logs("--cluster c").refusal(), "no member on cluster c");

    proxy.set(|faults| faults.failing = Some((503, 1.0)));
    let refusal = logs("--failing --tail 7").refusal();
    assert_contains(&refusal, "warning: on cluster a: ");
    assert_contains(&refusal, "1 of 2 members");
    wait::that("b's log", async || is_read("b", "tailLines=7").await).await;
}
