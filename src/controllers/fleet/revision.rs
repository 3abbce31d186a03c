//! A revision as a ControllerRevision holds it.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::progress::Progress;
use crate::{
    api::{
        fleet::{Blueprint, Override, Template},
        member::FLEET,
    },
    k8s::client::Object,
    meta::{Key, names::short_hash},
};

/// A label with the revision's name. It tells a fleet's ControllerRevisions from a StatefulSet's.
pub const LABEL: &str = "horizon.c5c3.io/fleet-revision";
pub const PROGRESS: &str = "horizon.c5c3.io/rollout-progress";

/// What is left of a name's 253 characters beside the hashes.
const MAX_STEM: usize = 200;

/// What a rollout brings to the members.
#[derive(Debug, PartialEq)]
pub struct Revision {
    pub name: String,
    pub blueprint: Arc<Blueprint>,
}

impl Revision {
    /// `None` if the blueprint is not what the name says.
    pub fn named(name: &str, blueprint: Arc<Blueprint>) -> Option<Arc<Self>> {
        (blueprint.hash == name).then(|| {
            Arc::new(Self {
                name: name.into(),
                blueprint,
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
    /// As it was when this revision was last the fleet's.
    pub progress: Option<Progress>,
    pub content: Content,
}

/// It is parsed on first use, as most of a history is never read.
#[derive(Clone)]
pub struct Content {
    json: Option<Box<RawValue>>,
    parsed: OnceLock<Option<Arc<Revision>>>,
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
            name: meta.label(LABEL)?.into(),
            number: object.part("revision").ok()?,
            progress: meta
                .annotation(PROGRESS)
                .and_then(|json| serde_json::from_str(json).ok()),
            content: Content {
                json: object.part("data").ok(),
                parsed: OnceLock::new(),
            },
        })
    }

    /// `None` if the content is not what the name says.
    pub fn revision(&self) -> Option<&Arc<Revision>> {
        let parse = || {
            let data: Data = serde_json::from_str(self.content.json.as_ref()?.get()).ok()?;
            Revision::named(
                &self.name,
                Blueprint::new(data.template, data.overrides).into(),
            )
        };
        self.content.parsed.get_or_init(parse).as_ref()
    }
}

#[cfg(test)]
impl From<Arc<Revision>> for Content {
    fn from(revision: Arc<Revision>) -> Self {
        Self {
            json: None,
            parsed: Some(revision).into(),
        }
    }
}

/// The `data` of a revision's ControllerRevision.
pub fn data(revision: &Revision) -> Value {
    json!({"template": revision.blueprint.template, "overrides": revision.blueprint.overrides})
}

pub fn object_name(fleet: &str, revision: &str) -> String {
    if fleet.len() <= MAX_STEM {
        return format!("{fleet}-{revision}");
    }
    let stem: String = fleet.replace('.', "-").chars().take(MAX_STEM).collect();
    format!("{stem}-{}-{revision}", short_hash(fleet, 8))
}

pub fn current(blueprint: &Arc<Blueprint>) -> Arc<Revision> {
    Arc::new(Revision {
        name: blueprint.hash.clone(),
        blueprint: blueprint.clone(),
    })
}
