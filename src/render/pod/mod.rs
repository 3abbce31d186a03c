//! The parts of the dashboard's pod template.

pub mod container;
pub mod environment;
pub mod files;
pub mod key_ring;
pub mod package;
pub mod uwsgi;
