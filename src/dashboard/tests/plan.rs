//! What a reconcile writes, and in which order.

use serde_json::{Value, json};

use super::case::{Case, HUB_ID, Link, Place, existing};
use crate::{
    api::API_VERSION,
    dashboard::{
        live::{self, rollout::Rollout},
        observed::StoreState,
        ownership::Owner,
        plan::{pruning, tasks::Action},
    },
    fixtures::object,
    meta::{APPLIED_HASH, ApiError, ErrorKind, Key, kinds},
    registry::{HubIdentity, hub::identity_store::Current},
    render::labels,
};

fn plain() -> Case {
    Case::serving(json!({}))
}

fn autoscaling() -> Value {
    json!({"autoscaling": {"minReplicas": 2, "maxReplicas": 9, "targetCPUUtilization": 50}})
}

fn policy() -> Value {
    json!({"networkPolicy": {"ingress": [{"namespaceSelector": {}}]}})
}

/// With these entries of `managedFields` in place of ours.
fn managed_by(entries: Value) -> Value {
    json!({"metadata": {"managedFields": entries}})
}

fn ours_without_spec() -> Value {
    json!({"manager": "horizon-operator", "operation": "Apply", "fieldsV1": {"f:metadata": {"f:labels": {}, "f:annotations": {}}}})
}

#[track_caller]
fn assert_actions<const N: usize>(table: [(&str, Case, &str); N]) {
    for (name, case, expected) in table {
        assert_eq!(case.actions(), expected, "{name}");
    }
}

#[test]
fn children_are_made_in_the_order_of_their_phases() {
    let exposed = json!({"gateway": {"hostname": "h", "parentRef": {"name": "g"}}, "ingress": {"hostname": "h"}});
    assert_actions([
        (
            "on a target",
            Case::new(json!({})),
            "add finalizer | Create Secret | Create ConfigMap | Create Deployment | \
             Create Service, Create PodDisruptionBudget",
        ),
        (
            "on the hub",
            Case::new(json!({"targetClusterRef": null})),
            "Create ConfigMap | Create Deployment | Create Service, Create PodDisruptionBudget",
        ),
        (
            "with optional children",
            Case::new(policy())
                .edited(autoscaling())
                .edited(exposed)
                .with(|case| case.place = Place::Target),
            "add finalizer | Create ConfigMap | Create NetworkPolicy | Create Deployment | \
             Create Service, Create PodDisruptionBudget, Create HorizontalPodAutoscaler | \
             Create HTTPRoute, Create Ingress",
        ),
    ]);
}

#[test]
fn only_what_differs_is_written() {
    let by_hand = json!({"manager": "kubectl", "operation": "Update", "fieldsV1": {"f:spec": {}}});
    let by_hpa = json!({"manager": "hpa", "operation": "Update", "subresource": "scale", "fieldsV1": {"f:spec": {}}});
    let edited_by = |other| {
        plain().tampered(
            kinds::DEPLOYMENT,
            managed_by(json!([ours_without_spec(), other])),
        )
    };
    let theirs = json!([{"manager": "cobaltcore-operator", "operation": "Apply", "fieldsV1": {}}]);
    let more_pods = json!({"deployment": {"replicas": 4}});
    assert_actions([
        ("settled", plain(), ""),
        (
            "a missing default store",
            plain()
                .edited(more_pods.clone())
                .with(|case| case.store = Some(StoreState::Missing)),
            "Update Deployment",
        ),
        (
            "more pods",
            plain().edited(more_pods.clone()),
            "Update Deployment",
        ),
        (
            "a setting",
            plain().edited(json!({"extraConfig": {"A": 1}})),
            "Create ConfigMap | Update Deployment",
        ),
        (
            "a new key",
            plain().with(|case| case.value = "new"),
            "Update Secret or recreate | Update Deployment",
        ),
        (
            "a lost child",
            plain().without(kinds::PDB),
            "Create PodDisruptionBudget",
        ),
        ("scaled by hand", edited_by(by_hpa), "Repair Deployment"),
        (
            "edited by hand",
            edited_by(by_hand.clone()),
            "Repair Deployment or take over",
        ),
        (
            "edited by hand, and a new spec",
            edited_by(by_hand).edited(more_pods),
            "Update Deployment or take over",
        ),
        (
            "CobaltCore's",
            plain().tampered(kinds::SERVICE, managed_by(theirs)),
            "take over Service",
        ),
        (
            "another selector",
            plain().tampered(
                kinds::DEPLOYMENT,
                json!({"spec": {"selector": {"matchLabels": {"a": "b"}}}}),
            ),
            "delete Deployment, Create Deployment",
        ),
        (
            "the HPA goes before the count is ours",
            Case::serving(autoscaling()).edited(json!({"autoscaling": null})),
            "delete HorizontalPodAutoscaler | Update Deployment",
        ),
        (
            "the target gains its own key",
            plain().with(|case| case.place = Place::Target),
            "Update Deployment",
        ),
        (
            "the Deployment no longer mounts the copy",
            plain().with(|case| case.place = Place::Target).applied(),
            "prune Secret",
        ),
    ]);
}

#[test]
fn ownership_is_reclaimed_where_it_could_hide_a_drift() {
    let label = json!({"f:metadata": {"f:labels": {"f:app.kubernetes.io/managed-by": {}}}});
    let other =
        |operation, fields| json!({"manager": "other", "operation": operation, "fieldsV1": fields});
    let ours = |time| json!({"manager": "horizon-operator", "operation": "Apply", "time": time, "fieldsV1": {"f:metadata": {"f:labels": {}, "f:annotations": {}}, "f:data": {}}});
    // The child was created at 00:16:41.
    let (fresh, stale) = (ours("1970-01-01T00:16:31Z"), ours("1970-01-01T00:00:00Z"));
    let secret = |entries| plain().tampered(kinds::SECRET, managed_by(entries));
    assert_actions([
        ("slow admission", secret(json!([fresh])), ""),
        ("replayed", secret(json!([stale])), "take over Secret"),
        (
            "reset",
            secret(json!([other("Update", &label)])),
            "Repair Secret or recreate",
        ),
        (
            "reset, and applied since",
            secret(json!([fresh, other("Update", &label)])),
            "take over Secret",
        ),
        (
            "applied by another too",
            secret(json!([fresh, other("Apply", &label)])),
            "",
        ),
        (
            "stringData",
            secret(json!([fresh, other("Apply", &json!({"f:stringData": {}}))])),
            "take over Secret",
        ),
    ]);
}

#[test]
fn nothing_is_written_past_an_obstacle() {
    let edited = || plain().edited(json!({"deployment": {"replicas": 4}}));
    let exposed = || {
        plain()
            .edited(json!({"ingress": {"hostname": "h"}}))
            .applied()
            .without(kinds::INGRESS)
    };
    let other_hub = json!({"metadata": {"annotations": {live::HUB_ID: "another"}}});
    let own_key = Case::new(json!({}))
        .with(|case| case.place = Place::Target)
        .applied();
    assert_actions([
        (
            "not connected yet",
            Case::new(json!({})).with(|case| case.link = Link::Pending),
            "",
        ),
        (
            "unreachable",
            Case::new(json!({})).with(|case| case.link = Link::Down),
            "",
        ),
        ("suspended", edited().edited(json!({"suspend": true})), ""),
        (
            "an invalid spec",
            edited().edited(json!({"extraConfig": {"A-B": 1}})),
            "",
        ),
        (
            "no key",
            edited().with(|case| case.place = Place::Nowhere),
            "",
        ),
        ("an empty key", edited().with(|case| case.value = ""), ""),
        (
            "the target's own key has gone",
            own_key.with(|case| case.place = Place::Hub),
            "",
        ),
        (
            "a missing store",
            edited()
                .edited(json!({"secretStoreRef": {"name": "vault"}}))
                .with(|case| case.store = Some(StoreState::Missing)),
            "",
        ),
        (
            "a missing default store, and a new dashboard",
            Case::new(json!({"targetClusterRef": null}))
                .with(|case| case.store = Some(StoreState::Missing)),
            "",
        ),
        (
            "another hub's settings",
            edited().tampered(kinds::CONFIG_MAP, other_hub),
            "",
        ),
        (
            "a stranger's Deployment",
            plain()
                .edited(policy())
                .without(kinds::SERVICE)
                .with_stranger(kinds::DEPLOYMENT),
            "",
        ),
        (
            "a stranger's Service",
            exposed().with_stranger(kinds::SERVICE),
            "",
        ),
        (
            "a stranger's budget stops nothing else",
            exposed().with_stranger(kinds::PDB),
            "Create Ingress",
        ),
    ]);
}

#[test]
fn each_write_carries_its_precondition() {
    let created = Case::new(json!({})).manifest(kinds::SERVICE)["metadata"].take();
    assert_eq!(
        [
            &created["resourceVersion"],
            &created["annotations"][live::HUB_ID]
        ],
        ["1", HUB_ID]
    );
    let edited = plain().edited(json!({"deployment": {"replicas": 4}}));
    let updated = edited.manifest(kinds::DEPLOYMENT)["metadata"].take();
    assert_eq!(
        (&updated["uid"], &updated["resourceVersion"]),
        (&json!("child-uid"), &Value::Null)
    );
}

#[test]
fn under_an_hpa_the_live_count_is_applied_until_the_hpa_owns_it() {
    let taken = managed_by(json!([ours_without_spec()]));
    for (case, replicas, version) in [
        (Case::new(autoscaling()), json!(2), json!("1")),
        (plain().edited(autoscaling()), json!(3), json!("7")),
        (
            plain()
                .edited(autoscaling())
                .tampered(kinds::DEPLOYMENT, taken),
            Value::Null,
            Value::Null,
        ),
    ] {
        let manifest = case.manifest(kinds::DEPLOYMENT);
        assert_eq!(manifest["spec"]["replicas"], replicas);
        assert_eq!(manifest["metadata"]["resourceVersion"], version);
    }
}

#[test]
fn a_lost_member_of_a_list_is_a_difference_and_a_defaulted_key_is_not() {
    let holding = |port: Value| {
        let mut ours = ours_without_spec();
        ours["fieldsV1"]["f:spec"] = json!({"f:type": {}, "f:selector": {}, "f:ports": port});
        plain().tampered(kinds::SERVICE, managed_by(json!([ours])))
    };
    let whole = json!({".": {}, "f:port": {}, "f:protocol": {}, "f:targetPort": {}});
    assert_actions([
        (
            "whole",
            holding(json!({r#"k:{"port":8080,"defaulted":1}"#: whole})),
            "",
        ),
        (
            "a field",
            holding(json!({r#"k:{"port":8080}"#: {".": {}, "f:port": {}}})),
            "Repair Service",
        ),
        (
            "the member",
            holding(json!({r#"k:{"port":1}"#: {}})),
            "Repair Service",
        ),
    ]);
}

#[test]
fn the_three_newest_old_settings_are_kept() {
    let mut case = plain();
    let first = Case::new(json!({})).manifest(kinds::CONFIG_MAP)["metadata"]["name"].take();
    for edit in 0..4 {
        assert_eq!(case.actions(), "");
        case = case
            .edited(json!({"extraConfig": {"EDIT": edit}}))
            .applied();
    }
    let plan = case.plan();
    let Some([Action::Delete(pruned)]) = plan.tasks().last().map(|task| &task.actions[..]) else {
        panic!("{}", case.actions())
    };
    assert_eq!(
        json!(pruned.iter().map(|old| &old.key.name).collect::<Vec<_>>()),
        json!([first])
    );
}

#[test]
fn what_pods_may_still_mount_is_not_pruned() {
    let mounting = |name: &str, pods: i32| {
        let template = json!({"spec": {"volumes": [{"configMap": {"name": name}}]}});
        let status = json!({"replicas": pods, "updatedReplicas": pods, "readyReplicas": pods, "conditions": [{"type": "Available", "status": "True"}]});
        Rollout::of(&object(
            &json!({"spec": {"replicas": pods, "template": template}, "status": status}),
        ))
    };
    let unfinished = || Rollout {
        available: false,
        ..mounting("new", 1)
    };
    let refused = |kind| Err(ApiError::new(kind, ""));
    let old = [existing(
        kinds::CONFIG_MAP,
        &json!({"metadata": {"name": "old"}}),
    )];
    for (deployment, replica_sets, deleted) in [
        (unfinished(), Ok(vec![mounting("old", 0)]), Some(1)),
        (unfinished(), Ok(vec![mounting("old", 1)]), Some(0)),
        (mounting("old", 1), Ok(Vec::new()), Some(0)),
        (unfinished(), refused(ErrorKind::Forbidden), Some(0)),
        (mounting("new", 1), refused(ErrorKind::Forbidden), Some(1)),
        (mounting("new", 1), refused(ErrorKind::ServerError), None),
    ] {
        let unmounted = pruning::unmounted(&old, Some(&deployment), &replica_sets);
        assert_eq!(unmounted.ok().map(|unmounted| unmounted.len()), deleted);
    }
}

#[test]
fn ownership_needs_the_uid_or_all_three_labels_and_no_other_hub() {
    let key = Key::new("ns", "dash");
    let controller = |kind: &str, uid: &str| json!([{"apiVersion": API_VERSION, "kind": kind, "name": "dash", "uid": uid, "controller": true}]);
    let (owner_labels, ours) = (labels::owner(&key), json!({APPLIED_HASH: "x"}));
    for (mut metadata, on_hub, on_target) in [
        (json!({}), false, false),
        (json!({"labels": labels::common("dash")}), false, false),
        (
            json!({"ownerReferences": controller("Horizon", "uid")}),
            true,
            true,
        ),
        (
            json!({"ownerReferences": controller("Horizon", "older")}),
            false,
            false,
        ),
        (
            json!({"ownerReferences": controller("Horizon", "older"), "annotations": ours}),
            true,
            false,
        ),
        (
            json!({"ownerReferences": controller("Other", "x"), "annotations": ours, "labels": labels::common("dash")}),
            false,
            false,
        ),
        (json!({"labels": owner_labels}), true, true),
        (
            json!({"labels": owner_labels, "annotations": {live::HUB_ID: "this"}}),
            false,
            true,
        ),
        (
            json!({"labels": owner_labels, "annotations": {live::HUB_ID: "other"}}),
            false,
            false,
        ),
        (
            json!({"labels": labels::owner(&Key::new("elsewhere", "dash"))}),
            false,
            false,
        ),
        (
            json!({"labels": labels::owner(&Key::new("ns", "other"))}),
            false,
            false,
        ),
    ] {
        metadata["namespace"] = "ns".into();
        let child = existing(kinds::SERVICE, &json!({"metadata": metadata}));
        let owns = |hub_id: Option<&str>| {
            Owner {
                key: &key,
                uid: Some("uid"),
                hub: hub_id.map(|id| Current {
                    identity: HubIdentity::first(id, "", ""),
                    is_stored: true,
                }),
            }
            .owns(&child.live)
        };
        assert_eq!(
            (owns(None), owns(Some("this"))),
            (on_hub, on_target),
            "{metadata}"
        );
    }
}

#[test]
fn a_copy_that_waits_to_be_sent_shares_the_hub_s_values() {
    let plan = Case::new(json!({})).plan();
    let actions = plan.tasks().flat_map(|task| &task.actions);
    let mut copies = actions.filter_map(|action| match action {
        Action::Apply(apply) if apply.kind == kinds::SECRET => Some(apply),
        _ => None,
    });
    let copy = copies.next().unwrap();
    let sent = copy.manifest()["data"].take();
    let value = sent
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap()
        .as_str()
        .unwrap();
    assert!(!value.is_empty() && !copy.manifest.get().contains(value));
}
