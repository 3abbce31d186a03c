//! A fleet's hub is lost and restored on another cluster, and then the old one returns.

use std::os::unix::fs::PermissionsExt;

use e2e::{operator::Operator, pool::start_hub, process::read};

use super::bed::Bed;
use crate::prelude::*;

/// An empty hub with a garbage collector and a running operator, over the same targets.
pub async fn new_hub(old: &World) -> (World, Operator) {
    new_hub_with(old, "--takeover-wait=2s").await
}

async fn new_hub_with(old: &World, flags: &str) -> (World, Operator) {
    let hub = start_hub(Some("garbagecollector")).await.unwrap();
    let planes = [hub, old.a.plane.clone(), old.b.plane.clone()];
    let world = World::named(&old.hub.namespace, planes).await;
    world.hub.delete("Secret", "key").await;
    let operator = world.operator(flags).await;
    (world, operator)
}

async fn fleet_is_ready(world: &World) {
    world
        .hub
        .wait_for_condition("HorizonFleet", "dash", "Ready", "AllMembersReady", "")
        .await;
}

/// The new hub has restarted nothing, the old one yields, and an edit on the new one goes through once.
async fn assert_handed_over(bed: &mut Bed, new: &World, before: &[String]) {
    fleet_is_ready(new).await;
    for cluster in ["c1", "c2", "c3", "c4"] {
        new.hub
            .reaches(&format!("dash-{cluster}"), "Contested", "TookOver", "")
            .await;
    }
    assert_eq!(bed.deployments().await, before);

    bed.operator.respawn();
    for cluster in ["c1", "c2", "c3", "c4"] {
        let member = format!("dash-{cluster}");
        bed.world
            .hub
            .reaches(
                &member,
                "Contested",
                "SupersededByNewerHub",
                "a newer hub took over",
            )
            .await;
    }
    assert_eq!(bed.deployments().await, before);

    let patch = json!({"spec": {"template": {"spec": {"image": {"tag": "2026.2"}}}}});
    new.hub.merge("HorizonFleet", "dash", patch).await;
    fleet_is_ready(new).await;
    assert_eq!(
        bed.history(),
        ["c1 2026.2", "c2 2026.2", "c3 2026.2", "c4 2026.2"]
    );
    let edited = bed.deployments().await;
    let once: Vec<_> = before
        .iter()
        .map(|it| format!("{} 2", it.strip_suffix(" 1").unwrap()))
        .collect();
    assert_eq!(edited, once);

    bed.world.hub.kubectl("delete horizonfleet dash", "").ok();
    assert_eq!(bed.deployments().await, edited);
}

#[tokio::test]
async fn an_import_takes_the_dashboards_over_and_the_old_hub_yields() {
    let mut bed = Bed::start(json!({})).await;
    bed.world.cli("cluster set c1 url=https://a").ok();
    let (file, before) = (
        bed.world.sandbox.write("hub.json", "old"),
        bed.deployments().await,
    );
    let exported = bed.world.cli(&format!("hub export -o {}", file.display()));
    assert_contains(&exported.stderr, "Its credentials expire from 2");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!read(&file).contains("ownerReferences"));
    bed.operator.stop(Signal::KILL).await;

    let (new, _operator) = new_hub_with(&bed.world, "").await;
    let import = |flags: &str| new.cli(&format!("hub import -f {} {flags}", file.display()));
    assert_contains(&import("--dry-run").ok(), "dash-c4: would be created");
    new.hub.put_secret("key", "secret-key", "another").await;
    assert_contains(&import("").refusal(), "has other versions of:\n  Secret");
    assert_eq!(new.registry.inventory().await, [""; 0]);

    new.hub.delete("Secret", "key").await;
    import("").ok();
    fleet_is_ready(&new).await;
    assert!(!import("").ok().contains("created"));
    let target = new.registry.existing("TargetCluster", "c1").await;
    assert_eq!(target["spec"]["values"]["url"], "https://a");
    assert_handed_over(&mut bed, &new, &before).await;
}

#[tokio::test]
async fn a_restore_by_kubectl_in_the_worst_order_loses_no_dashboard() {
    let mut bed = Bed::start(json!({})).await;
    let before = bed.deployments().await;
    let save = |api: &Api, what: &str| api.kubectl(&format!("get {what} -o yaml"), "").ok();
    let World { hub, registry, .. } = &bed.world;
    let [registrations, identity] = ["targetclusters,secrets", "configmap/horizon-operator-hub"]
        .map(|what| save(registry, what));
    let [members, fleet, rest] =
        ["horizons", "horizonfleets", "controllerrevisions,secrets"].map(|what| save(hub, what));
    bed.operator.stop(Signal::KILL).await;

    let (new, _operator) = new_hub(&bed.world).await;
    new.registry.kubectl("create -f -", &identity).ok();
    new.registry.kubectl("apply -f -", &registrations).ok();
    new.hub.kubectl("apply -f -", &rest).ok();
    // Each names a fleet that isn't there, so the garbage collector deletes it.
    new.hub.kubectl("apply -f -", &members).ok();
    for cluster in ["c1", "c2", "c3", "c4"] {
        new.hub
            .wait_for_event(&format!("dash-{cluster}"), "MemberRescued")
            .await;
    }
    new.hub.kubectl("apply -f -", &fleet).ok();
    assert_handed_over(&mut bed, &new, &before).await;
}

#[tokio::test]
async fn a_hub_that_lost_its_id_takes_it_back_and_the_old_one_can_take_over_again() {
    let old = World::new().await;
    let _old_operator = old.operator("").await;
    old.join("a", &old.a, "");
    old.land("dash", "a", json!({})).await;
    let before = old.a.existing("Deployment", "dash").await;

    let (new, _operator) = new_hub(&old).await;
    new.hub.put_secret("key", "secret-key", KEY).await;
    new.join("a", &new.a, "");
    new.create("dash", "a", json!({})).await;
    new.hub
        .reaches(
            "dash",
            "SecretsReady",
            "OwnedByAnotherHub",
            "hub takeover --id",
        )
        .await;
    let id = text(&before["metadata"]["annotations"]["horizon.c5c3.io/hub-id"]);
    new.cli(&format!("hub takeover --id {id}")).ok();
    new.hub.lands("dash").await;
    old.hub
        .reaches("dash", "Contested", "SupersededByNewerHub", "")
        .await;

    // Within the second of the first takeover, either may win.
    wait::that("the old hub to be the newer one", async || {
        old.cli("hub takeover").ok();
        let horizon = new.hub.existing("Horizon", "dash").await;
        condition(&horizon, "Contested")["reason"] == "SupersededByNewerHub"
    })
    .await;
    old.hub.reaches("dash", "Contested", "TookOver", "").await;
    let after = old.a.existing("Deployment", "dash").await;
    assert_eq!(
        (uid(&after), &after["metadata"]["generation"]),
        (uid(&before), &json!(1))
    );
}

/// Restores a backup that production has moved on from, and waits until the scratch hub has met the live one.
async fn rehearse(bed: &Bed, restore: impl Fn(&World)) -> (World, Operator) {
    bed.ship("2026.2").await;
    bed.finishes();
    let (scratch, operator) = new_hub_with(&bed.world, "").await;
    restore(&scratch);
    for member in ["dash-c1", "dash-c4"] {
        scratch
            .hub
            .reaches(member, "Contested", "OlderHubRunning", "hub takeover")
            .await;
    }
    (scratch, operator)
}

fn export(bed: &Bed) -> impl Fn(&World) + use<> {
    let file = bed.world.sandbox.folder.join("hub.json");
    bed.world
        .cli(&format!("hub export -o {}", file.display()))
        .ok();
    move |scratch| {
        scratch
            .cli(&format!("hub import -f {}", file.display()))
            .ok();
    }
}

#[tokio::test]
async fn a_rehearsal_beside_the_live_hub_changes_nothing_and_nor_does_tidying_it_up() {
    let mut bed = Bed::start(json!({})).await;
    bed.world.land("retired", "c2", json!({})).await;
    let import = export(&bed);
    bed.world.hub.kubectl("delete horizon retired", "").ok();
    let (scratch, mut operator) = rehearse(&bed, import).await;
    let before = bed.deployments().await;
    let mut history = bed.history();
    history.retain(|change| change.starts_with('c'));
    assert_eq!(
        history,
        ["c1 2026.2", "c2 2026.2", "c3 2026.2", "c4 2026.2"]
    );

    // Neither a pause of the live hub nor a restart of the scratch hub ends the rehearsal.
    bed.operator.stop(Signal::KILL).await;
    operator.restart().await;
    scratch
        .hub
        .reaches("retired", "Contested", "OlderHubRunning", "")
        .await;
    scratch.hub.kubectl("delete horizonfleets --all", "").ok();
    scratch.hub.kubectl("delete horizons --all", "").ok();
    let kubeconfig = scratch.b.plane.admin_kubeconfig();
    let removed = scratch.cli(&format!(
        "cluster remove c1 --drain --target-kubeconfig {}",
        kubeconfig.display()
    ));
    assert_contains(&removed.ok(), "Its access stays");
    assert_eq!(bed.deployments().await, before);
    assert_eq!(
        bed.world.a.names("Deployment").await,
        ["dash-c2", "dash-c4"]
    );

    bed.operator.respawn();
    bed.ship("2026.3").await;
    bed.finishes();
    assert_eq!(
        bed.history(),
        ["c1 2026.3", "c2 2026.3", "c3 2026.3", "c4 2026.3"]
    );
}

#[tokio::test]
async fn a_rehearsal_by_kubectl_changes_nothing_until_the_takeover() {
    let bed = Bed::start(json!({})).await;
    let save = |api: &Api, what: &str| api.kubectl(&format!("get {what} -o yaml"), "").ok();
    let registry = save(&bed.world.registry, "configmaps,targetclusters,secrets");
    let dashboards = save(
        &bed.world.hub,
        "secrets,controllerrevisions,horizons,horizonfleets",
    );
    let restore = |scratch: &World| {
        scratch.registry.kubectl("apply -f -", &registry).ok();
        scratch.hub.kubectl("apply -f -", &dashboards).ok();
    };
    let (scratch, _operator) = rehearse(&bed, restore).await;
    assert_eq!(
        bed.history(),
        ["c1 2026.2", "c2 2026.2", "c3 2026.2", "c4 2026.2"]
    );

    scratch.cli("hub takeover").ok();
    bed.world
        .hub
        .reaches("dash-c1", "Contested", "SupersededByNewerHub", "")
        .await;
    let has_the_backup_s_image = |it: &Value| text(&container(it)["image"]).ends_with("2026.1");
    bed.world
        .a
        .wait_for("Deployment", "dash-c4", has_the_backup_s_image)
        .await;
}
