//! A fleet whose dashboards run an earlier pod template.

use super::bed::Bed;
use crate::prelude::*;

#[tokio::test]
async fn a_newer_template_waits_until_it_is_asked_for_and_then_goes_wave_by_wave() {
    let bed = Bed::start(json!({})).await;
    let hub = &bed.world.hub;
    let ask = async |version: Value| {
        bed.edit(json!({"template": {"spec": {"deployment": {"templateVersion": version}}}}))
            .await;
    };
    let versions = async || {
        let members = hub.list("Horizon").await;
        members
            .iter()
            .map(|member| member["status"]["templateVersion"].clone())
            .collect::<Vec<_>>()
    };
    ask(json!(1)).await;
    bed.reaches("AllMembersReady", "").await;
    let running = bed.deployments().await;
    ask(Value::Null).await;
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(bed.deployments().await, running);
    hub.reaches(
        "dash-c4",
        "TemplateCurrent",
        "NewerTemplateWaiting",
        "version 1",
    )
    .await;

    bed.rollouts.hold("dash-c2");
    ask(json!(3)).await;
    hub.wait_for("Horizon", "dash-c2", |member| {
        member["status"]["templateVersion"] == 3
    })
    .await;
    assert_eq!(versions().await, [3, 3, 1, 1]);
    bed.rollouts.release("dash-c2");
    bed.reaches("AllMembersReady", "").await;
    assert_eq!(versions().await, [3; 4]);
}
