//! Children whose `managedFields` no longer tell the truth.

use crate::prelude::*;

/// Deletes a child and writes it back as a backup tool does, with `patch` merged in.
async fn restore(api: &Api, kind: &str, patch: Value) -> Value {
    let backup = api.existing(kind, "dash").await;
    api.delete(kind, "dash").await;
    let cleared =
        json!({"metadata": {"uid": null, "resourceVersion": null, "managedFields": null}});
    let restored = merged(merged(backup.clone(), cleared), patch);
    api.try_create(&restored, "fieldManager=restorer")
        .await
        .ok()
        .unwrap();
    backup
}

#[tokio::test]
async fn after_a_restore_a_removed_field_goes_a_drift_is_mended_and_others_marks_stay() {
    let world = World::new().await;
    let (hub, target, mut operator) = (&world.hub, &world.a, world.operator("").await);
    world.join("a", target, "");
    let spec = json!({"deployment": {"nodeSelector": {"disk": "ssd"}}, "service": {"annotations": {"ours": "1"}}});
    world.land("dash", "a", spec).await;
    target.kubectl("rollout restart deployment dash", "").ok();

    operator.stop(Signal::TERM).await;
    let deployment = restore(target, "Deployment", json!({})).await;
    let reset = json!({"metadata": {"managedFields": [{}], "annotations": {"theirs": "1"}}});
    let service = target.merge("Service", "dash", reset).await;
    let budget = restore(
        target,
        "PodDisruptionBudget",
        json!({"spec": {"minAvailable": 9}}),
    )
    .await;
    let mut replayed = budget["metadata"]["managedFields"].clone();
    replayed[0]["time"] = "2020-01-01T00:00:00Z".into();
    target
        .merge(
            "PodDisruptionBudget",
            "dash",
            json!({"metadata": {"managedFields": replayed}}),
        )
        .await;

    operator = world.operator("--sync-period=1s").await;
    target
        .wait_for("PodDisruptionBudget", "dash", |now| {
            now["spec"] == budget["spec"]
        })
        .await;
    operator.passes(5).await;
    let account = world.account_on("a").await;
    let writes = target.plane.writes_of(&account);
    operator.restart().await;
    operator.passes(3).await;
    assert_eq!(target.plane.writes_of(&account), writes);
    assert_eq!(
        target.existing("Deployment", "dash").await["spec"],
        deployment["spec"],
        "no pod restarts"
    );

    hub.edit(
        "dash",
        json!({"deployment": {"nodeSelector": null}, "service": null}),
    )
    .await;
    target
        .wait_for("Deployment", "dash", |now| {
            now["spec"]["template"]["spec"]["nodeSelector"].is_null()
        })
        .await;
    let now = target
        .wait_for("Service", "dash", |now| {
            now["metadata"]["annotations"]["ours"].is_null()
        })
        .await;
    assert_eq!(now["metadata"]["annotations"]["theirs"], "1");
    assert_eq!(now["spec"], service["spec"]);
}

#[tokio::test]
async fn another_manager_s_string_data_is_undone_each_time() {
    let world = World::new().await;
    let (target, _operator) = (&world.a, world.operator("").await);
    world.join("a", target, "");
    world.land("dash", "a", json!({})).await;
    let name = target.names("Secret").await.remove(0);
    for other in ["first", "second"] {
        let secret = object(
            "Secret",
            &name,
            json!({"stringData": {"secret-key": other}}),
        );
        target.try_apply_as("other", &secret).await.ok().unwrap();
        target
            .wait_for("Secret", &name, |now| {
                secret_value(now, "secret-key") == KEY
            })
            .await;
    }
}
