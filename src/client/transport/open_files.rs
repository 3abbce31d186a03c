//! The limit on open files, of which each network connection takes one.

use std::sync::LazyLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::{Semaphore, SemaphorePermit};

/// For the hub, the Lease, the health probes and admission.
const RESERVED: usize = 64;

static FOR_TARGETS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(limit().saturating_sub(RESERVED).min(Semaphore::MAX_PERMITS)));

#[derive(Debug, thiserror::Error)]
#[error("the operator is at its limit of {} open files", limit())]
pub struct OutOfFiles;

/// Container runtimes start a process with a soft limit of 1,024 or less, far below the hard one.
pub fn raise_limit() {
    let mut limit: Rlimit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    if let Err(error) = setrlimit(Resource::Nofile, limit) {
        tracing::warn!(%error, "can't raise the limit on open files");
    }
}

/// Held for as long as a connection to a target is open.
pub fn permit() -> Result<SemaphorePermit<'static>, OutOfFiles> {
    FOR_TARGETS.try_acquire().map_err(|_| OutOfFiles)
}

fn limit() -> usize {
    let limit = getrlimit(Resource::Nofile).current;
    limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX))
}
