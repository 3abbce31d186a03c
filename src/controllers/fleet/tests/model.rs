//! What the simulated administrator wants, and what can happen to a fleet.

use std::{
    collections::BTreeSet,
    fmt::{self, Display},
};

use serde_json::{Value, json};

use crate::{
    api::{deletion::RemovalPolicy, fleet::FleetSpec},
    fixtures::spec_json,
    meta::Labels,
};

pub const DEADLINE: i64 = 20;
/// The values of the label `ring`, in the order of their waves. The last is in no wave's selector.
pub const RINGS: [&str; 3] = ["canary", "europe", "main"];

pub const KEYS: [&str; 4] = ["k1", "k2", "k3", "bad"];
pub const KEY_PATH: &str = "Secret/key/k";

/// A cluster's number: 1 is `c1`.
pub type Id = usize;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Wait(i64),
    /// A new image for all. One whose tag starts with "bad" never comes up.
    Ship(&'static str),
    /// A new value in the Secret that the template names. The value "bad" never comes up.
    EditKey(&'static str),
    /// An override for one cluster; `None` removes it.
    Override(Id, Option<Patch>),
    Pause(bool),
    RollBackOnFailure(bool),
    Retry,
    ConfirmRemoval,
    MaxFailures(usize),
    /// These four name a wave by its place in `RINGS`.
    RequireApproval(usize, bool),
    /// It is open in every even minute.
    Window(usize, bool),
    /// With the token that the status shows.
    Approve(usize),
    Skip(usize),
    /// As a GitOps sync that replaces the fleet does.
    WipeDecisions,
    /// In the fleet's spec.
    Hold(Id, bool),
    /// By the member's annotation.
    HoldMember(Id, bool),
    /// The template reads `zone`, and the value "bad" never comes up. The fleet selects env=prod.
    Label(Id, &'static str, &'static str),
    /// A new cluster, or one that returns.
    Register(Id, &'static str),
    Unregister(Id),
    Set(Id, Condition),
    EditByHand(Id),
    DeleteByHand(Id),
    /// For so many seconds.
    Kill(i64),
    /// The operator dies after this many more writes.
    KillAfterWrites(usize),
    RestoreWithoutStatus,
    RestoreWithoutRevisions,
    /// A policy webhook on the hub caps every member's replicas from now on.
    CapReplicas,
    /// Of the caches of fleets, revisions, Horizons and registrations.
    Lag([i64; 4]),
    /// One write in so many is lost, or its reply is; 0 for none.
    LoseWrites(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Patch {
    Tag(&'static str),
    Suspend,
}

/// What a cluster does to any dashboard on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Fine,
    Away,
    Broken,
    /// Up for two seconds, and down for two.
    Flapping,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    pub tag: &'static str,
    pub key: &'static str,
    pub overrides: Vec<(Id, Patch)>,
}

#[derive(Clone, Debug)]
pub struct Wish {
    pub content: Content,
    /// For the first two waves. The last has none.
    pub soaks: [i64; 2],
    pub approvals: [bool; 2],
    pub windows: [bool; 2],
    pub max_unavailable: usize,
    pub max_failures: usize,
    pub history_limit: u8,
    pub paused: bool,
    pub rolls_back: bool,
    pub removal: RemovalPolicy,
    pub held: BTreeSet<String>,
    /// The value of a label in `template.metadata`.
    pub member_label: Option<&'static str>,
}

/// The parts of a member's spec that differ.
#[derive(Clone, Debug, PartialEq)]
pub struct MemberSpec {
    pub tag: String,
    pub zone: String,
    pub key: &'static str,
    pub suspended: bool,
}

impl MemberSpec {
    pub fn of(spec: &Value, key: &'static str) -> Self {
        Self {
            key,
            tag: spec["image"]["tag"].as_str().unwrap().into(),
            zone: spec["extraConfig"]["ZONE"].as_str().unwrap().into(),
            suspended: spec["suspend"] == true,
        }
    }

    pub fn is_bad(&self) -> bool {
        self.tag.starts_with("bad") || self.zone == "bad" || self.key == "bad"
    }
}

/// As the log has it.
impl Display for MemberSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.zone == "bad" {
            "bad zone"
        } else {
            &self.tag
        })?;
        if self.key != KEYS[0] {
            write!(f, " {} key", self.key)?;
        }
        f.write_str(if self.suspended { " suspended" } else { "" })
    }
}

pub fn name(id: Id) -> String {
    format!("c{id}")
}

pub fn wave_of(labels: &Labels) -> usize {
    RINGS
        .iter()
        .position(|ring| labels["ring"] == *ring)
        .unwrap()
}

impl Content {
    pub fn for_cluster(&self, labels: &Labels) -> MemberSpec {
        let patch = self
            .overrides
            .iter()
            .find(|(id, _)| name(*id) == labels["site"])
            .map(|(_, patch)| *patch);
        MemberSpec {
            tag: if let Some(Patch::Tag(tag)) = patch {
                tag
            } else {
                self.tag
            }
            .into(),
            zone: labels["zone"].clone(),
            key: self.key,
            suspended: patch == Some(Patch::Suspend),
        }
    }
}

impl Default for Wish {
    fn default() -> Self {
        Self {
            content: Content {
                tag: "v1",
                key: KEYS[0],
                overrides: Vec::new(),
            },
            soaks: [6, 0],
            approvals: [false; 2],
            windows: [false; 2],
            max_unavailable: 1,
            max_failures: 0,
            history_limit: 10,
            paused: false,
            rolls_back: false,
            removal: RemovalPolicy::Automatic,
            held: BTreeSet::new(),
            member_label: None,
        }
    }
}

impl Wish {
    pub fn soak(&self, wave: usize) -> i64 {
        self.soaks.get(wave).copied().unwrap_or(0)
    }

    pub fn fleet_spec(&self) -> FleetSpec {
        let template = spec_json(
            json!({"image": {"tag": self.content.tag}, "secretKeyRef": {"name": "key", "key": "k"}, "extraConfig": {"ZONE": "${cluster.labels.zone}"}}),
        );
        let overrides = self.content.overrides.iter().map(|(id, patch)| {
            let patch = match patch {
                Patch::Tag(tag) => json!({"image": {"tag": tag}}),
                Patch::Suspend => json!({"suspend": true}),
            };
            json!({"clusterSelector": {"matchLabels": {"site": name(*id)}}, "patch": patch})
        });
        let waves = (0..2).map(|wave| {
            let window = json!({"schedule": "*/2 * * * *", "durationMinutes": 1});
            json!({
                "name": RINGS[wave],
                "clusterSelector": {"matchLabels": {"ring": RINGS[wave]}},
                "soakSeconds": self.soaks[wave],
                "requireApproval": self.approvals[wave],
                "window": self.windows[wave].then_some(window),
            })
        });
        let labels: Labels = self
            .member_label
            .iter()
            .map(|value| ("a".into(), (*value).into()))
            .collect();
        let spec = json!({
            "clusterSelector": {"matchLabels": {"env": "prod"}},
            "template": {"metadata": {"labels": labels}, "spec": template},
            "overrides": overrides.collect::<Value>(),
            "removal": self.removal,
            "rollout": {
                "waves": waves.collect::<Value>(),
                "maxUnavailable": self.max_unavailable,
                "maxFailures": self.max_failures,
                "revisionHistoryLimit": self.history_limit,
                "progressDeadlineSeconds": DEADLINE,
                "onFailure": if self.rolls_back { "Rollback" } else { "Halt" },
                "paused": self.paused,
                "heldClusters": self.held,
            },
        });
        serde_json::from_value(spec).unwrap()
    }
}
