//! What the administrator lets a registration do.

use super::Registration;
use crate::registry::plugins::{allowed::Plugins, credentials::Credentials};

#[derive(Default)]
pub struct Policy {
    pub plugins: Plugins,
    pub allows_http: bool,
}

impl Policy {
    /// The one way from a registration to a connection's configuration.
    pub fn admit(&self, registration: &Registration) -> Result<Credentials, String> {
        let server = &registration.config.cluster_url;
        self.check_server(server)?;
        let host = server.host().unwrap_or_default();
        let call = registration
            .plugin
            .as_ref()
            .map(|request| self.plugins.call_for(request, host));
        Ok(Credentials::new(
            registration.config.clone(),
            call.transpose()?,
        ))
    }

    pub fn check_server(&self, server: &http::Uri) -> Result<(), &'static str> {
        if server.scheme_str() == Some("http") && !self.allows_http {
            return Err(
                "the server's URL starts with http://, which would send the credential and the dashboards' keys in the clear; use https://, or pass --allow-http-clusters",
            );
        }
        Ok(())
    }
}
