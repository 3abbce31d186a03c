//! Gives a record to a member that format version 1 wrote. That version knew only the hash of the
//! member's spec, and took every spec but the fleet's last good as on trial.

use super::Version1Write;
use crate::{
    api::{Pins, ProfileKeys},
    meta::Labels,
    rollout::{
        clock::Clock,
        observed::Observed,
        plan::member::Member,
        stored::record::{Change, ChangeKind, Record, Target, WriteHistory, Written},
    },
};

/// Stands for a revision whose content version 1 did not keep.
const UNKNOWN_REVISION: &str = "unknown";

pub fn of_version_1(member: &Member, observed: &Observed) -> Option<Record> {
    let horizon = member.horizon?;
    let WriteHistory::Version1(Version1Write {
        hash,
        at,
        generation,
    }) = &horizon.history
    else {
        return None;
    };
    let last_good = member
        .wave_last_good
        .as_ref()
        .map(|rendered| &rendered.target);
    let latest = member.target.as_ref().ok().map(|rendered| &rendered.target);
    let known = last_good
        .into_iter()
        .chain(latest)
        .find(|target| target.spec_hash() == hash);
    let unknown = || Target {
        revision: UNKNOWN_REVISION.into(),
        labels: Labels::new(),
        values: Labels::new(),
        hash: hash.clone(),
        spec: None,
        pins: Pins::new().into(),
        adopted_spec: None,
    };

    let proven = last_good.is_some_and(|target| target.spec_hash() == hash);
    let is_going_back = observed.fleet.status.failed_revision.is_some() && !member.is_healthy();
    let change = Change {
        kind: if proven {
            ChangeKind::Settling
        } else {
            ChangeKind::Trial
        },
        uses_budget: true,
        was_healthy: false,
        clock: Clock::stopped(observed.now),
    };
    Some(Record {
        target: known.map_or_else(unknown, unpinned),
        written: Written {
            // A higher generation is an edit by hand.
            seal: (horizon.generation <= *generation).then(|| horizon.seal()),
            count: 0,
            at: *at,
            generation: *generation,
        },
        wave: observed.spec.wave_name(member.wave).map(Into::into),
        proven,
        change: (!proven || is_going_back).then_some(change),
        last_good: last_good.filter(|_| !proven).map(unpinned),
        failed: None,
        restorations: None,
        cluster_keys: ProfileKeys::default().into(),
        worked: [].into(),
        trial: None,
        soak: None,
        look: None,
        protection: None,
    })
}

fn unpinned(target: &Target) -> Target {
    Target {
        hash: target.spec_hash().into(),
        spec: None,
        pins: Pins::new().into(),
        ..target.clone()
    }
}
