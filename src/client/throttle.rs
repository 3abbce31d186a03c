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
pub struct Throttles(BTreeMap<String, Spell>);

struct Spell {
    since: Instant,
    until: Instant,
}

#[derive(Debug, PartialEq)]
pub enum Turn {
    Now,
    Soon(Instant),
    Late(Instant),
}

impl Throttles {
    pub fn refused(&mut self, resource: &str, retry_after: Duration, now: Instant) {
        self.0.retain(|_, spell| now < spell.until + MEMORY);
        let since = self.0.get(resource).map_or(now, |spell| spell.since);
        let until = now + retry_after.min(LONGEST_RETRY_AFTER);
        self.0.insert(resource.into(), Spell { since, until });
    }

    /// The answer to a request that was sent before the refusal doesn't end the wait.
    pub fn served(&mut self, resource: &str, now: Instant) {
        if self.turn(resource, now) == Turn::Now {
            self.0.remove(resource);
        }
    }

    pub fn turn(&self, resource: &str, now: Instant) -> Turn {
        match self.0.get(resource) {
            Some(spell) if now < spell.until && spell.is_long() => Turn::Late(spell.until),
            Some(spell) if now < spell.until => Turn::Soon(spell.until),
            _ => Turn::Now,
        }
    }

    pub fn lasting(&self, now: Instant) -> Vec<String> {
        let spells = self.0.iter();
        spells
            .filter(|(_, spell)| spell.is_long() && now < spell.until + MEMORY)
            .map(|(resource, _)| resource.clone())
            .collect()
    }
}

impl Spell {
    fn is_long(&self) -> bool {
        self.until - self.since > PATIENCE
    }
}

/// The plural in a request's path.
pub fn resource_of(path: &str) -> &str {
    let segments: Vec<_> = path.split('/').collect();
    match segments[..] {
        ["", "api", _, "namespaces", _, resource, ..]
        | ["", "apis", _, _, "namespaces", _, resource, ..]
        | ["", "api", _, resource, ..]
        | ["", "apis", _, _, resource, ..] => resource,
        _ => "discovery",
    }
}

/// A review is posted, but stores nothing.
pub fn is_a_change<B>(request: &http::Request<B>) -> bool {
    !request.method().is_safe() && !resource_of(request.uri().path()).ends_with("reviews")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_names_its_resource() {
        for (path, resource) in [
            ("/api/v1/namespaces/a/secrets/b", "secrets"),
            ("/api/v1/namespaces/kube-system", "namespaces"),
            ("/apis/apps/v1/namespaces/a/deployments", "deployments"),
            ("/apis/apps/v1/deployments", "deployments"),
            ("/apis", "discovery"),
        ] {
            assert_eq!(resource_of(path), resource);
        }
    }

    #[test]
    fn a_short_throttling_is_waited_out_a_long_one_is_named_and_neither_holds_another_resource() {
        let (mut throttles, start) = (Throttles::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        throttles.refused("pods", Duration::from_secs(2), at(0));
        throttles.served("pods", at(1));
        assert_eq!(throttles.turn("pods", at(1)), Turn::Soon(at(2)));
        assert_eq!(throttles.turn("secrets", at(1)), Turn::Now);
        assert_eq!(throttles.lasting(at(1)), [""; 0]);

        throttles.refused("pods", Duration::MAX, at(2));
        assert_eq!(throttles.turn("pods", at(3)), Turn::Late(at(62)));
        assert_eq!(throttles.lasting(at(3)), ["pods"]);
        throttles.served("pods", at(62));
        assert_eq!(throttles.lasting(at(62)), [""; 0]);
    }
}
