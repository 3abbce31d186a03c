//! `TrafficHealthy`: whether the errors of logged-in users have jumped with a fleet's change.

use std::time::Duration;

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use super::reported::Fresh;
use crate::{
    api::{
        Finding, Reason, StoredHorizon,
        conditions::{KEYSTONE_REACHABLE, Verdict},
        fleet::trial::{Counts, TRIAL, TrafficStatus, Trial},
    },
    dashboard::observed::Connected,
    meta::kinds,
    probe::report::Bucket,
};

/// While users are at work, a proof waits this long for enough of their requests.
const PATIENCE: Duration = Duration::from_mins(1);

/// The token with which to fetch the traffic from before a change, if this reconcile applies one.
pub fn token_for_a_baseline<'a>(
    horizon: &StoredHorizon,
    cluster: &'a Connected,
) -> Option<&'a str> {
    let conditions = &horizon.status.conditions;
    let sends_no_report = conditions.get(KEYSTONE_REACHABLE).is_some_and(|stored| {
        stored.reason == Reason::Unchecked || stored.reason == Reason::KeystoneCheckFailed
    });
    let is_wanted = horizon.annotations.contains_key(TRIAL)
        && horizon.status.traffic.is_none()
        && is_changing(horizon)
        && !sends_no_report;
    let rollout = cluster.main_child(kinds::DEPLOYMENT)?.rollout()?;
    let token = rollout.report_token.as_deref();
    token.filter(|_| is_wanted && rollout.counts.ready_replicas > 0)
}

fn is_changing(horizon: &StoredHorizon) -> bool {
    !horizon.is_observed() || horizon.status.conditions.is_cluster_unavailable()
}

/// `status.traffic` before any new report. `None` if the traffic from before is not known.
pub fn begin(
    horizon: &StoredHorizon,
    trial: &Trial,
    before: Option<&[Bucket]>,
    now: Timestamp,
) -> Option<TrafficStatus> {
    let before = match horizon.status.traffic.as_deref() {
        Some(stored) if !is_changing(horizon) => return Some(stored.clone()),
        // The errors of a change that was not proved don't excuse the next one.
        Some(stored) => stored.before,
        None => baseline(before?, trial.min_requests),
    };
    Some(TrafficStatus {
        since: Time(now),
        before,
        after: Counts::default(),
    })
}

/// The worst of all spans that end at the change and have enough requests, so that an outage that
/// has just begun counts in full.
fn baseline(buckets: &[Bucket], min_requests: u32) -> Counts {
    let (mut span, mut worst) = (Counts::default(), Counts::default());
    for bucket in buckets {
        span = span + bucket.counts;
        if worst.requests < min_requests || span.error_percent() >= worst.error_percent() {
            worst = span;
        }
    }
    worst
}

/// A few errors give only a rough rate, so it is taken to be one standard deviation higher.
fn percent_at_most(counts: Counts) -> f64 {
    let errors = f64::from(counts.errors);
    (errors + errors.sqrt()) * 100.0 / f64::from(counts.requests.max(1))
}

/// Brings `traffic` up to date.
pub fn judge(traffic: &mut TrafficStatus, trial: &Trial, fresh: Fresh, now: Timestamp) -> Verdict {
    let Fresh { report, after, .. } = fresh;
    let seconds = now.as_second() - traffic.since.0.as_second();
    let buckets = report.traffic.iter();
    let since_the_change = buckets.filter(|it| i64::from(it.age_seconds) <= seconds);
    traffic.after = since_the_change.fold(Counts::default(), |sum, it| sum + it.counts);

    if traffic.after.requests < trial.min_requests {
        let has_users = traffic.after.requests > 0 || traffic.before.requests >= trial.min_requests;
        let reason = if has_users && after < PATIENCE {
            Reason::WaitingForTraffic
        } else {
            Reason::TooLittleTraffic
        };
        let message = format!("{traffic}; a verdict takes {}", trial.min_requests);
        return Verdict::unknown(reason, message);
    }
    let limit = trial
        .max_error_percent
        .max(2.0 * percent_at_most(traffic.before));
    Verdict::Known(if traffic.after.error_percent() > limit {
        let last = report.last_error.as_deref().unwrap_or("unknown");
        let message = format!("for logged-in users, {traffic}; the last error: {last}");
        Finding::no(Reason::TooManyErrors, message)
    } else {
        Finding::yes(Reason::FewErrors, traffic.to_string())
    })
}
