//! What a reconcile does when somebody else wants the children too.

use std::time::Duration;

use serde_json::json;

use super::case::Case;
use crate::{
    api::conditions::CONTESTED,
    dashboard::live::{HUB_SUCCESSOR, HUB_TERM},
    meta::{APPLIED_HASH, kinds},
    registry::hub::succession::State,
};

fn in_term(term: i64) -> Case {
    Case::serving(json!({})).with(|case| case.hub.identity.term = term)
}

fn marked(case: Case, mark: &str) -> Case {
    case.tampered(
        kinds::SERVICE,
        json!({"metadata": {"annotations": {HUB_TERM: mark}}}),
    )
}

fn contested(case: &Case) -> String {
    let status = case.clone().reported(&[]).status();
    let condition = status.conditions.get(CONTESTED);
    condition.map_or(String::new(), |it| format!("{} {}", it.status, it.reason))
}

#[test]
fn the_older_of_two_hubs_writes_nothing_to_the_children() {
    let mark = in_term(7).hub.identity.mark().unwrap().to_string();
    let edit = |case: Case| case.edited(json!({"deployment": {"replicas": 4}}));
    let yielded = || in_term(0).with(|case| case.hub.identity.superseded_by = 7);
    let (older, newer) = ("True SupersededByNewerHub", "False TookOver");
    for (case, actions, condition) in [
        (in_term(0), "", ""),
        (in_term(7), "mark Service", newer),
        (marked(in_term(7), &mark), "", newer),
        (marked(in_term(8), &mark), "mark Service", newer),
        (edit(in_term(7)), "mark Service | Update Deployment", newer),
        (edit(marked(in_term(0), &mark)), "yield to 7", older),
        (edit(marked(in_term(0), "7-forged")), "", older),
        (marked(in_term(7), "7-z"), "", older),
        (marked(in_term(7), "7-"), "mark Service", newer),
        (edit(yielded()), "", older),
        (yielded().without(kinds::DEPLOYMENT), "", older),
    ] {
        assert_eq!((&*case.actions(), &*contested(&case)), (actions, condition));
    }
    for case in [marked(in_term(0), &mark), yielded()] {
        assert_eq!(
            case.deleted().actions(),
            "announce RemoteChildrenKept | remove finalizer"
        );
    }
    let written = edit(in_term(7)).manifest(kinds::DEPLOYMENT);
    assert_eq!(written["metadata"]["annotations"][HUB_TERM], mark);
}

#[test]
fn a_restored_hub_writes_nothing_while_the_older_one_may_run_and_that_one_objects() {
    let restored = |state| {
        in_term(7)
            .with(|case| case.hub.identity.state = state)
            .without(kinds::DEPLOYMENT)
    };
    let own = in_term(7).hub.identity.mark().unwrap().to_string();
    let asked = |case: Case, mark: &str| {
        case.tampered(
            kinds::SERVICE,
            json!({"metadata": {"annotations": {HUB_SUCCESSOR: mark}}}),
        )
    };
    let given_an_id = || in_term(0).with(|case| case.hub.is_stored = false);
    for (case, actions, condition) in [
        (restored(State::Waiting), "", "True WaitingForOlderHub"),
        (restored(State::Passive), "", "True OlderHubRunning"),
        (
            asked(restored(State::Passive), "9-a"),
            "",
            "True OlderHubRunning",
        ),
        (given_an_id(), "store identity", "True WaitingForOlderHub"),
        (asked(in_term(0), "9-a"), "object to 9-a", ""),
        (
            asked(in_term(0).edited(json!({"suspend": true})), "9-a"),
            "object to 9-a",
            "",
        ),
        (asked(in_term(7), &own), "mark Service", "False TookOver"),
    ] {
        assert_eq!((&*case.actions(), &*contested(&case)), (actions, condition));
    }
    for (case, actions) in [
        (restored(State::Waiting), ""),
        (given_an_id(), "store identity"),
        (
            restored(State::Passive),
            "announce RemoteChildrenKept | remove finalizer",
        ),
    ] {
        assert_eq!(case.deleted().actions(), actions);
    }
}

#[test]
fn a_hub_stores_its_id_only_before_it_writes_a_child() {
    let unstored = |case: Case| case.with(|case| case.hub.is_stored = false);
    let restored = in_term(0).with(|case| case.hub.identity.id = "another".into());
    assert_eq!(unstored(restored).actions(), "");
    let first = unstored(Case::new(json!({}))).actions();
    assert!(
        first.starts_with("add finalizer, store identity |"),
        "{first}"
    );
}

#[test]
fn a_write_that_is_undone_again_and_again_waits_but_an_edit_does_not() {
    let overwritten = json!({"metadata": {"annotations": {APPLIED_HASH: "another"}}});
    let undone = |times| {
        in_term(0)
            .tampered(kinds::DEPLOYMENT, overwritten.clone())
            .undone(times)
    };
    let later = |seconds| undone(10).with(|case| case.now += seconds);
    let (update, conflict) = ("Update Deployment", "True WritersConflict");
    for (case, actions, condition) in [
        (undone(4), update, ""),
        (undone(9), update, conflict),
        (undone(10), "", conflict),
        (in_term(7).undone(10), "", conflict),
        (later(5), update, conflict),
        (later(600), update, ""),
        (
            undone(10).edited(json!({"deployment": {"replicas": 4}})),
            update,
            conflict,
        ),
        (
            in_term(0).without(kinds::DEPLOYMENT).undone(10),
            "",
            conflict,
        ),
    ] {
        assert_eq!((&*case.actions(), &*contested(&case)), (actions, condition));
    }
    assert_eq!(undone(10).plan().recheck, Some(Duration::from_secs(5)));
}
