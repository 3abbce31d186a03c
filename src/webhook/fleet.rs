//! The validating webhook of a HorizonFleet.

use super::review::{Answer, Request};
use crate::{
    api::{
        fleet::{FleetSpec, selects},
        member, validate,
    },
    clusters::hub::Hub,
};

const MOST_WARNINGS: usize = 10;

pub fn validate(hub: &Hub, request: Request) -> Answer {
    let spec = match request.spec().and_then(|spec| FleetSpec::from_json(&spec)) {
        _ if request.keeps_spec() => return Answer::default(),
        Ok(spec) => spec,
        Err(error) => return error.into(),
    };
    let (meta, revision) = (&request.object.meta, spec.revision());
    let mut verdict = validate::fleet::admission(&spec);
    // What concerns one cluster fails only its member, so it is no reason to refuse the fleet.
    let selected = hub
        .registry
        .secrets
        .filter(|cluster| selects(&spec.cluster_selector, &cluster.meta.labels));
    let problems = selected.iter().filter_map(|(key, cluster)| {
        let unrendered = || {
            member::spec(
                &revision,
                &member::name(&meta.name, &key.name),
                &key.name,
                &cluster.meta.labels,
            )
            .err()
        };
        hub.registry
            .tenancy_problem(&key.name, &meta.namespace)
            .or_else(unrendered)
    });
    verdict.warnings.extend(problems.take(MOST_WARNINGS));
    verdict.into()
}
