//! Whether an operator is at work. Without one, every status is only what was last seen.

use std::time::Duration;

use anyhow::Context;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::output;
use crate::{
    client::{
        ClusterClient,
        lease::{self, RENEW_PERIOD},
    },
    meta::{Object, Scope, kinds},
    registry::shard_leases::ShardLease,
};

/// A leader renews within this time, and a standby takes a Lease that was released.
const SECOND_LOOK: Duration = RENEW_PERIOD.saturating_add(Duration::from_secs(1));

/// One for each shard. `None` if the user may not list Leases.
#[derive(Clone, Default, Serialize)]
pub struct Leaders(Option<Vec<Leader>>);

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Leader {
    namespace: String,
    lease: String,
    running: bool,
    /// The last renewal of one that doesn't run.
    stopped_at: Option<Timestamp>,
    #[serde(skip)]
    shard: ShardLease,
}

impl Leader {
    /// `earlier` is the same Lease a moment ago. A renewal since counts whatever the clocks say.
    fn of(lease: &Object, earlier: Option<&Object>, now: Timestamp) -> Self {
        let was_renewed =
            earlier.is_some_and(|it| it.meta.resource_version != lease.meta.resource_version);
        let shard = ShardLease::of(lease, was_renewed, now);
        Self {
            namespace: lease.meta.namespace.clone(),
            lease: lease.meta.name.clone(),
            running: shard.is_running,
            stopped_at: shard.renewed_at.filter(|_| !shard.is_running),
            shard,
        }
    }

    fn warning(&self, now: Timestamp) -> String {
        let since = self.stopped_at.map_or(String::new(), |at| {
            format!(" since {at:.0} ({} ago)", output::age(at, now))
        });
        format!(
            "no leader has run{since}, so every status is only what was last seen. Start \
             the operator or, if that installation or shard is retired, run: kubectl delete lease \
             -n {} {}",
            self.namespace, self.lease
        )
    }
}

impl Leaders {
    pub async fn read(hub: &ClusterClient) -> anyhow::Result<Self> {
        let list = async || hub.list(kinds::LEASE, &Scope::Cluster, lease::LABEL).await;
        let first = match list().await {
            Err(error) if error.is_forbidden() => return Ok(Self(None)),
            listed => listed.context("can't list the operator's Leases")?,
        };
        let leaders = Self::of(&first, &[]);
        if !leaders.has_any_stopped() {
            return Ok(leaders);
        }
        tokio::time::sleep(SECOND_LOOK).await;
        let second = list().await.context("can't list the operator's Leases")?;
        Ok(Self::of(&second, &first))
    }

    fn of(leases: &[Object], earlier: &[Object]) -> Self {
        let leaders = leases.iter().map(|lease| {
            let earlier = earlier.iter().find(|it| it.meta.uid == lease.meta.uid);
            Leader::of(lease, earlier, Timestamp::now())
        });
        Self(Some(leaders.collect()))
    }

    pub fn leases(&self) -> Vec<ShardLease> {
        let leaders = self.0.iter().flatten();
        leaders.map(|leader| leader.shard.clone()).collect()
    }

    pub fn has_any_stopped(&self) -> bool {
        self.0.iter().flatten().any(|leader| !leader.running)
    }

    pub fn note(&self) -> Option<&'static str> {
        self.0.as_ref()?.is_empty().then_some(
            "can't tell whether the operator runs: it has never led here, or runs without --leader-elect",
        )
    }

    pub fn warn(&self) {
        self.warnings().lines().for_each(output::note);
    }

    /// The note and the warnings, as lines of a page.
    pub fn warnings(&self) -> String {
        let note = self.note().map(|note| format!("note: {note}\n"));
        note.unwrap_or_default() + &output::warnings(&self.stopped())
    }

    /// A sentence on each leader that doesn't run.
    pub fn stopped(&self) -> Vec<String> {
        let stopped = self.0.iter().flatten().filter(|leader| !leader.running);
        stopped.map(|it| it.warning(Timestamp::now())).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::object;

    #[test]
    fn a_leader_runs_if_it_holds_a_lease_that_is_fresh_or_was_seen_to_be_renewed() {
        let now = "2026-01-01T12:00:00Z".parse().unwrap();
        // The holder, its last renewal, and the Lease's version a moment ago. It is 2 now.
        for (holder, renewed, earlier, expected) in [
            ("pod", "11:59:46", None, true),
            ("pod", "11:59:45", None, false),
            ("", "11:59:59", None, false),
            ("pod", "09:00:00", Some("2"), false),
            ("pod", "09:00:00", Some("1"), true),
            ("", "09:00:00", Some("1"), false),
        ] {
            let spec = json!({"holderIdentity": holder, "renewTime": format!("2026-01-01T{renewed}.000000Z")});
            let lease =
                |version| object(&json!({"metadata": {"resourceVersion": version}, "spec": spec}));
            let leader = Leader::of(&lease("2"), earlier.map(lease).as_ref(), now);
            assert_eq!(leader.running, expected, "{holder} {renewed} {earlier:?}");
            assert_eq!(leader.stopped_at.is_none(), expected);
        }
    }
}
