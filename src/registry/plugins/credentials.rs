//! What a connection logs in with: a registration's own credential, or its plugin's latest.

use std::{sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use kube::{Config, config::AuthInfo};
use tokio::time::{Instant, sleep_until};

use super::call::{Call, Failure, Issued};
use crate::{
    client::{ClusterClient, Retry},
    meta::{ApiError, ErrorKind, Result},
};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A plugin is asked again when a fifth of its credential's life is left, within these bounds.
const LONGEST_MARGIN: Duration = Duration::from_mins(1);
const SHORTEST_USE: Duration = Duration::from_secs(1);
const LONGEST_USE: Duration = Duration::from_hours(24);

pub struct Credentials {
    config: Arc<Config>,
    plugin: Option<Box<Plugin>>,
}

struct Plugin {
    call: Call,
    /// `None` before the first run, and once the cluster has rejected it.
    issued: Option<Issued>,
    failure: Option<Failure>,
    next_run: Instant,
    pauses: Retry,
}

impl Credentials {
    pub fn new(config: Arc<Config>, call: Option<Call>) -> Self {
        let plugin = call.map(|call| Plugin {
            call,
            issued: None,
            failure: None,
            next_run: Instant::now(),
            pauses: Retry::up_to(LONGEST_PAUSE),
        });
        Self {
            config,
            plugin: plugin.map(Box::new),
        }
    }

    pub async fn config(&mut self) -> Result<Arc<Config>> {
        let Some(plugin) = &mut self.plugin else {
            return Ok(self.config.clone());
        };
        if plugin.next_run <= Instant::now() {
            Box::pin(plugin.run()).await;
        }
        let mut config = Config::clone(&self.config);
        match (&plugin.issued, &plugin.failure) {
            (Some(issued), _) => issued.put_into(&mut config.auth_info),
            (None, Some(failure)) => {
                return Err(ApiError::new(ErrorKind::NoCredential, &failure.message));
            }
            (None, None) => return Err(ApiError::new(ErrorKind::Unauthorized, "Unauthorized")),
        }
        Ok(Arc::new(config))
    }

    pub fn has_plugin(&self) -> bool {
        self.plugin.is_some()
    }

    /// The last words of a plugin that has failed.
    pub fn complaint(&self) -> Option<&str> {
        Some(&self.plugin.as_ref()?.failure.as_ref()?.complaint)
    }

    /// Keeps the client's token fresh. Returns only when the plugin has given another client
    /// certificate, which takes a new connection.
    pub async fn renew_token_of(&mut self, client: &ClusterClient) {
        let Some(plugin) = &mut self.plugin else {
            return std::future::pending().await;
        };
        loop {
            sleep_until(plugin.next_run).await;
            Box::pin(plugin.run()).await;
            let mut user = AuthInfo::default();
            if let Some(issued) = &plugin.issued {
                issued.put_into(&mut user);
            }
            if user.client_certificate_data.is_some()
                && user.client_certificate_data
                    != client.state.config.auth_info.client_certificate_data
            {
                return;
            }
            *client.state.renewed_token.lock() = user.token;
        }
    }

    pub fn accepted(&mut self) {
        if let Some(plugin) = &mut self.plugin {
            plugin.pauses.reset();
        }
    }

    /// The credential may have been revoked before its time.
    pub fn rejected(&mut self) {
        if let Some(plugin) = &mut self.plugin
            && plugin.issued.take().is_some()
        {
            plugin.next_run = Instant::now() + plugin.pauses.next_delay();
        }
    }
}

impl Plugin {
    /// After a failure the last credential stays in use.
    async fn run(&mut self) {
        let result = match self.failure {
            Some(_) => self.call.retry().await,
            None => self.call.run().await,
        };
        match result {
            Ok(issued) => {
                self.next_run = Instant::now() + time_in_use(issued.expiry(), Timestamp::now());
                self.failure = None;
                self.issued = Some(issued);
            }
            Err(failure) => {
                if self
                    .failure
                    .as_ref()
                    .is_none_or(|last| last.message != failure.message)
                {
                    tracing::warn!(stderr = failure.complaint, "{}", failure.message);
                }
                self.next_run = Instant::now() + self.pauses.next_delay();
                self.failure = Some(failure);
            }
        }
    }
}

/// One that seems to have expired already comes from another clock, and serves until it is rejected.
fn time_in_use(expiry: Option<Timestamp>, now: Timestamp) -> Duration {
    let life = expiry.and_then(|expiry| Duration::try_from(expiry.duration_since(now)).ok());
    life.map_or(LONGEST_USE, |life| {
        life.saturating_sub((life / 5).min(LONGEST_MARGIN))
            .clamp(SHORTEST_USE, LONGEST_USE)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_used_until_shortly_before_it_expires() {
        let at = |second| Timestamp::from_second(second).unwrap();
        for (expiry, seconds) in [
            (Some(900), 840),
            (Some(10), 8),
            (Some(0), 1),
            (Some(-3600), 86_400),
            (Some(1 << 37), 86_400),
            (None, 86_400),
        ] {
            assert_eq!(
                time_in_use(expiry.map(at), at(0)).as_secs(),
                seconds,
                "{expiry:?}"
            );
        }
    }
}
