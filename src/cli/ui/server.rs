//! The page's routes. None of them writes, and none answers under another name than loopback's.

use std::sync::Arc;

use askama::Template;
use axum::{
    Router,
    extract::{Path, RawQuery, Request, State},
    middleware::{self, Next},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS},
    uri::Authority,
};
use k8s_openapi::jiff::Timestamp;

use super::{
    live::Live,
    picture::{Description, Filter, Picture},
};
use crate::{
    api::{self, StoredHorizon},
    cli::{
        diagnosis::{describe, page::Page, site::Hub},
        lookup,
    },
    meta::{Key, Scope, names},
};

const HEADERS: [(HeaderName, &str); 4] = [
    (
        CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (
        HeaderName::from_static("cross-origin-resource-policy"),
        "same-origin",
    ),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (CACHE_CONTROL, "no-store"),
];

#[derive(Clone)]
struct Shared {
    hub: Arc<Hub>,
    scope: Scope,
    live: Live,
}

pub fn routes(hub: Arc<Hub>, scope: Scope, live: Live) -> Router {
    let asset = |type_: &'static str, content: &'static str| {
        get(async move || ([(CONTENT_TYPE, type_)], content))
    };
    Router::new()
        .route("/", get(picture))
        .route("/horizons/{namespace}/{name}", get(description))
        .route(
            "/page.css",
            asset("text/css", include_str!("assets/page.css")),
        )
        .route(
            "/page.js",
            asset("text/javascript", include_str!("assets/page.js")),
        )
        .layer(middleware::from_fn(only_for_loopback))
        .with_state(Shared { hub, scope, live })
}

/// Any web site can point a name of its own at 127.0.0.1, and would then read the page as its own.
async fn only_for_loopback(request: Request, next: Next) -> Response {
    let host = request.headers().get(HOST).and_then(|it| it.to_str().ok());
    if !host.is_some_and(is_loopback) {
        return (StatusCode::FORBIDDEN, "Ask for 127.0.0.1 or localhost.\n").into_response();
    }
    let mut response = next.run(request).await;
    let headers = HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

/// With any port, as a tunnel may have another.
fn is_loopback(host: &str) -> bool {
    let authority = host
        .parse::<Authority>()
        .ok()
        .filter(|_| !host.contains('@'));
    authority.is_some_and(|it| ["127.0.0.1", "localhost", "[::1]"].contains(&it.host()))
}

async fn picture(State(shared): State<Shared>, RawQuery(query): RawQuery) -> Response {
    let mut filter = Filter::default();
    for (name, value) in url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
        match &*name {
            "fleet" => filter.fleet = value.into(),
            "q" => filter.text = value.into(),
            _ => {}
        }
    }
    let place = match &shared.scope {
        Scope::Namespace(name) => format!("namespace {name}"),
        Scope::Cluster => "all namespaces".into(),
    };
    let (overview, doubts) = (shared.live.overview(), shared.live.doubts());
    html(&Picture::of(
        &overview,
        &place,
        &filter,
        doubts,
        Timestamp::now(),
    ))
}

async fn description(
    State(shared): State<Shared>,
    Path((namespace, name)): Path<(String, String)>,
) -> Response {
    let is_shown = [Scope::Cluster, Scope::namespace(&namespace)].contains(&shared.scope);
    if !(is_shown && names::is_dns_label(&namespace) && names::is_subdomain(&name)) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let horizon = Key::new(&namespace, &name);
    let mut page = Page::default();
    match lookup::find(&shared.hub.client, api::HORIZON, &horizon).await {
        Ok(Some(found)) => page = describe::horizon(&shared.hub, &StoredHorizon::of(&found)).await,
        Ok(None) => page.line(
            "Horizon",
            "There is none of this name. A fleet makes a new member when its wave's turn comes.",
        ),
        Err(error) => page.line("Unknown", format!("{error:#}")),
    }
    html(&Description {
        horizon: &horizon,
        page,
    })
}

fn html(template: &impl Template) -> Response {
    match template.render() {
        Ok(text) => Html(text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_s_own_names_are_served() {
        for host in ["127.0.0.1:8800", "localhost:1", "localhost", "[::1]:8800"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in [
            "",
            "example.com:8800",
            "localhost.example.com",
            "127.0.0.1.example.com",
            "example.com@localhost",
            "localhost/x",
            "0.0.0.0",
        ] {
            assert!(!is_loopback(host), "{host}");
        }
    }
}
