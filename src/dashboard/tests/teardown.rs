//! What a reconcile of a deleted Horizon does and reports.

use std::time::Duration;

use serde_json::json;

use super::{
    case::{Case, Link, TIMEOUT},
    status::summary,
};
use crate::{
    api::deletion::KEEP_CHILDREN,
    dashboard::{observed::FleetState, plan::tasks::Purpose},
    meta::{ApiError, ErrorKind, kinds},
};

const DELETE_ALL: &str = "delete PodDisruptionBudget Service Deployment ConfigMap Secret";

fn deleted() -> Case {
    Case::serving(json!({})).deleted()
}

fn overdue(case: Case) -> Case {
    case.with(|case| case.deleting_for = TIMEOUT)
}

#[test]
fn the_finalizer_goes_once_the_children_have_gone_are_kept_or_are_given_up() {
    let down = || deleted().with(|case| case.link = Link::Down);
    let forbidden = Some(ErrorKind::Forbidden);
    let childless = Case::new(json!({}))
        .patched(json!({"metadata": {"finalizers": ["openstack.c5c3.io/remote-children"]}}));
    for (name, case, expected) in [
        (
            "usually",
            deleted(),
            format!("{DELETE_ALL} | remove finalizer"),
        ),
        (
            "on the hub",
            Case::serving(json!({"targetClusterRef": null})).deleted(),
            String::new(),
        ),
        (
            "a stranger stays",
            deleted().with_stranger(kinds::SERVICE),
            "delete PodDisruptionBudget Deployment ConfigMap Secret | remove finalizer".into(),
        ),
        (
            "an optional kind is forbidden",
            deleted().unlisted(kinds::HPA, forbidden),
            format!("{DELETE_ALL} | remove finalizer"),
        ),
        (
            "a required kind is forbidden",
            deleted().unlisted(kinds::PDB, forbidden),
            "delete Service Deployment ConfigMap Secret".into(),
        ),
        (
            "the registration has moved",
            deleted().patched(json!({"status": {"clusterID": "earlier-id"}})),
            format!(
                "record left behind, announce TargetClusterChanged, {DELETE_ALL} | remove finalizer"
            ),
        ),
        (
            "kept",
            down().patched(json!({"metadata": {"annotations": {KEEP_CHILDREN: "true"}}})),
            "announce RemoteChildrenKept, remove finalizer".into(),
        ),
        (
            "kept by policy",
            deleted().edited(json!({"deletionPolicy": "Keep"})),
            "announce RemoteChildrenKept, remove finalizer".into(),
        ),
        (
            "kept by a spec that doesn't decode",
            deleted().edited(json!({"deletionPolicy": "Keep", "image": 1})),
            "announce RemoteChildrenKept, remove finalizer".into(),
        ),
        (
            "not connected yet",
            deleted().with(|case| case.link = Link::Pending),
            String::new(),
        ),
        ("unreachable", down(), String::new()),
        (
            "unreachable for too long",
            overdue(down()),
            "abandon, remove finalizer".into(),
        ),
        (
            "refused for too long",
            overdue(deleted()),
            "abandon, remove finalizer".into(),
        ),
        (
            "cleared at the last moment",
            overdue(childless.deleted()),
            "remove finalizer".into(),
        ),
    ] {
        assert_eq!(case.actions(), expected, "{name}");
    }
}

#[test]
fn a_stuck_deletion_says_why_and_names_the_way_out() {
    let refused = |error| deleted().report(&[(Purpose::Teardown { timeout: TIMEOUT }, error)]);
    for (report, expected) in [
        (deleted().report(&[]), "unchanged"),
        (refused(ErrorKind::ServerError), "unchanged"),
        (refused(ErrorKind::Forbidden), "TeardownRefused"),
        (
            deleted().with(|case| case.link = Link::Down).report(&[]),
            "TargetClusterUnavailable",
        ),
    ] {
        assert_eq!(summary(&report), expected);
        if let Some(status) = report.status {
            let message = &status.conditions.first_failing().unwrap().message;
            assert!(
                message.starts_with("deletion waits up to 300 s")
                    && message.contains(KEEP_CHILDREN)
            );
        }
    }
}

#[test]
fn a_stuck_deletion_is_looked_at_again_by_its_timeout() {
    for (waited, recheck) in [(0, 5), (298, 2)] {
        let case = deleted().with(|case| {
            case.link = Link::Down;
            case.deleting_for = Duration::from_secs(waited);
        });
        assert_eq!(case.report(&[]).recheck, Some(Duration::from_secs(recheck)));
    }
}

#[test]
fn a_member_loses_its_children_only_if_its_fleet_is_there_to_want_that() {
    let member = |fleet| deleted().with(|case| case.fleet = Some(fleet));
    let in_foreground = json!({"metadata": {"finalizers": ["foregroundDeletion", "openstack.c5c3.io/remote-children"]}});
    for (case, expected) in [
        (
            member(Ok(FleetState::Present)),
            &*format!("{DELETE_ALL} | remove finalizer"),
        ),
        (member(Ok(FleetState::Missing)), "rescue"),
        (overdue(member(Ok(FleetState::Missing))), "rescue"),
        (member(Ok(FleetState::LeavingItsMembers)), "rescue"),
        (
            member(Ok(FleetState::LeavingItsMembers)).patched(in_foreground),
            "",
        ),
        (member(Err(ApiError::no_answer(""))), ""),
    ] {
        assert_eq!(case.actions(), expected);
    }
}

#[test]
fn without_a_status_only_a_welcome_horizon_may_have_left_something_behind() {
    let unreported = || {
        Case::new(json!({}))
            .patched(json!({"metadata": {"finalizers": ["openstack.c5c3.io/remote-children"]}}))
            .deleted()
    };
    for (case, is_namespace_allowed, is_recorded) in [
        (unreported(), true, true),
        (unreported(), false, false),
        (deleted(), false, true),
    ] {
        let case = overdue(case).with(|case| {
            (case.link, case.is_namespace_allowed) = (Link::Down, is_namespace_allowed);
        });
        assert_eq!(case.actions() != "remove finalizer", is_recorded);
    }
}
