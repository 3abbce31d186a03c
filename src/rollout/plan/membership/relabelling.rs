//! A label or a value that has gone may be about to come back, as when a registration is made anew
//! and labelled one by one. So its member waits before it acts on the loss.

use crate::{
    api::{Profile, ProfileKeys},
    rollout::{
        memory::{Timer, Timers},
        observed::{Horizon, Observed},
    },
};

/// How long a cluster must lack a label, or not match, before that counts.
pub const SETTLING_SECONDS: i64 = 60;

pub struct Relabelling {
    /// For the member's record: the keys that the cluster has, or has only just lost.
    pub keys: ProfileKeys,
    /// One of the latter that the fleet reads.
    pub awaited: Option<String>,
}

/// `None` if the cluster has just the keys that the member's record names.
pub fn of(
    observed: &Observed,
    horizon: &Horizon,
    profile: &Profile,
    timers: &mut Timers,
) -> Option<Relabelling> {
    let none = ProfileKeys::default();
    let known = horizon
        .history
        .record()
        .map_or(&none, |it| &it.cluster_keys);
    if known.are_those_of(profile) {
        return None;
    }
    let present = ProfileKeys::of(profile);
    let lost = known.without(&present);
    // Each key that comes back starts the wait anew.
    let timer = Timer::KeysLost(horizon.uid.clone(), lost.clone());
    if lost.is_empty() || timers.has_lasted(timer, SETTLING_SECONDS) {
        return Some(Relabelling {
            keys: present,
            awaited: None,
        });
    }
    Some(Relabelling {
        awaited: lost.first_among(&observed.spec.keys_read),
        keys: present.with(lost),
    })
}
