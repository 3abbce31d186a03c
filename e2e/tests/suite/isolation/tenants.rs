//! Greedy and excluded tenants.

use e2e::chart::{RELEASE, Release};

use super::an_edit_goes_through;
use crate::{fleet::fleet, prelude::*};

/// 125 KiB as text, and 11 MiB when it is decoded.
pub fn heavy_fleet(overrides: usize) -> Value {
    let settings = json!({"extraConfig": {"X": vec![json!({"a": 0}); 16_000], "SITE_BRANDING": "${cluster.name}"}});
    let empty = json!({"clusterSelector": {}, "patch": {}});
    fleet(json!({"template": {"spec": settings}, "overrides": vec![empty; overrides]}))
}

#[tokio::test]
async fn heavy_specs_take_little_memory_and_are_answered_while_the_lease_is_kept() {
    let mut release = Release::install("").await;
    let mut operator = release.replica(RELEASE, "").await;
    let (world, hub) = (&release.world, &release.world.hub);
    world.land("healthy", "", json!({})).await;

    let overridden = heavy_fleet(64);
    let tolerant = horizon(
        "dash",
        "",
        json!({"deployment": {"tolerations": vec![json!({"operator": "Exists"}); 40_000]}}),
    );
    let long_name = horizon(
        "dash",
        "",
        json!({"secretKeyRef": {"name": "n".repeat(2530)}}),
    );
    for (manifest, count, cause) in [
        (&overridden, 5, "times its 64 overrides"),
        (&tolerant, 1, "more than 30000 JSON objects"),
        (&long_name, 1, "spec.secretKeyRef.name: Too long"),
    ] {
        for answer in
            futures::future::join_all((0..count).map(|_| hub.try_create(manifest, "dryRun=All")))
                .await
        {
            assert_contains(&answer.ok().unwrap_err(), cause);
        }
    }

    let token = world.a.admin_account("many").await;
    let kubeconfig = world
        .a
        .plane
        .kubeconfig(&world.a.plane.url(), json!({"token": token}));
    for index in 0..20 {
        let name = format!("c{index}");
        world
            .register(&name, json!({"kubeconfig": kubeconfig}))
            .await;
        world
            .registry
            .merge(
                "Secret",
                &name,
                json!({"metadata": {"labels": {"env": "prod"}}}),
            )
            .await;
    }
    hub.apply(&heavy_fleet(0)).await;
    for index in 0..20 {
        world
            .a
            .existing("Deployment", &format!("dash-c{index}"))
            .await;
    }
    an_edit_goes_through(hub, hub).await;
    assert!(operator.assert_within_memory_limit() < 256.0);
    assert_eq!(
        release.home.list("Lease").await[0]["spec"]["leaseTransitions"],
        0
    );
    operator.stop(Signal::TERM).await;
    operator.respawn();
    operator.wait_until_ready().await;
    operator.passes(21).await;
    assert!(operator.assert_within_memory_limit() < 256.0);
}

#[tokio::test]
async fn one_tenant_s_objects_can_t_make_the_hub_s_lists_unreadable() {
    let world = World::new().await;
    // Stored while no webhook ran. Together they are more than one answer may be.
    for index in 0..9 {
        let spec = json!({"extraConfig": {"X": "x".repeat(1_000_000)}});
        world.create(&format!("large-{index}"), "", spec).await;
    }
    world
        .create(
            "heavy",
            "",
            json!({"extraConfig": {"X": vec![json!({"a": 0}); 40_000]}}),
        )
        .await;
    let operator = world.operator("").await;
    world.land("healthy", "", json!({})).await;
    world
        .hub
        .reaches("heavy", "ConfigReady", "ConfigError", "JSON objects")
        .await;
    operator.assert_within_memory_limit();
}

#[tokio::test]
async fn an_excluded_tenant_leaves_no_record_and_gains_no_member_from_a_broken_registration() {
    let world = World::new().await;
    let (hub, operator) = (
        &world.hub,
        world
            .operator("--teardown-timeout=1s --sync-period=1s")
            .await,
    );
    let kubeconfig = world.a.plane.admin_kubeconfig_at(&world.a.plane.url());
    world
        .register(
            "a",
            json!({"kubeconfig": kubeconfig, "namespaces": "others"}),
        )
        .await;
    world
        .registry
        .merge(
            "Secret",
            "a",
            json!({"metadata": {"labels": {"env": "prod"}}}),
        )
        .await;
    world.land("healthy", "", json!({})).await;
    let finalizer = json!({"metadata": {"finalizers": ["openstack.c5c3.io/remote-children"]}});
    for cluster in ["a", "made-up"] {
        hub.apply(&merged(
            horizon("probe", cluster, json!({})),
            finalizer.clone(),
        ))
        .await;
        hub.delete("Horizon", "probe").await;
        hub.wait_until_gone("Horizon", "probe").await;
    }
    assert!(
        !world
            .registry
            .names("ConfigMap")
            .await
            .concat()
            .contains("left-behind")
    );

    hub.apply(&fleet(json!({}))).await;
    for (data, cause) in [
        (json!({"kubeconfig": "{"}), "not a kubeconfig"),
        (json!({"namespaces": "others,"}), "namespaces"),
    ] {
        world
            .registry
            .merge("Secret", "a", json!({"stringData": data}))
            .await;
        world
            .cluster_reaches("a", "Ready", "InvalidRegistration", cause)
            .await;
        operator.passes(2).await;
        assert_eq!(hub.names("Horizon").await, ["healthy"]);
    }
    operator.assert_within_memory_limit();
}
