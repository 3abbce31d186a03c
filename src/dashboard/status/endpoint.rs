//! `EndpointReachable`: whether each public address leads to this dashboard, under a valid certificate.

use std::time::Duration;

use super::reported::{Fresh, Heard};
use crate::{
    api::{
        Finding, HorizonSpec, Reason, StoredHorizon,
        conditions::{ENDPOINT_REACHABLE, Verdict},
        non_empty,
    },
    dashboard::certificates::Named,
    meta::names::is_subdomain,
    probe::report::{Address, Outcome},
};

/// Some controllers serve a class that has no object. Any other has dropped the route by then.
const WITHOUT_A_CLASS: Duration = Duration::from_mins(1);

/// The IngressClass, unless the address is known to work.
pub fn class_to_look_up<'a>(horizon: &StoredHorizon, spec: &'a HorizonSpec) -> Option<&'a str> {
    let works = horizon
        .status
        .conditions
        .get(ENDPOINT_REACHABLE)
        .is_some_and(|stored| {
            stored.status == "True" && stored.observed_generation == Some(horizon.generation)
        });
    non_empty(&spec.ingress.as_ref()?.class_name).filter(|class| !works && is_subdomain(class))
}

/// `None` if the stored condition stands.
pub fn judge(
    spec: &HorizonSpec,
    lacks_its_class: bool,
    certificates: &[Named],
    heard: Heard,
) -> Option<Verdict> {
    if lacks_its_class && !is_served_all_the_same(&heard) {
        let class = spec
            .ingress
            .as_ref()
            .and_then(|it| non_empty(&it.class_name));
        let message = format!(
            "the cluster has no IngressClass {}; check spec.ingress.className",
            class.unwrap_or_default()
        );
        return Some(Verdict::Known(Finding::no(
            Reason::IngressClassMissing,
            message,
        )));
    }
    if let Some(fault) = certificates.iter().find_map(Named::fault) {
        return Some(Verdict::Known(fault));
    }
    heard.verdict(|fresh| of_addresses(spec, &fresh.checks.addresses))
}

fn is_served_all_the_same(heard: &Heard) -> bool {
    let Heard::Report(Fresh {
        report,
        checks,
        after,
    }) = heard
    else {
        return false;
    };
    *after >= report.age + WITHOUT_A_CLASS
        && checks.addresses.iter().all(|it| it.outcome == Outcome::Ok)
}

fn of_addresses(spec: &HorizonSpec, addresses: &[Address]) -> Verdict {
    if let Some(fault) = addresses.iter().find_map(fault) {
        return Verdict::Known(fault);
    }
    let Some(Address {
        origin,
        outcome,
        status,
        ..
    }) = addresses.first()
    else {
        return Verdict::unknown(Reason::Unchecked, "the pods know no public address");
    };
    match outcome {
        Outcome::Guarded => Verdict::unknown(
            Reason::Unchecked,
            format!(
                "something in front of {origin} answers HTTP {status}, so what is behind it is unknown"
            ),
        ),
        Outcome::Unreachable if spec.network_policy.is_some() => Verdict::unknown(
            Reason::Unchecked,
            format!("the pods can't connect to {origin}, which their NetworkPolicy may forbid"),
        ),
        Outcome::Unreachable => Verdict::unknown(
            Reason::NotReachableFromCluster,
            format!(
                "the pods can't connect to {origin}; check the name, unless only users can reach it"
            ),
        ),
        Outcome::Ok | Outcome::Foreign => {
            let others = addresses.iter().filter(|it| it.outcome != Outcome::Ok);
            let others: Vec<_> = others.map(|it| it.origin.as_str()).collect();
            let mut message = format!("{origin} leads to this dashboard");
            if !others.is_empty() {
                message = format!("{message}; unchecked: {}", others.join(", "));
            }
            Verdict::Known(Finding::yes(Reason::EndpointAnswers, message))
        }
    }
}

fn fault(address: &Address) -> Option<Finding> {
    let Address { origin, status, .. } = address;
    if address.outcome == Outcome::Foreign {
        let message = format!(
            "{origin} answers HTTP {status}, and not from this dashboard; check the Ingress or the route, and the name's DNS record"
        );
        return Some(Finding::no(Reason::WrongBackend, message));
    }
    address
        .certificate
        .as_ref()?
        .finding(&format!("of {origin}"), "")
}
