//! A queue for statuses that may all change at once.
//!
//! The hub takes a few status writes at a time, in order. A lane lets only that many of its own
//! wait there, so a thousand in one lane hold up no status of another.

use tokio::sync::{Semaphore, SemaphorePermit};

use super::connection::CONCURRENT_STATUS_WRITES;

pub struct Lane(Semaphore);

impl Lane {
    pub fn new() -> Self {
        Self(Semaphore::new(CONCURRENT_STATUS_WRITES))
    }

    /// It ends when the result is dropped.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        // It fails only for a semaphore that was closed.
        self.0.acquire().await.ok()
    }
}
