//! A validated spec in; children and `local_settings.py` out. No I/O, and equal specs give equal
//! bytes. `table.rs` lists the kinds of children, and each has a file of its own.

mod additions;
mod child;
mod config_map;
mod container;
pub mod copies;
mod dashboard;
mod deployment;
mod disruption_budget;
mod environment;
pub mod exposure;
mod files;
mod hpa;
mod ingress;
pub mod inputs;
pub mod key_ring;
pub mod labels;
pub mod login_check;
pub mod names;
mod network_policy;
mod python;
mod route;
mod service;
mod settings;
pub mod table;
mod uwsgi;
mod vpa;

pub use self::{
    child::Child,
    container::SETTINGS_VOLUME,
    dashboard::{Dashboard, Options},
    deployment::{INHERITED_TEMPLATE, KEY_HASH, REFERENCES_HASH, TEMPLATE_VERSION, pod_template},
};

#[cfg(test)]
mod tests;
