//! One renderer for each kind of child.

pub mod config_map;
pub mod copies;
pub mod deployment;
pub mod disruption_budget;
pub mod hpa;
pub mod ingress;
pub mod login_check;
pub mod network_policy;
pub mod route;
pub mod service;
pub mod vpa;
