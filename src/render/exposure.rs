//! The names under which a dashboard is reached from outside its cluster.

use super::{Dashboard, PORT};

impl Dashboard<'_> {
    pub fn pod_scheme(&self) -> &'static str {
        if self.spec.tls.is_some() {
            "https"
        } else {
            "http"
        }
    }

    /// `first`, then `spec.hostnames`, each once.
    pub(super) fn with_hostnames<'a>(
        &'a self,
        first: impl IntoIterator<Item = &'a String>,
    ) -> Vec<&'a str> {
        let mut distinct = Vec::new();
        for hostname in first.into_iter().chain(&self.spec.hostnames) {
            if !distinct.contains(&hostname.as_str()) {
                distinct.push(hostname.as_str());
            }
        }
        distinct
    }

    pub(super) fn public_hostnames(&self) -> Vec<&str> {
        let (gateway, ingress) = (&self.spec.gateway, &self.spec.ingress);
        self.with_hostnames(
            gateway
                .iter()
                .map(|gateway| &gateway.hostname)
                .chain(ingress.iter().map(|ingress| &ingress.hostname)),
        )
    }

    /// What a browser sends as Origin, the main one first.
    pub(super) fn public_origins(&self) -> Vec<String> {
        let spec = self.spec;
        let origins = |scheme: &str, first, port: &str| -> Vec<String> {
            self.with_hostnames(first)
                .iter()
                .map(|hostname| format!("{scheme}://{hostname}{port}"))
                .collect()
        };
        let routed = spec
            .gateway
            .iter()
            .flat_map(|gateway| origins("https", Some(&gateway.hostname), ""));
        let ingressed = spec.ingress.iter().flat_map(|ingress| {
            origins(
                if ingress.tls.is_some() {
                    "https"
                } else {
                    "http"
                },
                Some(&ingress.hostname),
                "",
            )
        });
        let proxied: Vec<_> = routed.chain(ingressed).collect();
        if proxied.is_empty() {
            origins(self.pod_scheme(), None, &format!(":{PORT}"))
        } else {
            proxied
        }
    }

    /// Whether every public way in is HTTPS, so that cookies may be `Secure`.
    pub(super) fn is_https_only(&self) -> bool {
        match &self.spec.ingress {
            Some(ingress) => ingress.tls.is_some(),
            None => self.spec.gateway.is_some() || self.spec.tls.is_some(),
        }
    }

    pub fn endpoint(&self) -> String {
        let in_cluster = || format!("{}://{}:{PORT}", self.pod_scheme(), self.service_host());
        self.public_origins()
            .into_iter()
            .next()
            .unwrap_or_else(in_cluster)
            + "/"
    }
}
