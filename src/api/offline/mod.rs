//! An API server's verdict on a new object, without the server: the same stages in the same order.

pub mod envelope;
pub mod fleet;
pub mod horizon;
mod schema;
mod structure;
