//! Whether a probe may name its own `Host`, or a proxy in front of the API server routes by that.

use std::{sync::Arc, time::Duration};

use http::{Request, StatusCode, header::HOST, request::Builder};
use kube::{Config, client::Body};
use tokio::time::timeout;

use crate::{
    client::{ClientState, ClusterClient, PROBE},
    render::exposure::PROBE_HOST,
};

const DEADLINE: Duration = Duration::from_secs(5);

/// The answer is found out once for each client. `None` if that can't be told now.
pub async fn lets_host_through(client: &ClusterClient) -> Option<bool> {
    let find_out = || async { Box::pin(ask_server(&client.state)).await.ok_or(()) };
    let known = client.state.lets_host_through.get_or_try_init(find_out);
    known.await.ok().copied()
}

async fn ask_server(state: &ClientState) -> Option<bool> {
    // A proxy that routes by `Host` would give a token to somebody else.
    let mut config = Config::clone(&state.config);
    let user = &mut config.auth_info;
    (user.token, user.token_file, user.username) = (None, None, None);
    (user.exec, user.auth_provider) = (None, None);
    let config = Arc::new(config);

    // An API server closes the connection after an anonymous request, so each gets a client of its own.
    let ask = async |request: Builder| {
        let (cluster, fence) = (state.cluster.clone(), state.fence.clone());
        let anonymous = ClientState::new(cluster, config.clone(), fence, state.closed.clone());
        let anonymous = ClusterClient::new(anonymous).ok()?;
        let request = request.extension(PROBE).body(Body::empty()).ok()?;
        timeout(DEADLINE, anonymous.kube.send(request))
            .await
            .ok()?
            .ok()
    };
    let reaches_the_server = async || {
        let answer = ask(Request::get("/version").header(HOST, PROBE_HOST)).await;
        // An API server marks every answer with it, a refusal too.
        answer.is_some_and(|answer| answer.headers().contains_key("audit-id"))
    };
    if reaches_the_server().await {
        return Some(true);
    }
    let status = ask(Request::get("/version")).await?.status();
    if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
        return None;
    }
    // The first try may only have been slow.
    Some(reaches_the_server().await)
}
