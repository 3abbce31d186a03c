//! From a probe's answer to a finding. There is none if the answer says nothing of the dashboard.

use http::{Response, StatusCode, header::LOCATION};
use hyper::body::Bytes;

use super::request::ProbeError;
use crate::api::{Finding, Reason};

const PODS_ANSWER: &str = "the pods answer; only the kubelet asks for their login page, as a proxy in front of the API server sets the Host header";

/// What one run of a probe has found.
pub struct Answer {
    pub finding: Finding,
    /// What the pod has sent, which may be its report. `None` if no pod has answered.
    pub body: Option<Bytes>,
}

impl Answer {
    pub fn of(
        response: Result<Response<Bytes>, ProbeError>,
        judge: fn(Result<Response<Bytes>, ProbeError>) -> Option<Finding>,
    ) -> Option<Self> {
        Some(Self {
            body: response.as_ref().ok().map(|it| it.body().clone()),
            finding: judge(response)?,
        })
    }
}

pub fn login_page(answer: Result<Response<Bytes>, ProbeError>) -> Option<Finding> {
    if answer.as_ref().is_ok_and(leads_to_single_sign_on) {
        return Some(Finding::yes(
            Reason::APIHealthy,
            "the login page leads on to single sign-on",
        ));
    }
    Some(match answer.map(|response| response.status()) {
        Ok(status) if status.is_success() => {
            Finding::yes(Reason::APIHealthy, "the login page answers")
        }
        Ok(status) => Finding::no(
            Reason::APIUnhealthy,
            format!("the login page answers HTTP {status}; see the pods' logs"),
        ),
        Err(ProbeError::NoSuchHost) => Finding::no(
            Reason::EndpointNotReady,
            "the Service's name doesn't resolve; check the cluster's DNS",
        ),
        Err(ProbeError::NoEndpoints) => Finding::no(
            Reason::EndpointNotReady,
            "the Service has no ready endpoint yet",
        ),
        Err(ProbeError::Timeout) => Finding::no(
            Reason::HealthCheckTimeout,
            "the login page gave no answer within 10 s; check the pods and the network to them",
        ),
        Err(ProbeError::Connection(cause)) => Finding::no(
            Reason::ConnectionFailed,
            format!("can't connect to the pods ({cause}); check them and the network to them"),
        ),
        Err(ProbeError::ProxyRefused(why)) => Finding::no(
            Reason::HealthCheckFailed,
            format!("the API server refuses the probe ({why}); grant get on services/proxy"),
        ),
        Err(ProbeError::Inconclusive) => return None,
    })
}

/// As with `WEBSSO_DEFAULT_REDIRECT`.
fn leads_to_single_sign_on(response: &Response<Bytes>) -> bool {
    let location = response
        .headers()
        .get(LOCATION)
        .and_then(|url| url.to_str().ok());
    response.status().is_redirection()
        && location.is_some_and(|url| url.contains("/auth/OS-FEDERATION/"))
}

/// A 400 comes from Django, for an image that lacks the file.
pub fn static_file(answer: Result<Response<Bytes>, ProbeError>) -> Option<Finding> {
    match answer.as_ref().map(Response::status) {
        Ok(status) if status.is_success() || status == StatusCode::BAD_REQUEST => {
            Some(Finding::yes(Reason::APIHealthy, PODS_ANSWER))
        }
        _ => login_page(answer),
    }
}

pub fn is_of_a_static_file(finding: &Finding) -> bool {
    finding.message == PODS_ANSWER
}

/// The words are those of `checks.py`, and before template version 3 of `keystone_check.py`.
pub fn keystone_outcome(word: &[u8]) -> Option<Finding> {
    Some(match word {
        b"ok" => Finding::yes(Reason::KeystoneAnswers, "a pod reaches Keystone"),
        b"untrusted" => Finding::no(
            Reason::KeystoneUntrusted,
            "the pods don't trust Keystone's certificate; set spec.caBundleRef",
        ),
        b"unreachable" => Finding::no(
            Reason::KeystoneUnreachable,
            "the pods can't connect to spec.keystoneEndpoint; check it, and any NetworkPolicy",
        ),
        b"foreign" => Finding::no(
            Reason::NotKeystone,
            "what answers at spec.keystoneEndpoint is not Keystone's API; check the URL",
        ),
        b"failing" => Finding::no(
            Reason::KeystoneFailing,
            "what is at spec.keystoneEndpoint answers with an error; check the URL, and Keystone's log",
        ),
        _ => return None,
    })
}

pub fn keystone(answer: Result<Response<Bytes>, ProbeError>) -> Option<Finding> {
    if let Some(finding) = answer
        .as_ref()
        .ok()
        .and_then(|it| keystone_outcome(it.body()))
    {
        return Some(finding);
    }
    Some(match &answer {
        Ok(response) if response.status() == StatusCode::BAD_REQUEST => Finding::no(
            Reason::KeystoneCheckFailed,
            "the pods refuse the Host header that a proxy in front of the API server sets; spec.loginCheck works there",
        ),
        Ok(_) => Finding::no(
            Reason::KeystoneCheckFailed,
            "the pods don't serve the check; see their logs",
        ),
        Err(_) => Finding::no(
            Reason::KeystoneCheckFailed,
            format!("the pods can't be asked: {}", login_page(answer)?.message),
        ),
    })
}
