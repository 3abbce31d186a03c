//! The limit on open files, of which each connection takes one.

use std::os::fd::AsRawFd;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// For the hub, the Lease, probes of the operator, and admission.
const RESERVE: u64 = 64;

#[derive(Debug, thiserror::Error)]
#[error("the operator is at its limit of {0} open files")]
pub struct OutOfFiles(u64);

/// Runtimes start a process with a soft limit of 1,024 or less, far below the hard one.
pub fn raise_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: maximum,
            maximum,
        },
    ) {
        tracing::warn!(%error, "can't raise the limit on open files");
    }
}

/// Fails if a target's connection with this descriptor would eat into the reserve. The kernel gives
/// out the lowest number that is free.
pub fn check(descriptor: &impl AsRawFd) -> Result<(), OutOfFiles> {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    if u64::from(descriptor.as_raw_fd().unsigned_abs()) + RESERVE >= limit {
        return Err(OutOfFiles(limit));
    }
    Ok(())
}

/// The same for the descriptor that would be next.
pub fn check_next() -> Result<(), OutOfFiles> {
    match rustix::io::dup(std::io::stderr()) {
        Ok(next) => check(&next),
        Err(_) => Err(OutOfFiles(
            getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX),
        )),
    }
}
