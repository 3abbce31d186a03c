//! Which clusters should have a member, and what each member should be.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    looks::{self, Look},
    member::Member,
    pinning, version1,
};
use crate::{
    api::{fleet::MemberMetadata, member, reason::Reason},
    controllers::fleet::{
        observed::{Cluster, Horizon, Observed, Tenancy},
        progress::Progress,
        record::{History, Record},
        revision::Revision,
        targets::{self, Problem, Recipient, Targets},
    },
};

/// A registration that is made anew may get its labels one by one.
const LABELLING_SECONDS: i64 = 60;

#[derive(Default)]
pub struct Membership<'a> {
    /// In the order of their clusters' names.
    pub members: Vec<Member<'a>>,
    /// Members whose cluster is registered, and no longer matches.
    pub deselected: Vec<&'a Horizon>,
    /// How many clusters match, but don't allow the fleet's namespace.
    pub forbidden: usize,
    /// Horizons that name the fleet, for a cluster that has its member. They are left alone.
    pub duplicates: Vec<&'a Horizon>,
    /// The clusters that match, and have a detached Horizon in place of a member.
    pub detached: Vec<Arc<str>>,
}

pub fn of<'a>(
    observed: &'a Observed,
    progress: &Progress,
    targets: &mut Targets,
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
        let is_selected = observed.spec.selects(&cluster.profile.labels);
        let mut member = match (
            unmatched.remove(&cluster.name),
            is_selected,
            cluster.tenancy,
        ) {
            (None, false, _) | (None, true, Tenancy::Unknown) => continue,
            (None, true, _) if cluster.is_draining => continue,
            (Some(horizon), false, _) if is_being_labelled(observed, cluster, horizon) => {
                left_alone(
                    observed,
                    horizon,
                    Reason::NotSelected,
                    "its registration is new and may lack labels yet",
                )
            }
            (Some(horizon), false, _) if observed.holds(&cluster.name, Some(horizon)) => {
                left_alone(
                    observed,
                    horizon,
                    Reason::Held,
                    "its cluster no longer matches; release it, and it is removed",
                )
            }
            (Some(horizon), false, _) => {
                membership.deselected.push(horizon);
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
            (Some(horizon), true, Tenancy::Forbidden) => left_alone(
                observed,
                horizon,
                Reason::NamespaceNotAllowed,
                "its cluster no longer allows this namespace",
            ),
            (horizon, true, _) => selected(observed, cluster, horizon, &last_good_by_wave, targets),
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
        let Some(horizon) = member.horizon else {
            continue;
        };
        // Somebody has handed it over without `fleet adopt`.
        if matches!(horizon.history, History::None) {
            let (seal, pins) = (horizon.seal(), horizon.pins.clone());
            member.record = Some(Record::adopted(seal, horizon.generation, None, pins));
        }
        if let Some(record) = &mut member.record {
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

fn is_being_labelled(observed: &Observed, cluster: &Cluster, horizon: &Horizon) -> bool {
    cluster.created_at > horizon.created_at
        && observed.wall_clock - cluster.created_at < LABELLING_SECONDS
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
        record: record.cloned(),
        is_overdue: false,
        awaited_until: None,
        is_tolerated: false,
        is_held: observed.holds(&horizon.cluster, Some(horizon)),
    }
}

fn selected<'a>(
    observed: &Observed,
    cluster: &Cluster,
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
        horizon,
        health: horizon.map(|horizon| &horizon.health),
        has_shard: true,
        look: horizon.map_or(Look::None, |horizon| looks::of(observed, horizon)),
        target,
        metadata: metadata.unwrap_or_default(),
        wave_last_good,
        record: horizon
            .and_then(|horizon| horizon.history.record())
            .cloned(),
        is_overdue: false,
        awaited_until: None,
        is_tolerated: false,
        is_held: observed.holds(&cluster.name, horizon),
    };
    if member.record.is_none() {
        member.record = version1::record(&member, observed);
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
