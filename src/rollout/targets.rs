//! Renders a revision for one cluster. Pure; the cache only saves repeating the work.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::stored::{record::Target, revision::Revision};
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
#[derive(Clone, PartialEq)]
pub struct Recipient {
    pub member: Arc<str>,
    pub cluster: Arc<str>,
    pub profile: Arc<Profile>,
}

/// What has been rendered since the last whole plan but one. Admitting a spec is slow next to the rest.
#[derive(Default)]
pub struct Targets {
    /// Counts the whole plans.
    pass: u64,
    /// A member has one or two.
    by_member: HashMap<Arc<str>, Vec<Rendering>>,
}

struct Rendering {
    blueprint: String,
    recipient: Recipient,
    rendered: Result<Arc<Rendered>, Problem>,
    /// The last time that it got a revision and pins.
    pinned: Option<Arc<Rendered>>,
    last_used: u64,
}

impl Targets {
    /// Keeps only what has been used since the last call.
    pub fn forget_unused(&mut self) {
        self.by_member.retain(|_, renderings| {
            renderings.retain(|it| it.last_used == self.pass);
            !renderings.is_empty()
        });
        self.pass += 1;
    }

    fn rendering(&mut self, blueprint: &Arc<Blueprint>, recipient: &Recipient) -> &mut Rendering {
        let all = self.by_member.entry(recipient.member.clone()).or_default();
        let is_it = |it: &Rendering| it.blueprint == blueprint.hash && it.recipient == *recipient;
        let index = all.iter().position(is_it).unwrap_or_else(|| {
            all.reserve_exact(1);
            all.push(Rendering {
                blueprint: blueprint.hash.clone(),
                recipient: recipient.clone(),
                rendered: render(blueprint, recipient),
                pinned: None,
                last_used: self.pass,
            });
            all.len() - 1
        });
        let found = &mut all[index];
        // Equal profiles compare at once from now on, as they are one and the same.
        found.recipient.profile = recipient.profile.clone();
        found.last_used = self.pass;
        found
    }

    /// The target has yet to get its revision and its pins.
    pub fn render(
        &mut self,
        blueprint: &Arc<Blueprint>,
        recipient: &Recipient,
    ) -> Result<Arc<Rendered>, Problem> {
        self.rendering(blueprint, recipient).rendered.clone()
    }

    /// The target with its revision's name, and with the digest that `pin` gives each of its values.
    pub fn render_pinned<'a>(
        &mut self,
        revision: &Revision,
        recipient: &Recipient,
        pin: impl Fn(&str) -> Option<&'a String>,
    ) -> Result<Arc<Rendered>, Problem> {
        let rendering = self.rendering(&revision.blueprint, recipient);
        let rendered = rendering.rendered.as_ref().map_err(Problem::clone)?;
        let paths = || rendered.paths.iter();
        let is_current = |known: &mut Arc<Rendered>| {
            known.target.revision == revision.name
                && paths().all(|path| known.target.pins.get(path) == pin(path))
        };
        let pinned = rendering.pinned.take_if(is_current).unwrap_or_else(|| {
            let pins = paths().filter_map(|path| Some((path.clone(), pin(path)?.clone())));
            Arc::new(rendered.pinned(&revision.name, pins.collect()))
        });
        Ok(rendering.pinned.insert(pinned).clone())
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
            pins: Pins::new().into(),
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
            target.pins = pins.into();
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
