//! A revision as a ControllerRevision holds it.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    Spec,
    progress::{Ending, HistoryDetails, HistoryEntry, Progress},
};
use crate::{
    api::{
        Blueprint, Pins,
        fleet::{
            Override, Template,
            controls::CHANGE_CAUSE,
            member::FLEET,
            pins::{self, PINS},
        },
    },
    meta::{Key, Labels, Object, labels, names::short_hash},
    rollout::{content::Originals, migration},
};

/// A label with the revision's name. It tells a fleet's ControllerRevisions from a StatefulSet's.
pub const REVISION_LABEL: &str = "horizon.c5c3.io/fleet-revision";
const PROGRESS: &str = "horizon.c5c3.io/rollout-progress";
/// Counts how often the ControllerRevision has been replaced.
pub const COPY: &str = "horizon.c5c3.io/revision-copy";

/// What a rollout brings to the members.
#[derive(Debug, PartialEq)]
pub struct Revision {
    /// The blueprint's hash and, if it began with pins, a hash of those.
    pub name: String,
    pub blueprint: Arc<Blueprint>,
    pub pins: Pins,
}

impl Revision {
    /// `None` if the blueprint is not what the name says.
    pub fn named(name: &str, blueprint: Arc<Blueprint>, pins: Pins) -> Option<Arc<Self>> {
        name.starts_with(&blueprint.hash).then(|| {
            Arc::new(Self {
                name: name.into(),
                blueprint,
                pins,
            })
        })
    }
}

#[derive(Clone)]
pub struct StoredRevision {
    pub key: Key,
    pub uid: String,
    pub resource_version: String,
    pub fleet: String,
    /// The UID of its controller.
    pub owner: Option<String>,
    pub name: String,
    pub number: i64,
    /// Of several ControllerRevisions of one revision, the one with the highest counts.
    pub copy: u32,
    /// As it was when this revision was last the fleet's.
    pub progress: Option<Progress>,
    pub pins: Pins,
    pub data: LazyBlueprint,
}

/// The blueprint is parsed on first use, as most of a history is never read.
#[derive(Clone)]
pub struct LazyBlueprint {
    json: Option<Box<RawValue>>,
    parsed: OnceLock<Option<Arc<Blueprint>>>,
}

#[derive(Deserialize)]
struct Data {
    template: Template,
    overrides: Vec<Override>,
}

impl StoredRevision {
    pub fn of(object: &Object) -> Option<Self> {
        let meta = &object.meta;
        Some(Self {
            key: meta.key(),
            uid: meta.uid.clone(),
            resource_version: meta.resource_version.clone(),
            fleet: meta.annotation(FLEET)?.into(),
            owner: meta.controller().map(|owner| owner.uid.clone()),
            name: meta.label(REVISION_LABEL)?.into(),
            number: object.part("revision").ok()?,
            copy: meta
                .annotation(COPY)
                .and_then(|count| count.parse().ok())
                .unwrap_or(0),
            progress: meta
                .annotation(PROGRESS)
                .and_then(|json| serde_json::from_str(json).ok()),
            pins: pins::of(&meta.annotations),
            data: LazyBlueprint {
                json: object.part("data").ok(),
                parsed: OnceLock::new(),
            },
        })
    }

    /// The revision's lines in the fleet's history, oldest first.
    pub fn history_entries(&self) -> Vec<HistoryEntry> {
        match &self.progress {
            Some(progress) => progress.history_entries(self.number),
            // Only format version 1's last good revision is stored without any.
            None => vec![HistoryEntry {
                number: self.number,
                ending: Ending::Finished,
                details: HistoryDetails::default(),
            }],
        }
    }

    /// `None` if the content is not what the name says.
    pub fn revision(&self) -> Option<Arc<Revision>> {
        let parse = || {
            let data: Data = serde_json::from_str(self.data.json.as_ref()?.get()).ok()?;
            Some(Blueprint::new(data.template, data.overrides).into())
        };
        let blueprint = self.data.parsed.get_or_init(parse).clone()?;
        Revision::named(&self.name, blueprint, self.pins.clone())
    }
}

impl LazyBlueprint {
    /// Whatever it holds, a blueprint or not.
    pub fn value(&self) -> Value {
        let json = self.json.as_ref().map_or("", |json| json.get());
        serde_json::from_str(json).unwrap_or_default()
    }
}

/// Takes out, and gives, the ControllerRevisions that a later copy has replaced.
pub fn take_replaced(all: &mut Vec<Arc<StoredRevision>>) -> Vec<Arc<StoredRevision>> {
    let copies: Vec<_> = all.iter().filter(|it| it.copy > 0).cloned().collect();
    let is_replaced = |stored: &mut Arc<StoredRevision>| {
        copies.iter().any(|other| {
            (&other.fleet, &other.name) == (&stored.fleet, &stored.name) && other.copy > stored.copy
        })
    };
    all.extract_if(.., is_replaced).collect()
}

#[cfg(test)]
impl From<Arc<Blueprint>> for LazyBlueprint {
    fn from(blueprint: Arc<Blueprint>) -> Self {
        Self {
            json: None,
            parsed: Some(blueprint).into(),
        }
    }
}

/// The `data` of a revision's ControllerRevision.
pub fn data(revision: &Revision) -> Value {
    json!({"template": revision.blueprint.template, "overrides": revision.blueprint.overrides})
}

/// The annotations of a revision's ControllerRevision that change.
pub fn annotations(pins: &Pins, progress: Option<&Progress>) -> Labels {
    let mut annotations = labels::of([(PINS, &json!(pins).to_string())]);
    let Some(progress) = progress else {
        return annotations;
    };
    annotations.insert(PROGRESS.into(), json!(progress).to_string());
    if let Some(cause) = &progress.attempt.details.cause {
        annotations.insert(CHANGE_CAUSE.into(), cause.clone());
    }
    annotations
}

/// The revision that a spec and the hub's objects make now. A stored one keeps its name while no
/// value contradicts it, so neither a value's arrival nor its loss starts a rollout.
pub fn current(
    spec: &Spec,
    originals: &Originals,
    history: &[Arc<StoredRevision>],
    reported: Option<&str>,
) -> Arc<Revision> {
    let blueprint = spec.blueprint.clone();
    let mut pins = originals.pins(&spec.shared_paths);
    let name = if let Some(stored) = stored_alike(&blueprint, &pins, history) {
        pins.extend(stored.pins.clone());
        pins.retain(|path, _| !originals.is_immediate(path));
        stored.name.clone()
    } else {
        new_name(&blueprint.hash, &pins, history, reported)
    };
    Arc::new(Revision {
        name,
        blueprint,
        pins,
    })
}

/// The name that `current` will give a fleet of this content.
pub fn name_for(blueprint: &Blueprint, pins: &Pins, history: &[Arc<StoredRevision>]) -> String {
    match stored_alike(blueprint, pins, history) {
        Some(stored) => stored.name.clone(),
        None => new_name(&blueprint.hash, pins, history, None),
    }
}

fn stored_alike<'a>(
    blueprint: &Blueprint,
    pins: &Pins,
    history: &'a [Arc<StoredRevision>],
) -> Option<&'a Arc<StoredRevision>> {
    let alike = history.iter().filter(|stored| {
        stored.name.starts_with(&blueprint.hash) && pins::agree(&stored.pins, pins)
    });
    alike.max_by_key(|stored| stored.number)
}

fn new_name(
    blueprint: &str,
    pins: &Pins,
    history: &[Arc<StoredRevision>],
    reported: Option<&str>,
) -> String {
    let is_taken = |name: &str| history.iter().any(|stored| stored.name == name);
    let is_of_version_1 = migration::keeps_its_name(blueprint, reported, is_taken(blueprint));
    let Some(mut stamp) = pins::stamp(pins).filter(|_| !is_of_version_1) else {
        return blueprint.into();
    };
    // A stored revision has other pins than it began with if an object was immediate for a while.
    while is_taken(&format!("{blueprint}-{stamp}")) {
        stamp = short_hash(&stamp, 10);
    }
    format!("{blueprint}-{stamp}")
}
