//! From a kubeconfig to the settings of a connection.

pub mod credential;
pub mod crypto;
pub mod kubeconfig;
pub mod tls;
