//! Keeps the operator connected to one cluster.

pub mod cluster;
pub mod gate;
pub mod heartbeat;
pub mod notifier;
pub mod outage;
pub mod session;
