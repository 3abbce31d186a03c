//! Old settings and copies that no pod needs any more.

use super::tasks::{Action, ConditionSource, Purpose, Task};
use crate::{
    api::{Reference, Step},
    dashboard::{
        failure::Failure,
        live::{Live, rollout::Rollout},
        observed::{Connected, Existing, Location},
    },
    meta::{ApiError, Kind, kinds},
    render::{Dashboard, names},
};

/// Enough for `kubectl rollout undo`.
const KEPT_BESIDE_CURRENT: usize = 3;

pub fn task(dashboard: &Dashboard, cluster: &Connected) -> Option<Task> {
    let mut old_settings = owned_with_prefix(
        cluster,
        kinds::CONFIG_MAP,
        &names::settings_prefix(dashboard.name()),
    );
    old_settings.retain(|old| *old.key.name != dashboard.settings_name);
    old_settings.sort_by(|left, right| {
        (right.live.created, &right.key).cmp(&(left.live.created, &left.key))
    });
    let mut unused: Vec<_> = old_settings.into_iter().skip(KEPT_BESIDE_CURRENT).collect();

    let inputs = &dashboard.inputs;
    let in_use: Vec<_> = inputs
        .copies
        .values()
        .chain(&inputs.key_ring)
        .chain(inputs.login_credentials.iter().map(|login| &login.secret))
        .map(String::as_str)
        .collect();
    for kind in [kinds::SECRET, kinds::CONFIG_MAP] {
        let copies = owned_with_prefix(cluster, kind, &names::copy_prefix(dashboard.name()));
        unused.extend(
            copies
                .into_iter()
                .filter(|copy| !in_use.contains(&&*copy.key.name)),
        );
    }
    let replica_sets = cluster
        .replica_sets
        .as_ref()
        .filter(|_| !unused.is_empty())?;
    let deployment = cluster
        .main_child(kinds::DEPLOYMENT)
        .and_then(Live::rollout);
    let task = |verdict| Task::gate(Step::CONFIG, Purpose::Pruning, verdict);
    Some(match unmounted(&unused, deployment, replica_sets) {
        Ok(unmounted) => task(ConditionSource::Silent).doing(vec![Action::Delete(unmounted)]),
        Err(failure) => task(ConditionSource::Failed(failure)),
    })
}

/// Whether more is left of what the Deployment doesn't mount than is always kept.
pub fn may_have_unused(cluster: &Connected) -> bool {
    let deployment = cluster
        .main_child(kinds::DEPLOYMENT)
        .and_then(Live::rollout);
    let count = |kind, prefix: &str| {
        let owned = owned_with_prefix(cluster, kind, prefix).into_iter();
        owned
            .filter(|found| !deployment.is_some_and(|pods| mounts(pods, found)))
            .count()
    };
    let name = &cluster.owner.key.name;
    let copies =
        [kinds::SECRET, kinds::CONFIG_MAP].map(|kind| count(kind, &names::copy_prefix(name)));
    // Only the login check's Job mounts the copy of its credentials.
    let login = cluster.login_credentials.as_ref();
    let is_login_copied = login.is_some_and(|it| matches!(it.location, Ok(Location::OnlyOnHub(_))));
    copies.iter().sum::<usize>() > usize::from(is_login_copied)
        || count(kinds::CONFIG_MAP, &names::settings_prefix(name)) > KEPT_BESIDE_CURRENT
}

fn mounts(pods: &Rollout, found: &Existing) -> bool {
    pods.mounts
        .contains(&Reference::new(found.kind, &found.key.name))
}

fn owned_with_prefix(cluster: &Connected, kind: Kind, prefix: &str) -> Vec<Existing> {
    let owned = cluster.owned(kind);
    owned
        .filter(|found| found.key.name.starts_with(prefix) && !found.live.terminating)
        .cloned()
        .collect()
}

/// Those of `unused` that neither the Deployment nor a ReplicaSet with pods mounts.
pub fn unmounted(
    unused: &[Existing],
    deployment: Option<&Rollout>,
    replica_sets: &Result<Vec<Rollout>, ApiError>,
) -> Result<Vec<Existing>, Failure> {
    let replica_sets = match replica_sets {
        Ok(replica_sets) => &replica_sets[..],
        Err(error) if !error.is_forbidden() => {
            return Err(Failure::of_request("list the ReplicaSets", error));
        }
        // Without sight of them, only a finished rollout shows that the old ones are empty.
        Err(_) if deployment.is_some_and(Rollout::is_complete) => &[],
        Err(_) => return Ok(Vec::new()),
    };
    let templates: Vec<_> = replica_sets
        .iter()
        .filter(|set| set.is_live())
        .chain(deployment)
        .collect();
    let is_mounted = |found| templates.iter().any(|pods| mounts(pods, found));
    Ok(unused
        .iter()
        .filter(|found| !is_mounted(*found))
        .cloned()
        .collect())
}
