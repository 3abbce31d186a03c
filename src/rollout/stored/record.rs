//! What a fleet keeps of each member, in the member's own annotations.

use std::collections::BTreeSet;

use internment::ArcIntern;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    api::{
        Pins, Profile, ProfileKeys, StoredHorizon,
        fleet::{
            pins::{self, PINS, SharedPins},
            second_person::PROTECTED,
            soak::{LOOK, SOAK, SoakRequest},
            trial::{Ability, TRIAL, Trial},
        },
        packed::Packed,
    },
    meta::{Labels, contention::Streak, names::short_hash},
    rollout::{
        clock::{Clock, Time},
        migration::{MEMBER_ANNOTATIONS, Version1Write},
    },
};

const RECORD: &str = "horizon.c5c3.io/fleet-record";
/// What the fleet has set of its `template.metadata`, so that it can remove a key again.
pub const METADATA: &str = "horizon.c5c3.io/fleet-metadata";

/// Stands for the revision of what a Horizon ran when it came to the fleet.
const ADOPTED: &str = "adopted";
/// A record may hold the spec twice, and all of an object's annotations have 256 KiB.
const MAX_ADOPTED_SPEC_BYTES: usize = 96 * 1024;

/// A revision as rendered for one cluster.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Target {
    pub revision: String,
    /// The cluster's labels that the revision read, so that it can be rendered again.
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// The same of its values.
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub values: Labels,
    /// Names the target in a failure or an approval. It is of the rendered spec and of the pins
    /// that the target began with.
    pub hash: String,
    /// Of the rendered spec alone, where that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<String>,
    #[serde(default, skip_serializing_if = "Pins::is_empty")]
    pub pins: SharedPins,
    /// The spec itself, if it is what the Horizon came to the fleet with. No revision holds that.
    #[serde(rename = "adoptedSpec", skip_serializing_if = "Option::is_none")]
    pub adopted_spec: Option<Packed>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// What the fleet last wrote.
    pub target: Target,
    pub written: Written,
    /// The name of the member's wave then; `None` for the last wave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave: Option<String>,
    /// The member has been healthy at `target` for its soak.
    pub proven: bool,
    /// From the write until the member has shown that it works.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// Where a rollback takes it: what it had proved before `target`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_good: Option<Target>,
    /// What it failed at. The rollout's progress says so too, but a restore may lose that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<Target>,
    /// How often the fleet has had to undo an edit of the spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restorations: Option<Streak>,
    /// The keys that its cluster is known to have, by which their loss shows.
    #[serde(default, skip_serializing_if = "ProfileKeys::is_empty")]
    pub cluster_keys: ArcIntern<ProfileKeys>,
    /// What worked before the fleet's last change.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub worked: BTreeSet<Ability>,
    /// What its shard is asked to see. These three have annotations of their own.
    #[serde(skip)]
    pub trial: Option<Trial>,
    #[serde(skip)]
    pub soak: Option<SoakRequest>,
    #[serde(skip)]
    pub look: Option<String>,
    /// The value of the annotation `PROTECTED`.
    #[serde(skip)]
    pub protection: Option<String>,
}

impl Record {
    /// What it runs, and what it may yet be rolled back to. Once the rollout is over, its next
    /// change would go back to what it has proved.
    pub fn targets_in_use(&self, is_rollout_over: bool) -> impl Iterator<Item = &Target> {
        let way_back = self
            .last_good
            .iter()
            .filter(move |_| !(self.proven && is_rollout_over));
        way_back.chain([&self.target])
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Written {
    /// Counts the fleet's writes of the spec. One that changes nothing gives no new generation.
    pub count: u64,
    pub at: Time,
    /// The member's generation when it was sealed.
    pub generation: i64,
    /// The seal comes from the reply to the write. If that was lost, the write is repeated, as nothing
    /// else tells a webhook's change from an edit by hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seal: Option<Seal>,
}

/// The write as the API server stored it, which a policy webhook may have changed.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Seal {
    pub uid: String,
    pub spec_hash: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub kind: ChangeKind,
    /// The member was not seen to be down before, so it counts against `maxUnavailable` until it
    /// is healthy.
    pub uses_budget: bool,
    /// When the member was last known to be healthy or unhealthy on this change, it was healthy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_healthy: bool,
    pub clock: Clock,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum ChangeKind {
    /// The change fails the rollout unless it gives proof in time.
    Trial,
    /// The member was seen to be down beforehand. It can give proof, but it can't fail.
    Excused,
    /// To a spec that is known to be good: for a new member, a rollback, or after an edit by hand.
    Settling,
}

impl Written {
    /// With the seal of what the API server has stored.
    pub fn sealed(&self, stored: &StoredHorizon) -> Self {
        Self {
            generation: stored.generation,
            seal: Some(Seal {
                uid: stored.uid.clone(),
                spec_hash: stored.spec_hash.clone().unwrap_or_default(),
            }),
            ..self.clone()
        }
    }
}

impl Target {
    pub fn spec_hash(&self) -> &str {
        self.spec.as_ref().unwrap_or(&self.hash)
    }

    pub fn is_adopted(&self) -> bool {
        self.revision == ADOPTED
    }

    /// Whether the two are the same to the member.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.spec_hash() == other.spec_hash() && pins::agree(&self.pins, &other.pins)
    }

    pub fn profile(&self) -> Profile {
        Profile {
            labels: self.labels.clone(),
            values: self.values.clone(),
        }
    }
}

/// What a Horizon's annotations say of the fleet's writes to it.
#[derive(Clone, Debug)]
pub enum WriteHistory {
    /// The Horizon was handed to the fleet, which has yet to write it.
    None,
    Version1(Version1Write),
    Recorded(Box<Record>),
}

impl WriteHistory {
    pub fn of(annotations: &Labels) -> Self {
        let record = annotations
            .get(RECORD)
            .and_then(|json| serde_json::from_str::<Box<Record>>(json).ok());
        if let Some(mut record) = record {
            record.trial = Trial::of(annotations);
            record.soak = SoakRequest::of(annotations);
            record.look = annotations.get(LOOK).cloned();
            record.protection = annotations.get(PROTECTED).cloned();
            return Self::Recorded(record);
        }
        Version1Write::of(annotations).map_or(Self::None, Self::Version1)
    }

    pub fn writes(&self) -> u64 {
        self.record().map_or(0, |record| record.written.count)
    }

    pub fn record(&self) -> Option<&Record> {
        match self {
            Self::Recorded(record) => Some(record),
            Self::None | Self::Version1(_) => None,
        }
    }
}

impl Record {
    /// Of a Horizon that comes to the fleet as it is. It has proved nothing, and takes the fleet's
    /// revision when its wave's turn comes.
    pub fn adopted(seal: Seal, generation: i64, spec: Option<Packed>, pins: SharedPins) -> Self {
        Self {
            target: Target {
                revision: ADOPTED.into(),
                labels: Labels::new(),
                values: Labels::new(),
                hash: short_hash(format!("{ADOPTED}/{}", seal.spec_hash), 16),
                spec: None,
                pins,
                adopted_spec: spec.filter(|spec| spec.json().len() <= MAX_ADOPTED_SPEC_BYTES),
            },
            written: Written {
                count: 0,
                at: 0,
                generation,
                seal: Some(seal),
            },
            wave: None,
            proven: false,
            change: None,
            last_good: None,
            failed: None,
            restorations: None,
            cluster_keys: ArcIntern::default(),
            worked: BTreeSet::new(),
            trial: None,
            soak: None,
            look: None,
            protection: None,
        }
    }

    /// Whether the last write has put back what somebody had edited.
    pub fn undoes_an_edit(&self) -> bool {
        self.restorations
            .is_some_and(|streak| streak.last_at == self.written.at)
    }

    /// `None` for one that must not be there.
    pub fn annotations(&self) -> impl Iterator<Item = (&'static str, Option<String>)> + use<> {
        let ours = [
            (RECORD, Some(json!(self).to_string())),
            (PINS, Some(json!(self.target.pins).to_string())),
            (SOAK, self.soak.as_ref().map(|it| json!(it).to_string())),
            (TRIAL, self.trial.as_ref().map(|it| json!(it).to_string())),
            (LOOK, self.look.clone()),
            (PROTECTED, self.protection.clone()),
        ];
        ours.into_iter()
            .chain(MEMBER_ANNOTATIONS.map(|name| (name, None)))
    }
}
