//! When the login check runs, and what `LoginWorks` says.

use serde_json::{Value, json};

use super::case::Case;
use crate::{
    api::{
        conditions::{LOGIN_WORKS, READY},
        fleet::soak::LOOK,
    },
    meta::{ApiError, ErrorKind, kinds},
};

const OTHER_PASSWORD: &[(&str, &str)] = &[("username", "probe"), ("password", "another")];

/// Its pods are up, and no check has started.
fn unchecked() -> Case {
    Case::serving(json!({"loginCheck": {"credentialsSecretRef": {"name": "probe"}}}))
}

fn running() -> Case {
    unchecked().applied()
}

fn with_container(case: Case, state: Value) -> Case {
    let status = json!({"containerStatuses": [{"name": "login-check", "state": state}]});
    case.with(|case| case.login_pod = Ok(Some(status)))
}

fn ended(reason: &str) -> Case {
    let result = json!({"reason": reason, "message": "in words", "milliseconds": 7});
    with_container(
        running(),
        json!({"terminated": {"exitCode": 0, "message": result.to_string()}}),
    )
}

/// The result is in the status, and the Job has gone.
fn checked(reason: &str) -> Case {
    let case = ended(reason).reported(&[]).without(kinds::JOB);
    case.with(|case| case.login_pod = Ok(None))
}

fn with_job(case: Case, condition: &str) -> Case {
    let conditions = json!([{"type": condition, "status": "True"}]);
    case.tampered(kinds::JOB, json!({"status": {"conditions": conditions}}))
}

fn later(case: Case, seconds: i64) -> Case {
    case.with(|case| case.now += seconds)
}

/// New pods without an edit of the Horizon, as after `kubectl rollout restart`.
fn restarted(case: Case) -> Case {
    let revision = json!({"annotations": {"deployment.kubernetes.io/revision": "2"}});
    case.tampered(kinds::DEPLOYMENT, json!({"metadata": revision}))
}

fn login_works(case: Case) -> String {
    let conditions = case.reported(&[]).status().conditions;
    conditions
        .get(LOGIN_WORKS)
        .map_or("absent".into(), |it| format!("{} {}", it.status, it.reason))
}

#[test]
fn a_check_starts_for_new_pods_after_an_edit_and_at_the_interval() {
    let (good, broken) = (|| checked("LoggedIn"), || checked("PageFailed"));
    let other_pages = json!({"loginCheck": {"pages": ["/identity/"]}});
    for (index, (case, expected)) in [
        (unchecked(), "Create Job"),
        (unchecked().with_pods(3, 3, 0), ""),
        (unchecked().with_pods(4, 3, 4), ""),
        (
            unchecked().with(|case| case.credentials = None),
            "prune Secret",
        ),
        (
            unchecked().unlisted(kinds::JOB, Some(ErrorKind::Forbidden)),
            "",
        ),
        (running(), ""),
        (ended("LoggedIn"), ""),
        (ended("LoggedIn").reported(&[]), "delete Job"),
        (later(good(), 290), ""),
        (later(good(), 300), "Create Job"),
        (later(broken(), 50), ""),
        (later(broken(), 60), "Create Job"),
        (restarted(good()), "Create Job"),
        (good().edited(other_pages), "Create Job"),
        (
            good().edited(json!({"image": {"tag": "next"}})),
            "Create ConfigMap | Update Deployment",
        ),
        (
            running().edited(json!({"loginCheck": null})),
            "delete Job | prune Secret",
        ),
        (later(good(), 300).edited(json!({"suspend": true})), ""),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(case.actions(), expected, "case {index}");
    }
}

#[test]
fn a_fleet_s_look_includes_a_new_check_if_a_login_has_failed_a_while_ago() {
    for (reason, seconds, is_tried_again) in [
        ("KeystoneUnreachable", 10, false),
        ("KeystoneUnreachable", 20, true),
        ("CredentialsRefused", 20, false),
        ("LoggedIn", 20, false),
    ] {
        let asked = later(checked(reason), seconds)
            .patched(json!({"metadata": {"annotations": {LOOK: "1"}}}))
            .with(|case| case.has_looked = true);
        let has_job = asked.actions() == "Create Job";
        let is_answered = asked.reported(&[]).status().last_look.is_some();
        assert_eq!(
            (has_job, is_answered),
            (is_tried_again, !is_tried_again),
            "{reason}, {seconds} s ago"
        );
    }
}

#[test]
fn the_pass_that_deletes_a_job_knows_when_the_next_is_due() {
    let plan = ended("LoggedIn").reported(&[]).plan();
    assert_eq!(plan.recheck.unwrap().as_secs(), 299);
}

#[test]
fn a_refused_password_waits_for_an_edit_or_an_hour() {
    let unread = || {
        with_job(running(), "Complete")
            .reported(&[])
            .without(kinds::JOB)
    };
    for refused in [checked("CredentialsRefused"), unread()] {
        for (index, (case, is_tried)) in [
            (later(refused.clone(), 3590), false),
            (restarted(refused.clone()), false),
            (later(refused.clone(), 3600), true),
            (
                refused
                    .clone()
                    .edited(json!({"loginCheck": {"intervalSeconds": 61}})),
                true,
            ),
            (
                refused
                    .clone()
                    .with(|case| case.credentials = Some(OTHER_PASSWORD)),
                true,
            ),
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!(
                case.actions().contains("Create Job"),
                is_tried,
                "case {index}"
            );
        }
    }
}

#[test]
fn the_condition_is_known_only_for_the_pods_and_the_spec_that_were_checked() {
    let good = || checked("LoggedIn");
    let forbidden = || Err(ApiError::new(ErrorKind::Forbidden, "no"));
    let ending = |end: Value| with_container(running(), json!({"terminated": end}));
    for (index, (case, expected)) in [
        (Case::serving(json!({})), "absent"),
        (unchecked(), "Unknown WaitingForCheck"),
        (unchecked().with_pods(3, 3, 0), "Unknown WaitingForPods"),
        (ended("LoggedIn"), "True LoggedIn"),
        (ended("SessionNotKept"), "False SessionNotKept"),
        (ended("AllReady"), "Unknown ResultLost"),
        (
            ending(json!({"exitCode": 137, "reason": "OOMKilled"})),
            "Unknown ResultLost",
        ),
        (
            ending(json!({"exitCode": 128, "reason": "StartError"})),
            "Unknown LoginCheckFailed",
        ),
        (with_job(running(), "Complete"), "Unknown ResultLost"),
        (with_job(running(), "Failed"), "Unknown LoginCheckFailed"),
        (later(good(), 400), "True LoggedIn"),
        (later(good(), 1000), "Unknown WaitingForCheck"),
        (good().with_pods(3, 3, 0), "Unknown WaitingForPods"),
        (restarted(good()), "Unknown WaitingForCheck"),
        (restarted(ended("LoggedIn")), "Unknown WaitingForCheck"),
        (
            good().edited(json!({"image": {"tag": "next"}})),
            "Unknown WaitingForPods",
        ),
        (
            good().edited(json!({"deployment": {"replicas": 3}})),
            "Unknown WaitingForCheck",
        ),
        (
            good().with(|case| case.credentials = Some(OTHER_PASSWORD)),
            "Unknown WaitingForCheck",
        ),
        (
            good().with(|case| case.credentials = None),
            "Unknown WaitingForReference",
        ),
        (
            good().unlisted(kinds::JOB, Some(ErrorKind::Forbidden)),
            "Unknown MissingPermissions",
        ),
        (
            running().with(|case| case.login_pod = forbidden()),
            "Unknown MissingPermissions",
        ),
        (good().edited(json!({"suspend": true})), "Unknown Suspended"),
        (good().edited(json!({"loginCheck": null})), "absent"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(login_works(case), expected, "case {index}");
    }
}

#[test]
fn the_dashboard_neither_restarts_nor_waits_for_its_check() {
    let check = json!({"loginCheck": {"credentialsSecretRef": {"name": "probe"}}});
    let added = Case::serving(json!({})).edited(check);
    assert_eq!(added.actions(), "Create Secret, Create Job");
    for case in [
        added.with(|case| case.credentials = None),
        checked("CredentialsRefused"),
    ] {
        assert!(case.reported(&[]).status().conditions.is_true(READY));
    }
}

#[test]
fn the_password_is_in_neither_the_job_nor_the_status() {
    let (job, status) = (
        unchecked().manifest(kinds::JOB),
        json!(checked("LoggedIn").status()),
    );
    assert_eq!(status["lastLoginCheck"]["durationMilliseconds"], 7);
    assert_eq!(job["spec"]["backoffLimit"], 0);
    assert!(!format!("{job}{status}").contains("hunter2"));
}

#[test]
fn the_hub_s_credentials_never_stand_in_for_a_target_s_own() {
    let check = json!({"loginCheck": {"credentialsSecretRef": {"name": "probe"}}});
    let case = Case::serving(json!({}))
        .edited(check)
        .patched(json!({"status": {"heldByTarget": ["Secret/probe"]}}));
    assert_eq!(case.actions(), "");
    assert_eq!(login_works(case), "Unknown WaitingForReference");
}

#[test]
fn a_job_that_is_deleted_unread_may_have_sent_a_bad_password() {
    let seen = running().report(&[]).login_job;
    let deleted = running()
        .without(kinds::JOB)
        .with(|case| case.login_job = seen);
    assert_eq!(deleted.actions(), "");
    assert_eq!(login_works(deleted.clone()), "Unknown ResultLost");
    assert_eq!(later(deleted.clone().reported(&[]), 3000).actions(), "");
    assert_eq!(later(deleted.reported(&[]), 3600).actions(), "Create Job");
}
