//! What `status` and `cluster list` say on a bad day.

use crate::prelude::*;

fn json_of(world: &World, line: &str) -> Value {
    serde_json::from_str(&world.cli(&format!("{line} -o json")).ok()).unwrap()
}

#[tokio::test]
async fn status_finds_the_dashboard_that_is_down_and_says_when_no_leader_runs() {
    let world = World::with_own_hub().await;
    assert_contains(&world.cli("status -A").stderr, "has never led here");
    let mut operator = world.operator("--leader-elect").await;
    world.join("a", &world.a, "");
    for (name, cluster, api) in [("here", "", &world.hub), ("there", "a", &world.a)] {
        world.land(name, cluster, json!({})).await;
        api.report_rollout(name, json!({})).await;
        world
            .hub
            .reaches(name, "Available", "PodsServing", "")
            .await;
    }
    let label = json!({"metadata": {"labels": {"team": "blue"}}});
    world.hub.merge("Horizon", "here", label).await;

    let dead = json!({"readyReplicas": 0, "availableReplicas": 0});
    world.a.report_rollout("there", dead).await;
    world
        .hub
        .reaches("there", "Available", "NoReadyPod", "")
        .await;
    for (filter, expected) in [
        ("", vec!["here", "there"]),
        ("there", vec!["there"]),
        ("--cluster a", vec!["there"]),
        ("--cluster (hub)", vec!["here"]),
        ("-l team=blue", vec!["here"]),
        ("there -l team!=blue --failing", vec!["there"]),
        ("here --cluster a", vec![]),
    ] {
        let report = json_of(&world, &format!("status -A {filter}"));
        let names = items(&report["horizons"])
            .iter()
            .map(|it| text(&it["name"]));
        assert_eq!(names.collect::<Vec<_>>(), expected, "{filter}");
    }
    let report = json_of(&world, "status -A there");
    let down = &report["horizons"][0];
    assert_eq!(
        json!([
            down["reason"],
            down["available"],
            down["readyPods"],
            report["leaders"][0]["running"]
        ]),
        json!(["NoReadyPod", false, 0, true])
    );
    let shown = world.cli("status -A there --exit-code");
    assert_contains(&shown.stdout, "0/3");
    assert_contains(&shown.stdout, text(&down["message"]));
    assert_contains(&shown.refusal(), "not ready: 1 of 1 Horizons");
    for (line, cause) in [
        ("thre", "did you mean there?"),
        (
            "--cluster b --failing --exit-code",
            "no Horizon and no fleet matches",
        ),
        ("-l =", "can't list the hub's horizons"),
    ] {
        assert_contains(&world.cli(&format!("status -A {line}")).refusal(), cause);
    }

    assert_eq!(world.cli("cluster list").stderr, "");
    operator.stop(Signal::TERM).await;
    for line in ["status -A", "cluster list"] {
        assert_contains(&world.cli(line).stderr, "no leader has run since 20");
    }
    assert_contains(
        &world.cli("status -A --exit-code").refusal(),
        "error: no leader runs",
    );
}
