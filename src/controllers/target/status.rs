//! From what a reconcile saw and did to the TargetCluster's status. Pure.

use std::time::Duration;

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use super::{
    apply::Outcome,
    observed::{Observed, Reachability, Registration},
    plan,
};
use crate::{
    api::{
        Finding, Reason, TargetClusterStatus,
        conditions::{CHILDREN_CLAIMED, PERMISSIONS_GRANTED, READY, SOURCE_READY, TOKEN_RENEWING},
    },
    meta::Key,
    registry::{
        NameClaim,
        registration::access::{self, Review},
    },
};

const MOST_LISTED: usize = 20;
const AFTER_FAILED_RENEWAL: Duration = Duration::from_secs(10);

pub fn status(
    observed: &Observed,
    registration: &Registration,
    outcome: &Outcome,
) -> TargetClusterStatus {
    let mut status = match &observed.stored {
        Ok(Some(stored)) => stored.status.clone(),
        _ => TargetClusterStatus::default(),
    };
    status.horizons = observed.horizons;
    status.left_behind = observed
        .left_behind
        .iter()
        .take(MOST_LISTED)
        .map(ToString::to_string)
        .collect();
    // A stand-in doesn't know them, and none would mean all.
    if registration.name_claim != NameClaim::Placeholder {
        status.namespaces.clone_from(&registration.allowed);
    }
    let was_reached =
        status.cluster_id.is_some() || matches!(observed.cluster, Reachability::Connected(_));
    status.unschedulable = !registration.scheduling.takes_new_members(was_reached);
    status.source = Some(registration.origin.to_string());
    status.credential_expiry = registration.validity.map(|validity| Time(validity.until));

    let (name, now) = (&registration.meta.name, observed.now);
    let conflict = match &observed.cluster {
        Reachability::Unavailable(finding) if finding.reason == Reason::NameConflict => {
            Some(finding)
        }
        _ => None,
    };
    match conflict.or(registration.notice.as_ref()) {
        Some(notice) => status
            .conditions
            .set(SOURCE_READY, notice.clone(), None, now),
        None => status.conditions.remove(SOURCE_READY),
    }
    let connected = match &observed.cluster {
        Reachability::Connected(connected) => connected,
        Reachability::Unavailable(finding) => {
            status.conditions.set(READY, finding.clone(), None, now);
            status.conditions.remove(TOKEN_RENEWING);
            return status;
        }
        Reachability::Pending => return status,
    };
    status.cluster_id = Some(connected.id.clone());
    status.kubernetes_version = Some(connected.version.clone());
    status.optional_apis.clone_from(&connected.optional_kinds);

    match &outcome.review {
        Some(Ok(review)) => {
            status.missing_permissions = review.missing.iter().take(MOST_LISTED).cloned().collect();
            status.conditions.set(
                PERMISSIONS_GRANTED,
                permissions(registration, review),
                None,
                now,
            );
        }
        Some(Err(error)) => {
            let message = format!("the cluster won't list the credential's permissions: {error}");
            status.conditions.set(
                PERMISSIONS_GRANTED,
                Finding::no(Reason::ReviewFailed, message),
                None,
                now,
            );
        }
        None => {}
    }
    let ready = match status.conditions.get(PERMISSIONS_GRANTED) {
        Some(lacking) if lacking.reason == Reason::Insufficient => {
            Finding::no(Reason::MissingPermissions, &lacking.message)
        }
        _ if connected.throttled.is_empty() => {
            Finding::yes(Reason::Connected, "the API server answers")
        }
        _ => Finding::yes(
            Reason::Connected,
            format!(
                "the API server answers, but with 429 Too Many Requests for {}",
                connected.throttled.join(", ")
            ),
        ),
    };
    status.conditions.set(READY, ready, None, now);
    if plan::renewal_due_in(observed, registration).is_some() {
        status
            .conditions
            .set(TOKEN_RENEWING, renewal(name, outcome), None, now);
    } else {
        status.conditions.remove(TOKEN_RENEWING);
    }
    if let Some(found) = &observed.unclaimed {
        note_unclaimed(&mut status, name, found, now);
    }
    status
}

fn note_unclaimed(status: &mut TargetClusterStatus, cluster: &str, found: &[Key], now: Timestamp) {
    status.unclaimed = found
        .iter()
        .take(MOST_LISTED)
        .map(ToString::to_string)
        .collect();
    let Some(first) = found.first() else {
        return status.conditions.remove(CHILDREN_CLAIMED);
    };
    let message = format!(
        "no Horizon claims {} of this hub's dashboards there, such as {first}; to adopt one, apply its \
         Horizon again; to delete it, run `horizon-operator cluster prune {cluster} {first}`",
        found.len()
    );
    status.conditions.set(
        CHILDREN_CLAIMED,
        Finding::no(Reason::UnclaimedChildren, message),
        None,
        now,
    );
}

pub fn unregistered(observed: &Observed) -> TargetClusterStatus {
    let mut status = TargetClusterStatus {
        horizons: observed.horizons,
        ..TargetClusterStatus::default()
    };
    if let Ok(Some(stored)) = &observed.stored {
        status
            .conditions
            .0
            .extend(stored.status.conditions.get(READY).cloned());
    }
    let stored = observed.stored.as_ref().ok().and_then(Option::as_ref);
    let message = match stored.and_then(|stored| stored.holder()) {
        Some(origin) if origin.is_inventory() => format!(
            "{} is gone, or is no longer a --cluster-source. If the cluster is gone for good, \
             delete its Horizons and this object",
            origin.describe()
        ),
        _ => "no Secret registers this cluster; its labels and values wait for `cluster join`. If \
              it is gone for good, delete this object"
            .into(),
    };
    status.conditions.set(
        READY,
        Finding::no(Reason::NotRegistered, message),
        None,
        observed.now,
    );
    status
}

/// The time until the token needs another reconcile, if it is ours to renew.
pub fn next_renewal(
    observed: &Observed,
    registration: &Registration,
    outcome: &Outcome,
) -> Option<Duration> {
    let due_in = plan::renewal_due_in(observed, registration)?;
    Some(match &outcome.renewal {
        Some(Err(_)) => AFTER_FAILED_RENEWAL,
        _ => due_in.max(Duration::from_secs(1)),
    })
}

fn permissions(registration: &Registration, review: &Review) -> Finding {
    if review.missing.is_empty() {
        return Finding::yes(Reason::Complete, "the credential has every permission");
    }
    let reason = if review.blocks {
        Reason::Insufficient
    } else {
        Reason::Partial
    };
    let missing = review.missing.join("; ");
    let remedy = access::how_to_grant(&registration.meta.name, registration.is_joined);
    Finding::no(
        reason,
        format!("{remedy} what the credential lacks: {missing}"),
    )
}

fn renewal(cluster: &str, outcome: &Outcome) -> Finding {
    match &outcome.renewal {
        Some(Err(error)) => Finding::no(
            Reason::RenewalFailed,
            format!(
                "the token can't be renewed ({error}); if that lasts, run \
                 `horizon-operator cluster join {cluster}` again"
            ),
        ),
        _ => Finding::yes(
            Reason::RenewedOnSchedule,
            "the token is replaced daily, or after a third of a shorter life",
        ),
    }
}
