//! Metrics, logs and health endpoints.

pub mod http;
pub mod logs;
pub mod metrics;
mod process;
