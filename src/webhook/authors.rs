//! Keeps the names of those who edit a fleet that has a wave with `requireSecondPerson`.

use serde_json::Value;

use crate::{
    api::{
        FleetSpec, FleetStatus,
        fleet::{
            Wave,
            second_person::{AUTHORS, Authors},
        },
    },
    meta::Object,
};

/// The fleet's authors once `user` has written it. `None` if nothing depends on them. What the request
/// itself says of authors can only make the gate stricter.
pub fn after(old: Option<&Object>, new: &Object, user: &str) -> Option<Authors> {
    let Some(old) = old else {
        let mut authors = Authors {
            // A fleet that brings the annotation along has been restored.
            has_unknown: new.meta.annotation(AUTHORS).is_some(),
            generation: 1,
            ..Authors::default()
        };
        authors.add(user);
        return needs_second_person(new).then_some(authors);
    };
    let status: FleetStatus = old.status().unwrap_or_default();
    if !needs_second_person(new) && !needs_second_person(old) && status.protected_members.is_none()
    {
        return None;
    }
    let mut authors = Authors::of(&old.meta.annotations, old.meta.generation);
    if without_controls(old) != without_controls(new) {
        if is_settled(&status, old.meta.generation) {
            authors = Authors::default();
        }
        authors.add(user);
    }
    let is_same_spec = old.spec::<Value>().ok() == new.spec().ok();
    authors.generation = old.meta.generation + i64::from(!is_same_spec);
    Some(authors)
}

fn needs_second_person(fleet: &Object) -> bool {
    let spec = fleet.spec::<FleetSpec>();
    spec.is_ok_and(|spec| spec.rollout.waves.iter().any(Wave::needs_second_person))
}

/// Whoever pauses a rollout or holds a cluster has made no change, and may still approve it.
fn without_controls(fleet: &Object) -> Value {
    let mut spec: Value = fleet.spec().unwrap_or_default();
    if let Some(rollout) = spec.get_mut("rollout").and_then(Value::as_object_mut) {
        rollout.remove("paused");
        rollout.remove("heldClusters");
    }
    spec
}

/// Every earlier edit has had the approvals that it needed.
fn is_settled(status: &FleetStatus, generation: i64) -> bool {
    status.observed_generation == Some(generation)
        && status.has_finished()
        && status.pending_approvals.is_empty()
        && status.pending_lift.is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{merged, object, yaml};

    const FLEET: &str = r#"
metadata: {generation: 4, annotations: {horizon.c5c3.io/authors: '{"names": ["alice"], "generation": 4}'}}
spec:
  clusterSelector: {}
  template: {spec: {}}
  rollout: {waves: [{name: prod, clusterSelector: {}, requireSecondPerson: true}]}
status: {observedGeneration: 4, revision: new, lastGood: {name: old}}
"#;
    const EDIT: &str = "{spec: {template: {spec: {a: 1}}}}";
    const FINISHED: &str = "{status: {lastGood: {name: new}}}";
    const PLAIN: &str = "{spec: {rollout: {waves: []}}}";

    fn shown(authors: Option<Authors>) -> String {
        authors.map_or("none".into(), |it| {
            let unknown = if it.has_unknown { " and ?" } else { "" };
            format!("{}{unknown} at {}", it.listed(), it.generation)
        })
    }

    #[test]
    fn an_editor_stays_an_author_until_the_rollout_has_finished() {
        for (case, before, edit, expected) in [
            ("an edit on top", "{}", EDIT, "alice, bob at 5"),
            ("after the end", FINISHED, EDIT, "bob at 5"),
            (
                "an end that is not about her edit",
                "{status: {lastGood: {name: new}, observedGeneration: 3}}",
                EDIT,
                "alice, bob at 5",
            ),
            (
                "an end with an approval left",
                "{status: {lastGood: {name: new}, pendingApprovals: [{wave: prod, token: t, members: 1}]}}",
                EDIT,
                "alice, bob at 5",
            ),
            (
                "a pause",
                FINISHED,
                "{spec: {rollout: {paused: true}}}",
                "alice at 5",
            ),
            (
                "a hold",
                "{}",
                "{spec: {rollout: {heldClusters: [a]}}}",
                "alice at 5",
            ),
            ("the gate is taken out", "{}", PLAIN, "alice, bob at 5"),
            (
                "the annotation is wiped",
                "{}",
                "{metadata: {annotations: null}}",
                "alice at 4",
            ),
            (
                "an edit was missed",
                "{metadata: {generation: 5}}",
                EDIT,
                "alice, bob and ? at 6",
            ),
            ("a fleet without the gate", PLAIN, EDIT, "none"),
            (
                "one whose members are still protected",
                "{spec: {rollout: {waves: []}}, status: {protectedMembers: 1}}",
                EDIT,
                "alice, bob at 5",
            ),
        ] {
            let old = merged(yaml(FLEET), yaml(before));
            let new = merged(old.clone(), yaml(edit));
            let authors = after(Some(&object(&old)), &object(&new), "bob");
            assert_eq!(shown(authors), expected, "{case}");
        }
    }

    #[test]
    fn a_new_fleet_is_its_creator_s_unless_it_is_restored() {
        for (patch, expected) in [
            ("{metadata: {annotations: null}}", "bob at 1"),
            ("{}", "bob and ? at 1"),
            (PLAIN, "none"),
        ] {
            let new = object(&merged(yaml(FLEET), yaml(patch)));
            assert_eq!(shown(after(None, &new, "bob")), expected, "{patch}");
        }
    }
}
