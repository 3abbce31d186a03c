//! Reads a fleet's members from the stored Horizons of its namespace.

use std::{collections::HashMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::{
    observed::{Horizon, Neighbour},
    stored::{
        Spec, StoredFleet,
        record::{METADATA, WriteHistory},
    },
};
use crate::api::{
    Health, HorizonSpec, MemberMetadata, Reason, StoredHorizon,
    conditions::{ENDPOINT_REACHABLE, KEYSTONE_REACHABLE, LOGIN_WORKS},
    fleet::{
        controls::HOLD,
        member::{DETACHED_FROM, FLEET},
        pins,
        trial::{self, Abilities, Trial},
    },
};

/// What earlier reconciles have read of each member. Most members are the same at the next one.
#[derive(Default)]
pub struct Readings {
    required: Vec<&'static str>,
    by_name: HashMap<Arc<str>, Arc<Horizon>>,
}

impl Readings {
    fn read(&mut self, stored: &StoredHorizon) -> Arc<Horizon> {
        if let Some(known) = self.by_name.get(&stored.key.name)
            && known.uid == stored.uid
            && known.resource_version == stored.resource_version
        {
            return known.clone();
        }
        let read = Arc::new(horizon(stored, &self.required));
        self.by_name.insert(read.name.clone(), read.clone());
        read
    }

    /// Forgets those that the fleet no longer has.
    pub fn keep_only(&mut self, members: &[Arc<Horizon>]) {
        if self.by_name.len() > members.len() {
            let named = members.iter().map(|it| (it.name.clone(), it.clone()));
            self.by_name = named.collect();
        }
    }
}

/// Tells the fleet's members from the other Horizons of its namespace, which come in the order of
/// their names.
pub fn sort_out<'a>(
    horizons: impl Iterator<Item = &'a StoredHorizon>,
    fleet: &StoredFleet,
    spec: &Spec,
    readings: &mut Readings,
) -> (Vec<Arc<Horizon>>, Vec<Neighbour>) {
    let required = spec.rollout.required_conditions();
    if readings.required != required {
        readings.by_name.clear();
        readings.required = required;
    }
    let mut members = Vec::new();
    let mut neighbours = Vec::new();
    for stored in horizons {
        match stored.annotations.get(FLEET) {
            Some(name) if **name == *fleet.key.name => members.push(readings.read(stored)),
            other => neighbours.push(Neighbour {
                name: stored.key.name.clone(),
                has_fleet: other.is_some(),
                stands_in_on: stored
                    .annotations
                    .get(DETACHED_FROM)
                    .filter(|name| ***name == *fleet.key.name)
                    .map(|_| stored.placement.label().into()),
            }),
        }
    }
    (members, neighbours)
}

pub fn horizon(stored: &StoredHorizon, required: &[&str]) -> Horizon {
    let doubts = doubts(stored);
    Horizon {
        name: stored.key.name.clone(),
        cluster: stored.placement.label().into(),
        uid: stored.uid.clone(),
        resource_version: stored.resource_version.clone(),
        generation: stored.generation,
        created_at: stored.created_at.map_or(0, Timestamp::as_second),
        owner: stored.controller.clone(),
        spec_hash: stored.spec_hash.clone().unwrap_or_default(),
        history: WriteHistory::of(&stored.annotations),
        pins: pins::of(&stored.annotations).into(),
        paths: stored.spec.as_ref().map(pins::paths_of).unwrap_or_default(),
        held_by_target: stored.status.held_by_target.clone(),
        metadata: match stored.annotations.get(METADATA) {
            Some(json) => serde_json::from_str(json).ok(),
            None => stored.has_fleet_label.then(MemberMetadata::default),
        },
        is_deleting: stored.is_deleting,
        is_suspended: stored.spec.as_ref().is_ok_and(HorizonSpec::is_suspended),
        is_held: stored
            .annotations
            .get(HOLD)
            .is_some_and(|value| value == "true"),
        is_observed: stored.is_observed(),
        is_away: stored.status.conditions.is_cluster_unavailable(),
        health: health(stored, required),
        abilities: Abilities::of(&stored.status.conditions),
        fails_a_check: doubts.iter().any(|(check, _)| {
            let condition = stored.status.conditions.get(check);
            condition.is_some_and(|it| it.status == "False")
        }),
        doubts,
        traffic: stored.status.traffic.clone(),
        soak: stored.status.soak.clone(),
        last_look: stored.status.last_look.clone(),
    }
}

fn doubts(stored: &StoredHorizon) -> Vec<(&'static str, String)> {
    let mut doubts = Vec::new();
    for check in [KEYSTONE_REACHABLE, ENDPOINT_REACHABLE, LOGIN_WORKS] {
        if let Some(found) = stored.status.conditions.get(check)
            && found.status != "True"
            && !trial::is_pending(&found.reason)
        {
            doubts.push((check, found.reason.clone()));
        }
    }
    doubts
}

fn health(stored: &StoredHorizon, required: &[&str]) -> Health {
    if stored.is_deleting {
        Health::unknown(Reason::Deleting, "the Horizon is being deleted")
    } else if stored.is_observed() {
        let trial = Trial::of(&stored.annotations);
        Health::of(&stored.status.conditions, required, trial.as_ref())
    } else {
        let message = "the change has not been acted on yet";
        Health::unknown(Reason::NotObservedYet, message)
    }
}
