//! An administrator's slips are refused, or get a warning that says what was probably meant.

use e2e::{
    chart::{RELEASE, Release},
    operator::cli,
};

use crate::{fleet::fleet, prelude::*};

#[tokio::test]
async fn admission_warns_of_a_mistyped_name_and_of_a_hostname_that_is_taken() {
    let mut release = Release::install("").await;
    let _operator = release.replica(RELEASE, "").await;
    let world = &release.world;
    world.join("edge-1", &world.a, "--label env=prod --label ring=canary");
    let ingress = json!({"ingress": {"hostname": "dash.test"}});
    world.land("first", "edge-1", ingress.clone()).await;

    let mistyped = json!({"matchLabels": {"ring": "cannary"}});
    let taken = "both use the hostname dash.test on cluster edge-1";
    for (manifest, warning) in [
        (
            horizon("second", "egde-1", json!({})),
            "not found: egde-1 (did you mean edge-1?)",
        ),
        (horizon("second", "edge-1", ingress.clone()), taken),
        (fleet(json!({"template": {"spec": ingress}})), taken),
        (
            fleet(json!({"overrides": [{"clusterSelector": mistyped, "patch": {}}]})),
            "spec.overrides[0] matches no cluster (did you mean ring=canary?)",
        ),
        (
            fleet(json!({"rollout": {"waves": [{"name": "a", "clusterSelector": mistyped}]}})),
            "wave a matches no cluster (did you mean ring=canary?)",
        ),
    ] {
        let answer = world.hub.try_create(&manifest, "dryRun=All").await;
        assert_contains(&answer.warnings.concat(), warning);
        answer.ok().unwrap();
    }
}

#[tokio::test]
async fn the_remedy_for_a_namespace_that_a_joined_cluster_excludes_works() {
    let world = World::new().await;
    let _operator = world.operator("").await;
    world.join("a", &world.a, "--namespaces default");
    world.create("dash", "a", json!({})).await;
    let refused = world
        .hub
        .reaches("dash", "SecretsReady", UNAVAILABLE, "is not among")
        .await;

    let message = text(&condition(&refused, "SecretsReady")["message"]);
    let command = message
        .split('`')
        .nth(1)
        .unwrap()
        .replace("horizon-operator ", "");
    let kubeconfig = world.a.plane.admin_kubeconfig();
    world
        .cli(&command.replace("FILE", kubeconfig.to_str().unwrap()))
        .ok();
    world.hub.lands("dash").await;
}

#[tokio::test]
async fn a_cluster_that_is_no_hub_is_told_so_and_given_nothing() {
    let world = World::new().await;
    let (hub, edge) = (
        world.hub.plane.admin_kubeconfig(),
        world.a.plane.admin_kubeconfig(),
    );
    let swapped = format!("cluster join a --target-kubeconfig {}", hub.display());
    for command in [&swapped, "cluster list", "status -A"] {
        let refusal = cli(&format!("{command} --kubeconfig {}", edge.display()), "").refusal();
        assert_contains(&refusal, "This cluster is no hub");
    }
    assert_eq!(world.a.get("Namespace", "c5c3-clusters").await, None);
}

#[tokio::test]
async fn join_and_remove_refuse_another_cluster_and_join_locks_no_horizon_out() {
    let world = World::new().await;
    let [a, b] = [&world.a, &world.b].map(|api| {
        format!(
            "--target-kubeconfig {}",
            api.plane.admin_kubeconfig().display()
        )
    });
    world.join("edge", &world.a, "");
    let refuses_another = || {
        for command in ["join", "remove"] {
            let refusal = world.cli(&format!("cluster {command} edge {b}")).refusal();
            assert_contains(&refusal, "is registered as another cluster");
        }
    };
    refuses_another();
    let _operator = world.operator("").await;
    world.land("dash", "edge", json!({})).await;
    world
        .cluster_reaches("edge", "Ready", "Connected", "")
        .await;
    refuses_another();

    let narrowed = world.cli(&format!("cluster join edge {a} --namespaces team"));
    assert_contains(
        &narrowed.refusal(),
        &format!("{}/dash", world.hub.namespace),
    );
    assert_eq!(world.a.get("Namespace", "team").await, None);
    assert_eq!(world.b.inventory().await, [""; 0]);

    let _another_address = world.join_through_proxy("edge", &world.a, "");
    world.join("edge", &world.b, "--replace");
    world.b.existing("Deployment", "dash").await;
}

#[tokio::test]
async fn a_stored_window_of_two_kinds_of_days_is_warned_of_and_can_be_edited_and_restored() {
    let mut release = Release::install("--set webhook.enabled=false").await;
    let hub = release.world.hub.clone();
    let waves = |schedule: &str| {
        let window = json!({"schedule": schedule, "durationMinutes": 60});
        json!({"rollout": {"waves": [{"name": "a", "clusterSelector": {}, "window": window}]}})
    };
    hub.apply(&fleet(waves("0 22 1-7 * 2"))).await;
    release.upgrade("");
    let _operator = release.replica(RELEASE, "").await;
    hub.wait_for("HorizonFleet", "dash", |fleet| {
        text(&condition(fleet, "Ready")["message"]).contains("2#1")
    })
    .await;

    let edit = async |spec: Value| {
        hub.try_merge("HorizonFleet", "dash", json!({"spec": spec}))
            .await
    };
    let paused = edit(json!({"rollout": {"paused": true}})).await;
    assert_contains(&paused.warnings.concat(), "2#1");
    paused.ok().unwrap();
    assert_contains(&edit(waves("0 22 8-14 * 2")).await.ok().unwrap_err(), "2#1");

    let file = release.world.sandbox.folder.join("hub.json");
    release
        .world
        .cli(&format!("hub export -o {}", file.display()))
        .ok();
    hub.kubectl("delete horizonfleet dash", "").ok();
    release
        .world
        .cli(&format!("hub import -f {}", file.display()))
        .ok();
    hub.existing("HorizonFleet", "dash").await;
}
