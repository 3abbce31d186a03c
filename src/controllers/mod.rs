//! The three controllers. None of them uses another.

pub mod fleet;
pub mod horizon;
pub mod target;
