//! Which clusters should have a member, and what each member should be.

pub mod protection;
pub mod relabelling;
pub mod removal;
pub mod teardown;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    member::{
        Member,
        looks::{self, Look},
    },
    pinning,
};
use crate::{
    api::{MemberMetadata, Reason, RemovalPolicy, fleet::member},
    rollout::{
        memory::Timers,
        migration,
        observed::{Cluster, Horizon, Observed, Tenancy},
        stored::{
            progress::Progress,
            record::{Record, WriteHistory},
            revision::Revision,
        },
        targets::{self, Problem, Recipient, Targets},
    },
};

#[derive(Default)]
pub struct Membership<'a> {
    /// In the order of their clusters' names.
    pub members: Vec<Member<'a>>,
    /// Members whose cluster is registered, and no longer matches.
    pub deselected: Vec<&'a Horizon>,
    /// Those of them that are in mid-change, and so may still use the budget.
    pub leaving_in_mid_change: Vec<Member<'a>>,
    /// How many clusters match, but don't allow the fleet's namespace.
    pub forbidden: usize,
    /// Horizons that name the fleet, for a cluster that has its member. They are left alone.
    pub duplicates: Vec<&'a Horizon>,
    /// The clusters that match, and have a detached Horizon in place of a member.
    pub detached: Vec<Arc<str>>,
}

impl<'a> Membership<'a> {
    fn add_deselected(&mut self, observed: &Observed, horizon: &'a Horizon) {
        self.deselected.push(horizon);
        let is_kept = observed.spec.removal == RemovalPolicy::Keep && !observed.owns(horizon);
        if horizon
            .history
            .record()
            .is_some_and(|it| it.change.is_some())
            && !is_kept
        {
            let member = left_alone(observed, horizon, Reason::Deleting, "");
            self.leaving_in_mid_change.push(member);
        }
    }
}

pub fn of<'a>(
    observed: &'a Observed,
    progress: &Progress,
    targets: &mut Targets,
    timers: &mut Timers,
) -> Membership<'a> {
    let last_good_by_wave: Vec<_> = (0..=observed.spec.last_wave())
        .map(|wave| observed.find_revision(progress.last_good_of(observed.spec.wave_name(wave))?))
        .collect();
    let mut membership = Membership::default();
    let mut unmatched = by_cluster(observed, &mut membership.duplicates);
    let neighbours = observed.neighbours.iter();
    let detached: BTreeSet<_> = neighbours
        .filter_map(|other| other.stands_in_on.as_ref())
        .collect();

    for cluster in &observed.clusters {
        let horizon = unmatched.remove(&cluster.name);
        let is_selected = observed.spec.selects(&cluster.profile.labels);
        let leave = |horizon, reason, message: &str| left_alone(observed, horizon, reason, message);
        let mut member = match (horizon, is_selected, cluster.tenancy) {
            (Some(horizon), ..) if let Some(why) = &cluster.unlisted_labels => {
                let message = format!("its cluster's labels are unknown: {why}");
                leave(horizon, Reason::LabelsUnknown, &message)
            }
            (None, false, _) | (None, true, Tenancy::Unknown) => continue,
            (None, true, _) if cluster.is_unschedulable || cluster.unlisted_labels.is_some() => {
                continue;
            }
            (Some(horizon), false, _) if observed.holds(&cluster.name, Some(horizon)) => {
                let message = "its cluster no longer matches; release it, and it is removed";
                leave(horizon, Reason::Held, message)
            }
            (Some(horizon), false, _) => {
                membership.add_deselected(observed, horizon);
                continue;
            }
            (None, true, _) if detached.contains(&cluster.name) => {
                membership.detached.push(cluster.name.clone());
                continue;
            }
            (None, true, Tenancy::Forbidden) => {
                membership.forbidden += 1;
                continue;
            }
            (Some(horizon), true, Tenancy::Forbidden) => {
                let message = "its cluster no longer allows this namespace";
                leave(horizon, Reason::NamespaceNotAllowed, message)
            }
            (horizon, true, _) => {
                let mut member = selected(observed, cluster, horizon, &last_good_by_wave, targets);
                await_lost_labels(observed, cluster, &mut member, timers);
                member
            }
        };
        if let Some(health) = &cluster.without_a_shard {
            member.has_shard = false;
            member.health = member.health.and(Some(health));
        }
        membership.members.push(member);
    }
    for horizon in unmatched.into_values() {
        let message = "its cluster is not registered; register it again, or delete this Horizon";
        membership.members.push(left_alone(
            observed,
            horizon,
            Reason::NotRegistered,
            message,
        ));
    }
    for member in &mut membership.members {
        if let (Some(horizon), Some(record)) = (member.horizon, &mut member.record) {
            pinning::complete(observed, horizon, record);
        }
    }
    membership
        .members
        .sort_by(|left, right| left.cluster.cmp(&right.cluster));
    membership
}

/// Of several for one cluster, the oldest is the member, unless only a younger one is owned.
fn by_cluster<'a>(
    observed: &'a Observed,
    duplicates: &mut Vec<&'a Horizon>,
) -> BTreeMap<&'a Arc<str>, &'a Horizon> {
    let mut horizons: Vec<_> = observed.members.iter().map(Arc::as_ref).collect();
    horizons.sort_by_key(|horizon| (!observed.owns(horizon), horizon.created_at));
    let mut members = BTreeMap::new();
    for horizon in horizons {
        if members.contains_key(&horizon.cluster) {
            duplicates.push(horizon);
        } else {
            members.insert(&horizon.cluster, horizon);
        }
    }
    members
}

fn await_lost_labels(
    observed: &Observed,
    cluster: &Cluster,
    member: &mut Member,
    timers: &mut Timers,
) {
    let Some(horizon) = member.horizon else {
        return;
    };
    let Some(relabelling) = relabelling::of(observed, horizon, &cluster.profile, timers) else {
        return;
    };
    if let Some(key) = relabelling.awaited {
        let message =
            format!("its cluster has just lost the {key}, which has a minute to come back");
        *member = left_alone(observed, horizon, Reason::LabelsMissing, &message);
    }
    if let Some(record) = &mut member.record {
        record.cluster_keys = relabelling.keys.into();
    }
}

fn record_of(horizon: &Horizon) -> Option<Record> {
    match &horizon.history {
        WriteHistory::Recorded(record) => Some(Record::clone(record)),
        // Somebody has handed it over without `fleet adopt`.
        WriteHistory::None => {
            let pins = horizon.pins.clone();
            Some(Record::adopted(
                horizon.seal(),
                horizon.generation,
                None,
                pins,
            ))
        }
        WriteHistory::Version1(_) => None,
    }
}

/// A member that is neither changed nor removed. It stays in the wave that it had.
fn left_alone<'a>(
    observed: &Observed,
    horizon: &'a Horizon,
    reason: Reason,
    message: &str,
) -> Member<'a> {
    let record = horizon.history.record();
    let wave = record.and_then(|record| observed.spec.rollout.wave_named(record.wave.as_ref()?));
    Member {
        name: horizon.name.clone(),
        cluster: horizon.cluster.clone(),
        wave: wave.unwrap_or(observed.spec.last_wave()),
        profile: None,
        horizon: Some(horizon),
        health: Some(&horizon.health),
        has_shard: true,
        look: looks::of(observed, horizon),
        target: Err(Problem {
            reason,
            message: message.into(),
        }),
        metadata: MemberMetadata::default(),
        wave_last_good: None,
        record: record_of(horizon),
        is_being_written: false,
        is_overdue: false,
        awaited_until: None,
        is_tolerated: false,
        is_held: observed.holds(&horizon.cluster, Some(horizon)),
    }
}

fn selected<'a>(
    observed: &Observed,
    cluster: &'a Cluster,
    horizon: Option<&'a Horizon>,
    last_good_by_wave: &[Option<Arc<Revision>>],
    targets: &mut Targets,
) -> Member<'a> {
    let name = match horizon {
        Some(horizon) => horizon.name.clone(),
        None => new_name(observed, &cluster.name),
    };
    let recipient = Recipient {
        member: name.clone(),
        cluster: cluster.name.clone(),
        profile: cluster.profile.clone(),
    };
    let metadata = if horizon.is_none() && holder(observed, &name).is_some() {
        Err(name_taken(observed, &name))
    } else {
        targets::metadata(&observed.spec.metadata, &recipient)
    };
    let wave = observed.spec.wave_of(&cluster.profile.labels);
    let (target, wave_last_good) = match &metadata {
        Ok(_) => (
            pinning::render(observed, &observed.revision, &recipient, horizon, targets),
            last_good_by_wave[wave].as_ref().and_then(|revision| {
                pinning::render(observed, revision, &recipient, horizon, targets).ok()
            }),
        ),
        Err(problem) => (Err(problem.clone()), None),
    };
    let mut member = Member {
        name,
        cluster: cluster.name.clone(),
        wave,
        profile: Some(&cluster.profile),
        horizon,
        health: horizon.map(|horizon| &horizon.health),
        has_shard: true,
        look: horizon.map_or(Look::None, |horizon| looks::of(observed, horizon)),
        target,
        metadata: metadata.unwrap_or_default(),
        wave_last_good,
        record: horizon.and_then(record_of),
        is_being_written: false,
        is_overdue: false,
        awaited_until: None,
        is_tolerated: false,
        is_held: observed.holds(&cluster.name, horizon),
    };
    if member.record.is_none() {
        member.record = migration::record::of_version_1(&member, observed);
    }
    member
}

fn name_taken(observed: &Observed, name: &str) -> Problem {
    let fleet = &observed.fleet.key;
    Problem {
        reason: Reason::NameTaken,
        message: format!(
            "Horizon {name} is not this fleet's; run `horizon-operator fleet adopt {} {name} -n {}`, \
             or delete it",
            fleet.name, fleet.namespace
        ),
    }
}

fn new_name(observed: &Observed, cluster: &str) -> Arc<str> {
    let fleet = &observed.fleet.key.name;
    let plain = member::name(fleet, cluster);
    // Fleet a-b on cluster c, and fleet a on cluster b-c.
    if holder(observed, &plain) == Some(Holder::AnyFleet) {
        member::hashed_name(fleet, cluster).into()
    } else {
        plain.into()
    }
}

/// Whose Horizon has a name.
#[derive(PartialEq)]
enum Holder {
    AnyFleet,
    User,
}

fn holder(observed: &Observed, name: &str) -> Option<Holder> {
    if observed.member_named(name).is_some() {
        return Some(Holder::AnyFleet);
    }
    let index = observed
        .neighbours
        .binary_search_by(|other| (*other.name).cmp(name))
        .ok()?;
    Some(if observed.neighbours[index].has_fleet {
        Holder::AnyFleet
    } else {
        Holder::User
    })
}
