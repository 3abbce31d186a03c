//! A cluster that something has registered, usable or not.

use std::sync::Arc;

use super::{DRAINING, Registration, access, namespaces::Namespaces, origin::Origin, secret_keys};
use crate::{
    api::{Finding, Reason, horizon::stored::our_annotations},
    client::Validity,
    meta::{Meta, Object},
};

#[derive(Clone)]
pub struct Registered {
    /// A registration Secret's own. For any other, the cluster's name and labels.
    pub meta: Meta,
    pub origin: Origin,
    /// `None` if they can't be read, which makes the registration unusable.
    pub namespaces: Option<Namespaces>,
    pub registration: Result<Arc<Registration>, Finding>,
    /// What its source says of it, or that another gives the same name.
    pub notice: Option<Finding>,
    pub scheduling: Scheduling,
    pub name_claim: NameClaim,
}

/// Whether fleets may give it new members.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheduling {
    Open,
    /// The cluster may still be being built, and would hold a fleet up.
    OnceReached,
    Closed,
}

/// The registration's right to its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NameClaim {
    Holder,
    /// The registration gets the name unless that would move a dashboard.
    Contender,
    /// The entry only keeps the name's place, and leads nowhere.
    Placeholder,
}

impl Scheduling {
    pub fn takes_new_members(self, was_reached: bool) -> bool {
        match self {
            Self::Open => true,
            Self::OnceReached => was_reached,
            Self::Closed => false,
        }
    }
}

impl Registered {
    /// From a registration Secret.
    pub fn of(secret: &Object) -> Self {
        let mut meta = secret.meta.clone();
        meta.annotations = our_annotations(&meta.annotations);
        let (origin, data) = (Origin::secret(meta.key()), secret.secret_data());
        let namespaces = secret_keys::namespaces(&meta, &data);
        let registration = namespaces
            .clone()
            .and_then(|_| secret_keys::kubeconfig(&meta, &data))
            .and_then(Registration::of);
        Self {
            namespaces: namespaces.ok(),
            registration: registration
                .map(Arc::new)
                .map_err(|problem| invalid(&origin, &problem)),
            notice: None,
            scheduling: if meta.annotation(DRAINING).is_some() {
                Scheduling::Closed
            } else {
                Scheduling::Open
            },
            name_claim: NameClaim::Holder,
            origin,
            meta,
        }
    }

    /// Whether `cluster join` made its token, so that it is ours to renew and to replace.
    pub fn is_joined(&self) -> bool {
        self.meta.annotation(access::SERVICE_ACCOUNT).is_some()
    }

    pub fn fingerprint(&self) -> Option<&String> {
        Some(&self.registration.as_ref().ok()?.fingerprint)
    }

    /// By our clock.
    pub fn validity(&self) -> Option<Validity> {
        let lead = self
            .meta
            .annotation(access::CLOCK_LEAD)
            .and_then(|seconds| seconds.parse().ok());
        let validity = self.registration.as_ref().ok()?.validity?;
        Some(validity.by_our_clock(lead.unwrap_or(0)))
    }

    /// An inventory's objects change often, and mostly in what we don't read.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.meta.resource_version == other.meta.resource_version
            && self.meta.labels == other.meta.labels
            && self.origin == other.origin
            && self.namespaces == other.namespaces
            && self.fingerprint() == other.fingerprint()
            && self.registration.as_ref().err() == other.registration.as_ref().err()
            && self.notice == other.notice
            && (self.scheduling, self.name_claim) == (other.scheduling, other.name_claim)
    }
}

pub fn invalid(origin: &Origin, problem: &str) -> Finding {
    Finding::no(
        Reason::InvalidRegistration,
        format!("fix {}: {problem}", origin.describe()),
    )
}
