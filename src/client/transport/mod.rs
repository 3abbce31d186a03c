//! How requests travel: over HTTP/2 where the server offers it, which kube's own connector doesn't.

pub mod connector;
pub mod open_files;
pub mod pool;
