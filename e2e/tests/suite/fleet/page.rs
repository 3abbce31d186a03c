//! `ui`, in a real browser.

use e2e::{
    browser::Browser,
    operator::http_request,
    pods::Rollouts,
    process::{Process, free_port},
};
use fantoccini::key::Key;

use super::{bed::gated_waves, fleet};
use crate::prelude::*;

const MARKUP: &str =
    r#"<img src=x onerror="document.title='taken'"></td><script>document.title='taken'</script>"#;

async fn start_ui(world: &World, kubeconfig: &std::path::Path) -> (Process, u16) {
    let port = free_port();
    let line = format!("ui -n {} --port {port} --no-open", world.hub.namespace);
    let ui = world
        .sandbox
        .spawn(&format!("ui-{port}"), &mut world.command(kubeconfig, &line))
        .unwrap();
    let address = format!("http://127.0.0.1:{port}/");
    wait::until(async || ui.log().contains(&address).then_some(()).ok_or(ui.log())).await;
    (ui, port)
}

#[tokio::test]
async fn the_page_follows_a_rollout_through_a_failure_and_an_approval() {
    let browser = Browser::start().await.unwrap();
    let world = World::with_own_hub().await;
    let hub = &world.hub;
    let mut operator = world.operator("--leader-elect").await;
    for (name, ring) in [("c1", "canary"), ("c2", "main"), ("c3", "main")] {
        world.join(
            name,
            &world.a,
            &format!("--label env=prod --label ring={ring}"),
        );
    }
    let rollouts = Rollouts::play(vec![world.a.clone()]);
    let account = hub.admin_account("viewer").await;
    let kubeconfig = hub
        .plane
        .kubeconfig(&hub.plane.url(), json!({"token": account}));
    let (mut ui, port) = start_ui(
        &world,
        &world.sandbox.write("viewer.yaml", kubeconfig.to_string()),
    )
    .await;
    browser
        .client
        .goto(&format!("http://127.0.0.1:{port}/"))
        .await
        .unwrap();
    browser
        .shows("main", "There is no fleet and no Horizon")
        .await;
    // From here on, the page is never loaded again.
    browser.run("window.isTheSamePage = true").await;

    hub.apply(&fleet(json!({}))).await;
    browser.shows(".badge", "AllMembersReady").await;
    let change = async |tag: &str, rollout: Value| {
        let spec = json!({"template": {"spec": {"image": {"tag": tag}}}, "rollout": rollout});
        let metadata = json!({"annotations": {"kubernetes.io/change-cause": MARKUP}});
        hub.merge(
            "HorizonFleet",
            "dash",
            json!({"metadata": metadata, "spec": spec}),
        )
        .await;
    };

    change(
        "bad",
        json!({"waves": gated_waves(), "progressDeadlineSeconds": 15}),
    )
    .await;
    world
        .a
        .wait_for("Deployment", "dash-c1", |it| {
            it.to_string().contains(":bad")
        })
        .await;
    let last_words = format!("SnippetFailed: {MARKUP}");
    world
        .a
        .crash_pod("dash-c1", json!({"exitCode": 1, "message": last_words}))
        .await;
    world
        .a
        .report_rollout(
            "dash-c1",
            json!({"readyReplicas": 0, "availableReplicas": 0}),
        )
        .await;
    browser.shows(".badge", "ProgressDeadlineExceeded").await;
    assert_eq!(
        browser.text(".wave h3").await,
        "canary Failed | main Pending"
    );
    browser
        .shows(".tile.bad", "✕ c1 Failed SnippetFailed: ")
        .await;
    assert_contains(&browser.text(".command code").await, "rollout retry dash");
    assert_contains(&browser.text("#summary").await, "3 dashboards, 1 failing");

    browser.click(".tile.bad").await;
    let described = browser.shows("dialog", "dash-c1-5d9c-x2x7k").await;
    for part in [
        "Remedy Correct that line",
        "Checks",
        "KeystoneReachable",
        "Users ",
        MARKUP,
    ] {
        assert_contains(&described, part);
    }
    assert_contains(&browser.text(".history td").await, MARKUP);
    let state = "return [document.title, document.querySelectorAll('img, main script').length]";
    assert_eq!(
        browser.run(state).await,
        json!(["1 fleet, 3 dashboards, 1 failing · Horizon", 0])
    );
    browser.press(&Key::Escape).await;
    world.a.delete("Pod", "dash-c1-5d9c-x2x7k").await;

    let mut waves = gated_waves();
    waves[0]["soakSeconds"] = 10.into();
    change(
        "v2",
        json!({"waves": waves, "progressDeadlineSeconds": 600}),
    )
    .await;
    browser.shows(".soak", " left").await;
    wait::that("the soak's bar to move", async || {
        browser
            .run("return document.querySelector('.soak progress')?.value !== 0")
            .await
            == true
    })
    .await;
    browser.shows(".badge", "AwaitingApproval").await;
    browser
        .shows(
            ".tile > :not(small)",
            "✓ | c1 | Updated | · | c2 | Pending | · | c3",
        )
        .await;
    assert_eq!(browser.text(".waits").await, "Waits for an approval");

    // The command is copied, pasted into the filter to see what the clipboard holds, and run.
    browser.click(".command button").await;
    browser.click("input").await;
    browser.press(&(Key::Control + "v")).await;
    browser.shows("main", "Nothing matches").await;
    let pasted = browser
        .run("return document.querySelector('input').value")
        .await;
    rollouts.hold("dash-c3");
    world
        .cli(text(&pasted).strip_prefix("horizon-operator ").unwrap())
        .ok();
    browser.press(&(Key::Control + "a")).await;
    browser.press("MAIN").await;
    // The one that is not well comes first.
    let tiles = browser.shows(".tile", "| ✓ c2 Updated").await;
    assert!(tiles.contains(" c3 ") && !tiles.contains(" c1 "), "{tiles}");
    rollouts.release("dash-c3");
    browser.shows(".badge", "AllMembersReady").await;
    browser
        .shows(".history td:nth-child(3)", "Finished | Failed | Finished")
        .await;
    assert_contains(&browser.text(".history td").await, "main approved");

    assert_eq!(browser.text(".warning").await, "");
    operator.stop(Signal::TERM).await;
    browser.shows(".warning", "no leader has run since").await;
    hub.plane.signal(Signal::STOP);
    browser.shows(".warning", "The hub is lost").await;
    hub.plane.signal(Signal::CONT);
    hub.merge(
        "HorizonFleet",
        "dash",
        json!({"spec": {"rollout": {"paused": true}}}),
    )
    .await;
    browser.shows(".badge", "NotObservedYet").await;
    browser.shows(".warning", "no leader has run since").await;

    for (request, host, code) in [
        ("GET /", "localhost:1", 200),
        ("GET /", "rebound.example.com", 403),
        ("GET /page.js", "127.0.0.1.example.com", 403),
        ("POST /", "localhost", 405),
        ("GET /horizons/kube-system/dash-c1", "localhost", 404),
    ] {
        assert_eq!(
            http_request(port, request, host).await.0,
            code,
            "{request} at {host}"
        );
    }
    let loaded = "return performance.getEntriesByType('resource').every(it => it.name.startsWith(location.origin))";
    assert_eq!(
        browser
            .run(&format!("{loaded} && window.isTheSamePage"))
            .await,
        true
    );
    assert_eq!(
        hub.plane.writes_of(&format!("{}/viewer", hub.namespace)),
        [""; 0]
    );
    ui.signal(Signal::KILL);
    wait::that("the command's end", async || ui.exit_status().is_some()).await;
    browser.shows(".warning", "no longer answers").await;
}

#[tokio::test]
async fn whoever_may_read_only_a_namespace_s_dashboards_sees_them_and_is_told_what_is_missing() {
    let world = World::new().await;
    let (hub, _operator) = (&world.hub, world.operator("").await);
    world.join("a", &world.a, "--label env=prod");
    hub.apply(&fleet(json!({}))).await;
    hub.lands("dash-a").await;
    let rule = json!({"apiGroups": ["horizon.openstack.c5c3.io"], "resources": ["*"], "verbs": ["get", "list", "watch"]});
    hub.put("ClusterRole", &hub.namespace, json!({"rules": [rule]}))
        .await;
    hub.bind("RoleBinding", &hub.namespace, "viewer").await;
    let kubeconfig = hub.plane.kubeconfig(
        &hub.plane.url(),
        json!({"token": hub.account("viewer").await}),
    );
    let viewer = Api::new(hub.plane.clone(), &kubeconfig, &hub.namespace);
    wait::until(async || viewer.read(&viewer.path("Horizon", "")).await).await;

    let (_ui, port) = start_ui(
        &world,
        &world.sandbox.write("viewer.yaml", kubeconfig.to_string()),
    )
    .await;
    let page = http_request(port, "GET /", "localhost").await.1;
    let member = format!("/horizons/{}/dash-a", hub.namespace);
    for part in ["targetclusters can", "RollingOut", &member] {
        assert_contains(&page, part);
    }
    let described = http_request(port, &format!("GET {member}"), "localhost")
        .await
        .1;
    assert_contains(&described, "takes the right to read Secret");
}
