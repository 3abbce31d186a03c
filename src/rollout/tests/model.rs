//! What the simulated administrator wants, and what can happen to a fleet.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display},
    sync::Arc,
};

use serde_json::{Value, json};

use crate::{
    api::{Blueprint, FleetSpec, RemovalPolicy},
    fixtures::spec_json,
    meta::Labels,
};

pub const DEADLINE: i64 = 20;
/// The values of the label `ring`, in the order of their waves. The last is in no wave's selector.
pub const RINGS: [&str; 3] = ["canary", "europe", "main"];

pub const LABEL_KEYS: [&str; 4] = ["env", "ring", "site", "zone"];

pub const KEYS: [&str; 4] = ["k1", "k2", "k3", "bad"];
pub const KEY_PATH: &str = "Secret/key/k";

/// A cluster's number: 1 is `c1`.
pub type Id = usize;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Wait(i64),
    /// A new image for all. One whose tag starts with "bad" never comes up, and the old pods serve
    /// on. The pods of "late" fail soon after they are ready, and on those of "mute" nobody can log in.
    Ship(&'static str),
    /// A new text in a setting.
    EditText(&'static str),
    /// A new value in the Secret that the template names. The value "bad" never comes up.
    EditKey(&'static str),
    /// An override for one cluster; `None` removes it.
    Override(Id, Option<Patch>),
    /// The value of the label `env` that the fleet selects.
    Select(&'static str),
    Pause(bool),
    RollBackOnFailure(bool),
    Retry,
    /// The revision that the status shows.
    Abort,
    ConfirmRemoval,
    MaxFailures(usize),
    MaxUnavailable(usize),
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
    Unlabel(Id, &'static str),
    /// A new cluster, or one that returns.
    Register(Id, &'static str),
    /// The same without any label.
    RegisterBare(Id),
    Unregister(Id),
    /// The operator can't list the TargetClusters, which hold the label `env`.
    HideTargetClusters(bool),
    Set(Id, Condition),
    SetWatch(Id, Watch),
    /// The operator replaces its connection, as for a new token. No status says so.
    Reconnect(Id),
    /// For the login check, which so starts over. It is the right password, or a wrong one.
    NewPassword(bool),
    EditByHand(Id),
    DeleteByHand(Id),
    LoseSnapshots,
    /// For so many seconds.
    Kill(i64),
    /// The operator dies after this many more writes.
    KillAfterWrites(usize),
    /// The shard of the clusters with even numbers. The fleet controller runs on.
    StopShard(bool),
    /// The wall clock, by so many seconds.
    StepClock(i64),
    Detach(Id),
    Adopt(Id),
    Rename,
    Undo,
    UndoNow,
    Import,
    RestoreWithoutStatus,
    RestoreWithoutRevisions,
    /// The API server then refuses every patch of the revisions.
    RestoreWithOtherBytes,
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
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Condition {
    #[default]
    Fine,
    /// Its API server is unreachable, and its pods run on.
    Away,
    Broken,
    /// One pod is not ready, and the others serve.
    Degraded,
    /// Up for two seconds, and down for two.
    Flapping,
}

/// What becomes of the watch of a cluster's Deployments.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Watch {
    #[default]
    Works,
    Refused,
    /// It stays open, and shows nothing.
    Deaf,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    pub tag: Arc<str>,
    pub text: Arc<str>,
    pub key: &'static str,
    /// By the name of the cluster: an image's tag, or `None` for a suspension.
    pub overrides: BTreeMap<String, Option<Arc<str>>>,
}

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "each fact is independent")]
pub struct Wish {
    pub env: &'static str,
    pub content: Content,
    /// For the first two waves. The last has none.
    pub soaks: [i64; 2],
    pub approvals: [bool; 2],
    pub windows: [bool; 2],
    pub max_unavailable: usize,
    pub max_failures: usize,
    pub deadline: i64,
    pub ignores_keystone: bool,
    pub history_limit: u8,
    pub paused: bool,
    pub rolls_back: bool,
    pub requires_login: bool,
    pub removal: RemovalPolicy,
    pub held: BTreeSet<String>,
    /// The value of a label in `template.metadata`.
    pub member_label: Option<&'static str>,
}

/// The parts of a member's spec that differ.
#[derive(Clone, Debug, PartialEq)]
pub struct MemberSpec {
    pub tag: Arc<str>,
    pub text: Arc<str>,
    pub zone: Arc<str>,
    pub key: &'static str,
    pub is_edited: bool,
    pub suspended: bool,
}

fn text(value: &Value) -> Arc<str> {
    value.as_str().unwrap().into()
}

impl MemberSpec {
    /// Without its key.
    pub fn of(spec: &Value) -> Self {
        Self {
            key: "",
            tag: text(&spec["image"]["tag"]),
            text: text(&spec["extraConfig"]["NOTICE"]),
            zone: text(&spec["extraConfig"]["ZONE"]),
            is_edited: spec["extraConfig"]["BY_HAND"] == true,
            suspended: spec["suspend"] == true,
        }
    }

    pub fn never_starts(&self) -> bool {
        self.tag.starts_with("bad") || &*self.zone == "bad" || self.key == "bad"
    }

    pub fn is_sound(&self) -> bool {
        !self.never_starts() && !["late", "mute"].contains(&&*self.tag)
    }

    /// Whether the two differ at most by `suspend`.
    pub fn has_the_pods_of(&self, other: &Self) -> bool {
        (&self.tag, &self.text, &self.zone) == (&other.tag, &other.text, &other.zone)
            && (self.key, self.is_edited) == (other.key, other.is_edited)
    }
}

/// As the log has it.
impl Display for MemberSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if &*self.zone == "bad" {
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

/// Whether the cluster has another shard than the default.
pub fn is_sharded(cluster: &str) -> bool {
    cluster.ends_with(['2', '4', '6'])
}

pub fn wave_of(labels: &Labels) -> usize {
    let ring = labels.get("ring").map_or("main", String::as_str);
    RINGS.iter().position(|it| *it == ring).unwrap()
}

impl Content {
    pub fn of(blueprint: &Blueprint, key: &'static str) -> Self {
        let template = blueprint.template.spec.unpack();
        let overrides = blueprint.overrides.iter().map(|entry| {
            let site = &entry.cluster_selector.match_labels.as_ref().unwrap()["site"];
            let tag = entry.patch.unpack()["image"]["tag"].as_str().map(Arc::from);
            (site.clone(), tag)
        });
        Self {
            tag: text(&template["image"]["tag"]),
            text: text(&template["extraConfig"]["NOTICE"]),
            key,
            overrides: overrides.collect(),
        }
    }

    pub fn set_override(&mut self, id: Id, patch: Option<Patch>) {
        match patch {
            Some(Patch::Tag(tag)) => self.overrides.insert(name(id), Some(tag.into())),
            Some(Patch::Suspend) => self.overrides.insert(name(id), None),
            None => self.overrides.remove(&name(id)),
        };
    }

    /// `None` if the cluster lacks the label that the template reads.
    pub fn for_cluster(&self, labels: &Labels) -> Option<MemberSpec> {
        let patch = labels.get("site").and_then(|site| self.overrides.get(site));
        Some(MemberSpec {
            tag: patch.and_then(Option::as_ref).unwrap_or(&self.tag).clone(),
            text: self.text.clone(),
            zone: labels.get("zone")?.as_str().into(),
            key: self.key,
            is_edited: false,
            suspended: patch == Some(&None),
        })
    }
}

impl Default for Wish {
    fn default() -> Self {
        Self {
            env: "prod",
            content: Content {
                tag: "v1".into(),
                text: "".into(),
                key: KEYS[0],
                overrides: BTreeMap::new(),
            },
            soaks: [6, 0],
            approvals: [false; 2],
            windows: [false; 2],
            max_unavailable: 1,
            max_failures: 0,
            deadline: DEADLINE,
            ignores_keystone: false,
            history_limit: 10,
            paused: false,
            rolls_back: false,
            requires_login: false,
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

    pub fn needs_approval(&self, wave: usize) -> bool {
        self.approvals.get(wave) == Some(&true)
    }

    pub fn has_window(&self, wave: usize) -> bool {
        self.windows.get(wave) == Some(&true)
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        labels.get("env").is_some_and(|env| env == self.env)
    }

    pub fn reads_label(&self, key: &str) -> bool {
        key != "site" || !self.content.overrides.is_empty()
    }

    pub fn fleet_spec(&self) -> FleetSpec {
        let login_check = json!({"credentialsSecretRef": {"name": "probe"}});
        let template = spec_json(json!({
            "image": {"tag": self.content.tag},
            "secretKeyRef": {"name": "key", "key": "k"},
            "extraConfig": {"ZONE": "${cluster.labels.zone}", "NOTICE": self.content.text},
            "loginCheck": self.requires_login.then_some(login_check),
        }));
        let overrides = self.content.overrides.iter().map(|(site, tag)| {
            let patch = match tag {
                Some(tag) => json!({"image": {"tag": tag}}),
                None => json!({"suspend": true}),
            };
            json!({"clusterSelector": {"matchLabels": {"site": site}}, "patch": patch})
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
            "clusterSelector": {"matchLabels": {"env": self.env}},
            "template": {"metadata": {"labels": labels}, "spec": template},
            "overrides": overrides.collect::<Value>(),
            "removal": self.removal,
            "rollout": {
                "waves": waves.collect::<Value>(),
                "maxUnavailable": self.max_unavailable,
                "maxFailures": self.max_failures,
                "revisionHistoryLimit": self.history_limit,
                "progressDeadlineSeconds": self.deadline,
                "ignoredChecks": Vec::from_iter(self.ignores_keystone.then_some("KeystoneReachable")),
                "onFailure": if self.rolls_back { "Rollback" } else { "Halt" },
                "paused": self.paused,
                "requireLogin": self.requires_login,
                "heldClusters": self.held,
            },
        });
        serde_json::from_value(spec).unwrap()
    }
}
