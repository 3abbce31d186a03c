//! The probes of a dashboard: their requests, and what an answer means.

pub mod judge;
pub mod proxied;
pub mod request;
pub mod state;

#[cfg(test)]
mod tests;
