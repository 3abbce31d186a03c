//! One registration: keeps its `TargetCluster` true, and its token fresh. `observe`, `plan`,
//! `apply` and `status` run in that order.

mod apply;
mod context;
mod controller;
mod observe;
mod observed;
mod plan;
mod reconcile;
mod renewal;
mod saved;
mod status;
mod unclaimed;

#[cfg(test)]
mod tests;

pub use self::controller::start;
