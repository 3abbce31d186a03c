//! The values of the hub's Secrets and ConfigMaps, as part of a revision.

use super::bed::{Bed, report};
use crate::prelude::*;

const NEW_KEY: &str = "another-key-of-at-least-fifty-characters-0123456789-0123456789";

/// What each cluster's pods get as their key, in the order of the clusters' names.
async fn key_hashes(bed: &Bed) -> Vec<Value> {
    let mut all = bed.world.a.list("Deployment").await;
    all.extend(bed.world.b.list("Deployment").await);
    all.sort_by(|left, right| name_of(left).cmp(name_of(right)));
    all.iter().map(|it| key_hash(it).clone()).collect()
}

async fn snapshots(bed: &Bed) -> Vec<String> {
    let mut secrets = bed.world.hub.list("Secret").await;
    secrets.retain(|secret| name_of(secret).starts_with("dash-snapshot-"));
    let mut values: Vec<_> = secrets.iter().map(|it| secret_value(it, "value")).collect();
    values.sort();
    values
}

#[tokio::test]
async fn a_bad_key_stops_at_the_canary_and_an_undo_brings_the_old_one_back() {
    let bed = Bed::start(json!({"progressDeadlineSeconds": 5})).await;
    let (hub, before) = (&bed.world.hub, key_hashes(&bed).await);
    bed.rollouts.hold("dash-c1");
    hub.put_secret("key", "secret-key", NEW_KEY).await;
    assert_eq!(bed.rollout("status", "--timeout 100s").code, 1);
    let halted = key_hashes(&bed).await;
    assert_ne!(halted[0], before[0]);
    assert_eq!(halted[1..], before[1..]);
    let mut both = [KEY, NEW_KEY];
    both.sort_unstable();
    assert_eq!(snapshots(&bed).await, both);
    assert!(
        !json!(hub.list("ControllerRevision").await)
            .to_string()
            .contains(NEW_KEY)
    );
    let detach = format!("fleet detach dash dash-c2 -n {}", hub.namespace);
    assert_contains(
        &bed.world.cli(&detach).refusal(),
        "another value of Secret/key/secret-key",
    );

    bed.edit(json!({"rollout": {"onFailure": "Rollback"}}))
        .await;
    bed.wait_for(|fleet| fleet["status"]["failedRevision"].is_string())
        .await;
    bed.rollouts.release("dash-c1");
    bed.reaches("RolledBack", "").await;
    assert_eq!(key_hashes(&bed).await, before);

    assert_contains(
        &bed.rollout("undo", "").refusal(),
        "only in the values of Secrets",
    );
    let undo = bed.rollout("undo", "--restore-secrets").ok();
    assert_contains(&undo, "Secret/key/secret-key: another value");
    assert_eq!(
        secret_value(&hub.existing("Secret", "key").await, "secret-key"),
        KEY
    );
    bed.finishes();
    assert_eq!(key_hashes(&bed).await, before);
    let fleet = hub.existing("HorizonFleet", "dash").await;
    assert_eq!(fleet["spec"]["rollout"]["paused"], Value::Null);

    hub.delete("HorizonFleet", "dash").await;
    hub.wait_until_gone("HorizonFleet", "dash").await;
    assert_eq!(snapshots(&bed).await, [""; 0]);
}

#[tokio::test]
async fn a_pause_holds_a_value_back_unless_it_is_immediate_or_the_target_s_own() {
    let bed = Bed::start(json!({})).await;
    let (hub, before) = (&bed.world.hub, key_hashes(&bed).await);
    bed.rollout("pause", "").ok();
    hub.put_secret("key", "secret-key", NEW_KEY).await;
    bed.reaches("Paused", "").await;
    assert_eq!(key_hashes(&bed).await, before);

    bed.world
        .a
        .put_secret("key", "secret-key", &NEW_KEY.to_uppercase())
        .await;
    let changed = async || {
        let now = key_hashes(&bed).await;
        now.iter()
            .zip(&before)
            .map(|(now, was)| now != was)
            .collect::<Vec<_>>()
    };
    wait::that("target A's own key wins", async || {
        changed().await == [false, true, false, true]
    })
    .await;

    let immediate = json!({"metadata": {"annotations": {"horizon.c5c3.io/rollout": "immediate"}}});
    hub.merge("Secret", "key", immediate).await;
    wait::that("the hub's key reaches target B", async || {
        changed().await == [true; 4]
    })
    .await;
    let now = key_hashes(&bed).await;
    assert_ne!(now[0], now[1]);
}

#[tokio::test]
async fn an_undo_takes_a_file_and_the_template_back_together() {
    let bed = Bed::start(json!({})).await;
    let hub = &bed.world.hub;
    hub.put(
        "ConfigMap",
        "policy",
        json!({"data": {"nova": "a: b", "other": "1"}}),
    )
    .await;
    let policy = json!([{"service": "compute", "from": {"kind": "ConfigMap", "name": "policy", "key": "nova"}}]);
    bed.edit(json!({"template": {"spec": {"policyFiles": policy}}}))
        .await;
    bed.finishes();
    bed.rollout("pause", "").ok();
    hub.merge(
        "ConfigMap",
        "policy",
        json!({"data": {"nova": "a: c", "other": "2"}}),
    )
    .await;
    bed.ship("v2").await;
    bed.rollout("resume", "").ok();
    bed.finishes();
    bed.history();

    assert_contains(&bed.rollout("undo", "").ok(), "back to revision 2");
    assert_eq!(
        hub.existing("ConfigMap", "policy").await["data"],
        json!({"nova": "a: b", "other": "2"})
    );
    bed.finishes();
    assert_eq!(
        bed.history(),
        ["c1 2026.1", "c2 2026.1", "c3 2026.1", "c4 2026.1"]
    );
    let history = report(bed.rollout("history", "-o json"), 0);
    let revisions = items(&history["revisions"]);
    assert_eq!(revisions.last().unwrap()["name"], revisions[1]["name"]);
}

#[tokio::test]
async fn an_undo_of_a_bad_image_leaves_a_replaced_key_as_it_is() {
    let bed = Bed::start(json!({})).await;
    let (hub, leaked) = (&bed.world.hub, key_hashes(&bed).await);
    bed.rollout("pause", "").ok();
    bed.ship("v2").await;
    hub.put_secret("key", "secret-key", NEW_KEY).await;
    bed.rollout("resume", "").ok();
    bed.finishes();
    let replaced = key_hashes(&bed).await;
    assert_ne!(replaced, leaked);

    let undo = bed.rollout("undo", "").ok();
    assert_contains(
        &undo,
        "--restore-secrets writes those back:\n  Secret/key/secret-key",
    );
    bed.finishes();
    assert_eq!(
        secret_value(&hub.existing("Secret", "key").await, "secret-key"),
        NEW_KEY
    );
    assert_eq!(bed.tags().await, ["2026.1"; 4]);
    assert_eq!(key_hashes(&bed).await, replaced);
}

#[tokio::test]
async fn without_a_history_a_replaced_key_s_snapshot_goes() {
    let bed = Bed::start(json!({"revisionHistoryLimit": 0})).await;
    bed.world.hub.put_secret("key", "secret-key", NEW_KEY).await;
    // The revision goes after a minute, and its snapshot after another.
    let revisions = async || bed.world.hub.list("ControllerRevision").await;
    wait::that(
        "the second revision alone",
        async || matches!(&revisions().await[..], [only] if only["revision"] == 2),
    )
    .await;
    wait::that("the snapshot to go", async || {
        snapshots(&bed).await == [NEW_KEY]
    })
    .await;
}
