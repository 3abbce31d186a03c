//! The login check's Job and its condition. `e2e/horizon` runs the check itself, on real Horizon.

use e2e::pods::Page;

use crate::{argo_cd::health, prelude::*};

pub const PASSWORD: &str = "the-probes-own-password";
const JOB: &str = "dash-login-check";

pub fn login_check() -> Value {
    json!({"loginCheck": {"credentialsSecretRef": {"name": "probe"}, "pages": ["/identity/"]}})
}

pub async fn put_credentials(api: &Api, password: &str) {
    let data = json!({"stringData": {"username": "probe", "password": password, "unrelated": "x"}});
    api.put("Secret", "probe", data).await;
}

/// A dashboard with a login check, on the hub or on target A, whose pods are up.
pub async fn start(world: &World, name: &str, cluster: &str) -> Page {
    put_credentials(&world.hub, PASSWORD).await;
    world.land(name, cluster, login_check()).await;
    let api = if cluster.is_empty() {
        &world.hub
    } else {
        &world.a
    };
    api.run_pods(name).await
}

#[tokio::test]
async fn a_check_comes_and_goes_without_a_restart_and_shows_its_password_nowhere() {
    let world = World::new().await;
    let (hub, a) = (&world.hub, &world.a);
    let operator = world.operator("").await;
    world.join("a", a, "");
    let fenced = json!({"networkPolicy": {"ingress": [{"namespaceSelector": {}}]}});
    world.land("dash", "a", fenced).await;
    let _page = a.run_pods("dash").await;
    hub.reaches("dash", "Ready", "AllReady", "").await;
    let (children, deployment) = (a.inventory().await, a.existing("Deployment", "dash").await);

    hub.edit("dash", login_check()).await;
    let waiting = hub
        .reaches("dash", "LoginWorks", "WaitingForReference", "password")
        .await;
    assert_eq!(condition(&waiting, "Ready")["status"], "True");
    put_credentials(hub, PASSWORD).await;
    let job = a.end_login_check("dash", "LoggedIn").await;
    let passed = hub.reaches("dash", "LoginWorks", "LoggedIn", "").await;
    let volume = &job["spec"]["template"]["spec"]["volumes"][0]["secret"];
    let copy = a.existing("Secret", text(&volume["secretName"])).await;
    assert_eq!(secret_value(&copy, "password"), PASSWORD);
    assert!(copy["data"]["unrelated"].is_null());
    let policy = a.existing("NetworkPolicy", "dash").await;
    assert_contains(
        &policy["spec"]["ingress"].to_string(),
        "horizon-login-check",
    );
    operator
        .metric_reaches("horizon_operator_horizon_login_success", &[], 1.0)
        .await;
    let metrics = operator.metrics().await;
    let series = format!(
        r#"{{namespace="{}",name="dash",target_cluster="a"}}"#,
        hub.namespace
    );
    assert_contains(&metrics, &format!("login_success{series} 1"));
    assert_contains(&metrics, &format!("login_duration_seconds{series} 1.5"));

    hub.edit("dash", json!({"loginCheck": {"pages": ["/project/"]}}))
        .await;
    a.end_login_check("dash", "PageFailed").await;
    let failed = hub.reaches("dash", "LoginWorks", "PageFailed", "").await;
    hub.wait_for_event("dash", "PageFailed").await;
    assert_eq!(health(&failed), "Degraded");
    let status = world.cli(&format!(
        "status --failing --exit-code -n {}",
        hub.namespace
    ));
    assert_eq!(status.code, 1);
    assert_contains(&status.stdout, "PageFailed");

    let everything = json!([
        job,
        passed,
        failed,
        hub.list("Event").await,
        a.list("ConfigMap").await,
        metrics,
        operator.process.log()
    ]);
    assert!(!everything.to_string().contains(PASSWORD));

    hub.edit("dash", json!({"loginCheck": {"intervalSeconds": 60}}))
        .await;
    a.existing("Job", JOB).await;
    hub.edit("dash", json!({"loginCheck": null})).await;
    a.wait_until_gone("Job", JOB).await;
    wait::that("the copy to go", async || a.inventory().await == children).await;
    let plain = hub
        .wait_for("Horizon", "dash", |it| {
            condition(it, "LoginWorks").is_null()
        })
        .await;
    assert!(plain["status"]["lastLoginCheck"].is_null());
    assert_eq!(
        version(&a.existing("Deployment", "dash").await),
        version(&deployment)
    );
}

#[tokio::test]
async fn a_refusal_outlasts_a_restart_and_new_pods_until_the_secret_changes() {
    let world = World::new().await;
    let (hub, a) = (&world.hub, &world.a);
    let operator = world.operator("").await;
    world.join("a", a, "");
    let _page = start(&world, "dash", "a").await;
    a.end_login_check("dash", "CredentialsRefused").await;
    hub.reaches(
        "dash",
        "LoginWorks",
        "CredentialsRefused",
        "the next try is at",
    )
    .await;

    drop(operator);
    a.kubectl("rollout restart deployment dash", "").ok();
    a.report_rollout("dash", json!({})).await;
    let _operator = world.operator("").await;
    hub.reaches(
        "dash",
        "LoginWorks",
        "WaitingForCheck",
        "these pods are unchecked",
    )
    .await;
    assert_eq!(a.get("Job", JOB).await, None);

    put_credentials(hub, "the right one").await;
    a.end_login_check("dash", "LoggedIn").await;
    hub.reaches("dash", "LoginWorks", "LoggedIn", "").await;

    hub.edit("dash", json!({"loginCheck": {"intervalSeconds": 60}}))
        .await;
    a.existing("Job", JOB).await;
    hub.delete("Horizon", "dash").await;
    hub.wait_until_gone("Horizon", "dash").await;
    assert_eq!(a.get("Job", JOB).await, None);
}

#[tokio::test]
async fn a_target_joined_before_the_check_existed_runs_on_and_names_the_one_command() {
    let world = World::new().await;
    let (hub, a) = (&world.hub, &world.a);
    world.join("a", a, "");
    let account = world.account_on("a").await;
    let role = format!("{}:dashboards", account.split_once('/').unwrap().1);
    let mut rules = a.existing("ClusterRole", &role).await["rules"].take();
    let is_new =
        |rule: &Value| ["jobs", "pods/log", "events"].contains(&text(&rule["resources"][0]));
    rules.as_array_mut().unwrap().retain(|rule| !is_new(rule));
    a.merge("ClusterRole", &role, json!({"rules": rules})).await;

    let _operator = world.operator("").await;
    let _page = start(&world, "dash", "a").await;
    let command = "`horizon-operator cluster join a --target-kubeconfig FILE`";
    hub.reaches("dash", "Ready", "AllReady", "").await;
    hub.reaches("dash", "LoginWorks", "MissingPermissions", command)
        .await;
    let cluster = world
        .cluster_reaches("a", "PermissionsGranted", "Partial", command)
        .await;
    assert_eq!(condition(&cluster, "Ready")["status"], "True");

    let page = world
        .cli(&format!("describe horizon dash -n {}", hub.namespace))
        .ok();
    assert_contains(
        &page,
        &format!("may not list the Events; {command} grants that"),
    );

    world.join("a", a, "");
    a.end_login_check("dash", "LoggedIn").await;
    hub.reaches("dash", "LoginWorks", "LoggedIn", "").await;
    world
        .cluster_reaches("a", "PermissionsGranted", "Complete", "")
        .await;
}

#[tokio::test]
async fn dashboards_that_share_a_wrong_password_send_it_once() {
    let world = World::new().await;
    let (hub, a) = (&world.hub, &world.a);
    let _operator = world.operator("").await;
    world.join("a", a, "");
    let _page = start(&world, "dash", "a").await;
    a.existing("Job", JOB).await;
    for name in ["second", "third"] {
        start(&world, name, "a").await;
        hub.reaches(name, "Ready", "AllReady", "").await;
    }
    // Whoever deletes the Job hides its result, and so a refusal.
    a.kubectl(&format!("delete job {JOB}"), "").ok();
    hub.reaches("dash", "LoginWorks", "ResultLost", "Job").await;
    for name in ["second", "third"] {
        hub.reaches(name, "LoginWorks", "CredentialsRefused", "Horizon dash")
            .await;
    }
    assert!(a.names("Job").await.is_empty());

    put_credentials(hub, "the right one").await;
    a.end_login_check("dash", "LoggedIn").await;
    tokio::join!(
        a.end_login_check("second", "LoggedIn"),
        a.end_login_check("third", "LoggedIn")
    );
}
