//! One Horizon: `observe`, `plan`, `apply` and `status`, which `pass` runs in that order.

mod apply;
mod context;
mod controller;
mod failure;
mod fields;
pub mod foresight;
mod garbage_collector;
mod gauges;
mod inherited;
mod live;
mod login;
mod observe;
mod observed;
mod options;
mod outcome;
mod ownership;
mod pass;
mod permissions;
mod plan;
mod pods;
mod probe;
mod rewrites;
mod rollout;
mod route;
mod soak;
mod status;
mod takeover;
mod watches;

#[cfg(test)]
mod tests;

#[cfg(test)]
pub use self::tests::stand_in;

pub use self::probe::{proxied::Proxied, state::Check};
pub use self::{
    controller::start,
    live::{COBALTCORE_MANAGER, Live},
    options::Options,
    ownership::Owner,
    permissions::access,
    plan::template,
};
