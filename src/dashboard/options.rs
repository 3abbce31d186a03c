//! What the operator's flags say about Horizons.

use std::time::Duration;

use crate::{meta::Scope, render};

pub struct Options {
    pub render: render::Options,
    /// Whose Horizons the operator serves.
    pub scope: Scope,
    pub default_secret_store: Option<String>,
    pub workers_per_cluster: u16,
    pub sync_period: Duration,
    pub teardown_timeout: Duration,
    pub takeover_wait: Duration,
    /// Whether the hub's Service names resolve.
    pub in_cluster: bool,
}
