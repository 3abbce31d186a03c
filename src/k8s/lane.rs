//! A queue for statuses that may all change at once.
//!
//! The hub takes a few status writes at a time, in order. A lane lets only that many of its own
//! wait there, so a thousand in one lane hold up no status of another.

use tokio::sync::Semaphore;

use super::client::CONCURRENT_STATUS_WRITES;

pub struct Lane(Semaphore);

impl Lane {
    pub fn new() -> Self {
        Self(Semaphore::new(CONCURRENT_STATUS_WRITES))
    }

    pub async fn run<T>(&self, write: impl Future<Output = T>) -> T {
        let _turn = self.0.acquire().await;
        write.await
    }
}
