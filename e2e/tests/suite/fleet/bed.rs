//! A fleet of four that has finished its first rollout.

use e2e::{
    operator::{Operator, Outcome},
    pods::Rollouts,
};

use super::fleet;
use crate::prelude::*;

/// Clusters c1 (the canary), c2, c3 and c4, as registrations of two API servers. The odd ones are
/// on target B.
pub struct Bed {
    pub rollouts: Rollouts,
    pub operator: Operator,
    pub world: World,
}

pub fn canary_wave(soak_seconds: u32) -> Value {
    let selector = json!({"matchLabels": {"ring": "canary"}});
    json!([{"name": "canary", "clusterSelector": selector, "soakSeconds": soak_seconds}])
}

/// The canary, and then all others once a person has approved.
pub fn gated_waves() -> Value {
    let main = json!({"name": "main", "clusterSelector": {}, "requireApproval": true});
    json!([canary_wave(0)[0], main])
}

pub fn override_for(labels: Value, patch: Value) -> Value {
    json!([{"clusterSelector": {"matchLabels": labels}, "patch": patch}])
}

pub fn has_finished(fleet: &Value) -> bool {
    fleet["status"]["lastGood"]["name"] == fleet["status"]["revision"]
}

impl Bed {
    pub async fn start(rollout: Value) -> Self {
        let world = World::new().await;
        let operator = world.operator("").await;
        for (name, target, ring) in [
            ("c1", &world.b, "canary"),
            ("c2", &world.a, "main"),
            ("c3", &world.b, "main"),
            ("c4", &world.a, "main"),
        ] {
            let labels = format!("--label env=prod --label ring={ring}");
            world.join(name, target, &labels);
        }
        let rollout = merged(json!({"waves": canary_wave(0)}), rollout);
        world.hub.apply(&fleet(json!({"rollout": rollout}))).await;
        let bed = Self {
            rollouts: Rollouts::play(vec![world.a.clone(), world.b.clone()]),
            operator,
            world,
        };
        bed.reaches("AllMembersReady", "").await;
        bed.history();
        bed
    }

    /// Each change of a Deployment's image since the last call, in order, as "cluster tag".
    pub fn history(&self) -> Vec<String> {
        let changes = self.rollouts.take_history();
        changes
            .iter()
            .map(|change| change.replace("dash-", ""))
            .collect()
    }

    /// Waits for the fleet's reason at its current generation, with `part` in the message.
    pub async fn reaches(&self, reason: &str, part: &str) -> Value {
        self.wait_for(|fleet| {
            let ready = condition(fleet, "Ready");
            ready["reason"] == reason && text(&ready["message"]).contains(part)
        })
        .await
    }

    /// Gives the first of these reasons that the fleet reaches.
    pub async fn reaches_one_of(&self, reasons: &[&str]) -> String {
        let reason = |fleet: &Value| text(&condition(fleet, "Ready")["reason"]).to_owned();
        let is_there = |fleet: &Value| reasons.contains(&reason(fleet).as_str());
        reason(&self.wait_for(is_there).await)
    }

    pub async fn wait_for(&self, holds: impl Fn(&Value) -> bool) -> Value {
        let is_there = |fleet: &Value| {
            fleet["status"]["observedGeneration"] == fleet["metadata"]["generation"] && holds(fleet)
        };
        self.world
            .hub
            .wait_for("HorizonFleet", "dash", is_there)
            .await
    }

    pub async fn edit(&self, spec: Value) {
        self.world
            .hub
            .merge("HorizonFleet", "dash", json!({"spec": spec}))
            .await;
    }

    pub async fn annotate(&self, name: &str, value: &str) {
        let patch = json!({"metadata": {"annotations": {name: value}}});
        self.world.hub.merge("HorizonFleet", "dash", patch).await;
    }

    /// Runs `rollout VERB dash FLAGS`.
    pub fn rollout(&self, verb: &str, flags: &str) -> Outcome {
        self.world.cli(&format!(
            "rollout {verb} dash -n {} {flags}",
            self.world.hub.namespace
        ))
    }

    pub fn diff(&self, manifests: &[&Value], flags: &str) -> Outcome {
        let lines: Vec<_> = manifests.iter().map(ToString::to_string).collect();
        let file = self.world.sandbox.write("manifests.json", lines.join("\n"));
        self.world.cli(&format!(
            "diff -f {} -n {} {flags}",
            file.display(),
            self.world.hub.namespace
        ))
    }

    /// Approves a wave for the revision that the status shows.
    pub async fn approve(&self, wave: &str) {
        let fleet = self.world.hub.existing("HorizonFleet", "dash").await;
        let number = &fleet["status"]["revisionNumber"];
        self.rollout("approve", &format!("--wave {wave} --revision {number}"))
            .ok();
    }

    /// Waits until `rollout status` says that it has finished.
    pub fn finishes(&self) {
        self.rollout("status", "--timeout 100s").ok();
    }

    pub async fn ship(&self, tag: &str) {
        self.edit(json!({"template": {"spec": {"image": {"tag": tag}}}}))
            .await;
    }

    pub async fn label(&self, cluster: &str, labels: Value) {
        let patch = json!({"metadata": {"labels": labels}});
        self.world.registry.merge("Secret", cluster, patch).await;
    }

    /// The name, UID and generation of every Deployment on the targets.
    pub async fn deployments(&self) -> Vec<String> {
        let mut all = self.world.a.list("Deployment").await;
        all.extend(self.world.b.list("Deployment").await);
        all.iter()
            .map(|it| {
                format!(
                    "{} {} {}",
                    name_of(it),
                    uid(it),
                    it["metadata"]["generation"]
                )
            })
            .collect()
    }

    /// The image tag in each member's spec, in the order of their names.
    pub async fn tags(&self) -> Vec<String> {
        let members = self.world.hub.list("Horizon").await;
        members
            .iter()
            .map(|member| text(&member["spec"]["image"]["tag"]).into())
            .collect()
    }
}

/// What a command has printed as JSON, with this exit code.
#[track_caller]
pub fn report(outcome: Outcome, code: i32) -> Value {
    assert_eq!(outcome.code, code, "{}{}", outcome.stdout, outcome.stderr);
    serde_json::from_str(&outcome.stdout).unwrap()
}

/// One field of each entry of a list, with spaces between them.
pub fn column(list: &Value, field: &str) -> String {
    let cells: Vec<_> = items(list)
        .iter()
        .map(|entry| text(&entry[field]))
        .collect();
    cells.join(" ")
}
