//! All that `plan` and `status` know of one registration.

use std::{sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;

use super::saved::Saved;
use crate::{
    api::Finding,
    client::Validity,
    meta::{ApiError, Key, Meta},
    registry::{
        NameClaim, Namespaces, StoredTarget,
        registration::{origin::Origin, registered::Scheduling},
    },
};

pub struct Observed {
    pub now: Timestamp,
    /// `None` once nothing registers it.
    pub registration: Option<Registration>,
    /// An error if TargetClusters, or the ConfigMaps beside them, can't be listed.
    pub stored: Result<Option<Arc<StoredTarget>>, ApiError>,
    pub saved: Option<Arc<Saved>>,
    pub cluster: Reachability,
    pub horizons: i64,
    pub left_behind: Vec<Key>,
    /// This hub's dashboards there that no Horizon claims. `None` if the last search stands.
    pub unclaimed: Option<Vec<Key>>,
    pub since_review: Duration,
    /// `None` if this process has not renewed its token.
    pub since_renewal: Option<Duration>,
}

pub struct Registration {
    pub meta: Meta,
    pub origin: Origin,
    pub name_claim: NameClaim,
    pub scheduling: Scheduling,
    pub notice: Option<Finding>,
    pub validity: Option<Validity>,
    /// Whether `cluster join` made the token, so that it is ours to renew.
    pub is_joined: bool,
    /// Where the operator needs its permissions.
    pub namespaces: Namespaces,
    /// The tenancy boundary, if it has one.
    pub allowed: Option<Vec<String>>,
}

pub enum Reachability {
    /// Nothing is known yet, so nothing should be reported.
    Pending,
    Unavailable(Finding),
    Connected(Connected),
}

pub struct Connected {
    pub id: String,
    pub version: String,
    pub optional_kinds: Vec<String>,
    /// The resources that it keeps answering with 429.
    pub throttled: Vec<String>,
}
