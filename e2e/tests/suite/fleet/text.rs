//! Users' text and numbers come out of every store as they went in.

use e2e::pods::Rollouts;

use super::{
    bed::{Bed, column, report},
    fleet,
    restore::new_hub,
};
use crate::prelude::*;

const URL: &str = "https://help.test/?a=1&b=2";
const FLEETS: usize = 6;

/// What JSON, YAML, HTML, Python or a shell gives a meaning to, or encodes in more than one way.
const ODD_CHARACTERS: &str = "&<>\"'\\/#:,{}[]%$` \t\r\n\u{1}\u{8}\u{c}\u{7f}\u{80}\u{85}\u{a0}éß\
    \u{301}\u{200b}\u{2028}\u{2029}語\u{feff}\u{fffd}\u{ffff}😀\u{10ffff}";
const ODD_NUMBERS: [&str; 14] = [
    "0",
    "-0.0",
    "1.0",
    "0.1",
    "1e-6",
    "1e-7",
    "5e-324",
    "1e16",
    "1e20",
    "1e21",
    "1.7976931348623157e308",
    "9007199254740993",
    "-9223372036854775808",
    "18446744073709551615",
];

fn with_help_url(tag: &str) -> Value {
    let config = json!({"HELP": {"help_url": URL}});
    json!({"template": {"spec": {"image": {"tag": tag}, "extraConfig": config}}})
}

#[tokio::test]
async fn a_template_with_an_ampersand_is_rolled_out_rolled_back_and_undone() {
    let bed = Bed::start(json!({"onFailure": "Rollback"})).await;
    bed.edit(with_help_url("v2")).await;
    bed.finishes();
    bed.history();

    let short_deadline = json!({"rollout": {"progressDeadlineSeconds": 10}});
    bed.edit(merged(with_help_url("bad"), short_deadline)).await;
    bed.reaches("RolledBack", "dash-c1").await;
    assert_eq!(bed.history(), ["c1 bad", "c1 v2"]);
    bed.rollout("undo", "").ok();
    bed.finishes();
}

#[tokio::test]
async fn a_revision_that_the_api_server_cannot_patch_is_replaced_and_keeps_its_history() {
    let mut bed = Bed::start(json!({})).await;
    let hub = bed.world.hub.clone();
    bed.edit(with_help_url("v2")).await;
    bed.finishes();

    // The test bed sends `&` as it is, and the API server escapes it at each patch.
    bed.operator.stop(Signal::KILL).await;
    for mut revision in hub.list("ControllerRevision").await {
        hub.delete("ControllerRevision", name_of(&revision)).await;
        revision["metadata"]["resourceVersion"].take();
        hub.try_create(&revision, "").await.ok().unwrap();
    }
    let label = "label controllerrevisions --all --overwrite probe=true";
    assert_contains(&hub.kubectl(label, "").refusal(), "field is immutable");

    bed.operator.respawn();
    bed.ship("v3").await;
    bed.finishes();
    let history = report(bed.rollout("history", "-o json"), 0);
    assert_eq!(
        column(&history["revisions"], "outcome"),
        "Finished Finished Finished"
    );
    wait::that("the replaced revision to go", async || {
        hub.list("ControllerRevision").await.len() == 3
    })
    .await;
    hub.kubectl(label, "").ok();
}

/// `TEXT_SEED` chooses other templates.
#[tokio::test]
async fn any_text_survives_a_rollout_a_rollback_an_undo_an_export_and_an_import() {
    let seed = std::env::var("TEXT_SEED").map_or(1, |seed| seed.parse().unwrap());
    let random = &mut fastrand::Rng::with_seed(seed);
    let world = World::new().await;
    let mut operator = world.operator("").await;
    world.join("c1", &world.a, "--label env=prod");
    let _rollouts = Rollouts::play(vec![world.a.clone()]);
    let names: Vec<_> = (1..=FLEETS).map(|index| format!("f{index}")).collect();

    for name in &names {
        let mut manifest = merged(fleet(json!({})), random_edit(random, "v1"));
        manifest["metadata"]["name"] = name.as_str().into();
        world.hub.try_create(&manifest, "").await.ok().unwrap();
    }
    all_reach(&world, &names, "AllMembersReady").await;
    for name in &names {
        let edit = random_edit(random, "v2");
        world.hub.merge("HorizonFleet", name, edit).await;
    }
    all_reach(&world, &names, "AllMembersReady").await;
    let good = copies_of_the_text(&world, &names).await;

    let failing = json!({"rollout": {"progressDeadlineSeconds": 10, "onFailure": "Rollback"}});
    for name in &names {
        let edit = merged(random_edit(random, "bad"), json!({"spec": failing}));
        world.hub.merge("HorizonFleet", name, edit).await;
    }
    all_reach(&world, &names, "RolledBack").await;
    for name in &names {
        let undo = format!("rollout undo {name} -n {}", world.hub.namespace);
        world.cli(&undo).ok();
    }
    all_reach(&world, &names, "AllMembersReady").await;
    assert_eq!(copies_of_the_text(&world, &names).await, good);

    let file = world.sandbox.folder.join("hub.json");
    world.cli(&format!("hub export -o {}", file.display())).ok();
    operator.stop(Signal::KILL).await;
    let (new, _operator) = new_hub(&world).await;
    new.cli(&format!("hub import -f {}", file.display())).ok();
    all_reach(&new, &names, "AllMembersReady").await;
    assert_eq!(copies_of_the_text(&new, &names).await, good);

    // No revision had to be replaced, and others can patch them, as the garbage collector does.
    for hub in [&world.hub, &new.hub] {
        let revisions = hub.list("ControllerRevision").await;
        assert_eq!(revisions.len(), 3 * FLEETS);
        assert!(!json!(revisions).to_string().contains("revision-copy"));
        let patch = r#"{"metadata":{"labels":{"probe":"true"}}}"#;
        for revision in &revisions {
            let name = name_of(revision);
            hub.kubectl(&format!("patch controllerrevision {name} -p {patch}"), "")
                .ok();
        }
    }
}

async fn all_reach(world: &World, fleets: &[String], reason: &str) {
    for name in fleets {
        world
            .hub
            .wait_for_condition("HorizonFleet", name, "Ready", reason, "")
            .await;
    }
}

/// Checks that each member and its pods have the fleet's text, and gives all that holds it.
async fn copies_of_the_text(world: &World, fleets: &[String]) -> Vec<Value> {
    let mut copies = Vec::new();
    for name in fleets {
        let fleet = world.hub.existing("HorizonFleet", name).await;
        let member = world.hub.existing("Horizon", &format!("{name}-c1")).await;
        let deployment = world.a.existing("Deployment", name_of(&member)).await;
        let (template, pod) = (&fleet["spec"]["template"], &deployment["spec"]["template"]);
        let overridden = &fleet["spec"]["overrides"][0]["patch"];
        let wanted = merged(template["spec"].clone(), overridden.clone());

        assert_eq!(member["spec"]["extraConfig"], wanted["extraConfig"]);
        assert_eq!(
            pod["metadata"]["annotations"]["note"],
            wanted["deployment"]["podAnnotations"]["note"]
        );
        assert_eq!(
            member["metadata"]["annotations"]["note"],
            template["metadata"]["annotations"]["note"]
        );
        let cause = &fleet["metadata"]["annotations"]["kubernetes.io/change-cause"];
        copies.push(json!([template["spec"], overridden, cause, pod]));
    }
    copies
}

/// A merge patch of a fleet.
fn random_edit(random: &mut fastrand::Rng, tag: &str) -> Value {
    let spec = json!({
        "image": {"tag": tag},
        "extraConfig": {"NOTICE": random_text(random), "LIST": random_list(random)},
        "deployment": {"podAnnotations": {"note": random_text(random)}},
    });
    let patch = json!({"extraConfig": {"OVERRIDDEN": random_list(random)}});
    let metadata = json!({"annotations": {"note": random_text(random)}});
    json!({
        "metadata": {"annotations": {"kubernetes.io/change-cause": random_text(random)}},
        "spec": {
            "template": {"metadata": metadata, "spec": spec},
            "overrides": [{"clusterSelector": {}, "patch": patch}],
        },
    })
}

fn random_list(random: &mut fastrand::Rng) -> Value {
    let odd: Value = serde_json::from_str(random.choice(ODD_NUMBERS).unwrap()).unwrap();
    let any = f64::from_bits(random.u64(..));
    let keyed = json!({random_text(random): random_text(random)});
    json!([odd, any, random.i64(..), keyed])
}

fn random_text(random: &mut fastrand::Rng) -> String {
    let odd: Vec<char> = ODD_CHARACTERS.chars().collect();
    let mut text = String::new();
    for _ in 0..random.usize(1..30) {
        text.push(match random.u8(..4) {
            0 => random.alphanumeric(),
            1 => random.char(..),
            _ => *random.choice(&odd).unwrap(),
        });
    }
    text
}
