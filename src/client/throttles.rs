//! Which resources a server has answered with 429, and until when they are left alone.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;

/// A request waits out a throttling that is this short. After that it fails at once, so that it
/// doesn't keep a worker from the other resources.
const PATIENCE: Duration = Duration::from_secs(3);
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(1);
/// A resource that nobody has asked for since is no longer said to be throttled.
const MEMORY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Throttles(BTreeMap<String, RetryAfter>);

struct RetryAfter {
    since: Instant,
    until: Instant,
}

#[derive(Debug, PartialEq)]
pub enum Admission {
    Now,
    After(Instant),
    Refused,
}

impl Throttles {
    pub fn refused(&mut self, resource: &str, retry_after: Duration, now: Instant) {
        self.0.retain(|_, entry| now < entry.until + MEMORY);
        let since = self.0.get(resource).map_or(now, |entry| entry.since);
        let until = now + retry_after.min(LONGEST_RETRY_AFTER);
        self.0.insert(resource.into(), RetryAfter { since, until });
    }

    /// The answer to a request that was sent before the refusal doesn't end the wait.
    pub fn served(&mut self, resource: &str, now: Instant) {
        if self.admit(resource, now) == Admission::Now {
            self.0.remove(resource);
        }
    }

    pub fn admit(&self, resource: &str, now: Instant) -> Admission {
        match self.0.get(resource) {
            Some(entry) if now < entry.until && entry.is_long() => Admission::Refused,
            Some(entry) if now < entry.until => Admission::After(entry.until),
            _ => Admission::Now,
        }
    }

    /// The resources that the server keeps answering with 429.
    pub fn lasting(&self, now: Instant) -> Vec<String> {
        let entrys = self.0.iter();
        entrys
            .filter(|(_, entry)| entry.is_long() && now < entry.until + MEMORY)
            .map(|(resource, _)| resource.clone())
            .collect()
    }
}

impl RetryAfter {
    fn is_long(&self) -> bool {
        self.until - self.since > PATIENCE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_throttling_is_waited_out_a_long_one_is_named_and_neither_holds_another_resource() {
        let (mut throttles, start) = (Throttles::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        throttles.refused("pods", Duration::from_secs(2), at(0));
        throttles.served("pods", at(1));
        assert_eq!(throttles.admit("pods", at(1)), Admission::After(at(2)));
        assert_eq!(throttles.admit("secrets", at(1)), Admission::Now);
        assert_eq!(throttles.lasting(at(1)), [""; 0]);

        throttles.refused("pods", Duration::MAX, at(2));
        assert_eq!(throttles.admit("pods", at(3)), Admission::Refused);
        assert_eq!(throttles.lasting(at(3)), ["pods"]);
        throttles.served("pods", at(62));
        assert_eq!(throttles.lasting(at(62)), [""; 0]);
    }
}
