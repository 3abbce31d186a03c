//! The probes of a dashboard: their requests, and what an answer means.

mod host_check;
pub mod judge;
pub mod proxied;
pub mod request;
pub mod state;

#[cfg(test)]
mod tests;
