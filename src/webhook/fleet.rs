//! The validating webhook of a HorizonFleet.

use std::sync::Arc;

use super::review::{Answer, Request};
use crate::{
    api::{
        field_error::{FieldError, Verdict},
        fleet::{FleetSpec, selects},
        member, offline,
    },
    clusters::hub::Hub,
    k8s::client::Meta,
};

const MOST_CLUSTER_WARNINGS: usize = 10;

pub async fn validate(hub: Arc<Hub>, request: Request) -> Answer {
    if request.keeps_spec() {
        return Answer::default();
    }
    // A large fleet takes a while, in which the other requests must still be answered.
    match tokio::task::spawn_blocking(move || verdict(&hub, &request)).await {
        Ok(verdict) => verdict.into(),
        Err(error) => FieldError::internal("spec", error).into(),
    }
}

fn verdict(hub: &Hub, request: &Request) -> Verdict {
    let spec = match request.spec().and_then(|spec| FleetSpec::from_json(&spec)) {
        Ok(spec) => spec,
        Err(error) => return error.into(),
    };
    let mut verdict = offline::fleet::webhook(&spec);
    if verdict.errors.is_empty() {
        verdict
            .warnings
            .extend(cluster_problems(hub, &request.object.meta, &spec));
    }
    verdict
}

/// What concerns one cluster fails only its member, so it is no reason to refuse the fleet.
fn cluster_problems(hub: &Hub, fleet: &Meta, spec: &FleetSpec) -> Vec<String> {
    let revision = spec.revision();
    let registered = hub.registry.secrets.all();
    let problems = registered.iter().filter_map(|(key, secret)| {
        let profile = hub.profile(secret);
        if !selects(&spec.cluster_selector, &profile.labels) {
            return None;
        }
        if let Some(problem) = hub.registry.tenancy_problem(&key.name, &fleet.namespace) {
            return Some(problem);
        }
        let name = member::name(&fleet.name, &key.name);
        let error = member::spec(&revision, &name, &key.name, &profile).err()?;
        Some(error.explain(&key.name))
    });
    problems.take(MOST_CLUSTER_WARNINGS).collect()
}
