//! From the operator, through real Prometheus and Alertmanager with the shipped rules and routing, to a chat.

use std::{convert::Infallible, process::Command, sync::Arc, time::Instant};

use e2e::{
    process::{free_port, read},
    repository, tools,
};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use parking_lot::Mutex;

use super::bed::{Bed, gated_waves};
use crate::prelude::*;

/// Takes the place of Slack, and keeps each message as its title and its text.
#[derive(Clone, Default)]
struct Chat(Arc<Mutex<Vec<String>>>);

impl Chat {
    async fn listen(self, port: u16) {
        let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
            .await
            .unwrap();
        while let Ok((client, _)) = listener.accept().await {
            let chat = self.clone();
            let service = hyper::service::service_fn(move |request| chat.clone().take(request));
            let connection = hyper_util::rt::TokioIo::new(client);
            tokio::spawn(
                hyper::server::conn::http1::Builder::new().serve_connection(connection, service),
            );
        }
    }

    async fn take(
        self,
        request: http::Request<Incoming>,
    ) -> Result<http::Response<Full<Bytes>>, Infallible> {
        let body = request.collect().await.unwrap().to_bytes();
        let message = &serde_json::from_slice::<Value>(&body).unwrap()["attachments"][0];
        let [title, body] = [&message["title"], &message["text"]].map(text);
        self.0.lock().push(format!("{title} {body}"));
        Ok(http::Response::new("ok".into()))
    }

    async fn hears(&self, part: &str) -> String {
        let started = Instant::now();
        let message = wait::until(async || {
            let all = self.0.lock();
            let found = all.iter().find(|message| message.contains(part));
            found
                .cloned()
                .ok_or(format!("{part:?} is not among {all:#?}"))
        })
        .await;
        println!("after {:.0?}: {message}", started.elapsed());
        message
    }
}

#[tokio::test]
async fn a_chat_hears_of_an_approval_a_finish_and_a_rollback() {
    let bed = Bed::start(json!({"onFailure": "Rollback"})).await;
    let (sandbox, namespace) = (&bed.world.sandbox, &bed.world.hub.namespace);
    let (chat, [chat_port, manager_port, prometheus_port]) =
        (Chat::default(), [(); 3].map(|()| free_port()));
    e2e::background().spawn(chat.clone().listen(chat_port));

    let routing = read(&repository("examples/alertmanager.yaml"));
    let routing = routing.replace(
        "https://hooks.slack.com",
        &format!("http://127.0.0.1:{chat_port}"),
    );
    assert!(
        !routing.contains("https://"),
        "the test would leave this machine"
    );
    sandbox.write("alertmanager.yml", routing);
    let mut manager = Command::new(tools::alertmanager(&sandbox.folder).unwrap());
    manager.args([
        "--config.file=alertmanager.yml",
        "--storage.path=alerts",
        "--cluster.listen-address=",
    ]);
    manager.arg(format!("--web.listen-address=127.0.0.1:{manager_port}"));
    let _manager = sandbox.spawn("alertmanager", &mut manager).unwrap();

    // SCRAPE_INTERVAL=30s shows how long it takes with the chart's own.
    let interval = std::env::var("SCRAPE_INTERVAL").unwrap_or("1s".into());
    let at = |port: u16| json!([{"targets": [format!("127.0.0.1:{port}")]}]);
    let settings = json!({
        "rule_files": [repository("helm/horizon-operator/files/alerts.yaml")],
        "alerting": {"alertmanagers": [{"static_configs": at(manager_port)}]},
        "scrape_configs": [{"job_name": "operator", "scrape_interval": interval, "static_configs": at(bed.operator.metrics_port)}],
    });
    sandbox.write("prometheus.yml", settings.to_string());
    let mut prometheus = Command::new(tools::find("prometheus").unwrap());
    prometheus.arg(format!("--web.listen-address=127.0.0.1:{prometheus_port}"));
    let _prometheus = sandbox.spawn("prometheus", &mut prometheus).unwrap();

    bed.edit(json!({"rollout": {"waves": gated_waves()}})).await;
    bed.ship("v2").await;
    bed.reaches("AwaitingApproval", "").await;
    for (member, runs) in [
        ("dash-c1", r#":v2",fleet="dash",revision="2""#),
        ("dash-c2", r#":2026.1",fleet="dash",revision="1""#),
    ] {
        bed.operator
            .metric_reaches("horizon_operator_horizon_info", &[member, runs], 1.0)
            .await;
    }
    let message = chat.hears("awaits an approval of wave main").await;
    bed.world
        .cli(message.split_once("run: horizon-operator ").unwrap().1)
        .ok();
    bed.finishes();
    chat.hears(&format!(
        "Revision 2 of fleet {namespace}/dash has finished"
    ))
    .await;

    // A pod's last words become the cause.
    bed.edit(json!({"rollout": {"progressDeadlineSeconds": 10}}))
        .await;
    bed.ship("bad").await;
    let target = &bed.world.b;
    target
        .wait_for("Deployment", "dash-c1", |it| {
            it.to_string().contains(":bad")
        })
        .await;
    let last_words = r#"SnippetFailed: no "bad" \ here <!channel>"#;
    target
        .crash_pod("dash-c1", json!({"exitCode": 1, "message": last_words}))
        .await;
    target
        .report_rollout(
            "dash-c1",
            json!({"readyReplicas": 0, "availableReplicas": 0}),
        )
        .await;
    bed.reaches("RolledBack", "").await;
    let message = chat.hears("is rolled back").await;
    assert_contains(&message, "dash-c1 on c1: SnippetFailed");
    assert_contains(&message, r#"no "bad" \ here &lt;!channel&gt;"#);
    let all = chat.0.lock().clone();
    assert_eq!(
        all.iter().filter(|it| !it.contains("Revision 1")).count(),
        3,
        "{all:#?}"
    );
}
