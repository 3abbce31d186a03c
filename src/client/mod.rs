//! From a kubeconfig to a `kube::Client`, and what any operator builds on one: caches, a Lease and
//! Events. It knows nothing of Horizon.

pub mod cache;
mod cluster_client;
pub mod config;
pub mod controller;
mod encoding;
mod error;
pub mod events;
mod layers;
pub mod lease;
mod list_watch;
mod pace;
mod raw_object;
mod retry;
mod state;
mod task;
mod throttles;
mod tick;
pub mod transport;

pub use self::{
    cache::{Cache, Change},
    cluster_client::ClusterClient,
    config::{
        credential::Validity,
        crypto::{crypto_provider, random_hex},
    },
    controller::Controller,
    error::root_cause,
    events::Events,
    layers::PROBE,
    list_watch::ListWatch,
    pace::Pace,
    raw_object::RawObject,
    retry::{Retry, jittered},
    state::{CONCURRENT_STATUS_WRITES, ClientState, ClusterState, Fence},
    task::spawn_until,
    tick::in_step,
};
