//! What the pods' report makes of `KeystoneReachable`, `EndpointReachable` and `TrafficHealthy`.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::case::{Case, report};
use crate::{
    api::{
        conditions::{ENDPOINT_REACHABLE, KEYSTONE_REACHABLE, READY, TRAFFIC_HEALTHY},
        fleet::trial::{Counts, TRIAL},
    },
    fixtures::{certificate, merged},
    meta::kinds,
    probe::{
        certificate::Certificate,
        report::{Address, Bucket, Outcome},
    },
};

const HOST: &str = "dash.example.com";

fn said(case: Case, type_: &str) -> String {
    let conditions = case.reported(&[]).status().conditions;
    assert!(conditions.get(READY).is_some());
    conditions
        .get(type_)
        .map_or("absent".into(), |it| format!("{} {}", it.status, it.reason))
}

fn address(outcome: Outcome) -> Address {
    Address {
        origin: format!("https://{HOST}"),
        outcome,
        status: 404,
        certificate: None,
    }
}

/// The report comes so many seconds after the last change.
fn hearing(case: Case, keystone: &str, addresses: &[Address], seconds: u64) -> Case {
    let heard = (
        report(keystone, addresses.into()),
        Duration::from_secs(seconds),
    );
    case.with(|case| case.pod_report = Some(heard))
}

/// Its pods are up, and nothing has been said of them yet.
fn public(more: Value) -> Case {
    let spec = json!({"ingress": {"hostname": HOST, "className": "traefik"}});
    Case::new(merged(spec, more)).applied().with_pods(3, 3, 3)
}

#[test]
fn keystone_is_judged_by_a_check_that_began_after_the_change() {
    let failing = |case: Case, seconds| hearing(case, "unreachable", &[], seconds);
    let settled = || Case::serving(json!({}));
    let edited = || settled().edited(json!({"suspend": false}));
    let just_scaled = json!({"metadata": {"generation": 2}});
    let silent = |case: Case| case.with(|case| case.pod_report = None);
    for (case, expected) in [
        (settled(), "True KeystoneAnswers"),
        (failing(settled(), 0), "False KeystoneUnreachable"),
        (silent(settled()), "True KeystoneAnswers"),
        (
            settled().tampered(kinds::DEPLOYMENT, just_scaled),
            "True KeystoneAnswers",
        ),
        (silent(edited()), "Unknown WaitingForCheck"),
        (failing(edited(), 4), "Unknown WaitingForCheck"),
        (failing(edited(), 5), "False KeystoneUnreachable"),
        (
            failing(settled().with_pods(4, 1, 3), 60),
            "Unknown WaitingForPods",
        ),
        (
            Case::serving(json!({"deployment": {"templateVersion": 2}})),
            "absent",
        ),
    ] {
        assert_eq!(said(case, KEYSTONE_REACHABLE), expected);
    }
}

#[test]
fn the_public_address_is_judged_by_what_is_known_without_a_network_and_then_by_the_pods() {
    use Outcome::{Foreign, Guarded, Ok, Unreachable};
    let with = |outcomes: &[Outcome], case| {
        let addresses: Vec<_> = outcomes.iter().copied().map(address).collect();
        hearing(case, "ok", &addresses, 10)
    };
    let plain = || public(json!({}));
    let without_class = || plain().with(|case| case.lacks_ingress_class = true);
    let fenced = json!({"networkPolicy": {"ingress": [{"namespaceSelector": {}}]}});
    let old = || public(json!({"deployment": {"templateVersion": 2}}));
    // The cases live in 1970.
    let with_secret = |pem| {
        let case = public(json!({"ingress": {"tls": {"secretName": "tls"}}}));
        case.with(|case| case.certificate = Some(pem))
            .applied()
            .with_pods(3, 3, 3)
    };
    let served_for_another = Address {
        certificate: Some(Certificate::of_pem(
            certificate("other", 1969..1971).as_bytes(),
            &[HOST.into()],
            Timestamp::UNIX_EPOCH,
        )),
        ..address(Ok)
    };
    for (index, (case, expected)) in [
        (Case::serving(json!({})), "absent"),
        (with(&[Ok], plain()), "True EndpointAnswers"),
        (with(&[Ok, Unreachable], plain()), "True EndpointAnswers"),
        (with(&[Ok, Foreign], plain()), "False WrongBackend"),
        (
            with(&[Unreachable], plain()),
            "Unknown NotReachableFromCluster",
        ),
        (with(&[Unreachable], public(fenced)), "Unknown Unchecked"),
        (with(&[Guarded], plain()), "Unknown Unchecked"),
        (old(), "Unknown Unchecked"),
        (
            old().with(|case| case.lacks_ingress_class = true),
            "False IngressClassMissing",
        ),
        (with(&[Ok], without_class()), "False IngressClassMissing"),
        (
            hearing(without_class(), "ok", &[address(Ok)], 60),
            "True EndpointAnswers",
        ),
        (
            with(&[Ok], with_secret(certificate(HOST, 1969..1971))),
            "True EndpointAnswers",
        ),
        (
            with(&[Ok], with_secret(certificate(HOST, 1968..1969))),
            "False CertificateExpired",
        ),
        (
            with(
                &[Unreachable],
                with_secret(certificate("other", 1969..1971)),
            ),
            "False CertificateInvalid",
        ),
        (
            hearing(plain(), "ok", &[served_for_another], 10),
            "False CertificateInvalid",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(said(case, ENDPOINT_REACHABLE), expected, "row {index}");
    }
}

/// Each as its age, its requests and its errors.
fn buckets(all: &[[u32; 3]]) -> Vec<Bucket> {
    let bucket = |&[age_seconds, requests, errors]: &[u32; 3]| Bucket {
        age_seconds,
        counts: Counts { requests, errors },
    };
    all.iter().map(bucket).collect()
}

/// It took a change 100 seconds ago, and its new pods have served for `seconds`.
fn on_trial(before: Option<&[[u32; 3]]>, after: &[[u32; 3]], seconds: u64) -> Case {
    let trial = json!({"maxErrorPercent": 10, "minRequests": 20}).to_string();
    let case = Case::serving(json!({}))
        .edited(json!({"suspend": false}))
        .patched(json!({"metadata": {"annotations": {TRIAL: trial}}}))
        .with(|case| case.traffic_before = before.map(buckets))
        .reported(&[]);
    heard_since(case, after, seconds)
}

fn heard_since(case: Case, after: &[[u32; 3]], seconds: u64) -> Case {
    let mut report = report("ok", Vec::new());
    report.traffic = buckets(after);
    case.with(|case| {
        case.pod_report = Some((report, Duration::from_secs(seconds)));
        case.traffic_before = None;
        case.now += 100;
    })
}

#[test]
fn errors_fail_a_change_only_past_the_limit_and_twice_the_rate_before() {
    let (well, too_many) = ("True FewErrors", "False TooManyErrors");
    let (waiting, too_little) = ("Unknown WaitingForTraffic", "Unknown TooLittleTraffic");
    let after = |before: &[[u32; 3]], after: &[[u32; 3]]| on_trial(Some(before), after, 10);
    for (name, case, expected) in [
        ("at the limit", after(&[], &[[0, 20, 2]]), well),
        ("past it", after(&[], &[[0, 20, 3]]), too_many),
        (
            "twice the rate",
            after(&[[0, 9000, 1800]], &[[0, 100, 40]]),
            well,
        ),
        (
            "more than that",
            after(&[[0, 9000, 1800]], &[[0, 100, 42]]),
            too_many,
        ),
        (
            "a rough rate before",
            after(&[[0, 20, 2]], &[[0, 68, 14]]),
            well,
        ),
        (
            "a lull at the end of an outage",
            after(&[[0, 20, 0], [5, 80, 40], [60, 9000, 0]], &[[0, 20, 10]]),
            well,
        ),
        (
            "an outage had just begun",
            after(&[[0, 20, 10], [60, 9000, 0]], &[[0, 20, 10]]),
            well,
        ),
        (
            "errors from before the change",
            after(&[], &[[0, 20, 0], [200, 20, 20]]),
            well,
        ),
        ("nobody is there", after(&[], &[]), too_little),
        ("users were there", after(&[[0, 20, 0]], &[]), waiting),
        ("too few so far", after(&[], &[[0, 19, 19]]), waiting),
        (
            "and a minute later",
            on_trial(Some(&[]), &[[0, 19, 19]], 60),
            too_little,
        ),
        (
            "the rate before is unknown",
            on_trial(None, &[[0, 20, 20]], 10),
            "absent",
        ),
    ] {
        assert_eq!(said(case, TRAFFIC_HEALTHY), expected, "{name}");
    }

    let next_change = after(&[], &[[0, 20, 20]])
        .reported(&[])
        .edited(json!({"suspend": null}))
        .with(|case| case.traffic_before = Some(buckets(&[[0, 20, 20]])))
        .reported(&[]);
    let as_bad = heard_since(next_change, &[[0, 20, 20]], 10);
    assert_eq!(said(as_bad, TRAFFIC_HEALTHY), too_many);
}
