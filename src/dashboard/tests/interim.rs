//! Which of a member's statuses wait for the next, and for how long.

use std::time::Duration;

use serde_json::json;

use super::case::{Case, Link};
use crate::{
    api::{
        self,
        fleet::{soak::LOOK, trial::TRIAL},
    },
    meta::controller_reference,
};

fn member() -> Case {
    let owner = controller_reference(api::FLEET, "fleet", "fleet-uid");
    Case::serving(json!({})).patched(json!({"metadata": {"ownerReferences": [owner]}}))
}

fn rolling(case: Case) -> Case {
    let edit = json!({"image": {"tag": "next"}});
    case.edited(edit).applied().with_pods(4, 1, 3)
}

fn after(case: Case, seconds: u64) -> Case {
    case.with(|it| it.unwritten_for = Duration::from_secs(seconds))
}

fn annotated(case: Case, name: &str, value: &str) -> Case {
    case.patched(json!({"metadata": {"annotations": {name: value}}}))
}

#[test]
fn only_a_member_s_status_without_news_waits_and_only_for_three_seconds() {
    let reported = || after(after(rolling(member()), 3).reported(&[]), 0);
    let unchecked = |case: Case| case.with_pods(3, 3, 3).with(|it| it.pod_report = None);
    let on_trial = annotated(
        rolling(member()),
        TRIAL,
        r#"{"maxErrorPercent": 10, "minRequests": 20}"#,
    );
    for (name, case, wait) in [
        ("its pods are starting", rolling(member()), Some(3)),
        ("later", after(rolling(member()), 2), Some(1)),
        ("at the limit", after(rolling(member()), 3), None),
        ("one more is ready", reported().with_pods(4, 2, 4), Some(3)),
        ("a check is awaited", unchecked(reported()), Some(3)),
        ("it has arrived", reported().with_pods(3, 3, 3), None),
        ("it is no member", rolling(Case::serving(json!({}))), None),
        ("it was healthy", member().with_pods(4, 1, 3), None),
        ("it is down", rolling(member()).with_pods(3, 3, 0), None),
        (
            "its cluster is away",
            rolling(member()).with(|it| it.link = Link::Down),
            None,
        ),
        (
            "the fleet has asked for a look",
            annotated(rolling(member()), LOOK, "1").with(|it| it.has_looked = true),
            None,
        ),
        (
            "it has the traffic from before the change",
            on_trial.with(|it| it.traffic_before = Some(Vec::new())),
            None,
        ),
    ] {
        let report = case.report(&[]);
        let found = match report.status {
            Some(_) => None,
            None => Some(report.recheck.expect(name).as_secs()),
        };
        assert_eq!(found, wait, "{name}");
    }
}
