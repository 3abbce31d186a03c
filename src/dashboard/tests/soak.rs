//! What counts as time that was watched.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::case::Case;
use crate::{
    api::{
        conditions::LOGIN_WORKS,
        fleet::soak::{LOOK, SOAK, SoakRequest},
    },
    dashboard::soak::{self, Findings, Soak},
};

/// Plays reconciles, each as "second:what", and gives the seconds with which the soak has ended.
fn watched(request: &SoakRequest, passes: &str) -> Option<u32> {
    let healthy = Case::serving(json!({}));
    let broken = healthy.clone().with_pods(3, 3, 0).reported(&[]).status();
    let (horizon, mut status) = (healthy.stored(), healthy.status());
    let (mut soak, mut available_since, mut job) = (None::<Soak>, "first", None);
    for pass in passes.split_whitespace() {
        let (second, what) = pass.split_once(':').unwrap();
        match what {
            "flapped" => available_since = "second",
            "job-a" | "job-b" => job = Some(what),
            "logged-in" => {
                let result = json!({
                    "time": "2026-01-01T00:00:00Z", "reason": "LoggedIn", "message": "",
                    "jobUID": job.take(), "podsHash": "", "credentialsHash": "", "generation": 1,
                });
                status.last_login_check = serde_json::from_value(result).unwrap();
            }
            _ => {}
        }
        let found = Findings {
            status: match what {
                "reconnecting" => None,
                "broken" => Some(&broken),
                _ => Some(&status),
            },
            has_looked: ["look", "flapped"].contains(&what),
            available_since: Some(available_since),
            login_job: job,
            uptime: Duration::from_secs(second.parse().unwrap()),
            now: Timestamp::UNIX_EPOCH,
        };
        soak = soak::advance(&horizon, request, soak.as_ref(), &found);
    }
    soak?.status().watched_seconds
}

#[test]
fn a_soak_is_a_chain_of_looks_that_ends_with_one() {
    // A look is due every second, and one second more still counts.
    let request = SoakRequest {
        seconds: 4,
        checks: Vec::new(),
    };
    for (passes, expected) in [
        ("0:pass 2:look 4:look", Some(4)),
        ("0:pass 2:look 3:look", None),
        ("0:pass 2:look 4:pass 5:pass", None),
        ("0:pass 2:look 4:look 900:pass", Some(4)),
        ("0:pass 2:look 4:look 5:broken", None),
        ("0:pass 2:look 3:broken 3:pass 5:look", None),
        ("0:pass 2:look 4:flapped", None),
        ("0:pass 10:look", None),
        ("0:pass 10:look 20:look", Some(4)),
        ("0:pass 2:look 20:look", None),
        ("0:pass 2:look 3:reconnecting 4:look", None),
        ("0:pass 2:look 3:reconnecting 4:look 6:look", Some(4)),
    ] {
        assert_eq!(watched(&request, passes), expected, "{passes}");
    }
}

#[test]
fn a_soak_that_needs_a_login_ends_with_a_check_that_began_after_its_time() {
    let request = SoakRequest {
        seconds: 2,
        checks: vec![LOGIN_WORKS.into()],
    };
    for (passes, expected) in [
        ("0:job-a 0:logged-in 2:look", None),
        ("0:job-a 2:look 3:logged-in", None),
        ("0:job-a 0:logged-in 2:look 2:job-b 3:logged-in", Some(2)),
    ] {
        assert_eq!(watched(&request, passes), expected, "{passes}");
    }
}

#[test]
fn a_request_is_answered_only_by_a_pass_that_has_looked() {
    let annotations = json!({LOOK: "1", SOAK: r#"{"seconds": 60}"#});
    let asked = Case::serving(json!({})).patched(json!({"metadata": {"annotations": annotations}}));
    let is_due = |case: &Case| soak::is_look_due(&case.stored(), None, Duration::ZERO);

    let unanswered = asked.clone().reported(&[]);
    assert!(is_due(&unanswered) && unanswered.status().soak.is_some());
    let answered = asked.with(|case| case.has_looked = true).reported(&[]);
    assert!(!is_due(&answered));

    let withdrawn = answered.patched(json!({"metadata": {"annotations": null}}));
    let status = withdrawn.report(&[]).status.unwrap();
    assert_eq!((status.last_look, status.soak), (None, None));
}
