//! Renders a revision for one cluster. Pure; the cache only saves repeating the work.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::stored::record::Target;
use crate::{
    api::{
        Blueprint, MemberMetadata, Pins, Profile, Reason, defaults, field_error,
        fleet::{member, pins, placeholders},
        offline,
        packed::Packed,
    },
    meta::{bounded, names::short_hash},
};

/// A valid target. Its spec is rendered again for a write, so that no reconcile holds every member's.
#[derive(Clone)]
pub struct Rendered {
    pub target: Target,
    pub is_suspended: bool,
    /// The hash that the spec would have without `suspend`.
    hash_unless_suspended: String,
    /// The values that it reads, and that may be pinned.
    pub paths: Arc<[String]>,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Blueprint {
        blueprint: Arc<Blueprint>,
        member: Arc<str>,
        cluster: Arc<str>,
    },
    Adopted(Packed),
}

/// Why a cluster has no target, or why its member is left as it is.
#[derive(Clone, Debug)]
pub struct Problem {
    pub reason: Reason,
    pub message: String,
}

/// The member that a revision is rendered for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Recipient {
    pub member: Arc<str>,
    pub cluster: Arc<str>,
    pub profile: Arc<Profile>,
}

/// What this reconcile and the one before have rendered. Admitting a spec is slow next to the rest.
#[derive(Default)]
pub struct Targets {
    this_pass: Memo,
    last_reconcile: Memo,
}

/// By blueprint and recipient.
type Memo = HashMap<(String, Recipient), Result<Arc<Rendered>, Problem>>;

impl Targets {
    pub fn for_next_reconcile(self) -> Self {
        Self {
            this_pass: Memo::new(),
            last_reconcile: self.this_pass,
        }
    }

    /// The target has yet to get its revision and its pins.
    pub fn render(
        &mut self,
        blueprint: &Arc<Blueprint>,
        recipient: &Recipient,
    ) -> Result<Arc<Rendered>, Problem> {
        let entry = self
            .this_pass
            .entry((blueprint.hash.clone(), recipient.clone()));
        let rendered = entry.or_insert_with_key(|key| {
            self.last_reconcile
                .remove(key)
                .unwrap_or_else(|| render(blueprint, recipient))
        });
        rendered.clone()
    }
}

fn render(
    blueprint: &Arc<Blueprint>,
    Recipient {
        member,
        cluster,
        profile,
    }: &Recipient,
) -> Result<Arc<Rendered>, Problem> {
    let mut spec = member::spec(blueprint, member, cluster, profile)
        .map_err(|error| unfilled(&error, cluster))?;
    let hash = hash_of(&spec);
    let admitted = offline::horizon::admit(member, &mut spec.clone());
    let Some(decoded) = admitted.spec else {
        let message = field_error::summary(&admitted.verdict.errors);
        return Err(Problem {
            reason: Reason::InvalidSpec,
            message: bounded(message),
        });
    };
    let suspend = spec.as_object_mut().and_then(|spec| spec.remove("suspend"));
    let read = member::part_read(blueprint, profile);
    Ok(Arc::new(Rendered {
        hash_unless_suspended: if suspend.is_some() {
            hash_of(&spec)
        } else {
            hash.clone()
        },
        target: Target {
            revision: blueprint.hash.clone(),
            spec: None,
            pins: Pins::new(),
            adopted_spec: None,
            labels: read.labels,
            values: read.values,
            hash,
        },
        is_suspended: decoded.is_suspended(),
        paths: pins::paths_of(&decoded).into(),
        source: Source::Blueprint {
            blueprint: blueprint.clone(),
            member: member.clone(),
            cluster: cluster.clone(),
        },
    }))
}

pub fn metadata(
    template: &MemberMetadata,
    Recipient {
        member,
        cluster,
        profile,
    }: &Recipient,
) -> Result<MemberMetadata, Problem> {
    member::metadata(template, member, cluster, profile).map_err(|error| unfilled(&error, cluster))
}

fn unfilled(error: &placeholders::Error, cluster: &str) -> Problem {
    Problem {
        reason: error.reason(),
        message: bounded(error.explain(cluster)),
    }
}

fn hash_of(spec: &Value) -> String {
    short_hash(spec.to_string(), 16)
}

impl Rendered {
    /// `None` unless the target holds its own spec.
    pub fn adopted(target: &Target) -> Option<Self> {
        let spec = target.adopted_spec.as_ref()?;
        Some(Self {
            target: target.clone(),
            is_suspended: spec.unpack()["suspend"] == true,
            hash_unless_suspended: target.hash.clone(),
            paths: Arc::default(),
            source: Source::Adopted(spec.clone()),
        })
    }

    pub fn pinned(&self, revision: &str, pins: Pins) -> Self {
        let mut rendered = self.clone();
        let target = &mut rendered.target;
        target.revision = revision.into();
        if let Some(stamp) = pins::stamp(&pins) {
            target.spec = Some(self.target.hash.clone());
            target.hash = short_hash(format!("{}{stamp}", self.target.hash), 16);
            target.pins = pins;
        }
        rendered
    }

    /// Whether it differs from `target` only by being suspended.
    pub fn only_suspends(&self, target: &Target) -> bool {
        self.is_suspended
            && self.hash_unless_suspended == target.spec_hash()
            && pins::agree(&self.target.pins, &target.pins)
    }

    /// With admission's defaults, so that a member looks the same without the webhook.
    pub fn spec(&self) -> Value {
        // Neither rendering nor the defaults can fail, as both have succeeded on the same input.
        let mut spec = match &self.source {
            Source::Blueprint {
                blueprint,
                member,
                cluster,
            } => {
                member::spec(blueprint, member, cluster, &self.target.profile()).unwrap_or_default()
            }
            Source::Adopted(spec) => spec.unpack(),
        };
        let _ = defaults::apply(&mut spec);
        spec
    }
}
