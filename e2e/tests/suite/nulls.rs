//! The nulls that a client-side apply drops.

use e2e::chart::{RELEASE, Release};

use crate::{fleet::fleet, prelude::*};

/// Every cluster is private, and so must get no Ingress.
fn private_fleet() -> Value {
    let template = json!({"ingress": {"hostname": "dash.test"}, "extraConfig": {"A": 1, "B": 2}});
    let mut fleet = fleet(json!({"template": {"spec": template}}));
    fleet["spec"]["overrides"] =
        json!([{"clusterSelector": {}, "remove": ["/extraConfig/A"], "patch": {"ingress": null}}]);
    fleet
}

async fn assert_is_private(world: &World) {
    let member = world.hub.lands("dash-a").await;
    assert_eq!(member["spec"]["extraConfig"], json!({"B": 2}));
    assert_eq!(member["spec"]["ingress"], Value::Null);
}

#[tokio::test]
async fn a_null_is_obeyed_through_a_client_side_apply() {
    let mut release = Release::install("").await;
    let _operator = release.replica(RELEASE, "").await;
    let (world, hub) = (&release.world, &release.world.hub);
    world.join("a", &world.a, "--label env=prod");
    let stored = async |kind: &str, manifest: &Value| {
        hub.kubectl("apply -f - --validate=false", &manifest.to_string())
            .ok();
        hub.existing(kind, "dash").await["spec"].take()
    };
    let mut fleet = private_fleet();
    stored("HorizonFleet", &fleet).await;
    assert_is_private(world).await;

    // When the manifest changes, and when it is applied again over an edit by hand.
    fleet["spec"]["overrides"][0]["patch"]["gateway"] = Value::Null;
    assert_eq!(
        stored("HorizonFleet", &fleet).await["overrides"],
        fleet["spec"]["overrides"]
    );
    hub.merge("HorizonFleet", "dash", json!({"spec": {"overrides": []}}))
        .await;
    assert_eq!(
        stored("HorizonFleet", &fleet).await["overrides"],
        fleet["spec"]["overrides"]
    );

    let mut horizon = horizon("dash", "", json!({}));
    for settings in [
        json!({"A": null}),
        json!({"A": 1, "B": null}),
        json!({"A": null, "B": [{"c": null}]}),
    ] {
        horizon["spec"]["extraConfig"] = settings.clone();
        assert_eq!(stored("Horizon", &horizon).await["extraConfig"], settings);
    }

    // A restore of what an earlier release had stored changes no setting.
    let mut backup = hub.existing("Horizon", "dash").await;
    backup["metadata"] =
        json!({"name": "restored", "annotations": backup["metadata"]["annotations"]});
    backup["spec"]["extraConfig"] = json!({"B": [{}]});
    let restored = hub.try_create(&backup, "").await.ok().unwrap();
    assert_eq!(restored["spec"]["extraConfig"], json!({"B": [{}]}));
}

#[tokio::test]
async fn without_the_webhook_a_fleet_that_has_lost_a_null_changes_nothing() {
    let world = World::new().await;
    let (hub, _operator) = (&world.hub, world.operator("").await);
    world.join("a", &world.a, "--label env=prod");
    let manifest = private_fleet().to_string();
    // kubectl 1.30 still keeps a null when it creates an object.
    let newer = e2e::tools::pinned("kubectl").unwrap();
    hub.kubectl_at(&newer, "apply -f -", &manifest).ok();
    hub.wait_for_condition(
        "HorizonFleet",
        "dash",
        "Stalled",
        "InvalidSpec",
        "dropped a null",
    )
    .await;
    assert_eq!(hub.names("Horizon").await, [""; 0]);

    hub.kubectl("apply -f - --server-side --force-conflicts", &manifest)
        .ok();
    assert_is_private(&world).await;
}
