//! `describe`, `logs` and `support-bundle`: finding a fault with nothing but the hub's kubeconfig.
//!
//! They reach a target with its registration, which the caller must be allowed to read. So they
//! give nobody a right that they didn't have.

pub mod bundle;
pub mod describe;
mod events;
pub mod logs;
pub mod page;
mod pods;
mod remedy;
pub mod site;
mod traffic;
