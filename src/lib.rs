//! Runs OpenStack Horizon dashboards on a fleet of Kubernetes clusters, from one hub.
//!
//! The interface is the command line and the custom resources; `docs/architecture.md` is the map.

#![cfg_attr(
    test,
    allow(clippy::needless_pass_by_value, reason = "tests pass `json!` literals")
)]

mod api;
mod cli;
mod client;
mod controllers;
mod dashboard;
mod flags;
mod meta;
mod operator;
mod probe;
mod registry;
mod render;
mod rollout;
mod telemetry;
mod webhook;

#[cfg(test)]
mod architecture;
#[cfg(test)]
mod fixtures;
#[cfg(test)]
mod fuzz;

pub use cli::main;
