//! The keys that the pods hold during a rotation, and the step from one set to the next.
//!
//! A new key is first only accepted. Once every pod accepts it, it signs, and the old one is only
//! accepted. So pods that run side by side never reject each other's cookies. Each set is a Secret
//! of its own, and the one that the Deployment names is all the state there is.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde_json::json;

use crate::{
    meta::{Data, kinds, names::short_hash},
    render::{child::Child, dashboard::Dashboard, labels, names},
};

pub const CURRENT: &str = "current";
pub const NEXT: &str = "next";
pub const PREVIOUS: &str = "previous";
const PREVIOUS_UNTIL: &str = "previous-until";

/// An absent key is empty.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct KeyRing<'a> {
    pub current: &'a [u8],
    next: &'a [u8],
    previous: &'a [u8],
    /// In Unix seconds.
    previous_until: Option<i64>,
}

impl<'a> KeyRing<'a> {
    pub fn read(secret: &'a Data) -> Self {
        let [current, next, previous, until] = [CURRENT, NEXT, PREVIOUS, PREVIOUS_UNTIL]
            .map(|entry| secret.get(entry).unwrap_or_default());
        Self {
            current,
            next,
            previous,
            previous_until: String::from_utf8_lossy(until).parse().ok(),
        }
    }

    /// How much longer the previous key is accepted.
    pub fn grace_left(self, now: i64) -> Option<Duration> {
        let until = self.previous_until.filter(|until| *until > now)?;
        Some(Duration::from_secs(until.abs_diff(now)))
    }

    /// `rolled_out` says that every pod has this ring.
    pub fn advance(
        mut self,
        wanted: &'a [u8],
        rolled_out: bool,
        now: i64,
        grace_seconds: i64,
    ) -> Self {
        if self.current.is_empty() {
            return Self {
                current: wanted,
                ..Self::default()
            };
        }
        // Until then, older pods may still sign with what the next step would drop.
        if !rolled_out {
            return self;
        }
        if self.previous_until.is_some_and(|until| until <= now) {
            (self.previous, self.previous_until) = (&[], None);
        }
        if wanted == self.current {
            Self { next: &[], ..self }
        } else if wanted == self.next {
            Self {
                current: wanted,
                next: &[],
                previous: self.current,
                previous_until: Some(now + grace_seconds),
            }
        } else {
            Self {
                next: wanted,
                ..self
            }
        }
    }
}

pub fn render(dashboard: &Dashboard, ring: KeyRing) -> Child {
    let until = ring
        .previous_until
        .map(|until| until.to_string())
        .unwrap_or_default();
    let entries = [
        (CURRENT, ring.current),
        (NEXT, ring.next),
        (PREVIOUS, ring.previous),
        (PREVIOUS_UNTIL, until.as_bytes()),
    ];
    let data = BTreeMap::from(entries.map(|(key, value)| (key.into(), ByteString(value.into()))));
    let name = names::key_ring_prefix(dashboard.name()) + &short_hash(json!(data).to_string(), 8);
    let secret = Secret {
        metadata: dashboard.metadata_of(&name, labels::common(dashboard.name())),
        immutable: Some(true),
        data: Some(data),
        ..Default::default()
    };
    Child::new(kinds::SECRET, &secret)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pods_of_successive_rings_accept_each_other_s_cookies_whatever_is_asked_when() {
        let accepts =
            |ring: KeyRing<'_>, key: &[u8]| [ring.current, ring.next, ring.previous].contains(&key);
        for seed in 0..500 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let (mut ring, mut wanted) = (KeyRing::default().advance(b"a", false, 0, 5), &b"a"[..]);
            for now in 0..60 {
                if now < 40 && random.u8(..5) == 0 {
                    wanted = random.choice([b"a", b"b", b"c"]).unwrap();
                }
                let rolled_out = now >= 40 || random.bool();
                let next = ring.advance(wanted, rolled_out, now, 5);
                assert!(
                    accepts(ring, next.current) && accepts(next, ring.current),
                    "seed {seed}"
                );
                assert!(rolled_out || next == ring, "seed {seed}");
                ring = next;
            }
            assert!(
                ring == KeyRing {
                    current: wanted,
                    ..KeyRing::default()
                },
                "seed {seed}"
            );
        }
    }
}
