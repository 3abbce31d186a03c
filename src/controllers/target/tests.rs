//! Table tests of `plan` and `status`.

use std::{sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{
    apply::Outcome,
    context::StoredTarget,
    observe::{Cluster, Connected, Observed, Registration},
    plan::{Plan, REPORTED_VERSION, Work, plan},
    status::status,
};
use crate::{
    api::{conditions::Finding, reason::Reason},
    clusters::{access::Review, registration::Namespaces},
    fixtures::object,
    k8s::{
        client::{ApiError, ErrorKind},
        credential::Validity,
    },
};

fn second(count: i64) -> Timestamp {
    Timestamp::from_second(count).unwrap()
}

/// A joined cluster whose report is current, a second into a token of 300, but for `change`.
fn observed(change: impl FnOnce(&mut Observed)) -> Observed {
    let granted = json!({"type": "PermissionsGranted", "status": "True", "reason": "Complete", "message": "", "lastTransitionTime": second(0).to_string()});
    let stored = json!({"metadata": {"uid": "uid", "annotations": {REPORTED_VERSION: "1"}}, "status": {"conditions": [granted]}});
    let mut observed = Observed {
        now: second(1),
        registration: Some(Registration {
            meta: object(&json!({"metadata": {"name": "edge", "resourceVersion": "1"}})).meta,
            validity: Some(Validity {
                from: second(0),
                until: second(300),
            }),
            is_joined: true,
            namespaces: Namespaces::All,
        }),
        stored: Ok(Some(Arc::new(StoredTarget::of(&object(&stored))))),
        cluster: Cluster::Connected(Connected {
            id: "id".into(),
            version: "v1.34.0".into(),
            optional_kinds: Vec::new(),
        }),
        horizons: 0,
        left_behind: Vec::new(),
        since_review: Duration::ZERO,
    };
    change(&mut observed);
    observed
}

fn unreachable() -> Cluster {
    Cluster::Unavailable(Finding::no(Reason::Unreachable, ""))
}

#[test]
fn work_is_done_only_when_it_is_due() {
    let renew = || {
        Plan::Report(Work {
            renew_token: true,
            ..Work::default()
        })
    };
    let review = |write_metadata| {
        Plan::Report(Work {
            review_permissions: true,
            write_metadata,
            ..Work::default()
        })
    };
    let rest = || Plan::Report(Work::default());
    let forbidden = ApiError::new(ErrorKind::Forbidden, "");
    for (observed, expected) in [
        (observed(|_| {}), rest()),
        (observed(|it| it.cluster = Cluster::Pending), Plan::Nothing),
        (
            observed(|it| it.registration = None),
            Plan::Delete { uid: "uid".into() },
        ),
        (observed(|it| it.stored = Ok(None)), review(true)),
        (
            observed(|it| it.registration.as_mut().unwrap().meta.resource_version = "2".into()),
            review(true),
        ),
        (
            observed(|it| it.since_review = Duration::from_mins(9)),
            rest(),
        ),
        (
            observed(|it| it.since_review = Duration::from_mins(10)),
            review(false),
        ),
        (observed(|it| it.now = second(100)), renew()),
        (
            observed(|it| (it.now, it.stored) = (second(100), Err(forbidden))),
            renew(),
        ),
        (
            observed(|it| (it.now, it.cluster) = (second(100), unreachable())),
            rest(),
        ),
    ] {
        assert_eq!(plan(&observed), expected);
    }
}

#[test]
fn each_outcome_has_its_reason() {
    let lacking = |blocks| Outcome {
        review: Some(Ok(Review {
            missing: vec!["a verb".into()],
            blocks,
        })),
        ..Outcome::default()
    };
    let refused = || ApiError::new(ErrorKind::Forbidden, "");
    for (observed, outcome, expected) in [
        (
            observed(|_| {}),
            Outcome::default(),
            "Complete Connected RenewedOnSchedule",
        ),
        (
            observed(|_| {}),
            lacking(false),
            "Partial Connected RenewedOnSchedule",
        ),
        (
            observed(|_| {}),
            lacking(true),
            "Insufficient MissingPermissions RenewedOnSchedule",
        ),
        (
            observed(|_| {}),
            Outcome {
                review: Some(Err(refused())),
                renewal: Some(Err(refused())),
                uid: None,
            },
            "ReviewFailed Connected RenewalFailed",
        ),
        (
            observed(|it| it.cluster = unreachable()),
            Outcome::default(),
            "Complete Unreachable",
        ),
    ] {
        let status = status(&observed, observed.registration.as_ref().unwrap(), &outcome);
        let reasons: Vec<_> = status
            .conditions
            .0
            .iter()
            .map(|it| it.reason.as_str())
            .collect();
        assert_eq!(reasons.join(" "), expected);
    }
}
