//! `diff`, against what an apply then does.

use super::{
    bed::{Bed, canary_wave, column, report},
    fleet,
};
use crate::prelude::*;

fn edited(spec: Value) -> Value {
    fleet(merged(json!({"rollout": {"waves": canary_wave(0)}}), spec))
}

/// Each group as "clusters: effect", with a "!" if its pods restart.
fn groups(bed: &Bed, manifest: &Value) -> Vec<String> {
    let diff = report(bed.diff(&[manifest], "-o json"), 1);
    let groups = items(&diff["objects"])
        .iter()
        .flat_map(|object| items(&object["groups"]));
    let line = |group: &Value| {
        let mark = if group["restarts"] == true { "!" } else { "" };
        format!(
            "{}: {}{mark}",
            column(&group["clusters"], "cluster"),
            text(&group["effect"])
        )
    };
    groups.map(line).collect()
}

#[tokio::test]
async fn a_diff_names_the_clusters_that_change_and_prints_no_secret() {
    let bed = Bed::start(json!({})).await;
    assert_contains(&bed.diff(&[&edited(json!({}))], "").ok(), "is unchanged");

    let canary = json!({"matchLabels": {"ring": "canary"}});
    let scaled = edited(
        json!({"overrides": [{"clusterSelector": canary, "patch": {"deployment": {"replicas": 7}}}]}),
    );
    assert_eq!(groups(&bed, &scaled), ["c1: Changed"]);
    let main = json!({"clusterSelector": {"matchLabels": {"ring": "main"}}});
    assert_eq!(groups(&bed, &edited(main)), ["c1: Deleted"]);
    let unfilled = json!({"template": {"spec": {"extraConfig": {"A": "${cluster.labels.none}"}}}});
    assert_eq!(groups(&bed, &edited(unfilled))[0], "c1: Invalid");
    let other = merged(edited(json!({})), json!({"metadata": {"name": "other"}}));
    assert_eq!(groups(&bed, &other), ["c1 c2 c3 c4: Created"]);

    let secret = |value: &str| {
        object(
            "Secret",
            "key",
            json!({"stringData": {"secret-key": value}}),
        )
    };
    bed.diff(&[&secret(KEY)], "").ok();
    assert_eq!(groups(&bed, &secret("hunter2")), ["c1 c2 c3 c4: Changed!"]);
    let settings = json!({"EMAIL_HOST_PASSWORD": "hunter2", "SITE_BRANDING": "Cloud"});
    let chat = json!({"chat_token": "hunter2"});
    let branded =
        edited(json!({"template": {"spec": {"extraConfig": settings, "horizonConfig": chat}}}));
    for flags in ["", "-o json"] {
        let diff = bed.diff(&[&branded, &secret("hunter2")], flags);
        assert_eq!(diff.code, 1, "{}", diff.stderr);
        assert_contains(&diff.stdout, "settings.SITE_BRANDING");
        assert!(!(diff.stdout + &diff.stderr).contains("hunter2"));
    }

    let typo = bed.diff(&[&edited(json!({"rollout": {"pause": true}}))], "");
    assert_eq!(typo.code, 2);
    assert_contains(&typo.stderr, "spec.rollout.pause");

    let pods =
        async || bed.world.b.existing("Deployment", "dash-c1").await["spec"]["template"].take();
    let before = pods().await;
    bed.world.hub.apply(&scaled).await;
    bed.finishes();
    assert_eq!(pods().await, before);
    bed.diff(&[&scaled], "").ok();

    bed.world.hub.apply(&branded).await;
    bed.finishes();
    for flags in ["--revision 3", "-o json"] {
        let history = bed.rollout("history", flags).ok();
        assert!(
            history.contains("chat_token") && !history.contains("hunter2"),
            "{history}"
        );
    }
}

#[tokio::test]
async fn a_horizon_of_its_own_is_compared_too() {
    let bed = Bed::start(json!({})).await;
    let solo = |spec| horizon("solo", "c1", spec);
    assert_eq!(groups(&bed, &solo(json!({}))), ["c1: Created"]);
    bed.world.land("solo", "c1", json!({})).await;
    bed.diff(&[&solo(json!({}))], "").ok();
    assert_eq!(
        groups(&bed, &solo(json!({"image": {"tag": "v2"}}))),
        ["c1: Changed!"]
    );
}
