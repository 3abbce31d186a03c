//! Credential plugins.

use e2e::plugin::Plugin;

use crate::prelude::*;

async fn register(world: &World, name: &str) {
    let plane = &world.a.plane;
    let kubeconfig = plane.kubeconfig(&plane.url(), Plugin::user(name));
    world
        .register(name, json!({"kubeconfig": kubeconfig}))
        .await;
}

#[tokio::test]
async fn a_token_is_cached_until_it_expires_or_is_rejected_and_is_replaced_without_a_flap() {
    let world = World::new().await;
    let plugin = Plugin::install(&world);
    let operator = world.operator(&plugin.flag).await;
    let mut tokens = Vec::new();
    for account in ["first", "second", "third"] {
        tokens.push(world.a.admin_account(account).await);
    }
    let repairs_as = async |account: &str| {
        let account = format!("{}/{account}", world.a.namespace);
        wait::that("its first request", async || {
            !world.a.plane.requests_of(&account).is_empty()
        })
        .await;
        world.a.delete("PodDisruptionBudget", "dash").await;
        world.a.existing("PodDisruptionBudget", "dash").await;
    };

    plugin.issue("cloud", json!({"token": tokens[0]}), 3600);
    register(&world, "cloud").await;
    world.land("dash", "cloud", json!({})).await;
    world.a.run_pods("dash").await;
    let ready = world.hub.reaches("dash", "Ready", "AllReady", "").await;
    let runs = plugin.runs("cloud");
    assert_eq!(runs.len(), 1);
    assert_eq!(runs[0]["spec"]["cluster"]["server"], world.a.plane.url());

    // The first is revoked; the second is only replaced because it expires.
    plugin.issue("cloud", json!({"token": tokens[1]}), 35);
    world.a.delete("ServiceAccount", "first").await;
    repairs_as("second").await;
    plugin.issue("cloud", json!({"token": tokens[2]}), 3600);
    repairs_as("third").await;

    assert_eq!(
        version(&world.hub.existing("Horizon", "dash").await),
        version(&ready)
    );
    let log = operator.process.log();
    assert!(tokens.iter().all(|token| !log.contains(token)));
}

#[tokio::test]
async fn plugins_that_hang_stall_only_their_own_clusters() {
    let world = World::new().await;
    let plugin = Plugin::install(&world);
    let _operator = world.operator(&plugin.flag).await;
    for number in 0..8 {
        register(&world, &format!("hung-{number}")).await;
    }
    world
        .cluster_reaches(
            "hung-0",
            "Ready",
            "PluginFailed",
            "gave no answer within 5 s",
        )
        .await;

    let pair = world.a.plane.authority.issue(&[]).unwrap();
    let certificate = json!({"clientCertificateData": pair.certificate, "clientKeyData": pair.key});
    plugin.issue("sound", certificate.clone(), 3600);
    register(&world, "sound").await;
    world.land("dash", "sound", json!({})).await;

    plugin.issue("hung-0", certificate, 3600);
    world
        .cluster_reaches("hung-0", "Ready", "Connected", "")
        .await;
}

#[tokio::test]
async fn a_renewed_token_changes_nothing_but_the_header() {
    let world = World::new().await;
    let plugin = Plugin::install(&world);
    let operator = world.operator(&plugin.flag).await;
    let [first, second] = [
        world.a.admin_account("first").await,
        world.a.admin_account("second").await,
    ];
    plugin.issue("cloud", json!({"token": first}), 25);
    register(&world, "cloud").await;
    world.land("dash", "cloud", json!({})).await;

    plugin.issue("cloud", json!({"token": second}), 3600);
    let requests = || {
        world
            .a
            .plane
            .requests_of(&format!("{}/second", world.a.namespace))
    };
    wait::that("the new token", async || !requests().is_empty()).await;
    world.a.delete("Service", "dash").await;
    world.a.existing("Service", "dash").await;
    wait::that("the repair", async || {
        requests().iter().any(|it| it["verb"] == "patch")
    })
    .await;
    assert!(requests().iter().all(|it| it["verb"] != "list"));
    let log = operator.process.log();
    assert_eq!(log.matches(r#""connected","cluster":"cloud""#).count(), 1);
}

#[tokio::test]
async fn at_most_sixteen_plugins_run_however_many_hang() {
    let world = World::new().await;
    let plugin = Plugin::install(&world);
    let names: Vec<_> = (0..40).map(|number| format!("hung-{number}")).collect();
    for name in &names {
        register(&world, name).await;
    }
    let _operator = world.operator(&plugin.flag).await;
    let mut most = 0;
    wait::that("each to have been started", async || {
        most = most.max(plugin.processes());
        names.iter().all(|name| !plugin.runs(name).is_empty())
    })
    .await;
    assert!((5..=16).contains(&most), "{most} ran at once");
}
