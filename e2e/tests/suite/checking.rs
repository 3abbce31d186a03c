//! `cluster check`.

use e2e::{gateways::Nginx, plugin::Plugin};

use crate::prelude::*;

/// The last row, and the exit code.
fn check(world: &World, arguments: &str) -> (String, i32) {
    let outcome = world.cli(&format!("cluster check {arguments} -o json"));
    assert!(!outcome.stdout.contains("do-not-print"));
    let report: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    let last = items(&report["checks"]).last().unwrap();
    let cells = ["check", "result", "detail"].map(|field| text(&last[field]));
    (cells.join(" "), outcome.code)
}

#[tokio::test]
async fn check_stops_at_the_first_thing_that_fails_and_says_what_to_mend() {
    let world = World::new().await;
    let (plane, plugin) = (&world.a.plane, Plugin::install(&world));
    let token = || json!({"token": "do-not-print"});
    let page = e2e::pods::Page::start();
    for (name, kubeconfig, expected, part) in [
        ("unread", json!("?: ["), "registration failed", "valid YAML"),
        (
            "hung",
            plane.kubeconfig(&plane.url(), Plugin::user("hung")),
            "plugin failed",
            "No such file",
        ),
        (
            "closed",
            plane.kubeconfig("https://127.0.0.1:1", token()),
            "address failed",
            "refused",
        ),
        (
            "plain",
            plane.kubeconfig(&format!("https://127.0.0.1:{}", page.port), token()),
            "TLS failed",
            "no API server answers",
        ),
        (
            "stranger",
            plane.kubeconfig(&world.b.plane.url(), token()),
            "TLS failed",
            "must hold the CA",
        ),
        (
            "revoked",
            plane.kubeconfig(&plane.url(), token()),
            "login failed",
            "put a new one in Secret",
        ),
    ] {
        world
            .register(name, json!({"kubeconfig": kubeconfig}))
            .await;
        let (last, code) = check(&world, &format!("{name} {}", plugin.flag));
        assert!(
            code == 1 && last.starts_with(expected) && last.contains(part),
            "{name}: {last}"
        );
    }

    let kubeconfig = plane.kubeconfig(
        &plane.url(),
        json!({"token": world.a.account("viewer").await}),
    );
    world
        .register(
            "weak",
            json!({"kubeconfig": kubeconfig, "namespaces": world.a.namespace}),
        )
        .await;
    let table = world.cli("cluster check weak");
    assert_eq!(table.code, 1);
    for part in [
        "patch/delete deployments in world-",
        "cluster access` prints",
        "grant get on services/proxy",
    ] {
        assert_contains(&table.stdout, part);
    }
}

#[tokio::test]
async fn check_follows_the_probe_s_path_to_a_dashboard() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let nginx = Nginx::start(&world.a.plane).await.unwrap();
    world.join_at("a", &world.a, &nginx.by_host, "");
    let expect = |code, start: &str, part| {
        let (last, found) = check(&world, "a");
        assert!(
            found == code && last.starts_with(start) && last.contains(part),
            "{last}"
        );
    };
    expect(0, "probe ok", "no dashboard to ask yet");
    world.land("dash", "a", json!({})).await;
    expect(0, "probe warning", "no ready endpoint");
    let page = world.a.run_pods("dash").await;
    expect(0, "probe ok", "the pods answer");
    *page.status.lock() = 500;
    expect(1, "probe failed", "HTTP 500");
}
