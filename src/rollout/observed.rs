//! All that `plan` and `status` know of one fleet.

use std::sync::Arc;

use super::{
    clock::Time,
    content::{Originals, Snapshot},
    memory::Memory,
    stored::{
        Spec, StoredFleet,
        record::{Seal, WriteHistory},
        revision::{self, Revision, StoredRevision},
    },
};
use crate::{
    api::{
        Blueprint, Health, MemberMetadata, Pins, Profile,
        decision::StoredDecision,
        fleet::{
            PendingApproval,
            pins::SharedPins,
            soak::SoakStatus,
            trial::{Abilities, TrafficStatus},
        },
    },
    meta::names::short_hash,
};

pub struct Observed<'a> {
    pub fleet: &'a StoredFleet,
    pub spec: &'a Spec,
    /// The one that the fleet wants now.
    pub revision: Arc<Revision>,
    pub revisions: Vec<Arc<StoredRevision>>,
    /// ControllerRevisions that a copy has replaced, and that are yet to be deleted.
    pub replaced_revisions: Vec<Arc<StoredRevision>>,
    pub originals: Originals,
    pub snapshots: Vec<Arc<Snapshot>>,
    pub decisions: Vec<Arc<StoredDecision>>,
    /// The Horizons that name this fleet as theirs, in the order of their names.
    pub members: Vec<Arc<Horizon>>,
    /// The other Horizons of its namespace, in the same order.
    pub neighbours: Vec<Neighbour>,
    /// Every registration, in the same order.
    pub clusters: Vec<Arc<Cluster>>,
    pub now: Time,
    /// In Unix seconds. It is for windows, and for what people read.
    pub wall_clock: i64,
    /// Stored times from before then are another process's.
    pub leading_since: Time,
    /// Tells this process from every earlier leader.
    pub leader: Arc<str>,
    pub memory: Memory,
    /// Without it, anyone can write any name under a decision.
    pub has_webhook: bool,
    /// Set if the members and the clusters are only those of a step.
    pub whole: Option<WholeFleet>,
}

/// What a step must know of the members that it leaves out.
#[derive(Clone)]
pub struct WholeFleet {
    pub members: usize,
    pub pending_approvals: Vec<PendingApproval>,
}

#[derive(Clone)]
#[expect(clippy::struct_excessive_bools, reason = "each fact is independent")]
pub struct Horizon {
    pub name: Arc<str>,
    pub cluster: Arc<str>,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub created_at: Time,
    /// The UID of its controller.
    pub owner: Option<String>,
    pub spec_hash: String,
    pub history: WriteHistory,
    /// What its annotation pins it to.
    pub pins: SharedPins,
    /// The values that its spec reads, and that may be pinned.
    pub paths: Vec<String>,
    /// The objects that its cluster holds itself, as Kind/name.
    pub held_by_target: Vec<String>,
    /// What the fleet last set. `None` if it has yet to label the Horizon at all.
    pub metadata: Option<MemberMetadata>,
    pub is_deleting: bool,
    pub is_suspended: bool,
    /// By its own annotation.
    pub is_held: bool,
    /// The member's status is about its current spec and pins.
    pub is_observed: bool,
    /// The member's cluster is unavailable.
    pub is_away: bool,
    pub health: Health,
    pub abilities: Abilities,
    /// The checks that are not True and await no result, each as its type and its reason.
    pub doubts: Vec<(&'static str, String)>,
    /// One of them is False.
    pub fails_a_check: bool,
    pub traffic: Option<Box<TrafficStatus>>,
    pub soak: Option<SoakStatus>,
    pub last_look: Option<String>,
}

pub struct Neighbour {
    pub name: Arc<str>,
    pub has_fleet: bool,
    /// The Horizon's cluster, if it has been detached from this fleet.
    pub stands_in_on: Option<Arc<str>>,
}

#[derive(Clone)]
pub struct Cluster {
    pub name: Arc<str>,
    pub profile: Arc<Profile>,
    /// Why a source of its labels can't be listed, if one can't. The profile may be wrong then.
    pub unlisted_labels: Option<String>,
    pub tenancy: Tenancy,
    pub is_unschedulable: bool,
    /// The health of its member, whatever the status says, if no shard runs for it.
    pub without_a_shard: Option<Health>,
}

/// Whether a cluster allows the fleet's namespace.
#[derive(Clone, Copy, PartialEq)]
pub enum Tenancy {
    Allowed,
    Forbidden,
    /// The cluster's registration can't be read.
    Unknown,
}

impl Horizon {
    /// Stands for it in a set that must have room for 5,000.
    pub fn short_id(&self) -> String {
        short_hash(&self.uid, 8)
    }

    /// As it is stored.
    pub fn protection(&self) -> Option<&String> {
        self.history.record()?.protection.as_ref()
    }

    /// Of its spec as it is now.
    pub fn seal(&self) -> Seal {
        Seal {
            uid: self.uid.clone(),
            spec_hash: self.spec_hash.clone(),
        }
    }
}

impl<'a> Observed<'a> {
    /// With no member, cluster or value yet.
    pub fn new(
        fleet: &'a StoredFleet,
        spec: &'a Spec,
        mut revisions: Vec<Arc<StoredRevision>>,
        now: Time,
    ) -> Self {
        let originals = Originals::default();
        Self {
            fleet,
            spec,
            replaced_revisions: revision::take_replaced(&mut revisions),
            revision: revision::current(spec, &originals, &revisions, None),
            revisions,
            originals,
            snapshots: Vec::new(),
            decisions: Vec::new(),
            members: Vec::new(),
            neighbours: Vec::new(),
            clusters: Vec::new(),
            now,
            wall_clock: now,
            leading_since: 0,
            leader: Arc::default(),
            memory: Memory::default(),
            has_webhook: false,
            whole: None,
        }
    }

    /// The values decide which revision the fleet is at.
    pub fn learn(&mut self, originals: Originals) {
        let reported = self.fleet.status.revision.as_deref();
        self.revision = revision::current(self.spec, &originals, &self.revisions, reported);
        self.originals = originals;
    }

    pub fn member_named(&self, name: &str) -> Option<&Horizon> {
        let found = self.members.binary_search_by(|it| (*it.name).cmp(name));
        Some(&self.members[found.ok()?])
    }

    pub fn owns(&self, horizon: &Horizon) -> bool {
        horizon.owner.as_ref() == Some(&self.fleet.uid)
    }

    pub fn holds(&self, cluster: &str, horizon: Option<&Horizon>) -> bool {
        self.spec.held.contains(cluster) || horizon.is_some_and(|horizon| horizon.is_held)
    }

    pub fn stored_revision(&self, name: &str) -> Option<&Arc<StoredRevision>> {
        self.revisions.iter().find(|stored| stored.name == name)
    }

    /// The content of a revision, from wherever there is a copy.
    pub fn find_revision(&self, name: &str) -> Option<Arc<Revision>> {
        if self.revision.name == name {
            return Some(self.revision.clone());
        }
        if let Some(stored) = self.stored_revision(name) {
            return stored.revision();
        }
        let copy = self
            .fleet
            .status
            .last_good
            .as_ref()
            .filter(|copy| copy.name == name)?;
        let blueprint = Blueprint::new(copy.template.clone()?, copy.overrides.clone()?);
        Revision::named(name, blueprint.into(), Pins::new())
    }

    /// Why nobody knows which clusters should have a member, if that is so. An inventory that can't
    /// be listed concerns only the fleets that select its clusters by the labels that they last had.
    pub fn unknown_membership(&self) -> Option<&String> {
        let clusters = || self.clusters.iter();
        let are_all_unknown = clusters().all(|cluster| cluster.unlisted_labels.is_some());
        clusters()
            .filter(|cluster| cluster.unlisted_labels.is_some())
            .filter(|cluster| cluster.tenancy != Tenancy::Forbidden)
            .filter(|cluster| are_all_unknown || self.spec.selects(&cluster.profile.labels))
            .find_map(|cluster| cluster.unlisted_labels.as_ref())
    }
}
