//! The rules of a Horizon beyond its schema. Every violation is reported, not just the first.

mod admission;
mod appearance;
mod errors;
pub mod extensions;
pub mod fleet;
pub mod likely_mistakes;
mod login;
mod references;
mod release;
mod scaling;
mod scheduling;
mod settings;
pub mod slips;
mod validated;
mod warnings;
mod workload;

pub use self::{admission::admission, validated::*};

#[cfg(test)]
mod tests;
