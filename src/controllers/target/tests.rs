//! Table tests of `plan` and `status`.

use std::{sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{
    apply::Outcome,
    observed::{Connected, Observed, Reachability, Registration},
    plan::{Plan, TargetWrite, Work, plan},
    status::status,
};
use crate::{
    api::{Finding, Reason},
    client::Validity,
    fixtures::object,
    meta::{ApiError, ErrorKind},
    registry::{
        NameClaim, Namespaces, StoredTarget,
        registration::{
            access::Review,
            labelling::{LABEL_SOURCES, REPORTED_VERSION},
            origin::{HOLDER, Origin},
            registered::Scheduling,
        },
    },
};

fn second(count: i64) -> Timestamp {
    Timestamp::from_second(count).unwrap()
}

/// A joined cluster whose report is current, a second into a token of 300, but for `change`.
fn observed(change: impl FnOnce(&mut Observed)) -> Observed {
    let granted = json!({"type": "PermissionsGranted", "status": "True", "reason": "Complete", "message": "", "lastTransitionTime": second(0).to_string()});
    let stored = json!({"metadata": {"uid": "uid", "annotations": {HOLDER: "secret/ns/edge", REPORTED_VERSION: "1", LABEL_SOURCES: r#"{"own":[],"registration":{}}"#}}, "status": {"conditions": [granted]}});
    let mut observed = Observed {
        now: second(1),
        unclaimed: None,
        registration: Some(Registration {
            meta: object(&json!({"metadata": {"name": "edge", "resourceVersion": "1"}})).meta,
            origin: Origin::parse("secret/ns/edge").unwrap(),
            name_claim: NameClaim::Holder,
            scheduling: Scheduling::Open,
            notice: None,
            validity: Some(Validity {
                from: second(0),
                until: second(300),
            }),
            is_joined: true,
            namespaces: Namespaces::All,
            allowed: None,
        }),
        stored: Ok(Some(Arc::new(StoredTarget::of(&object(&stored))))),
        cluster: Reachability::Connected(Connected {
            id: "id".into(),
            version: "v1.34.0".into(),
            optional_kinds: Vec::new(),
            throttled: Vec::new(),
        }),
        saved: None,
        horizons: 0,
        left_behind: Vec::new(),
        since_review: Duration::ZERO,
        since_renewal: None,
    };
    change(&mut observed);
    observed
}

fn with_a_month_s_token(age: i64) -> Observed {
    observed(|it| {
        let validity = it.registration.as_mut().unwrap().validity.as_mut().unwrap();
        (it.now, validity.until) = (second(age), second(30 * 86_400));
    })
}

fn unreachable() -> Reachability {
    Reachability::Unavailable(Finding::no(Reason::Unreachable, ""))
}

fn describe(plan: &Plan) -> String {
    let Plan::Report(work) = plan else {
        return format!("{plan:?}");
    };
    let parts = [
        (work.renew_token, "renew"),
        (work.review_permissions, "review"),
        (
            matches!(work.target, Some(TargetWrite::Create(_))),
            "create",
        ),
        (matches!(work.target, Some(TargetWrite::Patch(_))), "patch"),
        (work.copy.is_some(), "copy"),
    ];
    let due = parts.iter().filter(|(is_due, _)| *is_due);
    due.map(|(_, name)| *name).collect::<Vec<_>>().join(" ")
}

fn label(observed: &mut Observed) {
    let stored = observed.stored.as_mut().unwrap().as_mut().unwrap();
    let labels = &mut Arc::get_mut(stored).unwrap().meta.labels;
    labels.insert("ring".into(), "canary".into());
}

#[test]
fn work_is_done_only_when_it_is_due() {
    let forbidden = ApiError::new(ErrorKind::Forbidden, "");
    for (observed, expected) in [
        (observed(|_| {}), ""),
        (observed(|it| it.cluster = Reachability::Pending), "Nothing"),
        (
            observed(|it| it.registration = None),
            r#"Delete { version: "" }"#,
        ),
        (
            observed(|it| {
                it.registration = None;
                label(it);
            }),
            "ReportUnregistered",
        ),
        (observed(label), "patch copy"),
        (observed(|it| it.stored = Ok(None)), "review create"),
        (
            observed(|it| it.registration.as_mut().unwrap().meta.resource_version = "2".into()),
            "review patch",
        ),
        (observed(|it| it.since_review = Duration::from_mins(9)), ""),
        (
            observed(|it| it.since_review = Duration::from_mins(10)),
            "review",
        ),
        (observed(|it| it.now = second(100)), "renew"),
        (with_a_month_s_token(86_399), ""),
        (with_a_month_s_token(86_400), "renew"),
        (
            observed(|it| {
                (it.now, it.since_renewal) = (second(100), Some(Duration::from_secs(59)));
            }),
            "",
        ),
        (observed(|it| it.now = second(-60)), ""),
        (observed(|it| it.now = second(-3 * 3600)), "renew"),
        (
            observed(|it| (it.now, it.stored) = (second(100), Err(forbidden))),
            "renew",
        ),
        (
            observed(|it| (it.now, it.cluster) = (second(100), unreachable())),
            "",
        ),
    ] {
        assert_eq!(describe(&plan(&observed)), expected);
    }
}

#[test]
fn an_inventory_is_never_written_and_gets_a_name_only_if_no_dashboard_would_move() {
    for (name_claim, horizons, is_reached, holder) in [
        (NameClaim::Contender, 1, true, "argocd/ns/edge"),
        (NameClaim::Contender, 0, false, "argocd/ns/edge"),
        (NameClaim::Contender, 1, false, "secret/ns/edge"),
        (NameClaim::Placeholder, 0, false, "secret/ns/edge"),
        (NameClaim::Holder, 1, false, "argocd/ns/edge"),
    ] {
        let observed = observed(|it| {
            label(it);
            let registration = it.registration.as_mut().unwrap();
            registration.origin = Origin::parse("argocd/ns/edge").unwrap();
            registration.name_claim = name_claim;
            it.horizons = horizons;
            if !is_reached {
                it.cluster = unreachable();
            }
        });
        let Plan::Report(Work {
            target: Some(TargetWrite::Patch(patch)),
            copy: None,
            ..
        }) = plan(&observed)
        else {
            panic!("{:?}", plan(&observed));
        };
        assert_eq!(patch["metadata"]["annotations"][HOLDER], holder);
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
