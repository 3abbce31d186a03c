//! Kubernetes' own vocabulary, which both the pure and the I/O modules speak.

pub mod kinds;
pub mod names;
