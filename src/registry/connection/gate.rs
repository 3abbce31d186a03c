//! Turns to open a session with a target.
//!
//! Each is followed by a dozen lists. A fixed rate alone would still be too much for a pod that is
//! short of CPU, and healthy clusters would miss their deadlines. So the next waits for one to end.

use std::time::Duration;

use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::sleep,
};

use crate::client::Pace;

const PER_SECOND: u32 = 50;
const AT_ONCE: usize = 64;
/// `AT_ONCE` keeps the waits for the pace far shorter.
const LONGEST_WAIT: Duration = Duration::from_mins(1);

pub struct Gate {
    places: Semaphore,
    pace: Pace,
}

/// It ends when this is dropped.
pub struct Turn<'a> {
    _place: Option<SemaphorePermit<'a>>,
}

impl Gate {
    pub fn new() -> Self {
        Self {
            places: Semaphore::new(AT_ONCE),
            pace: Pace::new(PER_SECOND, LONGEST_WAIT),
        }
    }

    pub async fn turn(&self) -> Turn<'_> {
        // It fails only for a semaphore that was closed.
        let place = self.places.acquire().await.ok();
        sleep(self.pace.book()).await;
        Turn { _place: place }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn with_every_place_taken_the_next_turn_comes_when_one_ends() {
        let gate = Gate::new();
        let mut turns = join_all((0..AT_ONCE).map(|_| gate.turn())).await;
        let ten_gaps = Duration::from_secs(10) / PER_SECOND;
        assert!(timeout(ten_gaps, gate.turn()).await.is_err());
        turns.pop();
        assert!(timeout(LONGEST_WAIT, gate.turn()).await.is_ok());
    }
}
