//! The metrics, alerts and Grafana dashboard, against a real Prometheus.

use std::process::Command;

use e2e::{
    chart::{RELEASE, Release},
    operator::{http_get, run},
    process::{free_port, read},
    repository, tools,
};

use crate::prelude::*;

fn promtool() -> Command {
    Command::new(tools::find("promtool").unwrap())
}

#[test]
fn each_alert_is_unit_tested_and_has_a_runbook_line() {
    run(
        promtool()
            .args(["test", "rules"])
            .arg(repository("helm/tests/alerts.test.yaml")),
        "",
    )
    .ok();
    let alerts = e2e::documents(&read(&repository(
        "helm/horizon-operator/files/alerts.yaml",
    )))
    .remove(0);
    for rule in items(&alerts["groups"])
        .iter()
        .flat_map(|group| items(&group["rules"]))
    {
        assert_contains(
            &read(&repository("helm/tests/alerts.test.yaml")),
            text(&rule["alert"]),
        );
        assert_contains(
            &read(&repository("docs/monitoring.md")),
            &format!("| `{}` |", text(&rule["alert"])),
        );
    }
}

#[tokio::test]
async fn prometheus_scrapes_every_metric_that_the_dashboard_and_the_alerts_use() {
    let mut release = Release::install(
        "--set clusterSources[0].kind=argocd,clusterSources[0].namespace=NAMESPACE",
    )
    .await;
    let operator = release.replica(RELEASE, "").await;
    let world = &release.world;
    world.join("a", &world.a, "--label env=prod");
    world.hub.apply(&crate::fleet::fleet(json!({}))).await;
    world.hub.lands("dash-a").await;
    let waves = json!([{"name": "all", "clusterSelector": {}, "requireApproval": true}]);
    let waiting = crate::fleet::fleet(json!({"rollout": {"waves": waves}}));
    world
        .hub
        .apply(&merged(waiting, json!({"metadata": {"name": "waiting"}})))
        .await;
    world
        .hub
        .put(
            "Service",
            "taken",
            json!({"spec": {"ports": [{"port": 1}]}}),
        )
        .await;
    world.create("taken", "", json!({})).await;
    world
        .hub
        .reaches("taken", "DeploymentReady", "ObjectNotOwned", "")
        .await;
    let expired = e2e::pki::Pair::until("dash.example.com", 2021).unwrap();
    world.hub.put("Secret", "tls", expired.as_secret()).await;
    let public = json!({
        "ingress": {"hostname": "dash.example.com", "tls": {"secretName": "tls"}},
        "keystoneCheck": true,
    });
    world.land("public", "", public).await;
    let _page = world.hub.run_pods("public").await;
    crate::login::start(world, "checked", "").await;
    world.hub.end_login_check("checked", "LoggedIn").await;
    let page = operator.metrics().await;
    run(promtool().args(["check", "metrics"]), &page).ok();
    for name in page.lines().filter_map(|line| {
        line.strip_prefix("# TYPE horizon_operator_")?
            .split(' ')
            .next()
    }) {
        assert_contains(
            &read(&repository("docs/monitoring.md")),
            &format!("`{name}`"),
        );
    }

    let job = json!({"job_name": "operator", "scrape_interval": "1s", "static_configs": [{"targets": [format!("127.0.0.1:{}", operator.metrics_port)]}]});
    world.sandbox.write(
        "prometheus.yml",
        json!({"scrape_configs": [job]}).to_string(),
    );
    let (port, mut prometheus) = (
        free_port(),
        Command::new(tools::find("prometheus").unwrap()),
    );
    let _prometheus = world
        .sandbox
        .spawn(
            "prometheus",
            prometheus.arg(format!("--web.listen-address=127.0.0.1:{port}")),
        )
        .unwrap();
    let has_series = async |query: &str| {
        let encoded: String = url::form_urlencoded::byte_serialize(query.as_bytes()).collect();
        let answer: Value = serde_json::from_str(
            &http_get(port, &format!("/api/v1/query?query={encoded}"))
                .await
                .1,
        )
        .unwrap_or_default();
        !items(&answer["data"]["result"]).is_empty()
    };

    let dashboard: Value = serde_json::from_str(&read(&repository(
        "helm/horizon-operator/files/dashboard.json",
    )))
    .unwrap();
    let alerts = read(&repository("helm/horizon-operator/files/alerts.yaml"));
    // `fleet::notifications` sees each alert of the second group fire.
    let (alerts, _) = alerts.split_once("horizon-operator-rollouts").unwrap();
    let queries = items(&dashboard["panels"])
        .iter()
        .flat_map(|panel| items(&panel["targets"]))
        .map(|target| text(&target["expr"]));
    let alerted = alerts
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with("horizon_operator_"));
    for query in queries.chain(alerted) {
        wait::that(query, async || has_series(query).await).await;
    }
}
