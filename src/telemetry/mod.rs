//! Metrics, logs and health endpoints.

pub mod controller_runtime;
pub mod http;
pub mod logs;
pub mod metrics;
mod process;
