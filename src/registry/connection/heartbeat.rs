//! When a cluster's next heartbeat is due.

use std::time::Duration;

use crate::client::ClusterClient;

const CLOSE_PERIOD: Duration = Duration::from_millis(4500);
/// Just over the period of a healthy dashboard's probes, which so stand in for heartbeats.
const LONGEST_SILENCE: Duration = Duration::from_secs(35);
/// Only a heartbeat shows a new CRD.
const SETTLED_PERIOD: Duration = Duration::from_mins(2);
/// An API server closes a connection that has been idle for 90 s.
const STANDBY_PERIOD: Duration = Duration::from_secs(75);

#[derive(Clone, Copy, Debug)]
pub enum Watchfulness {
    Close,
    Settled { period: Duration },
    Standby,
}

impl Watchfulness {
    pub fn of(client: &ClusterClient) -> Self {
        let contact = &client.traffic.contact;
        if !contact.is_hub() && !client.is_of_the_leader() {
            Self::Standby
        } else if contact.is_watched_closely() {
            Self::Close
        } else {
            Self::Settled {
                period: contact.upkeep_period(SETTLED_PERIOD),
            }
        }
    }

    /// `silence` is the time since any request succeeded.
    pub fn due_in(self, since_heartbeat: Duration, silence: Duration) -> Duration {
        match self {
            Self::Close => CLOSE_PERIOD.saturating_sub(since_heartbeat),
            Self::Standby => STANDBY_PERIOD.saturating_sub(since_heartbeat),
            Self::Settled { period } => LONGEST_SILENCE
                .saturating_sub(silence.min(since_heartbeat))
                .min(period.saturating_sub(since_heartbeat)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{
        Watchfulness::{Close, Settled, Standby},
        *,
    };

    #[test]
    fn other_answers_put_off_only_a_settled_cluster_s_heartbeat_and_not_for_good() {
        let settled = Settled {
            period: SETTLED_PERIOD,
        };
        for (watchfulness, since_heartbeat, silence, expected) in [
            (Close, 5, 0, 0),
            (settled, 5, 5, 30),
            (settled, 60, 1, 34),
            (settled, 60, 35, 0),
            (settled, 110, 0, 10),
            (settled, 1, 500, 34),
            (Standby, 60, 60, 15),
        ] {
            let due_in = watchfulness.due_in(
                Duration::from_secs(since_heartbeat),
                Duration::from_secs(silence),
            );
            assert_eq!(
                due_in.as_secs(),
                expected,
                "{watchfulness:?} {since_heartbeat} {silence}"
            );
        }
    }
}
