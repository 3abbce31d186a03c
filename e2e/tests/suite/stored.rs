//! What format version 1 stores, which every later release must go on storing.
//!
//! The golden file was written by the operator of that version. `just test-upgrade` runs the real
//! handover, which is too slow for CI.

use std::collections::BTreeMap;

use e2e::{
    control_plane::ControlPlane,
    documents,
    every_field::{self, CLUSTER},
    pool::{shared_targets, start_hub},
    process::read,
    repository,
};

use crate::{
    fleet::{fleet, record_of},
    prelude::*,
};

const GOLDEN: &str = "e2e/tests/suite/golden/stored-v1.yaml";
const APPLIED_HASH: &str = "horizon.c5c3.io/applied-hash";

type Objects = BTreeMap<String, Value>;

/// The applied hash covers the whole manifest, so the spec itself is left out.
fn child(object: &Value) -> Value {
    let metadata = &object["metadata"];
    let managers = items(&metadata["managedFields"]).iter();
    let managers = managers.filter(|entry| entry["subresource"].is_null());
    let mut stored = json!({
        "labels": metadata["labels"],
        "annotations": metadata["annotations"],
        "owner": metadata["ownerReferences"][0]["name"],
        "managers": managers.map(|entry| entry["manager"].clone()).collect::<Value>(),
        "podAnnotations": object["spec"]["template"]["metadata"]["annotations"],
        "type": object["type"],
    });
    if !name_of(object).contains("-config-") {
        stored["data"] = object["data"].clone();
        stored["binaryData"] = object["binaryData"].clone();
    }
    // On the hub it covers the owner's UID too.
    if stored["owner"].is_string() {
        stored["annotations"][APPLIED_HASH].take();
    }
    merged(json!({}), stored)
}

/// Of the hub's other objects, what a later release reads.
fn record(object: &Value) -> Value {
    let (metadata, status) = (&object["metadata"], &object["status"]);
    let mut stored = json!({
        "labels": metadata["labels"],
        "annotations": metadata["annotations"],
        "finalizers": metadata["finalizers"],
        "owner": metadata["ownerReferences"][0]["name"],
        "status": {
            "clusterID": status["clusterID"],
            "endpoint": status["endpoint"],
            "heldByTarget": status["heldByTarget"],
            "revision": status["revision"],
            "lastGood": status["lastGood"],
        },
    });
    match text(&object["kind"]) {
        "ConfigMap" => stored["data"] = object["data"].clone(),
        "Secret" => {
            stored["keys"] = object["data"]
                .as_object()
                .unwrap()
                .keys()
                .cloned()
                .collect();
        }
        _ => {}
    }
    merged(json!({}), stored)
}

fn by_name(place: &str, objects: &[Value], shape: fn(&Value) -> Value) -> Objects {
    let entries = objects.iter().map(|object| {
        let name = name_of(object);
        // The rest of that name is a hash of the cluster's id.
        let name = if name.starts_with("left-behind-") {
            "left-behind-*"
        } else {
            name
        };
        (
            format!("{place} {} {name}", text(&object["kind"])),
            shape(object),
        )
    });
    entries.collect()
}

/// What a joined cluster's account may do, a line for each verb.
async fn access(world: &World) -> Vec<String> {
    let mut roles = world.a.list("ClusterRole").await;
    roles.extend(world.a.within("").list("Role").await);
    roles.retain(|role| role["metadata"]["labels"]["horizon.c5c3.io/grant"].is_string());
    let mut lines = Vec::new();
    for rule in roles.iter().flat_map(|role| items(&role["rules"])) {
        let resource = text(&rule["resources"][0]);
        lines.extend(
            items(&rule["verbs"])
                .iter()
                .map(|verb| format!("{resource} {}", text(verb))),
        );
    }
    lines.sort();
    lines
}

async fn everything(world: &World) -> Value {
    let mut children = by_name("hub", &every_field::children(&world.hub).await, child);
    children.extend(by_name(
        "target",
        &every_field::children(&world.a).await,
        child,
    ));
    let mut records = by_name("hub", &world.registry.contents().await, record);
    for kind in ["Horizon", "HorizonFleet"] {
        records.extend(by_name("hub", &world.hub.list(kind).await, record));
    }

    let mut stored =
        json!({"children": children, "records": records, "access": access(world).await})
            .to_string();
    for (api, name) in [(&world.hub, "<hub>"), (&world.a, "<a>"), (&world.b, "<b>")] {
        stored = stored.replace(
            text(uid(&api.existing("Namespace", "kube-system").await)),
            name,
        );
    }
    // A new revision's name is that of version 1, and then a hash of the values that it pins.
    let fleet = world.hub.existing("HorizonFleet", "dash").await;
    let revision = text(&fleet["status"]["revision"]);
    stored = stored.replace(revision, revision.split('-').next().unwrap());
    let account = world.account_on(CLUSTER).await;
    let account = account.strip_prefix("horizon-operator-access/").unwrap();
    serde_json::from_str(&stored.replace(account, "<account>")).unwrap()
}

#[tokio::test]
async fn all_that_format_version_1_stores_is_still_stored_alike() {
    let (hub, a) = tokio::try_join!(start_hub(None), ControlPlane::start("a")).unwrap();
    let [.., b] = shared_targets().await;
    let world = World::named("openstack", [hub, a, b]).await;
    every_field::install_kinds(&world).await;
    let _operator = world.operator("--teardown-timeout=1s").await;
    world.join(CLUSTER, &world.a, "--label env=prod --token-lifetime 24h");
    every_field::land(&world, &json!({"deployment": {"templateVersion": 1}})).await;

    world.hub.apply(&fleet(json!({}))).await;
    world.hub.lands("dash-a").await;
    world.a.run_pods("dash-a").await;
    world
        .hub
        .wait_for("HorizonFleet", "dash", |fleet| {
            fleet["status"]["lastGood"].is_object()
        })
        .await;

    world.join("gone", &world.b, "");
    world.land("abandoned", "gone", json!({})).await;
    world.registry.delete("Secret", "gone").await;
    world
        .hub
        .reaches("abandoned", "SecretsReady", UNAVAILABLE, "")
        .await;
    world.hub.delete("Horizon", "abandoned").await;
    world.hub.wait_until_gone("Horizon", "abandoned").await;

    let mut stored = everything(&world).await;
    if std::env::var_os("PIN_STORED").is_some() {
        std::fs::write(
            repository(GOLDEN),
            serde_saphyr::to_string(&stored).unwrap(),
        )
        .unwrap();
    }
    let mut golden = documents(&read(&repository(GOLDEN))).remove(0);
    // A member's record takes these over, and knows its target by the same hash.
    let annotations = &mut golden["records"]["hub Horizon dash-a"]["annotations"];
    let [hash, ..] = ["spec-hash", "written-at", "written-generation"]
        .map(|name| annotations[format!("horizon.c5c3.io/fleet-{name}")].take());
    let member = world.hub.existing("Horizon", "dash-a").await;
    assert_eq!(record_of(&member)["target"]["spec"], hash);
    // The member gets the newest template, as naming one would change the fleet's revision. So its
    // settings have another name. `just test-upgrade` shows that a running member keeps its own.
    for objects in [&mut stored, &mut golden] {
        let children = objects["children"].as_object_mut().unwrap();
        children.retain(|name, _| !name.starts_with("target ConfigMap dash-a-config-"));
    }
    let names = |objects: &Value| {
        objects
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(names(&stored["children"]), names(&golden["children"]));
    for (name, child) in golden["children"].as_object().unwrap() {
        // These follow the member's template too.
        if [
            "target Deployment dash-a",
            "target PodDisruptionBudget dash-a",
        ]
        .contains(&name.as_str())
        {
            continue;
        }
        assert_eq!(
            stored["children"][name], *child,
            "{name} would be rewritten by an upgrade"
        );
    }
    // A later release may store and grant more, but nothing less and nothing else.
    for (name, record) in golden["records"].as_object().unwrap() {
        let now = &stored["records"][name];
        assert_eq!(merged(now.clone(), record.clone()), *now, "{name}");
    }
    for permission in items(&golden["access"]) {
        assert!(
            items(&stored["access"]).contains(permission),
            "{permission}"
        );
    }
}
