//! A probe through the API server's service proxy, whatever stands in front of that server.
//!
//! Django refuses a `Host` that it doesn't know, and a proxy such as Rancher either routes by that
//! header or replaces it. The probe then asks for a static file, which uWSGI serves for any host.
//! The login page is still proven: the kubelet asks for it, and only ready pods get requests.

use http::StatusCode;

use super::{
    host_check::lets_host_through,
    judge::{self, Answer},
    request::Route,
    state::Check,
};
use crate::{
    api::Finding,
    client::ClusterClient,
    meta::Key,
    render::exposure::{KEYSTONE_CHECK_PATH, LOGIN_PATH, STATIC_PROBE_PATH},
};

pub struct Proxied<'a> {
    pub client: &'a ClusterClient,
    pub scheme: &'static str,
    pub service: &'a Key,
    /// The path under which the dashboard serves.
    pub prefix: String,
    pub report_token: Option<&'a str>,
}

impl Proxied<'_> {
    /// `last` is what this check found before. `None` if the answer says nothing of the dashboard.
    pub async fn probe(&self, check: Check, last: Option<&Finding>) -> Option<Answer> {
        let mut route = Route::proxy(self.client, self.scheme, self.service)
            .asking_for_the_report(self.report_token);
        let has_its_own_host = lets_host_through(self.client).await?;
        if !has_its_own_host {
            route = route.with_the_server_s_host();
        }
        match check {
            Check::Keystone => Answer::of(
                route.get(&self.path(KEYSTONE_CHECK_PATH)).await,
                judge::keystone,
            ),
            // Each refusal puts a traceback into the pod's log, so it is not provoked again.
            Check::LoginPage
                if !has_its_own_host || last.is_some_and(judge::is_of_a_static_file) =>
            {
                Answer::of(
                    route.get(&self.path(STATIC_PROBE_PATH)).await,
                    judge::static_file,
                )
            }
            Check::LoginPage => self.login_page(&route).await,
        }
    }

    fn path(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    async fn login_page(&self, route: &Route<'_>) -> Option<Answer> {
        let page = route.get(&self.path(LOGIN_PATH)).await;
        if page
            .as_ref()
            .is_ok_and(|page| page.status() == StatusCode::BAD_REQUEST)
        {
            let file = route.get(&self.path(STATIC_PROBE_PATH)).await;
            if file.as_ref().is_ok_and(|file| file.status().is_success()) {
                return Answer::of(file, judge::static_file);
            }
        }
        Answer::of(page, judge::login_page)
    }
}
