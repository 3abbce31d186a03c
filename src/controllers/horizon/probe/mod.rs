//! The probes of each dashboard. They run on their own, spread over time and bounded for each
//! cluster, and wake a Horizon only when a result changes.

mod judge;
pub mod proxied;
mod request;
pub mod runner;
pub mod state;

#[cfg(test)]
mod tests;
