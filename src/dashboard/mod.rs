//! The model of one Horizon: what is observed of it, its plan and its status. Pure: the controller
//! and the commands both use it.

pub mod accounts;
pub mod certificates;
pub mod failure;
pub mod live;
pub mod observed;
pub mod options;
pub mod outcome;
pub mod ownership;
pub mod permissions;
pub mod plan;
pub mod restarts;
pub mod rewrites;
pub mod soak;
pub mod status;

#[cfg(test)]
pub mod tests;
