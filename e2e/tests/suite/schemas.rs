//! The JSON schemas for editors, as a real validator reads them.

use std::process::Command;

use e2e::{
    documents,
    operator::{cli, run},
    process::{Sandbox, read},
    repository, tools,
};

use crate::prelude::*;

/// Where in the manifest the validator finds faults, such as `$.spec.image`.
fn faults_of(manifest: &Value) -> Vec<String> {
    let sandbox = Sandbox::new("schemas").unwrap();
    let schema = cli(&format!("schema {}", text(&manifest["kind"])), "").ok();
    let mut validator = Command::new("python3");
    validator
        .env(
            "PYTHONPATH",
            tools::pip("check-jsonschema==0.39.0").unwrap(),
        )
        .args(["-m", "check_jsonschema", "-o", "json", "--schemafile"])
        .arg(sandbox.write("schema.json", schema))
        .arg(sandbox.write("manifest.json", manifest.to_string()));
    let outcome = run(&mut validator, "");
    let report: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    let faults = items(&report["errors"]).iter();
    faults.map(|fault| text(&fault["path"]).into()).collect()
}

fn example(name: &str) -> Value {
    documents(&read(&repository("examples").join(name))).remove(0)
}

#[test]
fn an_editor_accepts_valid_manifests() {
    let fixture = documents(&read(&repository("e2e/fixtures/every-field.yaml"))).remove(0);
    for (name, spec) in fixture["horizons"].as_object().unwrap() {
        assert_eq!(faults_of(&horizon(name, "a", spec.clone())), [""; 0]);
    }
    let open_values = json!({
        "template": {"spec": {"image": {"pullPolicy": "${cluster.labels.pull}"}}},
        "overrides": [{"clusterSelector": {}, "patch": {"cache": null}}],
    });
    for manifest in [
        example("clusters.yaml"),
        example("on-the-hub.yaml"),
        example("fleet.yaml"),
        merged(example("fleet.yaml"), json!({"spec": open_values})),
    ] {
        assert_eq!(faults_of(&manifest), [""; 0], "{manifest}");
    }
}

#[test]
fn an_editor_marks_a_slip_also_inside_a_fleet() {
    let (horizon, fleet) = (example("on-the-hub.yaml"), example("fleet.yaml"));
    let slip = json!({"deployment": {"replica": 2}});
    for (manifest, spec, place) in [
        (&horizon, slip.clone(), "$.spec.deployment"),
        (
            &horizon,
            json!({"image": {"tag": 2026.1}}),
            "$.spec.image.tag",
        ),
        (&horizon, json!({"secretKeyRef": null}), "$.spec"),
        (
            &fleet,
            json!({"rollout": {"onFailure": "Undo"}}),
            "$.spec.rollout.onFailure",
        ),
        (
            &fleet,
            json!({"rollout": {"maxUnavailable": true}}),
            "$.spec.rollout.maxUnavailable",
        ),
        (
            &fleet,
            json!({"template": {"spec": slip}}),
            "$.spec.template.spec.deployment",
        ),
        (
            &fleet,
            json!({"overrides": [{"clusterSelector": {}, "patch": slip}]}),
            "$.spec.overrides[0].patch.deployment",
        ),
    ] {
        let wrong = merged(manifest.clone(), json!({"spec": spec}));
        assert_eq!(faults_of(&wrong), [place]);
    }
    assert_contains(&cli("schema Pod", "").refusal(), "no kind of ours");
}
