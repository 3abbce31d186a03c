//! The controller of Horizons. Its `plan` and its `status` are in `dashboard`.

mod apply;
mod context;
mod controller;
mod garbage_collector;
mod gauges;
mod observe;
mod probes;
mod reconcile;
mod takeover;
mod watches;

pub use self::controller::start;
