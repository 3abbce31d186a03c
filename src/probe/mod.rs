//! The probes of a dashboard: their requests, and what an answer means.

pub mod certificate;
mod host_check;
pub mod judge;
pub mod proxied;
pub mod report;
pub mod request;
pub mod state;

#[cfg(test)]
mod tests;
