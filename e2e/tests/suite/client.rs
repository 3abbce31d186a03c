//! The client, against servers that allow few streams, close connections, or refuse watches.

use std::process::Command;

use e2e::{
    control_plane::{ControlPlane, Options},
    egress::Egress,
    fault_proxy::FaultProxy,
    forgery::Forgery,
    operator,
    pool::shared_targets,
    process::free_port,
};

use crate::prelude::*;

async fn with_a_hub_that_has(flags: &'static str) -> World {
    let options = Options {
        flags,
        ..Options::default()
    };
    let hub = ControlPlane::start_with("hub", options).await.unwrap();
    hub.api("").install_crds(&operator::crds()).await;
    let [a, b] = shared_targets().await;
    World::on([hub, a, b]).await
}

#[tokio::test]
async fn more_watches_than_a_connection_has_streams_starve_no_request() {
    let world = with_a_hub_that_has("--http2-max-streams-per-connection=8").await;
    let mut sources = Vec::new();
    for index in 0..50 {
        let namespace = format!("inventory-{index}");
        world.hub.within(&namespace).create_namespace().await;
        sources.push(format!("--cluster-source=argocd={namespace}"));
    }
    let operator = world.operator(&sources.join(" ")).await;
    let token = world.a.admin_account("argo").await;
    let last = world.hub.within("inventory-49");
    last.put_argo_cd_cluster("a", &world.a.plane, &token).await;
    world.land("remote", "a", json!({})).await;
    world.land("local", "", json!({})).await;
    assert!(!operator.process.log().contains("lost contact"));
}

#[tokio::test]
async fn a_request_that_a_goaway_leaves_unprocessed_is_sent_again() {
    let world = with_a_hub_that_has("--goaway-chance=0.02").await;
    let names: Vec<_> = (0..60).map(|index| format!("dash-{index}")).collect();
    for name in &names {
        world.create(name, "", json!({})).await;
    }
    let operator = world.operator("--max-concurrent-reconciles=20").await;
    for name in &names {
        world.hub.lands(name).await;
    }
    let requests = |outcome| operator.metric("horizon_operator_cluster_requests_total", outcome);
    assert!(
        requests(&["ok"]).await > 300.0,
        "one in 50 ends its connection"
    );
    assert_eq!(requests(&["no_answer"]).await, 0.0);
}

#[tokio::test]
async fn a_refused_watch_resumes_from_its_version_and_is_logged() {
    let world = World::new().await;
    let operator = world.operator("").await;
    let proxy = world.join_through_proxy("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    let watches = || proxy.requests_with(&["/services?", "watch=true"]).len();
    let lists = || proxy.requests_with(&["/services?", "limit=50"]).len();
    wait::that("the watch", async || watches() > 0).await;
    let lists_before = lists();

    for code in [503, 429] {
        let before = watches();
        proxy.set(|faults| {
            (faults.failing, faults.only) = (Some((code, 1.0)), "watch=true");
            faults.endings += 1;
        });
        wait::that("four refusals", async || watches() >= before + 4).await;
        world.a.delete("Service", "dash").await;
        proxy.heal();
        world.a.existing("Service", "dash").await;
    }
    assert_eq!(lists(), lists_before);
    assert_contains(&operator.process.log(), "can't watch");
    assert_eq!(proxy.http1_requests(), 0);
}

#[tokio::test]
async fn a_server_that_offers_only_http_1_is_watched_and_probed() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let proxy = FaultProxy::without_http2(&world.a.plane).unwrap();
    world.join_at("a", &world.a, &proxy.url, "");
    world.land("dash", "a", json!({})).await;
    world.a.delete("PodDisruptionBudget", "dash").await;
    world.a.existing("PodDisruptionBudget", "dash").await;
    let _page = world.a.run_pods("dash").await;
    world.hub.reaches("dash", "Ready", "AllReady", "").await;
    assert!(proxy.http1_requests() > 10);
}

#[tokio::test]
async fn a_watch_on_a_busy_cluster_is_renewed_without_any_list() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let proxy = world.join_through_proxy("a", &world.a, "");
    world.land("dash", "a", json!({})).await;
    let watches = || proxy.requests_with(&["/services?", "watch=true"]);
    wait::that("the watch", async || !watches().is_empty()).await;
    let lists = || proxy.requests_with(&["/services?", "limit="]).len();
    let (first, lists_before, mut count) = (watches().len(), lists(), 0);
    let service = json!({"spec": {"clusterIP": "None"}});
    world.a.put("Service", "unrelated", service).await;

    wait::that("its renewal", async || {
        count += 1;
        let patch = json!({"metadata": {"labels": {"count": count.to_string()}}});
        world.a.merge("Service", "unrelated", patch).await;
        watches().len() > first
    })
    .await;
    let (watches, service) = (watches(), world.a.existing("Service", "dash").await);
    let renewed_from = watches[first].rsplit_once("resourceVersion=").unwrap().1;
    let renewed_from = renewed_from.split('&').next().unwrap();
    let number = |text: &str| text.parse::<u64>().unwrap();
    assert!(
        number(renewed_from) > number(text(version(&service))),
        "no bookmark has come"
    );
    assert_eq!(lists(), lists_before);
}

#[tokio::test]
async fn silent_clusters_hold_up_no_healthy_one_at_a_start() {
    let world = World::new().await;
    let token = world.a.admin_account("many").await;
    let plane = &world.a.plane;
    let silent = FaultProxy::start(plane, "").unwrap();
    silent.set(|faults| faults.hanging = true);
    for index in 0..100 {
        let kubeconfig = plane.kubeconfig(&silent.url, json!({"token": token}));
        world
            .register(
                &format!("silent-{index}"),
                json!({"kubeconfig": kubeconfig}),
            )
            .await;
    }
    let _operator = world.operator("").await;
    wait::that("all to be asked", async || silent.hung_requests() >= 100).await;
    assert!(
        silent.most_hung_at_once() > 64,
        "they waited for each other's deadlines"
    );
}

#[tokio::test]
async fn an_incomplete_rules_review_is_completed_by_asking() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let proxy = FaultProxy::start(&world.a.plane, "").unwrap();
    proxy.set(|faults| faults.forgery = Some(Forgery::IncompleteRules));
    let admin = world.a.admin_account("administrator").await;
    let nobody = world.a.account("nobody").await;
    for (name, token, reason) in [
        ("admin", admin, "Complete"),
        ("nobody", nobody, "Insufficient"),
    ] {
        let kubeconfig = world
            .a
            .plane
            .kubeconfig(&proxy.url, json!({"token": token}));
        world
            .register(name, json!({"kubeconfig": kubeconfig}))
            .await;
        world
            .cluster_reaches(name, "PermissionsGranted", reason, "")
            .await;
    }
}

#[tokio::test]
async fn the_proxy_variables_and_kubeconfig_are_read_as_kubectl_reads_them() {
    let world = World::new().await;
    let tunnel = Egress::default();
    tunnel.route("hidden.invalid:443", &[world.hub.plane.port]);
    let proxy = format!("127.0.0.1:{}", tunnel.serve_as_proxy().await.unwrap());
    let closed = format!("http://127.0.0.1:{}", free_port());
    let direct = world.hub.plane.admin_kubeconfig_at(&world.hub.plane.url());
    let mut hidden = world
        .hub
        .plane
        .admin_kubeconfig_at("https://hidden.invalid");
    hidden["clusters"][0]["cluster"]["tls-server-name"] = "api.testbed.invalid".into();
    let mut own = hidden.clone();
    own["clusters"][0]["cluster"]["proxy-url"] = format!("http://{proxy}").into();

    for (kubeconfig, https_proxy, no_proxy) in [
        (&direct, &closed, ""),
        (&hidden, &proxy, "other.invalid,,"),
        (&own, &closed, "hidden.invalid"),
    ] {
        let file = world.sandbox.write("listed.yaml", kubeconfig.to_string());
        let mut status = Command::new(&world.binary);
        status
            .args(["status", "-A"])
            .env("HTTPS_PROXY", https_proxy)
            .env("NO_PROXY", no_proxy);
        status.env("KUBECONFIG", format!("{0}.missing:{0}", file.display()));
        // The proxy runs on this test's thread.
        let outcome = tokio::task::spawn_blocking(move || operator::run(&mut status, ""));
        outcome.await.unwrap().ok();
    }
}
