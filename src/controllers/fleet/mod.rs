//! The controller of HorizonFleets. Its `plan` and its `status` are in `rollout`.

mod apply;
mod context;
mod controller;
mod metrics;
mod observe;
mod profiles;
mod reconcile;
mod roll;
mod workers;

pub use self::controller::start;
