//! Old settings and copies that no pod needs any more.

use crate::{
    api::references,
    clusters::{live::Live, workload::Rollout},
    controllers::horizon::{
        children::Children,
        failure::Failure,
        plan::{pruning, rollout},
    },
    meta::kinds,
    render::{self, Inputs, labels},
};

pub async fn run(
    children: &Children<'_>,
    config_map: &str,
    inputs: &Inputs,
    deployment: Option<&Live>,
) -> Result<(), Failure> {
    let owner = children.owner.key;
    let mut old_settings = children.owned(
        &children.prefetch(kinds::CONFIG_MAP, true),
        &crate::render::names::settings_prefix(&owner.name),
    );
    old_settings.retain(|(key, _)| &*key.name != config_map);
    let mut unused: Vec<_> = pruning::surplus(old_settings)
        .into_iter()
        .map(|(key, live)| (kinds::CONFIG_MAP, key, live))
        .collect();
    for kind in [kinds::SECRET, kinds::CONFIG_MAP] {
        let Ok(cache) = children.cache(kind, false).await else {
            continue;
        };
        let copies = children
            .owned(&cache, &crate::render::names::copy_prefix(&owner.name))
            .into_iter();
        let stale = copies.filter(|(key, _)| {
            !inputs
                .copies
                .values()
                .chain(&inputs.key_ring)
                .any(|name| **name == *key.name)
        });
        unused.extend(stale.map(|(key, live)| (kind, key, live)));
    }
    if unused.is_empty() {
        return Ok(());
    }

    let current = deployment.and_then(Live::rollout);
    let selector = crate::meta::labels::query(&labels::selector(&owner.name));
    let replica_sets = match children
        .session
        .connection
        .list(kinds::REPLICA_SET, &owner.scope(), &selector)
        .await
    {
        Ok(replica_sets) => replica_sets
            .iter()
            .map(Rollout::of)
            .filter(Rollout::is_live)
            .collect(),
        // Without sight of the ReplicaSets, only a finished rollout shows that the old ones are empty.
        Err(error) if error.is_forbidden() && current.is_some_and(rollout::is_complete) => {
            Vec::new()
        }
        Err(error) if error.is_forbidden() => return Ok(()),
        Err(error) => return Err(Failure::of_request("list the ReplicaSets", &error)),
    };
    for (kind, key, live) in unused {
        let reference = references::Reference::new(kind, &key.name);
        if !replica_sets
            .iter()
            .chain(current)
            .any(|pods| pods.mounts.contains(&reference))
        {
            children.delete(kind, &key, &live).await?;
        }
    }
    Ok(())
}
