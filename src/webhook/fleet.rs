//! The mutating and the validating webhook of a HorizonFleet.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::json;
use tokio::sync::Semaphore;

use super::{
    decisions,
    review::{Answer, Request},
};
use crate::{
    api::{
        FieldError, FleetSpec, defaults,
        field_error::Verdict,
        fleet::{
            member::{self, FLEET},
            selects,
        },
        last_applied, offline,
        validate::likely_mistakes,
    },
    meta::{Key, Meta},
    registry::Hub,
};

const MOST_CLUSTER_WARNINGS: usize = 10;
/// The warnings about clusters that are not reached by then are left out.
const TIME_FOR_CLUSTERS: Duration = Duration::from_secs(2);
/// A request waits here and not for a thread, so it is forgotten once its sender has given up.
static CHECKS: Semaphore = Semaphore::const_new(3);

pub fn mutate(request: &Request) -> Answer {
    let mut answer = decisions::sign(request);
    if let Some(applied) = request.applied_spec()
        && let Ok(given) = request.spec()
    {
        let mut restored = given.clone();
        last_applied::restore_nulls(&mut restored, &applied);
        let patch = json_patch::diff(&json!({"spec": given}), &json!({"spec": restored}));
        answer.patch.0.extend(patch.0);
    }
    answer
}

pub async fn validate(hub: Arc<Hub>, request: Request) -> Answer {
    if request.keeps_spec() {
        return Answer::default();
    }
    // A large fleet takes a while, in which the other requests must still be answered.
    let turn = CHECKS.acquire().await;
    let check = move || {
        let _turn = turn;
        verdict(&hub, &request)
    };
    match tokio::task::spawn_blocking(check).await {
        Ok(verdict) => verdict.into(),
        Err(error) => FieldError::internal("spec", error).into(),
    }
}

fn verdict(hub: &Hub, request: &Request) -> Verdict {
    let spec = match request.spec().and_then(|spec| FleetSpec::from_json(&spec)) {
        Ok(spec) => spec,
        Err(error) => return error.into(),
    };
    let stored = match &request.old {
        Some(old) => old.spec().ok(),
        None => request.restores_a_fleet().then(|| spec.clone()),
    };
    let mut verdict = offline::fleet::webhook(&spec, stored.as_ref());
    if verdict.errors.is_empty() {
        verdict
            .warnings
            .extend(cluster_problems(hub, &request.object.meta, &spec));
    }
    verdict
}

/// What concerns one cluster fails only its member, so it is no reason to refuse the fleet.
fn cluster_problems(hub: &Hub, fleet: &Meta, spec: &FleetSpec) -> Vec<String> {
    let registered = hub.registry.entries.all().into_iter();
    let clusters: Vec<_> = registered
        .map(|(key, secret)| (key.name, hub.profile(&secret)))
        .collect();
    let labels: Vec<_> = clusters
        .iter()
        .map(|(_, profile)| &profile.labels)
        .collect();

    let blueprint = spec.blueprint();
    let mut hostnames = hub.hostnames(|other| {
        *other.key.namespace != fleet.namespace || other.annotations.get(FLEET) != Some(&fleet.name)
    });
    let started = Instant::now();
    let selected = clusters
        .iter()
        .take_while(|_| started.elapsed() < TIME_FOR_CLUSTERS)
        .filter(|(_, profile)| selects(&spec.cluster_selector, &profile.labels));
    let of_members = selected.filter_map(|(cluster, profile)| {
        if let Some(problem) = hub.registry.tenancy_problem(cluster, &fleet.namespace) {
            return Some(problem);
        }
        let key = Key::new(&fleet.namespace, &member::name(&fleet.name, cluster));
        let rendered = member::metadata(&spec.template.metadata, &key.name, cluster, profile)
            .and_then(|_| member::spec(&blueprint, &key.name, cluster, profile));
        match rendered {
            Ok(member) if member.get("gateway").or(member.get("ingress")).is_none() => None,
            Ok(member) => hostnames.claim(&key, &defaults::decode(member).ok()?),
            Err(error) => Some(error.explain(cluster)),
        }
    });
    let of_selectors = likely_mistakes::unmatched_selectors(spec, &labels).into_iter();
    of_selectors
        .chain(of_members)
        .take(MOST_CLUSTER_WARNINGS)
        .collect()
}
