//! Old settings and copies that no pod needs any more.

use super::tasks::{Action, Purpose, Task, Verdict};
use crate::{
    api::{conditions::Step, references::Reference},
    dashboard::{
        failure::Failure,
        live::rollout::Rollout,
        observed::{Connected, Existing},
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
    if unused.is_empty() {
        return None;
    }
    Some(
        Task::gate(Step::CONFIG, Purpose::Pruning, Verdict::Silent)
            .doing(vec![Action::Prune(unused)]),
    )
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
    replica_sets: Result<Vec<Rollout>, ApiError>,
) -> Result<Vec<Existing>, Failure> {
    let replica_sets = match replica_sets {
        Ok(replica_sets) => replica_sets,
        Err(error) if !error.is_forbidden() => {
            return Err(Failure::of_request("list the ReplicaSets", &error));
        }
        // Without sight of them, only a finished rollout shows that the old ones are empty.
        Err(_) if deployment.is_some_and(Rollout::is_complete) => Vec::new(),
        Err(_) => return Ok(Vec::new()),
    };
    let templates: Vec<_> = replica_sets
        .iter()
        .filter(|set| set.is_live())
        .chain(deployment)
        .collect();
    let is_mounted = |found: &Existing| {
        let object = Reference::new(found.kind, &found.key.name);
        templates.iter().any(|pods| pods.mounts.contains(&object))
    };
    Ok(unused
        .iter()
        .filter(|found| !is_mounted(found))
        .cloned()
        .collect())
}
