//! Keeps the operator connected to one cluster.

pub mod cluster;
pub mod heartbeat;
pub mod limiter;
pub mod notifier;
pub mod outage;
pub mod session;
