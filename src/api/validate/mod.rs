//! The rules of a Horizon beyond its schema. Every violation is reported, not just the first.

mod admission;
mod errors;
pub mod fleet;
mod login;
mod production;
mod references;
mod release;
mod scaling;
mod scheduling;
mod settings;
mod validated;
mod warnings;
mod workload;

pub use self::{admission::admission, validated::*};

#[cfg(test)]
mod tests;
