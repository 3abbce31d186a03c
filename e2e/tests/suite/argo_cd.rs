//! The health checks for Argo CD, in the version of Lua that it has.

use std::{fs, process::Command};

use e2e::{documents, operator, repository, tools};

use crate::prelude::*;

/// Argo CD's verdict on a fleet or a Horizon.
pub fn health(object: &Value) -> String {
    let settings = fs::read_to_string(repository("examples/argocd-health.yaml")).unwrap();
    let key = format!(
        "resource.customizations.health.horizon.openstack.c5c3.io_{}",
        text(&object["kind"])
    );
    let script = documents(&settings)[0]["data"][key].take();
    // Argo CD gives a script none of these libraries.
    let program = format!(
        "obj = {}\nstring, math, io, os = nil\nlocal health = (function()\n{}\nend)()\n\
         assert(type(health.message) == 'string')\nprint(health.status)",
        literal(object),
        text(&script)
    );
    let mut lua = Command::new(tools::find("lua").unwrap());
    operator::run(lua.arg("-"), program).ok().trim().into()
}

fn literal(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(", "));
    match value {
        Value::Null => "nil".into(),
        Value::String(text) => format!("[====[{text}]====]"),
        Value::Array(items) => table(items.iter().map(literal).collect()),
        Value::Object(fields) => {
            let entry = |(name, value)| format!("[ [====[{name}]====] ] = {}", literal(value));
            table(fields.iter().map(entry).collect())
        }
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// `fleet::story` asks about a fleet at each of its steps.
#[tokio::test]
async fn a_horizon_is_healthy_when_it_is_ready_and_degraded_when_it_needs_a_person() {
    let world = World::new().await;
    let hub = &world.hub;
    assert_eq!(
        health(&world.create("dash", "a", json!({})).await),
        "Progressing"
    );
    let _operator = world.operator("").await;
    assert_eq!(
        health(&hub.reaches("dash", "SecretsReady", UNAVAILABLE, "").await),
        "Degraded"
    );
    world.join("a", &world.a, "");
    let starting = hub
        .reaches("dash", "DeploymentReady", "WaitingForDeployment", "")
        .await;
    assert_eq!(health(&starting), "Progressing");
    let _page = world.a.run_pods("dash").await;
    assert_eq!(
        health(&hub.reaches("dash", "Ready", "AllReady", "").await),
        "Healthy"
    );
    assert_eq!(
        health(&hub.edit("dash", json!({"suspend": true})).await),
        "Progressing"
    );
    assert_eq!(
        health(&hub.reaches("dash", "Suspended", "Suspended", "").await),
        "Suspended"
    );
    world
        .a
        .report_rollout("dash", json!({"readyReplicas": 0, "availableReplicas": 0}))
        .await;
    assert_eq!(
        health(&hub.reaches("dash", "Available", "NoReadyPod", "").await),
        "Degraded"
    );
}
