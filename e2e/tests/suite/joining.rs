//! `cluster join`, `list` and `remove`, token renewal, TargetCluster, and `status`.

use e2e::control_plane::{ControlPlane, Options};
use e2e::{documents, operator::cli, repository};
use k8s_openapi::jiff::Timestamp;

use crate::prelude::*;

/// A client with the registration's own credential.
async fn as_registered(world: &World, name: &str, target: &Api) -> Api {
    let kubeconfig = secret_value(&world.registry.existing("Secret", name).await, "kubeconfig");
    Api::new(
        target.plane.clone(),
        &serde_json::from_str(&kubeconfig).unwrap(),
        &target.namespace,
    )
}

#[tokio::test]
async fn joining_grants_little_is_safe_to_repeat_and_is_undone_by_remove() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let namespace = &world.a.namespace;
    world.join("a", &world.a, "--label env=prod");
    world.join(
        "a",
        &world.a,
        &format!("--namespaces {namespace} --label ring=canary"),
    );
    world.join("a", &world.a, "");
    let secret = world.registry.existing("Secret", "a").await;
    assert_eq!(
        secret_value(&secret, "namespaces"),
        *namespace,
        "a repeat never widens the boundary"
    );
    assert!(!secret_value(&secret, "kubeconfig").contains("admin-"));

    let joined = as_registered(&world, "a", &world.a).await;
    assert!(joined.read(&joined.path("Deployment", "")).await.is_ok());
    for (api, kind) in [
        (joined.within("default"), "Secret"),
        (joined.within(""), "Deployment"),
        (joined.clone(), "Role"),
        (joined.clone(), "Node"),
    ] {
        wait::that(kind, async || {
            api.read(&api.path(kind, ""))
                .await
                .is_err_and(|error| error.starts_with("403"))
        })
        .await;
    }

    world.land("dash", "a", json!({})).await;
    let report = world
        .registry
        .wait_for("TargetCluster", "a", |report| {
            report["status"]["horizons"] == 1
        })
        .await;
    assert_eq!(
        [
            &report["metadata"]["labels"]["env"],
            &report["metadata"]["labels"]["ring"]
        ],
        ["prod", "canary"]
    );
    assert_eq!(
        report["status"]["clusterID"],
        *uid(&world.a.existing("Namespace", "kube-system").await)
    );
    let table = world.registry.kubectl("get targetclusters", "").ok();
    let listed = world.cli("cluster list").ok();
    for shown in [
        "True",
        "Connected",
        "v1.",
        text(&report["status"]["credentialExpiry"]),
    ] {
        assert_contains(&table, shown);
        assert_contains(&listed, shown);
    }
    assert_contains(&table, "Complete");
    assert_contains(&listed, "env=prod,ring=canary");

    let status = world.cli(&format!("status -n {namespace}")).ok();
    let endpoint = format!("http://dash.{namespace}.svc.cluster.local:8080/");
    let row: Vec<_> = status.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(
        row[..7],
        [
            namespace,
            "dash",
            "a",
            "False",
            "ghcr.io/c5c3/horizon:2026.1",
            &endpoint,
            "WaitingForDeployment"
        ]
    );
    let json: Value =
        serde_json::from_str(&world.cli(&format!("status -n {namespace} -o json")).ok()).unwrap();
    assert_eq!(json["horizons"][0]["reason"], "WaitingForDeployment");

    assert_contains(
        &world.cli("cluster remove a").refusal(),
        &format!("still has Horizons: {namespace}/dash"),
    );
    world.hub.delete("Horizon", "dash").await;
    world.hub.wait_until_gone("Horizon", "dash").await;
    world
        .cli(&format!(
            "cluster remove a --target-kubeconfig {}",
            world.a.plane.admin_kubeconfig().display()
        ))
        .ok();
    world.registry.wait_until_gone("TargetCluster", "a").await;
    assert_eq!(world.a.names("Role").await, [""; 0]);
    wait::that("the revocation", async || {
        joined.read(&joined.path("Deployment", "")).await.is_err()
    })
    .await;
    assert_contains(&world.cli("cluster remove a").refusal(), "not registered");
}

#[tokio::test]
async fn joining_leaves_a_secret_that_is_no_registration_alone() {
    let world = World::new().await;
    world.registry.put_secret("a", "other", "data").await;
    let target = world.a.plane.admin_kubeconfig();
    assert_contains(
        &world
            .cli(&format!(
                "cluster join a --target-kubeconfig {}",
                target.display()
            ))
            .refusal(),
        "is not a registration",
    );
    assert_contains(
        &world
            .cli(&format!(
                "cluster join b --target-kubeconfig {} --target-context x",
                target.display()
            ))
            .refusal(),
        "no such context",
    );
    assert_eq!(world.registry.names("Secret").await, ["a"]);
}

#[tokio::test]
async fn a_token_is_renewed_after_a_third_of_its_life_and_a_revoked_one_is_reported() {
    let world = World::new().await;
    world.join("a", &world.a, "--token-lifetime 2h");
    let (access, account) = (
        world.a.within("horizon-operator-access"),
        world.account_on("a").await,
    );
    let name = account.split_once('/').unwrap().1;
    let now = Timestamp::now().as_second();
    let ageing = world.a.plane.token(
        &access.existing("ServiceAccount", name).await,
        now - 195,
        now + 405,
    );
    let kubeconfig = world
        .a
        .plane
        .kubeconfig(&world.a.plane.url(), json!({"token": ageing}))
        .to_string();
    world
        .registry
        .merge(
            "Secret",
            "a",
            json!({"stringData": {"kubeconfig": kubeconfig}}),
        )
        .await;

    let _operator = world.operator("").await;
    let lasts_long = |report: &Value| {
        text(&report["status"]["credentialExpiry"])
            .parse()
            .is_ok_and(|end: Timestamp| end.as_second() >= now + 7200)
    };
    let report = world
        .registry
        .wait_for("TargetCluster", "a", lasts_long)
        .await;
    assert_eq!(condition(&report, "TokenRenewing")["status"], "True");
    assert!(
        !secret_value(&world.registry.existing("Secret", "a").await, "kubeconfig")
            .contains(&ageing)
    );
    world.land("dash", "a", json!({})).await;

    access.delete("ServiceAccount", name).await;
    world
        .hub
        .reaches(
            "dash",
            "SecretsReady",
            UNAVAILABLE,
            "may be revoked; run `horizon-operator cluster join a` again",
        )
        .await;
    world.join("a", &world.a, "");
    world.hub.lands("dash").await;
}

#[tokio::test]
async fn a_token_lasts_30_days_also_after_an_upgrade_unless_its_life_was_chosen() {
    let world = World::new().await;
    let now = Timestamp::now().as_second();
    world.join("new", &world.a, "");
    for name in ["chosen", "upgraded"] {
        world.join(name, &world.a, "--token-lifetime 24h");
        world.join(name, &world.a, "");
        let account = world.account_on(name).await;
        let (namespace, account) = account.split_once('/').unwrap();
        let account = world
            .a
            .within(namespace)
            .existing("ServiceAccount", account)
            .await;
        let ageing = json!({"token": world.a.plane.token(&account, now - 600, now + 600)});
        let kubeconfig = world.a.plane.kubeconfig(&world.a.plane.url(), ageing);
        let patch = json!({"stringData": {"kubeconfig": kubeconfig.to_string()}});
        world.registry.merge("Secret", name, patch).await;
    }
    // As format version 2 has stored its default.
    let unchosen =
        json!({"metadata": {"annotations": {"horizon.c5c3.io/token-seconds-chosen": null}}});
    world.registry.merge("Secret", "upgraded", unchosen).await;

    let _operator = world.operator("").await;
    for (name, days) in [("new", 30), ("upgraded", 30), ("chosen", 1)] {
        let lasts = |report: &Value| {
            let end = text(&report["status"]["credentialExpiry"]).parse();
            end.is_ok_and(|end: Timestamp| (end.as_second() - now) / 86_400 == days)
        };
        world.registry.wait_for("TargetCluster", name, lasts).await;
    }
}

#[tokio::test]
async fn the_manifests_in_clusters_grant_what_join_does() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("joined", &world.b, "");
    let joined = world.account_on("joined").await;
    for manifest in documents(&e2e::process::read(&repository(
        "clusters/access-all-namespaces.yaml",
    ))) {
        let applied = world.b.apply(&manifest).await;
        if let Some(rules) = applied.get("rules") {
            let same =
                |text: &str| text.replace("horizon-operator", joined.split_once('/').unwrap().1);
            let twin = world
                .b
                .within("horizon-operator-access")
                .existing(text(&manifest["kind"]), &same(name_of(&manifest)))
                .await;
            assert_eq!(twin["rules"].to_string(), same(&rules.to_string()));
        }
    }
    let token = world
        .b
        .within("horizon-operator-access")
        .account("horizon-operator")
        .await;
    world.register("gitops", json!({"kubeconfig": world.b.plane.kubeconfig(&world.b.plane.url(), json!({"token": token}))})).await;
    world
        .cluster_reaches("gitops", "PermissionsGranted", "Complete", "")
        .await;
    world.land("dash", "gitops", json!({})).await;
}

#[tokio::test]
async fn a_context_of_the_hub_s_kubeconfig_is_enough_to_join() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    let mut both = json!({"current-context": "hub"});
    for (list, field) in [("clusters", "cluster"), ("users", "user")] {
        let entries = [("hub", &world.hub), ("edge", &world.a)].map(|(name, api)| {
            let own = api.plane.admin_kubeconfig_at(&api.plane.url());
            json!({"name": name, field: own[list][0][field]})
        });
        both[list] = json!(entries);
    }
    both["contexts"] = json!(
        ["hub", "edge"]
            .map(|name| json!({"name": name, "context": {"cluster": name, "user": name}}))
    );
    let path = world.sandbox.write("both.yaml", both.to_string());

    let flags = format!(
        "--kubeconfig {} --clusters-namespace {}",
        path.display(),
        world.registry.namespace
    );
    cli(&format!("cluster join a --target-context edge {flags}"), "").ok();
    world.land("dash", "a", json!({})).await;
    world.a.existing("Deployment", "dash").await;
}

#[tokio::test]
async fn join_and_remove_leave_another_s_registration_alone_and_a_capped_token_is_mentioned() {
    let world = World::new().await;
    let options = Options {
        flags: "--service-account-max-token-expiration=1h",
        ..Options::default()
    };
    let plane = ControlPlane::start_with("capped", options).await.unwrap();
    world
        .register(
            "shared",
            json!({"kubeconfig": plane.admin_kubeconfig_at(&plane.url())}),
        )
        .await;
    let before = world.registry.existing("Secret", "shared").await;
    let join = format!(
        "cluster join shared --target-kubeconfig {}",
        plane.admin_kubeconfig().display()
    );
    for command in [
        &join,
        "cluster remove shared",
        "cluster remove shared --drain",
    ] {
        assert_contains(&world.cli(command).refusal(), "pass --force");
    }
    assert_eq!(world.registry.existing("Secret", "shared").await, before);

    let joined = world.cli(&format!("{join} --force"));
    assert_contains(&joined.stderr, "caps a token's life at 1h");
    joined.ok();
    world.cli("cluster remove shared").ok();
}
