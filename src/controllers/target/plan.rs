//! Decides what a pass over a registration does. Pure.

use std::time::Duration;

use super::observe::{Cluster, Observed, Registration};
use crate::{api::conditions::PERMISSIONS_GRANTED, k8s::client::Meta};

/// On a TargetCluster: the version of the registration that it reports on.
pub const REPORTED_VERSION: &str = "horizon.c5c3.io/registration-version";

const REVIEW_PERIOD: Duration = Duration::from_mins(10);
/// While something is missing, an administrator may be about to grant it.
pub const REVIEW_PERIOD_WHEN_LACKING: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq)]
pub enum Plan {
    Nothing,
    /// The registration has gone, so the TargetCluster with this UID goes too.
    Delete {
        uid: String,
    },
    Report(Work),
}

#[derive(Debug, Default, PartialEq)]
pub struct Work {
    /// It comes before anything else can fail: an expired token can't renew itself.
    pub renew_token: bool,
    pub review_permissions: bool,
    /// Create the TargetCluster, or give it the registration's labels.
    pub write_metadata: bool,
}

pub fn plan(observed: &Observed) -> Plan {
    let stored = observed.stored.as_ref().ok().and_then(Option::as_ref);
    let Some(registration) = &observed.registration else {
        return stored.map_or(Plan::Nothing, |stored| Plan::Delete {
            uid: stored.meta.uid.clone(),
        });
    };
    let is_connected = match observed.cluster {
        Cluster::Pending => return Plan::Nothing,
        Cluster::Unavailable(_) => false,
        Cluster::Connected(_) => true,
    };
    let renew_token =
        is_connected && renewal_due_in(observed, registration) == Some(Duration::ZERO);
    if observed.stored.is_err() {
        return Plan::Report(Work {
            renew_token,
            ..Work::default()
        });
    }

    let is_current = stored.is_some_and(|stored| describes(&stored.meta, &registration.meta));
    let is_review_due =
        match stored.and_then(|stored| stored.status.conditions.get(PERMISSIONS_GRANTED)) {
            Some(last) if last.status == "True" => observed.since_review >= REVIEW_PERIOD,
            Some(_) => observed.since_review >= REVIEW_PERIOD_WHEN_LACKING,
            None => true,
        };
    Plan::Report(Work {
        renew_token,
        review_permissions: is_connected && (is_review_due || !is_current),
        write_metadata: !is_current,
    })
}

/// `None` if the token is not ours to renew.
pub fn renewal_due_in(observed: &Observed, registration: &Registration) -> Option<Duration> {
    let validity = registration.validity.filter(|_| registration.is_joined)?;
    Some(validity.time_to_renewal(observed.now))
}

fn describes(target: &Meta, secret: &Meta) -> bool {
    target.annotation(REPORTED_VERSION) == Some(&secret.resource_version)
        && secret
            .labels
            .iter()
            .all(|(name, value)| target.label(name) == Some(value))
}
