//! When a cluster's next heartbeat is due.

use std::{sync::LazyLock, time::Duration};

use crate::client::{ClientState, Pace};

const SHORT_PERIOD: Duration = Duration::from_millis(4500);
/// Just over the period of a healthy dashboard's probes, which so stand in for heartbeats.
const LONGEST_SILENCE: Duration = Duration::from_secs(35);
/// Only a heartbeat shows a new CRD.
const SETTLED_PERIOD: Duration = Duration::from_mins(2);
/// An API server closes a connection that has been idle for 90 s.
const STANDBY_PERIOD: Duration = Duration::from_secs(75);

/// Enough for 100 targets that are not settled. A restart or a rollout with thousands would otherwise
/// bring hundreds of heartbeats a second.
static SHORT_INTERVALS: LazyLock<Pace> = LazyLock::new(|| Pace::new(25, SHORT_PERIOD));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeartbeatInterval {
    Short,
    Settled,
    Standby,
}

impl HeartbeatInterval {
    /// Ask once for each wait, since a short interval is taken from what all targets share.
    pub fn of(client: &ClientState) -> Self {
        if client.cluster.is_target && !client.fence.allows_writes() {
            Self::Standby
        } else if client.cluster.is_target
            && (client.is_settled() || SHORT_INTERVALS.try_book().is_none())
        {
            Self::Settled
        } else {
            Self::Short
        }
    }

    /// `silence` is the time since any request succeeded.
    pub fn due_in(self, since_heartbeat: Duration, silence: Duration) -> Duration {
        match self {
            Self::Short => SHORT_PERIOD.saturating_sub(since_heartbeat),
            Self::Standby => STANDBY_PERIOD.saturating_sub(since_heartbeat),
            Self::Settled => LONGEST_SILENCE
                .saturating_sub(silence.min(since_heartbeat))
                .min(SETTLED_PERIOD.saturating_sub(since_heartbeat)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{
        HeartbeatInterval::{Settled, Short, Standby},
        *,
    };

    #[test]
    fn other_answers_put_off_only_a_settled_cluster_s_heartbeat_and_not_for_good() {
        for (interval, since_heartbeat, silence, expected) in [
            (Short, 5, 0, 0),
            (Settled, 5, 5, 30),
            (Settled, 60, 1, 34),
            (Settled, 60, 35, 0),
            (Settled, 110, 0, 10),
            (Settled, 1, 500, 34),
            (Standby, 60, 60, 15),
        ] {
            let due_in = interval.due_in(
                Duration::from_secs(since_heartbeat),
                Duration::from_secs(silence),
            );
            assert_eq!(
                due_in.as_secs(),
                expected,
                "{interval:?} {since_heartbeat} {silence}"
            );
        }
    }
}
