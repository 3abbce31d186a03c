//! Which clusters should have a member, what each should be, and what each is.

use std::{collections::HashMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::planner;
use crate::{
    api::{
        conditions::{KEYSTONE_REACHABLE, READY, SECRETS_READY},
        field_error,
        fleet::{FailingMember, FleetSpec, Revision, selects},
        horizon::HorizonSpec,
        member, offline,
        reason::Reason,
    },
    clusters::{registry::Registered, stored::StoredHorizon},
    meta::{Key, names::short_hash},
};

/// On a member, as an annotation and, if the name fits, as a label.
pub const FLEET: &str = "horizon.c5c3.io/fleet";
pub const SPEC_HASH: &str = "horizon.c5c3.io/fleet-spec-hash";
pub const WRITTEN_AT: &str = "horizon.c5c3.io/fleet-written-at";
/// The generation that the fleet's write gave. A later one is somebody else's edit.
pub const WRITTEN_GENERATION: &str = "horizon.c5c3.io/fleet-written-generation";

/// A registration made anew may get its labels one by one.
const LABELLING_SECONDS: i64 = 60;
const MAX_MESSAGE_BYTES: usize = 300;

/// A member's spec as it would be stored.
pub struct Wanted {
    pub hash: String,
    pub json: Value,
    pub spec: HorizonSpec,
}

pub type Rendered = Result<Arc<Wanted>, (Reason, String)>;

/// Admitting a spec is slow next to the rest of a pass, so the last pass's answers are kept.
#[derive(Default)]
pub struct Renderer {
    earlier: HashMap<(String, String), Rendered>,
    used: HashMap<(String, String), Rendered>,
}

impl Renderer {
    pub fn next_pass(self) -> Self {
        Self {
            earlier: self.used,
            used: HashMap::new(),
        }
    }

    fn render(&mut self, revision: &Revision, name: &str, cluster: &Registered) -> Rendered {
        let mut json = member::spec(revision, name, &cluster.meta.name, &cluster.meta.labels)
            .map_err(|why| (Reason::MissingLabel, why))?;
        let hash = short_hash(json.to_string(), 16);
        let key = (name.to_owned(), hash.clone());
        let known = self
            .earlier
            .remove(&key)
            .or_else(|| self.used.get(&key).cloned());
        let rendered = known.unwrap_or_else(|| {
            let admitted = offline::horizon::admit(name, &mut json);
            match admitted.spec {
                Some(spec) => Ok(Arc::new(Wanted { hash, json, spec })),
                None => Err((
                    Reason::InvalidSpec,
                    field_error::summary(&admitted.verdict.errors),
                )),
            }
        });
        self.used.insert(key, rendered.clone());
        rendered
    }
}

/// One cluster's place in a fleet.
pub struct Slot {
    pub cluster: Arc<str>,
    pub name: String,
    pub wave: usize,
    requires_keystone: bool,
    pub member: Option<Arc<StoredHorizon>>,
    /// At the fleet's revision, and at its last good one.
    pub latest: Rendered,
    pub good: Option<Arc<Wanted>>,
}

#[derive(Default)]
pub struct Survey {
    pub slots: Vec<Slot>,
    /// Members whose registration is there and no longer matches.
    pub leavers: Vec<Arc<StoredHorizon>>,
    /// Clusters that match, but don't allow the fleet's namespace.
    pub barred: usize,
}

pub struct Surveyor<'a> {
    pub fleet: &'a Key,
    pub spec: &'a FleetSpec,
    pub revision: &'a Revision,
    pub last_good: Option<&'a Revision>,
    /// All of the fleet's namespace.
    pub horizons: &'a [(Key, Arc<StoredHorizon>)],
    pub now: Timestamp,
}

impl Surveyor<'_> {
    pub fn survey(
        &self,
        registrations: &[(Key, Arc<Registered>)],
        renderer: &mut Renderer,
    ) -> Survey {
        let is_member = |horizon: &&Arc<StoredHorizon>| {
            horizon
                .annotations
                .get(FLEET)
                .is_some_and(|fleet| **fleet == *self.fleet.name)
        };
        let members = self
            .horizons
            .iter()
            .map(|(_, horizon)| horizon)
            .filter(is_member);
        // Of two for one cluster, as after a copy by hand, the first by name is the member.
        let mut members: HashMap<_, _> = members
            .rev()
            .map(|member| (Arc::<str>::from(member.placement.label()), member.clone()))
            .collect();
        let mut survey = Survey::default();
        for (key, cluster) in registrations {
            let member = members.remove(&key.name);
            let is_allowed = cluster
                .registration
                .as_ref()
                .map_or(member.is_some(), |known| {
                    known.namespaces.contains(&self.fleet.namespace)
                });
            match member {
                Some(member) if !selects(&self.spec.cluster_selector, &cluster.meta.labels) => {
                    match self.is_being_labelled(cluster, &member) {
                        true => survey.slots.push(self.held(
                            member,
                            Reason::NotSelected,
                            "its registration is new and may lack labels yet",
                        )),
                        false => survey.leavers.push(member),
                    }
                }
                _ if !selects(&self.spec.cluster_selector, &cluster.meta.labels) => {}
                Some(member) if !is_allowed => survey.slots.push(self.held(
                    member,
                    Reason::NamespaceNotAllowed,
                    "its cluster no longer allows this namespace",
                )),
                None if !is_allowed && cluster.registration.is_ok() => survey.barred += 1,
                member => survey.slots.push(self.slot(cluster, member, renderer)),
            }
        }
        let unregistered =
            "its cluster is not registered; register it again, or delete this Horizon";
        survey.slots.extend(
            members
                .into_values()
                .map(|member| self.held(member, Reason::NotRegistered, unregistered)),
        );
        survey
            .slots
            .sort_by(|left, right| left.cluster.cmp(&right.cluster));
        survey
    }

    fn is_being_labelled(&self, cluster: &Registered, member: &StoredHorizon) -> bool {
        let created = cluster.meta.creation_timestamp.as_ref().map(|time| time.0);
        created > member.created_at
            && created.is_some_and(|created| {
                self.now.as_second() - created.as_second() < LABELLING_SECONDS
            })
    }

    /// A member that is neither changed nor removed.
    fn held(&self, member: Arc<StoredHorizon>, reason: Reason, why: &str) -> Slot {
        let (cluster, name, wave) = (
            Arc::<str>::from(member.placement.label()),
            member.key.name.to_string(),
            self.spec.rollout.waves.len(),
        );
        Slot {
            cluster,
            name,
            wave,
            requires_keystone: false,
            member: Some(member),
            latest: Err((reason, why.into())),
            good: None,
        }
    }

    fn slot(
        &self,
        cluster: &Registered,
        member: Option<Arc<StoredHorizon>>,
        renderer: &mut Renderer,
    ) -> Slot {
        let holder = |name: &str| {
            self.horizons
                .binary_search_by(|(key, _)| (*key.name).cmp(name))
                .ok()
                .map(|index| &self.horizons[index].1)
        };
        let name = match (&member, member::name(&self.fleet.name, &cluster.meta.name)) {
            (Some(member), _) => member.key.name.to_string(),
            // Fleet a-b on cluster c, and fleet a on cluster b-c.
            (None, plain)
                if holder(&plain).is_some_and(|other| other.annotations.contains_key(FLEET)) =>
            {
                member::hashed_name(&self.fleet.name, &cluster.meta.name)
            }
            (None, plain) => plain,
        };
        let good = self
            .last_good
            .and_then(|revision| renderer.render(revision, &name, cluster).ok());
        let (latest, good) = match member.is_none() && holder(&name).is_some() {
            true => (
                Err((
                    Reason::NameTaken,
                    format!(
                        "Horizon {name} is not this fleet's; annotate it with {FLEET}={} to hand it over",
                        self.fleet.name
                    ),
                )),
                None,
            ),
            false => (renderer.render(self.revision, &name, cluster), good),
        };
        Slot {
            requires_keystone: self.spec.rollout.require_keystone == Some(true),
            cluster: cluster.meta.name.as_str().into(),
            wave: self.spec.rollout.wave_of(&cluster.meta.labels),
            name,
            member,
            latest,
            good,
        }
    }
}

impl Slot {
    pub fn target(&self, rolling_back: bool) -> Option<&Arc<Wanted>> {
        if rolling_back {
            self.good.as_ref()
        } else {
            self.latest.as_ref().ok()
        }
    }

    pub fn has(&self, wanted: &Wanted) -> bool {
        self.member.as_ref().is_some_and(|member| {
            let is_as_written =
                member.annotations.get(WRITTEN_GENERATION) == Some(&member.generation.to_string());
            member.annotations.get(SPEC_HASH) == Some(&wanted.hash)
                && (is_as_written || member.spec.as_ref() == Ok(&wanted.spec))
        })
    }

    pub fn is_ready(&self) -> bool {
        self.member.is_some() && self.trouble().is_none()
    }

    /// Why the member is not ready at its own current spec.
    fn trouble(&self) -> Option<(&str, &str)> {
        let member = self.member.as_ref()?;
        let conditions = &member.status.conditions;
        let keystone = conditions
            .get(KEYSTONE_REACHABLE)
            .filter(|check| self.requires_keystone && check.status != "True");
        match conditions.first_failing().or(keystone) {
            _ if member.is_deleting => {
                Some((Reason::Deleting.as_str(), "the Horizon is being deleted"))
            }
            _ if member.status.observed_generation != Some(member.generation) => Some((
                Reason::NotObservedYet.as_str(),
                "the change has not been acted on yet",
            )),
            Some(failing) => Some((&failing.reason, &failing.message)),
            None if !conditions.is_true(READY) => {
                Some((Reason::NotAllReady.as_str(), "not every step has run yet"))
            }
            None => None,
        }
    }

    pub fn failure(&self) -> Option<FailingMember> {
        let own = self
            .latest
            .as_ref()
            .err()
            .map(|(reason, why)| (reason.as_str(), why.as_str()));
        own.or(self.trouble())
            .map(|(reason, message)| self.failing(reason, message))
    }

    pub fn failing(&self, reason: &str, message: &str) -> FailingMember {
        let message = message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].into();
        FailingMember {
            name: self.name.clone(),
            cluster: self.cluster.to_string(),
            reason: reason.into(),
            message,
        }
    }

    pub fn for_planner(&self, rolling_back: bool, now: Timestamp) -> planner::Member {
        let target = self.target(rolling_back);
        let current = target.is_some_and(|target| self.has(target));
        let on_trial = target.is_none_or(|target| {
            self.good
                .as_ref()
                .is_none_or(|good| good.hash != target.hash)
        });
        // A rollback is urgent, so it has one wave.
        let wave = if rolling_back { 0 } else { self.wave };
        let Some(member) = self.member.as_ref().filter(|member| !member.is_deleting) else {
            return planner::Member {
                wave,
                excluded: true,
                current,
                on_trial,
                ready: false,
                age: 0,
            };
        };
        let conditions = &member.status.conditions;
        let is_down = conditions
            .get(SECRETS_READY)
            .is_some_and(|step| step.reason == Reason::TargetClusterUnavailable);
        // SecretsReady flips when the cluster returns, which gives the member its full time again.
        let flips = [READY, SECRETS_READY]
            .into_iter()
            .chain(self.requires_keystone.then_some(KEYSTONE_REACHABLE))
            .filter_map(|type_| conditions.get(type_))
            .filter(|_| current && on_trial);
        let written = member
            .annotations
            .get(WRITTEN_AT)
            .and_then(|time| time.parse().ok());
        let since = flips
            .map(|condition| condition.last_transition_time.0)
            .chain(written)
            .max()
            .unwrap_or_default();
        let age = now.as_second() - since.as_second();
        planner::Member {
            wave,
            excluded: is_down || target.is_none(),
            current,
            on_trial,
            ready: self.is_ready(),
            age,
        }
    }
}
