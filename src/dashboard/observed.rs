//! All that `plan` and `status` know of one Horizon and its cluster.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;

use super::{
    live::{
        Live,
        login::{CheckPod, SeenJob},
        pods::PodProblem,
        rollout::Rollout,
    },
    ownership::Owner,
    rewrites::Rewrites,
    soak::Soak,
};
use crate::{
    api::{Keys, Reference, StoredHorizon},
    meta::{ApiError, Data, Key, Kind, Mask, Result, kinds},
    probe::{
        report::Bucket,
        state::{Check, ProbeState, Received},
    },
    render::table::CHILD_KINDS,
};

pub struct Observed<'a> {
    pub horizon: &'a StoredHorizon,
    pub now: Timestamp,
    /// The controller's, on a monotonic clock, from before anything was read.
    pub uptime: Duration,
    pub earlier: Earlier,
    pub cluster: ClusterView<'a>,
    /// The Horizon's cluster is registered, and is known to allow its namespace.
    pub is_namespace_allowed: bool,
    /// Of a fleet's member that is being deleted.
    pub fleet: Option<Result<FleetState>>,
}

impl Observed<'_> {
    /// The earlier applies whose versions are still those of a child, for all that is known.
    pub fn still_applied(&self) -> Vec<Applied> {
        let mut applied = self.earlier.applied.clone();
        if let ClusterView::Connected(cluster) = &self.cluster {
            let versions: Vec<_> = cluster
                .all_owned()
                .map(|it| &it.live.resource_version)
                .collect();
            applied.retain(|it| versions.contains(&&it.resource_version));
        }
        applied
    }

    /// For a message that may hold the cluster's words, such as those in a pod's status.
    pub fn quote(&self, message: &str) -> String {
        match &self.cluster {
            ClusterView::Connected(cluster) => cluster.mask.quote(message),
            _ => message.into(),
        }
    }
}

/// The fleet that a member's owner reference names.
#[derive(Clone, Copy, PartialEq)]
pub enum FleetState {
    Present,
    /// The fleet is being deleted, and its policy is to keep its members.
    LeavingItsMembers,
    /// None has that UID, as after a restore.
    Missing,
}

/// What this process remembers of the reconciles before.
#[derive(Clone, Default)]
pub struct Earlier {
    /// How many in a row have failed.
    pub failures: u32,
    pub deleting_for: Duration,
    /// Children that could not be created, because something that the caches don't show has their
    /// name. Those objects are now read from the server.
    pub taken_names: Vec<Reference>,
    pub applied: Vec<Applied>,
    pub rewrites: Rewrites,
    pub soak: Option<Soak>,
    /// The last login check that was started.
    pub login_job: Option<Box<SeenJob>>,
    /// The uptime since which the stored status has been behind.
    pub unwritten_since: Option<Duration>,
}

/// The server has answered a manifest of this hash with this version of a child. Applying it again
/// would change nothing, even if a webhook has dropped some of its fields.
#[derive(Clone)]
pub struct Applied {
    pub hash: Box<str>,
    pub resource_version: Box<str>,
}

pub enum ClusterView<'a> {
    /// Nothing is known yet, so nothing should be reported.
    Pending,
    Unavailable(String),
    /// Without its id, the hub can't tell its children on a target from another hub's.
    NoHubId(ApiError),
    Connected(Box<Connected<'a>>),
}

pub struct Connected<'a> {
    pub id: String,
    /// Hides its credential, and the values of the Secrets that the spec names.
    pub mask: Mask,
    pub owner: Owner<'a>,
    /// For each kind of child, the objects that are ours or may have a name that we need.
    pub children: BTreeMap<Kind, Listing>,
    /// The External Secrets store that must be Ready, if there is one.
    pub store: Option<Store>,
    /// Each object that the spec names.
    pub references: Vec<Referenced>,
    /// The content of the key ring that the Deployment has now.
    pub key_ring: Option<Result<Arc<Data>>>,
    /// The Deployment's. They are read only if there may be something to prune.
    pub replica_sets: Option<Result<Vec<Rollout>>>,
    pub applied: Vec<Applied>,
    pub pods: Pods,
    pub probes: BTreeMap<Check, ProbeState>,
    /// The last answer to a request for the pods' report.
    pub received: Option<Received>,
    /// Read just before a fleet's change is applied.
    pub traffic_before: Option<Vec<Bucket>>,
    pub lacks_ingress_class: bool,
    /// Our copies of Secrets, by name. They are read only if a certificate on the hub is invalid.
    pub copies: BTreeMap<String, Result<Arc<Data>>>,
    /// The Deployment and the probes' results were asked for in this reconcile, past any cache.
    pub has_looked: bool,
    pub login_credentials: Option<Referenced>,
    /// Of a login check whose result is not in the status yet.
    pub login_pod: Result<Option<CheckPod>>,
}

pub enum Listing {
    NotServed,
    Failed(ApiError),
    Listed(Vec<Existing>),
}

#[derive(Clone)]
pub struct Existing {
    pub kind: Kind,
    pub key: Key,
    pub live: Arc<Live>,
}

pub struct Store {
    pub kind: Kind,
    pub key: Key,
    pub state: StoreState,
}

#[derive(Clone, PartialEq)]
pub enum StoreState {
    Ready,
    NotReady(String),
    Missing,
    NotServed,
    /// The store is cluster-scoped, and the operator is confined to a namespace.
    OutOfScope,
    Unreadable(ApiError),
}

pub struct Referenced {
    pub object: Reference,
    pub keys: Keys,
    pub location: Result<Location>,
}

pub enum Location {
    /// On the cluster that runs the dashboard, which may be the hub.
    Local(Arc<Data>),
    OnlyOnHub(Arc<Data>),
    /// The name of the snapshot that should hold a pinned value.
    SnapshotLost(String),
    Nowhere,
}

/// Why pods don't come up. It is looked into only while a rollout is under way.
#[derive(Default)]
pub struct Pods {
    pub newest_problem: Option<Arc<PodProblem>>,
    pub is_forbidden: bool,
}

impl<'a> Connected<'a> {
    pub fn new(id: &str, owner: Owner<'a>) -> Self {
        Self {
            id: id.into(),
            mask: Mask::default(),
            owner,
            children: BTreeMap::new(),
            store: None,
            references: Vec::new(),
            key_ring: None,
            replica_sets: None,
            applied: Vec::new(),
            pods: Pods::default(),
            probes: BTreeMap::new(),
            received: None,
            traffic_before: None,
            lacks_ingress_class: false,
            copies: BTreeMap::new(),
            has_looked: false,
            login_credentials: None,
            login_pod: Ok(None),
        }
    }

    pub fn listing(&self, kind: Kind) -> &Listing {
        self.children.get(&kind).unwrap_or(&Listing::NotServed)
    }

    /// The object of this name, whoever owns it.
    pub fn find(&self, kind: Kind, name: &str) -> Option<&Existing> {
        self.listed(kind)
            .iter()
            .find(|found| &*found.key.name == name)
    }

    pub fn surely_lacks(&self, kind: Kind, name: &str) -> bool {
        matches!(self.listing(kind), Listing::Listed(_)) && self.find(kind, name).is_none()
    }

    pub fn owned(&self, kind: Kind) -> impl Iterator<Item = &Existing> {
        self.listed(kind)
            .iter()
            .filter(|found| self.owner.owns(&found.live))
    }

    pub fn all_owned(&self) -> impl Iterator<Item = &Existing> {
        CHILD_KINDS.iter().flat_map(|row| self.owned(row.kind))
    }

    /// Our child of the Horizon's own name.
    pub fn main_child(&self, kind: Kind) -> Option<&Live> {
        let found = self
            .owned(kind)
            .find(|found| found.key == *self.owner.key)?;
        Some(&found.live)
    }

    pub fn login_job(&self) -> Option<&Existing> {
        self.owned(kinds::JOB).find(|job| !job.live.terminating)
    }

    fn listed(&self, kind: Kind) -> &[Existing] {
        match self.listing(kind) {
            Listing::Listed(objects) => objects,
            Listing::NotServed | Listing::Failed(_) => &[],
        }
    }
}
