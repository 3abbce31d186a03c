//! The `HorizonFleet` resource.

pub mod controls;
pub mod effects;
pub mod health;
pub mod member;
pub mod pins;
pub mod placeholders;
pub mod profile;
pub mod second_person;
pub mod soak;
pub mod trial;
pub mod window;

use std::collections::BTreeMap;

use json_patch::{PatchOperation, RemoveOperation};
use k8s_openapi::apimachinery::pkg::{
    apis::meta::v1::{LabelSelector, Time},
    util::intstr::IntOrString,
};
use kube::{
    CustomResource,
    core::{Selector, SelectorExt},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::{
    second_person::{PendingLift, Signatures},
    trial::{IgnoredCheck, TrafficLimits},
    window::Window,
};
use super::{
    conditions::{Conditions, KEYSTONE_REACHABLE, LOGIN_WORKS, READY},
    deletion::{DeletionPolicy, RemovalPolicy},
    field_error::FieldError,
    packed::Packed,
    reason::Reason,
    schema::any_object,
};
use crate::meta::names::short_hash;

/// The name of the wave of the clusters that match no other.
pub const LAST_WAVE: &str = "remaining";

/// One Horizon for each selected cluster, and how changes reach them.
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "horizon.openstack.c5c3.io",
    version = "v1alpha1",
    kind = "HorizonFleet",
    namespaced,
    status = "FleetStatus",
    doc = "A dashboard on every selected cluster, changed wave by wave.",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Desired","type":"integer","jsonPath":".status.desiredMembers"}"#,
    printcolumn = r#"{"name":"Updated","type":"integer","jsonPath":".status.updatedMembers"}"#,
    printcolumn = r#"{"name":"Available","type":"integer","jsonPath":".status.readyMembers"}"#,
    printcolumn = r#"{"name":"Wave","type":"string","jsonPath":".status.currentWave"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct FleetSpec {
    /// Selects clusters by the labels of their TargetClusters. Empty selects all.
    pub cluster_selector: LabelSelector,
    /// What each member starts from.
    pub template: MemberTemplate,
    /// Changes for some clusters, applied in order.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub overrides: Vec<Override>,
    /// How a change moves through the fleet.
    #[serde(default)]
    pub rollout: Rollout,
    /// Whether the members go when the fleet is deleted, or stay as Horizons of their own. Default: Delete.
    pub deletion_policy: Option<DeletionPolicy>,
    /// What becomes of a member whose cluster stops matching: it is deleted, deleted once that is confirmed, or kept as a Horizon of its own. Default: Automatic.
    pub removal: Option<RemovalPolicy>,
}

impl FleetSpec {
    pub fn from_json(spec: &Value) -> Result<Self, FieldError> {
        serde_path_to_error::deserialize(spec).map_err(|error| FieldError::undecodable(&error))
    }

    pub fn blueprint(&self) -> Blueprint {
        let spec = Packed::from(&self.template.spec);
        Blueprint::new(Template { spec }, self.overrides.clone())
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct MemberTemplate {
    /// Labels and annotations for the members, whose values may hold the same placeholders as the spec. They are no part of a revision, and reach every member at once.
    #[serde(default)]
    pub metadata: MemberMetadata,
    /// A Horizon's spec without targetClusterRef. Its strings may hold ${cluster.name}, ${cluster.labels.KEY}, ${cluster.values.KEY} and ${member.name}, and a default as in ${cluster.values.KEY:-DEFAULT}.
    #[schemars(schema_with = "any_object")]
    pub spec: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct MemberMetadata {
    /// Labels of each member.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Annotations of each member.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

/// The part of the template that belongs to a revision.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Template {
    /// As in the fleet's template.
    #[schemars(schema_with = "any_object")]
    pub spec: Packed,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Override {
    /// The clusters that get the patch.
    pub cluster_selector: LabelSelector,
    /// A JSON merge patch on the template's spec.
    #[serde(default = "no_patch")]
    #[schemars(schema_with = "any_object")]
    pub patch: Packed,
    /// Fields to take out of the spec before the patch, each as a JSON pointer such as /gateway.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 1024), pattern("^/.")))]
    pub remove: Vec<String>,
}

fn no_patch() -> Packed {
    Packed::from(&json!({}))
}

impl Override {
    pub fn apply_to(&self, spec: &mut Value) {
        for path in self.remove.iter().filter_map(|path| path.parse().ok()) {
            // The removal fails if the field is not there, as may be so on some clusters.
            let _ = json_patch::patch(spec, &[PatchOperation::Remove(RemoveOperation { path })]);
        }
        json_patch::merge(spec, &self.patch.unpack());
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// Groups of clusters, in order. A cluster is in the first that it matches; those that match none go last.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub waves: Vec<Wave>,
    /// How many healthy members may be changing at once: a count, or a percentage (rounded down, at least 1). Default: 1.
    pub max_unavailable: Option<IntOrString>,
    /// How many members of each wave may fail without failing the rollout: a count, or a percentage of the wave (rounded down). They are left as they are, and a wave still needs one proof. Default: 0.
    pub max_failures: Option<IntOrString>,
    /// How long a changed member may take to become Ready and stay so. Time that its cluster is away doesn't count. Default: 600.
    #[schemars(range(min = 1))]
    pub progress_deadline_seconds: Option<i32>,
    /// What a member's failure does: stop, or return each member to the last spec that it proved. Default: Halt.
    #[schemars(extend("enum" = ["Halt", "Rollback"]))]
    pub on_failure: Option<String>,
    /// Counts a member as Ready only when its KeystoneReachable is True. Needs keystoneCheck in the template.
    pub require_keystone: Option<bool>,
    /// Counts a member as Ready only when its LoginWorks is True. Needs loginCheck in the template.
    pub require_login: Option<bool>,
    /// When its users' errors fail a member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic: Option<TrafficLimits>,
    /// Conditions that a change may lose, as when it moves the dashboards to an address that their clusters can't reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 3))]
    pub ignored_checks: Vec<IgnoredCheck>,
    /// Changes and deletes no member. A new cluster still gets the last good revision.
    pub paused: Option<bool>,
    /// Clusters whose members stay as they are. The annotation horizon.c5c3.io/hold=true on a member does the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub held_clusters: Vec<String>,
    /// How many earlier revisions are kept to go back to, beside those that a member still needs. Default: 10.
    #[schemars(range(min = 0, max = 100))]
    pub revision_history_limit: Option<u8>,
}

impl Rollout {
    /// The conditions that a member needs beside `Ready`, if it has them.
    pub fn required_conditions(&self) -> Vec<&'static str> {
        let all = [
            (KEYSTONE_REACHABLE, self.require_keystone),
            (LOGIN_WORKS, self.require_login),
        ];
        let required = all.into_iter().filter(|(_, flag)| *flag == Some(true));
        required.map(|(condition, _)| condition).collect()
    }

    /// `None` if the field is neither a positive count nor a positive percentage.
    pub fn max_unavailable(&self, members: usize) -> Option<usize> {
        let Some(amount) = &self.max_unavailable else {
            return Some(1);
        };
        if share(amount, 100)? == 0 {
            return None;
        }
        Some(share(amount, members)?.max(1))
    }

    /// `None` if the field is neither a count nor a percentage.
    pub fn max_failures(&self, members_of_wave: usize) -> Option<usize> {
        self.max_failures
            .as_ref()
            .map_or(Some(0), |amount| share(amount, members_of_wave))
    }

    pub fn deadline_seconds(&self) -> i64 {
        self.progress_deadline_seconds.unwrap_or(600).into()
    }

    pub fn history_limit(&self) -> usize {
        self.revision_history_limit.unwrap_or(10).into()
    }

    pub fn rolls_back(&self) -> bool {
        self.on_failure.as_deref() == Some("Rollback")
    }

    pub fn is_paused(&self) -> bool {
        self.paused == Some(true)
    }

    pub fn soak_seconds(&self, wave: usize) -> i64 {
        let seconds = self.waves.get(wave).and_then(|wave| wave.soak_seconds);
        seconds.unwrap_or(0).into()
    }

    pub fn wave(&self, name: &str) -> Option<&Wave> {
        self.waves.get(self.wave_named(name)?)
    }

    pub fn wave_named(&self, name: &str) -> Option<usize> {
        self.waves.iter().position(|wave| wave.name == name)
    }

    pub fn wave_name(&self, index: usize) -> &str {
        self.waves.get(index).map_or(LAST_WAVE, |wave| &wave.name)
    }
}

/// A count as it is, or a percentage of `whole`, rounded down.
fn share(amount: &IntOrString, whole: usize) -> Option<usize> {
    match amount {
        IntOrString::Int(count) => usize::try_from(*count).ok(),
        IntOrString::String(text) => {
            let percent: usize = text.strip_suffix('%')?.parse().ok()?;
            (percent <= 100).then(|| whole * percent / 100)
        }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Wave {
    /// What the status calls it.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
    /// The wave's clusters.
    pub cluster_selector: LabelSelector,
    /// How long its members must stay Ready before the next wave starts. Default: 0.
    #[schemars(range(min = 0))]
    pub soak_seconds: Option<i32>,
    /// The wave's members take a change only once a person has approved it. A rollback needs no approval.
    pub require_approval: Option<bool>,
    /// The same, and whoever made the change can't approve or skip the wave. Its approval also covers the later waves, and no editor can take their members out of its reach alone. Needs the webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require_second_person: Option<bool>,
    /// The wave's members start to take a change only at these times. A rollback doesn't wait for them.
    pub window: Option<Window>,
}

impl Wave {
    pub fn needs_approval(&self) -> bool {
        self.require_approval == Some(true) || self.needs_second_person()
    }

    pub fn needs_second_person(&self) -> bool {
        self.require_second_person == Some(true)
    }
}

/// Validation refuses a selector that is malformed, before any is used.
pub fn selects(selector: &LabelSelector, labels: &BTreeMap<String, String>) -> bool {
    Selector::try_from(selector.clone()).is_ok_and(|selector| selector.matches(labels))
}

/// The template and the overrides: all that decides the members' specs.
#[derive(Clone, Debug, PartialEq)]
pub struct Blueprint {
    /// Of the rest.
    pub hash: String,
    pub template: Template,
    pub overrides: Vec<Override>,
    /// Of the template and the overrides, as JSON.
    pub bytes: usize,
}

impl Blueprint {
    pub fn new(template: Template, overrides: Vec<Override>) -> Self {
        let content = json!([template, overrides]).to_string();
        Self {
            hash: short_hash(&content, 10),
            template,
            overrides,
            bytes: content.len(),
        }
    }
}

/// How far the rollout is.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FleetStatus {
    /// Ready, Progressing and Stalled.
    #[serde(default)]
    pub conditions: Conditions,
    /// The generation that the last reconcile saw.
    pub observed_generation: Option<i64>,
    /// The number of clusters that should have a member.
    pub desired_members: Option<i64>,
    /// The members that have the spec of the current revision.
    pub updated_members: Option<i64>,
    /// The members that are Ready at their own current spec.
    pub ready_members: Option<i64>,
    /// The wave in progress.
    pub current_wave: Option<String>,
    /// A hash of the template, the overrides, and the values of the hub's Secrets and ConfigMaps that they name.
    pub revision: Option<String>,
    /// The revision's number in the fleet's history. A revision that returns gets a new one.
    pub revision_number: Option<i64>,
    /// When this revision's rollout finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Time>,
    /// The waves that this revision has passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_waves: Vec<String>,
    /// The revision that was rolled back. It is not tried again until the template or the overrides change, or somebody runs `rollout retry`.
    pub failed_revision: Option<String>,
    /// The members that failed this revision, as they were then. They stay listed after a rollback. At most 10 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_members: Vec<FailingMember>,
    /// The last revision whose rollout finished.
    pub last_good: Option<LastGood>,
    /// The members that are not Ready, the rollout's obstacles first. At most 10 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failing_members: Vec<FailingMember>,
    /// The clusters whose members are held. At most 100 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_clusters: Vec<String>,
    /// The waves that need an approval for this revision, also those whose turn is yet to come.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_approvals: Vec<PendingApproval>,
    /// Set while the current wave waits for its approval or its window.
    pub waiting: Option<Waiting>,
    /// A removal of more than maxUnavailable members, which waits for its confirmation.
    pub pending_removal: Option<PendingRemoval>,
    /// How many members are in or after a wave with requireSecondPerson, if any are. The fleet can't be deleted meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protected_members: Option<i64>,
    /// Set while members would lose that protection. They stay as they are until a second person agrees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_lift: Option<PendingLift>,
}

impl FleetStatus {
    pub fn has_finished(&self) -> bool {
        let last_good = self.last_good.as_ref();
        last_good.is_some_and(|good| Some(&good.name) == self.revision.as_ref())
    }

    /// Members that `maxFailures` tolerates are listed too, but fail no rollout.
    pub fn has_failed(&self) -> bool {
        let ready = self.conditions.get(READY);
        self.failed_revision.is_some()
            || ready.is_some_and(|ready| ready.reason == Reason::ProgressDeadlineExceeded)
    }

    pub fn pending_approval(&self, wave: &str) -> Option<&PendingApproval> {
        self.pending_approvals.iter().find(|it| it.wave == wave)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LastGood {
    /// A hash of its template and overrides, which a ControllerRevision holds.
    pub name: String,
    /// A copy of the template, unless the revision is larger than 32 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Template>,
    /// A copy of the overrides, unless the revision is larger than 32 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overrides: Option<Vec<Override>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct FailingMember {
    /// The Horizon's name.
    pub name: String,
    /// The member's cluster.
    pub cluster: String,
    /// The member's first failing reason.
    pub reason: String,
    /// What is wrong.
    pub message: String,
}

impl FailingMember {
    const MAX_STORED_MESSAGE_BYTES: usize = 300;

    /// As it is stored. Its Horizon has the whole message.
    pub fn shortened(mut self) -> Self {
        let end = self
            .message
            .floor_char_boundary(Self::MAX_STORED_MESSAGE_BYTES);
        if end < self.message.len() {
            self.message.replace_range(end.., "...");
        }
        self
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct PendingRemoval {
    /// The value for the annotation horizon.c5c3.io/confirm-removal.
    pub token: String,
    /// The clusters that would lose their dashboard. At most 500 are listed.
    pub clusters: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct PendingApproval {
    /// The wave's name.
    pub wave: String,
    /// The value for the annotation approve.horizon.c5c3.io/WAVE. It stands for these very changes.
    pub token: String,
    /// How many members it releases.
    pub members: i64,
    /// Set if the wave has requireSecondPerson. Only a RolloutDecision counts then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signatures: Option<Signatures>,
}

impl PendingApproval {
    /// The wave's own or, for a change that comes late, that of the second person before it.
    pub fn awaited_by<'a>(pending: &'a [Self], wave: &str) -> Option<&'a Self> {
        pending
            .iter()
            .find(|it| it.wave == wave)
            .or(pending.first())
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Waiting {
    /// When the wait began.
    pub since: Time,
    /// When the window opens.
    pub until: Option<Time>,
    /// The wave has waited a day for an approval, or eight days for a window.
    pub too_long: bool,
}
