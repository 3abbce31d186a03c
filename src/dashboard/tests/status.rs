//! What a reconcile reports.

use serde_json::json;

use super::case::{Case, Link, Place};
use crate::{
    api::{
        Finding, Reason,
        conditions::{AVAILABLE, CONFIG_READY, READY},
    },
    dashboard::{observed::StoreState, plan::tasks::Purpose, status::HorizonReport},
    meta::{ErrorKind, kinds},
    probe::state::{Check, Probing},
};

fn plain() -> Case {
    Case::serving(json!({}))
}

/// The reasons of the conditions that keep the Horizon from being ready, or "unchanged".
pub fn summary(report: &HorizonReport) -> String {
    let Some(status) = &report.status else {
        return "unchanged".into();
    };
    let failing: Vec<_> = status
        .conditions
        .failing()
        .map(|condition| condition.reason.as_str())
        .collect();
    assert_eq!(status.conditions.is_true(READY), failing.is_empty());
    if failing.is_empty() {
        "ready".into()
    } else {
        failing.join(" ")
    }
}

fn reasons(report: &HorizonReport) -> Vec<&str> {
    let events = report.announcements.iter().chain(&report.events);
    events.map(|event| event.reason.as_str()).collect()
}

#[test]
fn each_state_of_the_cluster_and_the_children_has_its_reason() {
    let gateway = json!({"gateway": {"hostname": "h", "parentRef": {"name": "g"}}});
    let routed = || plain().edited(gateway.clone()).applied().with_pods(3, 3, 3);
    let quota = json!({"status": {"conditions": [{"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}]}});
    let scaled = Case::serving(
        json!({"autoscaling": {"minReplicas": 2, "maxReplicas": 9, "targetCPUUtilization": 50}}),
    )
    .tampered(kinds::DEPLOYMENT, json!({"spec": {"replicas": 5}}));
    let broken_page = Some(Finding::no(Reason::APIUnhealthy, ""));
    for (case, expected) in [
        (
            Case::new(json!({})),
            "WaitingForDeployment EndpointNotReady",
        ),
        (Case::new(json!({})).applied().with_pods(3, 3, 3), "ready"),
        (plain(), "unchanged"),
        (plain().with(|case| case.link = Link::Pending), "unchanged"),
        (
            plain().with(|case| case.link = Link::Down),
            "TargetClusterUnavailable",
        ),
        (
            plain().with(|case| case.place = Place::Nowhere),
            "WaitingForSecretKey",
        ),
        (
            plain().with(|case| case.store = Some(StoreState::NotReady(String::new()))),
            "SecretStoreNotReady",
        ),
        (
            plain().with(|case| case.store = Some(StoreState::OutOfScope)),
            "ClusterSecretStoreUnsupported",
        ),
        (
            plain().edited(json!({"extraConfig": {"A-B": 1}})),
            "ConfigError",
        ),
        (plain().with_stranger(kinds::SERVICE), "ObjectNotOwned"),
        (plain().with_pods(4, 3, 3), "WaitingForDeployment"),
        (plain().with_pods(3, 3, 2), "WaitingForDeployment"),
        (plain().tampered(kinds::DEPLOYMENT, quota), "QuotaExceeded"),
        (scaled.clone().with_pods(5, 5, 2), "ready"),
        (scaled.with_pods(5, 5, 1), "WaitingForDeployment"),
        (
            plain().with(|case| case.answer = broken_page),
            "APIUnhealthy",
        ),
        (routed(), "HTTPRouteNotAccepted"),
        (
            routed().unlisted(kinds::ROUTE, None),
            "GatewayAPINotInstalled",
        ),
        (
            routed().unlisted(kinds::ROUTE, Some(ErrorKind::Forbidden)),
            "CapabilityProbeFailed",
        ),
        (
            plain().unlisted(kinds::ROUTE, Some(ErrorKind::Forbidden)),
            "unchanged",
        ),
        (
            plain().edited(json!({"suspend": true, "image": {"tag": "2026.2"}})),
            "ready",
        ),
        (
            plain()
                .edited(json!({"suspend": true}))
                .without(kinds::DEPLOYMENT),
            "Suspended EndpointNotReady",
        ),
    ] {
        assert_eq!(summary(&case.report(&[])), expected);
    }
}

#[test]
fn a_lasting_failure_shows_at_once_and_a_transient_one_after_three_passes() {
    let deployment = Purpose::Child(kinds::DEPLOYMENT);
    for (purpose, error, failures, expected) in [
        (deployment, ErrorKind::Forbidden, 0, "DeploymentError"),
        (deployment, ErrorKind::ServerError, 2, "unchanged"),
        (deployment, ErrorKind::ServerError, 3, "DeploymentError"),
        (deployment, ErrorKind::Conflict, 9, "unchanged"),
        (
            Purpose::Child(kinds::PDB),
            ErrorKind::Invalid,
            0,
            "DeploymentError",
        ),
        (
            Purpose::References,
            ErrorKind::NamespaceMissing,
            0,
            "TargetNamespaceMissing",
        ),
        (Purpose::Cluster, ErrorKind::Forbidden, 0, "SecretsError"),
    ] {
        let report = plain()
            .with(|case| case.failures = failures)
            .report(&[(purpose, error)]);
        assert_eq!(
            (summary(&report).as_str(), report.has_failed),
            (expected, true)
        );
    }
}

#[test]
fn a_complaint_about_an_older_spec_or_a_past_outage_is_dropped() {
    let invalid = plain()
        .edited(json!({"extraConfig": {"A-B": 1}}))
        .reported(&[]);
    let away = invalid
        .clone()
        .with(|case| case.link = Link::Down)
        .reported(&[]);
    assert_eq!(
        summary(
            &away
                .clone()
                .edited(json!({"extraConfig": null}))
                .report(&[])
        ),
        "TargetClusterUnavailable"
    );
    assert_eq!(
        summary(&away.with(|case| case.link = Link::Up).report(&[])),
        "ConfigError"
    );
}

#[test]
fn pruning_that_keeps_failing_is_reported_once_and_leaves_the_dashboard_ready() {
    let unpruned = plain()
        .with(|case| case.place = Place::Target)
        .applied()
        .with_pods(3, 3, 3);
    for error in [ErrorKind::Forbidden, ErrorKind::ServerError] {
        let failing = [(Purpose::Pruning, error)];
        let first = unpruned.clone().with(|case| case.failures = 3);
        let report = first.report(&failing);
        assert_eq!(
            (summary(&report).as_str(), reasons(&report)),
            ("ready", vec!["PruningFailed"])
        );
        assert_eq!(
            report
                .status
                .unwrap()
                .conditions
                .get(CONFIG_READY)
                .unwrap()
                .reason,
            Reason::PruningFailed
        );

        // Also after a restart, which forgets the count of failures.
        let again = first
            .reported(&failing)
            .with(|case| case.failures = 0)
            .report(&failing);
        assert_eq!(
            (summary(&again).as_str(), again.has_failed),
            ("unchanged", true)
        );
    }
}

#[test]
fn an_event_is_sent_only_for_what_is_new() {
    let overriding = plain().edited(json!({"extraConfig": {"DEBUG": false}}));
    let moved = plain().patched(json!({"status": {"clusterID": "earlier-id"}}));
    for (case, expected) in [
        (
            Case::new(json!({})).applied().with_pods(3, 3, 3),
            "AllReady",
        ),
        (
            plain().with(|case| case.link = Link::Down),
            "TargetClusterUnavailable",
        ),
        (overriding, "ExtraConfigOwnedKeyOverride"),
        (moved, "TargetClusterChanged"),
        (plain().with_pods(3, 3, 0), "NoReadyPod"),
        (
            plain().with_pods(3, 3, 0).reported(&[]).with_pods(3, 3, 1),
            "PodsServing",
        ),
    ] {
        assert_eq!(reasons(&case.report(&[])), [expected]);
        assert_eq!(reasons(&case.reported(&[]).report(&[])), [""; 0]);
    }
}

#[test]
fn a_probe_runs_at_once_unless_its_condition_is_known_to_be_true() {
    let unanswered = |case: Case| case.with(|case| case.answer = None);
    let checking =
        || Case::serving(json!({"keystoneCheck": true, "deployment": {"templateVersion": 2}}));
    for (case, check, probing) in [
        (Case::new(json!({})), Check::LoginPage, Probing::Off),
        (unanswered(plain()), Check::LoginPage, Probing::InTurn),
        (
            unanswered(plain().edited(json!({"suspend": false}))),
            Check::LoginPage,
            Probing::AtOnce,
        ),
        (
            plain().with(|case| case.link = Link::Down),
            Check::LoginPage,
            Probing::Off,
        ),
        (plain(), Check::Keystone, Probing::Off),
        (checking(), Check::Keystone, Probing::InTurn),
        (
            checking().edited(json!({"image": {"tag": "2026.2"}})),
            Check::Keystone,
            Probing::Off,
        ),
    ] {
        let report = case.report(&[]);
        assert!(
            report.probes.contains(&(check, probing)),
            "{:?}",
            report.probes
        );
    }
}

#[test]
fn down_is_told_from_starting_changing_and_unknown() {
    let down = || plain().with_pods(3, 3, 0);
    let away = |case: Case| case.with(|case| case.link = Link::Down).reported(&[]);
    let back = |case: Case| case.with(|case| case.link = Link::Up);
    let changed = || {
        plain()
            .edited(json!({"image": {"tag": "2026.2"}}))
            .applied()
    };
    let scaled = |case: Case, pods: i32| {
        case.edited(json!({"deployment": {"replicas": pods}}))
            .applied()
            .with_pods(pods, pods, 0)
    };
    let by_scaler = |workload| {
        Case::serving(json!({"deployment": workload}))
            .tampered(kinds::DEPLOYMENT, json!({"spec": {"replicas": 0}}))
            .with_pods(0, 0, 0)
    };
    let finished =
        json!({"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"});
    let without_status = down().patched(json!({"status": null})).tampered(
        kinds::DEPLOYMENT,
        json!({"status": {"conditions": [finished]}}),
    );
    for (case, expected) in [
        (
            Case::new(json!({})),
            "False NotStartedYet 0/3 - WaitingForDeployment",
        ),
        (
            away(Case::new(json!({}))),
            "Unknown NotStartedYet - - TargetClusterUnavailable",
        ),
        (plain(), "True PodsServing 3/3 2026.1 -"),
        (
            changed().with_pods(4, 1, 3),
            "True PodsServing 3/3 2026.1 WaitingForDeployment",
        ),
        (
            changed().with_pods(3, 3, 3),
            "True PodsServing 3/3 2026.2 -",
        ),
        (down(), "False NoReadyPod 0/3 2026.1 NoReadyPod"),
        (
            scaled(plain(), 0),
            "False ScaledToZero 0/0 2026.1 ScaledToZero",
        ),
        (
            scaled(scaled(plain(), 0).reported(&[]), 2),
            "False ScaledToZero 0/2 2026.1 WaitingForDeployment",
        ),
        (
            by_scaler(json!({"externalScaling": true})),
            "False ScaledToZero 0/0 2026.1 ScaledToZero",
        ),
        (
            by_scaler(json!({})),
            "False NoReadyPod 0/0 2026.1 EndpointNotReady",
        ),
        (without_status, "False NoReadyPod 0/3 - NoReadyPod"),
        (
            down().with(|case| case.place = Place::Nowhere),
            "False NoReadyPod 0/3 2026.1 WaitingForSecretKey",
        ),
        (
            away(plain()),
            "Unknown PodsUnknown - 2026.1 TargetClusterUnavailable",
        ),
        (back(away(down())), "False NoReadyPod 0/3 2026.1 NoReadyPod"),
    ] {
        let status = case.reported(&[]).status();
        let available = status.conditions.get(AVAILABLE).unwrap();
        let tag = status
            .image
            .as_deref()
            .and_then(|image| image.rsplit(':').next());
        let facts =
            [status.pods.as_deref(), tag, status.reason.as_deref()].map(|fact| fact.unwrap_or("-"));
        assert_eq!(
            format!(
                "{} {} {}",
                available.status,
                available.reason,
                facts.join(" ")
            ),
            expected
        );
    }
}
