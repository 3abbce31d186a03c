use std::sync::Arc;

use serde_json::{Value, json};

use super::{ownership::Owner, *};
use crate::{
    api::{conditions::*, horizon::HorizonStatus, reason::Reason},
    clusters::{
        live::{APPLIED_HASH, HUB_ID},
        workload::{Counts, Rollout},
    },
    fixtures::{object, spec},
    meta::{Key, kinds},
    render::labels,
};

fn live(mut metadata: Value) -> Live {
    metadata["namespace"] = "ns".into();
    Live::of(kinds::SERVICE, &object(json!({"metadata": metadata})))
}

#[test]
fn ownership_needs_the_uid_or_all_three_labels_and_no_other_hub() {
    let key = Key::new("ns", "dash");
    let controller = |kind: &str, uid: &str| json!([{"apiVersion": crate::api::API_VERSION, "kind": kind, "name": "dash", "uid": uid, "controller": true}]);
    let (owner_labels, ours) = (labels::owner(&key), json!({APPLIED_HASH: "x"}));
    for (metadata, on_hub, on_target) in [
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
            json!({"labels": owner_labels, "annotations": {HUB_ID: "this"}}),
            false,
            true,
        ),
        (
            json!({"labels": owner_labels, "annotations": {HUB_ID: "other"}}),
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
        let owns = |hub| {
            Owner {
                key: &key,
                uid: "uid",
                hub,
            }
            .owns(&live(metadata.clone()))
        };
        assert_eq!(
            (owns(None), owns(Some("this"))),
            (on_hub, on_target),
            "{metadata}"
        );
    }
}

#[test]
fn a_write_follows_a_new_hash_or_a_lost_field_and_nothing_else() {
    let manifest = json!({"kind": "Service", "metadata": {"name": "a", "labels": {"a": "b"}}, "spec": {"ports": [{"port": 1, "name": "x"}]}});
    let holding = |port: Value| {
        let fields = json!({"f:metadata": {"f:labels": {"f:a": {}}}, "f:spec": {"f:ports": port}});
        live(
            json!({"annotations": {APPLIED_HASH: "h"}, "managedFields": [{"manager": "horizon-operator", "operation": "Apply", "fieldsV1": fields}]}),
        )
    };
    let whole =
        holding(json!({r#"k:{"port":1,"protocol":"TCP"}"#: {".": {}, "f:port": {}, "f:name": {}}}));
    assert_eq!(write(&manifest, "h", None), Some(Write::Create));
    assert_eq!(write(&manifest, "h", Some(&whole)), None);
    assert_eq!(write(&manifest, "new", Some(&whole)), Some(Write::Update));
    for lost in [
        json!({r#"k:{"port":1}"#: {".": {}, "f:port": {}}}),
        json!({r#"k:{"port":2}"#: {}}),
        Value::Null,
    ] {
        assert_eq!(
            write(&manifest, "h", Some(&holding(lost))),
            Some(Write::Repair)
        );
    }
}

#[test]
fn pruning_keeps_the_three_newest_with_ties_by_name_descending() {
    let old = [("a", 1), ("b", 2), ("c", 2), ("d", 2), ("e", 3)].map(|(name, second)| {
        (
            Key::new("ns", name),
            Arc::new(live(
                json!({"creationTimestamp": format!("2026-01-01T00:00:0{second}Z")}),
            )),
        )
    });
    let pruned: Vec<_> = pruning::surplus(old.into())
        .iter()
        .map(|(key, _)| key.name.to_string())
        .collect();
    assert_eq!(pruned, ["b", "a"]);
}

#[test]
fn a_rollout_is_complete_only_when_every_pod_is_new_and_ready() {
    let of = |replicas, updated_replicas, ready_replicas| Rollout {
        observed: true,
        available: true,
        desired: 3,
        counts: Counts {
            replicas,
            updated_replicas,
            ready_replicas,
        },
        ..Rollout::default()
    };
    assert!(rollout::is_complete(&of(3, 3, 3)));
    for unfinished in [
        of(4, 1, 3),
        of(4, 3, 3),
        of(3, 3, 2),
        Rollout {
            observed: false,
            ..of(3, 3, 3)
        },
        Rollout {
            available: false,
            ..of(3, 3, 3)
        },
    ] {
        assert!(!rollout::is_complete(&unfinished));
    }
    let autoscaled = spec(json!({"autoscaling": {"minReplicas": 2, "maxReplicas": 9}}));
    assert!(rollout::is_only_scaling(&autoscaled, &of(3, 3, 2)));
    assert!(
        !rollout::is_only_scaling(&autoscaled, &of(3, 3, 1))
            && !rollout::is_only_scaling(&autoscaled, &of(4, 1, 3))
    );
    assert!(!rollout::is_only_scaling(&spec(json!({})), &of(3, 3, 3)));
}

#[test]
fn ready_needs_all_eight_and_forgets_complaints_about_an_older_spec() {
    let mut status = HorizonStatus::default();
    PARTS_OF_READY.iter().for_each(|part| {
        status.conditions.set(
            part,
            Finding::yes(Reason::AllReady, ""),
            Some(1),
            crate::meta::now(),
        )
    });
    status.conditions.set(
        EXTRA_CONFIG_HEALTHY,
        Finding::no(Reason::OwnedKeysOverridden, ""),
        Some(1),
        crate::meta::now(),
    );
    status::conclude(&mut status, 1);
    assert!(status.conditions.is_true(READY));

    status.conditions.set(
        CONFIG_READY,
        Finding::no(Reason::ConfigError, "old error"),
        Some(1),
        crate::meta::now(),
    );
    status.conditions.set(
        SECRETS_READY,
        Finding::no(Reason::TargetClusterUnavailable, "unreachable"),
        Some(2),
        crate::meta::now(),
    );
    status::conclude(&mut status, 2);
    assert_eq!(
        status.conditions.get(READY).unwrap().message,
        "not true: SecretsReady. unreachable"
    );
    assert!(status.conditions.get(CONFIG_READY).is_none() && status.conditions.is_true(HPA_READY));
}
