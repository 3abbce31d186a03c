//! The direct way, against a loopback server. The proxy's is tested on a real API server.

use axum::{Router, response::Redirect, routing::get};
use http::{Response, StatusCode};
use hyper::body::Bytes;

use super::{
    judge,
    request::{Route, Via},
};
use crate::api::Reason;

async fn reason(root: &str, path: &str) -> (Reason, String) {
    let finding = judge::login_page(
        Route {
            root: root.into(),
            via: Via::Direct,
            report_token: None,
        }
        .get(path)
        .await,
    )
    .unwrap();
    (finding.reason, finding.message)
}

#[tokio::test]
async fn the_direct_probe_wants_2xx_and_follows_only_redirects_within_the_dashboard() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (root, port) = (
        format!("http://{}", listener.local_addr().unwrap()),
        listener.local_addr().unwrap().port(),
    );
    let pages = Router::new()
        .route("/ok", get(|| async { "x".repeat(1_000_000) }))
        .route(
            "/broken",
            get(|| async { StatusCode::INTERNAL_SERVER_ERROR }),
        )
        .route("/near", get(|| async { Redirect::temporary("/ok") }))
        .route(
            "/far",
            get(move || async move { Redirect::temporary(&format!("http://127.0.0.2:{port}/ok")) }),
        )
        .route(
            "/sso",
            get(|| async {
                Redirect::temporary("https://keystone.invalid/v3/auth/OS-FEDERATION/websso/openid")
            }),
        )
        .route("/loop", get(|| async { Redirect::temporary("/loop") }));
    let server = tokio::spawn(axum::serve(listener, pages).into_future());
    for (path, expected, code) in [
        ("/ok", Reason::APIHealthy, ""),
        ("/near", Reason::APIHealthy, ""),
        ("/sso", Reason::APIHealthy, "single sign-on"),
        ("/broken", Reason::APIUnhealthy, "500"),
        ("/far", Reason::APIUnhealthy, "307"),
        ("/loop", Reason::APIUnhealthy, "307"),
    ] {
        let (found, message) = reason(&root, path).await;
        assert!(
            found == expected && message.contains(code),
            "{path}: {found}: {message}"
        );
    }
    server.abort();
    let _ = server.await;
    assert_eq!(reason(&root, "/ok").await.0, Reason::ConnectionFailed);
}

#[test]
fn a_pod_can_t_redirect_the_probe_to_another_path_of_the_api_server() {
    let root = "/api/v1/namespaces/ns/services/http:dash:8080/proxy";
    let route = Route {
        root: root.into(),
        via: Via::Direct,
        report_token: None,
    };
    let follows = |location: &str| {
        route.redirect(
            &Response::builder()
                .status(302)
                .header("location", location)
                .body(Bytes::new())
                .unwrap(),
        )
    };
    assert_eq!(
        follows(&format!("https://localhost{root}/auth/?next=a.b")).as_deref(),
        Some("/auth/?next=a.b")
    );
    for location in [
        "/api/v1/secrets".into(),
        format!("{root}/../../x"),
        format!("{root}/%2e%2e/x"),
        format!("https://other{root}/x"),
    ] {
        assert_eq!(follows(&location), None, "{location}");
    }
}
