//! Decides what a reconcile of a registration does. Pure.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    observed::{Observed, Reachability, Registration},
    saved::Saved,
};
use crate::{
    api::{self, conditions::PERMISSIONS_GRANTED},
    meta::{Labels, Meta, labels},
    registry::{
        NameClaim, StoredTarget, migration,
        registration::{
            access,
            labelling::{LABEL_SOURCES, OWN_COPY, Own, REPORTED_VERSION},
            origin::{HOLDER, NOBODY},
        },
    },
};

const REVIEW_PERIOD: Duration = Duration::from_mins(10);
/// However odd the times in its tokens are, a cluster is not asked more often than this.
const RENEWAL_GAP: Duration = Duration::from_mins(1);
/// While something is missing, an administrator may be about to grant it.
pub const REVIEW_PERIOD_WHEN_LACKING: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq)]
pub enum Plan {
    Nothing,
    /// The registration has gone, so the TargetCluster of this version goes too.
    Delete {
        version: String,
    },
    /// The TargetCluster stays for its own labels and values, which the next registration gets, or to
    /// remember which inventory its Horizons ran on.
    ReportUnregistered,
    Report(Work),
}

#[derive(Debug, Default, PartialEq)]
pub struct Work {
    /// The renewal comes before anything else can fail: an expired token can't renew itself.
    pub renew_token: bool,
    pub review_permissions: bool,
    pub target: Option<TargetWrite>,
    /// A patch that gives the registration its copy of the TargetCluster's own labels and values.
    pub copy: Option<Value>,
    /// The same for an inventory's cluster.
    pub saving: Option<Saving>,
}

#[derive(Debug, PartialEq)]
pub enum Saving {
    Apply(Value),
    Delete { uid: String },
}

/// Gives the TargetCluster the registration's labels.
#[derive(Debug, PartialEq)]
pub enum TargetWrite {
    Create(Value),
    Patch(Value),
}

pub fn plan(observed: &Observed) -> Plan {
    let stored = observed.stored.as_ref().ok().and_then(Option::as_ref);
    let Some(registration) = &observed.registration else {
        return match stored {
            None => Plan::Nothing,
            Some(stored) if has_its_own(stored) => Plan::ReportUnregistered,
            Some(stored)
                if observed.horizons > 0 && stored.holder().is_some_and(|it| it.is_inventory()) =>
            {
                Plan::ReportUnregistered
            }
            Some(stored) => Plan::Delete {
                version: stored.meta.resource_version.clone(),
            },
        };
    };
    let is_connected = match observed.cluster {
        Reachability::Pending => return Plan::Nothing,
        Reachability::Unavailable(_) => false,
        Reachability::Connected(_) => true,
    };
    let renew_token =
        is_connected && renewal_due_in(observed, registration) == Some(Duration::ZERO);
    if observed.stored.is_err() {
        return Plan::Report(Work {
            renew_token,
            ..Work::default()
        });
    }

    let secret = &registration.meta;
    let stored = stored.map(|stored| &**stored);
    let own = Own::of(secret, stored);
    // This TargetCluster is not the one that was saved, and has nothing of its own yet.
    let to_restore = observed
        .saved
        .as_ref()
        .filter(|saved| own.is_empty() && stored.is_none_or(|it| it.meta.uid != saved.target_uid));
    let (own, saving) = match to_restore {
        Some(saved) => (saved.own.clone(), None),
        None => (
            own.clone(),
            stored.and_then(|it| saving(observed, registration, it, &own)),
        ),
    };
    let is_ours_to_write =
        registration.name_claim == NameClaim::Holder && !registration.origin.is_inventory();
    let holder = match registration.name_claim {
        NameClaim::Holder => Some(registration.origin.clone()),
        // A newcomer is connected only if it leads to where the name's Horizons run.
        NameClaim::Contender if is_connected || observed.horizons == 0 => {
            Some(registration.origin.clone())
        }
        NameClaim::Contender | NameClaim::Placeholder => stored.and_then(StoredTarget::holder),
    };
    let holder = holder.map_or(NOBODY.into(), |origin| origin.to_string());
    let is_current = stored.is_some_and(|stored| {
        stored.meta.annotation(REPORTED_VERSION) == Some(&secret.resource_version)
    });
    let is_review_due =
        match stored.and_then(|stored| stored.status.conditions.get(PERMISSIONS_GRANTED)) {
            Some(last) if last.status == "True" => observed.since_review >= REVIEW_PERIOD,
            Some(_) => observed.since_review >= REVIEW_PERIOD_WHEN_LACKING,
            None => true,
        };
    Plan::Report(Work {
        renew_token,
        review_permissions: is_connected && (is_review_due || !is_current),
        // A renewal changes the registration's version, and so brings another reconcile.
        copy: copy(secret, &own).filter(|_| !renew_token && is_ours_to_write),
        target: target_write(secret, stored, own, &holder),
        saving,
    })
}

/// `None` if the token is not ours to renew.
pub fn renewal_due_in(observed: &Observed, registration: &Registration) -> Option<Duration> {
    let validity = registration.validity.filter(|_| registration.is_joined)?;
    let pause = observed
        .since_renewal
        .map_or(Duration::ZERO, |since| RENEWAL_GAP.saturating_sub(since));
    let due_in = validity.time_to_renewal(access::token_use(validity), observed.now);
    Some(due_in.max(pause))
}

fn has_its_own(stored: &StoredTarget) -> bool {
    let is_version_1 =
        migration::is_owned_by_its_registration(&stored.meta, stored.sources.is_some());
    !is_version_1 && !stored.own(&Labels::new()).is_empty()
}

fn target_write(
    secret: &Meta,
    stored: Option<&StoredTarget>,
    own: Own,
    holder: &str,
) -> Option<TargetWrite> {
    let sources = own.sources(&secret.labels);
    let annotations = labels::of([
        (HOLDER, holder),
        (REPORTED_VERSION, &secret.resource_version),
        (LABEL_SOURCES, &json!(sources).to_string()),
    ]);
    let profile = own.over(&sources.registration);
    let Some(StoredTarget {
        meta: stored,
        values,
        ..
    }) = stored
    else {
        return Some(TargetWrite::Create(json!({
            "apiVersion": api::TARGET_CLUSTER.api_version,
            "kind": api::TARGET_CLUSTER.name,
            "metadata": {"name": secret.name, "labels": profile.labels, "annotations": annotations},
            "spec": {"values": profile.values},
        })));
    };
    let is_noted = annotations
        .iter()
        .all(|(name, value)| stored.annotation(name) == Some(value));
    if is_noted && stored.labels == profile.labels && *values == profile.values {
        return None;
    }
    let mut patch = json!({"metadata": {
        "resourceVersion": stored.resource_version,
        "labels": labels::patch(stored.labels.keys(), &profile.labels),
        "annotations": annotations,
        // See `migration::is_owned_by_its_registration`.
        "ownerReferences": null,
    }});
    if *values != profile.values {
        patch["spec"] = json!({"values": profile.values});
    }
    Some(TargetWrite::Patch(patch))
}

fn saving(
    observed: &Observed,
    registration: &Registration,
    stored: &StoredTarget,
    own: &Own,
) -> Option<Saving> {
    let (saved, uid) = (observed.saved.as_ref(), &stored.meta.uid);
    if own.is_empty() || !registration.origin.is_inventory() {
        return saved.map(|saved| Saving::Delete {
            uid: saved.uid.clone(),
        });
    }
    let is_saved = saved.is_some_and(|saved| saved.own == *own && saved.target_uid == *uid);
    (!is_saved).then(|| Saving::Apply(Saved::manifest(&stored.meta.key(), uid, own)))
}

fn copy(secret: &Meta, own: &Own) -> Option<Value> {
    if Own::copy_on(secret) == *own {
        return None;
    }
    let copy = (!own.is_empty()).then(|| json!(own).to_string());
    Some(
        json!({"metadata": {"resourceVersion": secret.resource_version, "annotations": {OWN_COPY: copy}}}),
    )
}
