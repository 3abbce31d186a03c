//! What the layers tell requests apart by.

use hyper::body::Bytes;

pub type Request = http::Request<Bytes>;

/// The extension that marks a request to a dashboard, as kube's `Api` marks each with its verb.
pub const PROBE: &str = "probe";

#[derive(Clone, Copy, PartialEq)]
pub enum RequestKind {
    Read,
    Write,
    Watch,
    /// Of a pod. It may be followed for any time, and the command bounds its lines.
    Log,
    /// The answer is a dashboard's, and says nothing of the API server.
    Probe,
}

impl RequestKind {
    pub fn of(request: &Request) -> Self {
        match request.extensions().get::<&str>().copied() {
            Some(PROBE) => Self::Probe,
            Some("watch") => Self::Watch,
            Some("log_stream") => Self::Log,
            _ if request.method().is_safe() => Self::Read,
            _ => Self::Write,
        }
    }
}

/// The plural in a request's path.
pub fn resource_of(path: &str) -> &str {
    let segments: Vec<_> = path.split('/').collect();
    match segments[..] {
        ["", "api", _, "namespaces", _, resource, ..]
        | ["", "apis", _, _, "namespaces", _, resource, ..]
        | ["", "api", _, resource, ..]
        | ["", "apis", _, _, resource, ..] => resource,
        _ => "discovery",
    }
}

/// A review is posted, but stores nothing.
pub fn is_a_change(request: &Request) -> bool {
    !request.method().is_safe() && !resource_of(request.uri().path()).ends_with("reviews")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_names_its_resource() {
        for (path, resource) in [
            ("/api/v1/namespaces/a/secrets/b", "secrets"),
            ("/api/v1/namespaces/kube-system", "namespaces"),
            ("/apis/apps/v1/namespaces/a/deployments", "deployments"),
            ("/apis/apps/v1/deployments", "deployments"),
            ("/apis", "discovery"),
        ] {
            assert_eq!(resource_of(path), resource);
        }
    }
}
