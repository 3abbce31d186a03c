//! A validated spec in; children and `local_settings.py` out. No I/O, and equal specs give equal
//! bytes. `table.rs` lists the kinds of children, and each has a file of its own.

mod child;
pub mod children;
mod dashboard;
pub mod exposure;
pub mod inputs;
pub mod labels;
pub mod names;
pub mod pod;
pub mod settings;
pub mod table;

pub use self::{
    child::Child,
    children::deployment::{
        INHERITED_TEMPLATE, KEY_HASH, REFERENCES_HASH, TEMPLATE_VERSION, pod_template,
    },
    dashboard::{Dashboard, Options},
    pod::container::SETTINGS_VOLUME,
};

#[cfg(test)]
mod tests;
